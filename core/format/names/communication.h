#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// How a range says that it is one rank's part in a collective or a message. NCCL's are NVTX ranges, and MPI's have
// kinds of their own. Besides these arguments, such a range has its bytes and a sequence number. The parts of one
// collective have the same communicator and number. So do the two ends of a message, whose numbers are counted for
// each pair of ranks. Number 0 means that it is not known.

namespace wg {

namespace argument {
constexpr std::string_view communicator = "communicator"; ///< The same on all its ranks.
constexpr std::string_view ranks = "ranks";               ///< The communicator's size.
constexpr std::string_view rank = "rank";                 ///< NCCL's in the communicator; MPI's in MPI_COMM_WORLD.
constexpr std::string_view toRank = "to rank";            ///< Numbered like `rank`, as the next is.
constexpr std::string_view fromRank = "from rank";
constexpr std::string_view nonblocking = "nonblocking"; ///< It only starts here. A later call completes it.
constexpr std::string_view unfinished = "unfinished";   ///< The call had not returned after `longCallNs`.

/// A kernel in a PyTorch trace has these two, with `communicator` and `ranks`, in place of a range.
constexpr std::string_view operation = "operation";
constexpr std::string_view bytes = "bytes";

/// Of an OpenMP region.
constexpr std::string_view hasTasks = "has tasks";
} // namespace argument

/// A call that takes longer is recorded before it returns too, so that a job that hangs shows where.
constexpr std::int64_t longCallNs = 500'000'000;

/// "AllReduce" for the range "NCCL: ncclAllReduce", or Nsight Systems' "ncclAllReduce". Empty for one that is not
/// NCCL's.
std::string_view ncclFunctionOf(std::string_view rangeName);

/// "AllReduce" for NCCL's range or kernel. Any other name is unchanged.
std::string_view plainOperationName(std::string_view name);

/// In hexadecimal, as NCCL's log has it.
std::string communicatorName(std::int64_t id);

/// The names of the fields in NCCL's NVTX payloads.
namespace nccl_field {
constexpr std::string_view communicator = "NCCL communicator ID";
constexpr std::string_view bytes = "Message size [bytes]";
constexpr std::string_view ranks = "No. of ranks";
constexpr std::string_view rank = "Rank";
constexpr std::string_view peer = "Peer rank";
constexpr std::string_view devices = "No. of devices";
} // namespace nccl_field

/// Whether a function of NCCL's, named without its prefix, is a collective, a send or a receive.
bool isNcclOperation(std::string_view function);

/// What the size of a collective's message means for its bandwidth, as in nccl-tests.
struct BandwidthFactors {
    double algorithm = 0; ///< From the message's size to that of all the data. 0 if it is not defined.
    double bus = 0;       ///< From there to what the busiest link carries.
};

/// For NCCL's and MPI's names, such as "AllReduce" or "MPI_Iallgather".
BandwidthFactors bandwidthFactors(std::string_view operation, std::int32_t ranks);

/// Whether no rank can finish it before all have begun, so that they end at nearly one moment.
bool endsTogether(std::string_view operation);

} // namespace wg
