#include "core/format/names/communication.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cinttypes>
#include <cstdio>

namespace wg {
namespace {

enum class Traffic : std::uint8_t {
    Varies, ///< The size differs by rank, or there is none.
    Once,   ///< Each link carries the message once.
    Blocks, ///< The message is one rank's block, and all the other blocks cross its link.
    Twice,  ///< A reduce-scatter and an all-gather of the message.
};

struct Operation {
    std::string_view nccl;
    std::string_view mpi;
    Traffic traffic;
    bool endsTogether = false;
};

constexpr auto operations = std::to_array<Operation>({
    {"AllReduce", "allreduce", Traffic::Twice, true},
    {"AllGather", "allgather", Traffic::Blocks, true},
    {"ReduceScatter", "reduce_scatter_block", Traffic::Blocks, true},
    {"AlltoAll", "alltoall", Traffic::Blocks, true},
    {"Broadcast", "bcast", Traffic::Once},
    {"Reduce", "reduce", Traffic::Once},
    {"Gather", "gather", Traffic::Blocks},
    {"Scatter", "scatter", Traffic::Blocks},
    {"Send", "send", Traffic::Once},
    {"Recv", "recv", Traffic::Once},
    {"", "barrier", Traffic::Varies, true},
    {"", "allgatherv", Traffic::Varies, true},
    {"", "reduce_scatter", Traffic::Varies, true},
});

/// A nonblocking collective of MPI's moves the same data, but its ranks do not end it together.
Operation operationNamed(std::string_view name)
{
    name = plainOperationName(name);
    constexpr std::string_view mpiPrefix = "MPI_";
    const bool isMpi = name.starts_with(mpiPrefix);
    const bool isNonblocking = name.starts_with("MPI_I");
    name.remove_prefix((isMpi ? mpiPrefix.size() : 0) + (isNonblocking ? 1 : 0));
    const auto lower = [](unsigned char c) { return std::tolower(c); };
    for (Operation each : operations) {
        const std::string_view its = isMpi ? each.mpi : each.nccl;
        if (!name.empty() && std::ranges::equal(its, name, {}, lower, lower)) {
            each.endsTogether = each.endsTogether && !isNonblocking;
            return each;
        }
    }
    return {};
}

} // namespace

std::string_view ncclFunctionOf(std::string_view rangeName)
{
    for (const std::string_view prefix : {"NCCL: nccl", "nccl"}) {
        if (rangeName.starts_with(prefix))
            return rangeName.substr(prefix.size());
    }
    return {};
}

std::string_view plainOperationName(std::string_view name)
{
    const std::string_view function = ncclFunctionOf(name);
    if (isNcclOperation(function) || function.empty())
        return function.empty() ? name : function;
    // A kernel, such as ncclDevKernel_AllReduce_Sum_f32_RING_LL.
    const std::string_view rest = function.substr(std::min(function.find('_'), function.size() - 1) + 1);
    const std::string_view word = rest.substr(0, rest.find('_'));
    return isNcclOperation(word) || word == "SendRecv" ? word : name;
}

std::string communicatorName(std::int64_t id)
{
    std::array<char, 19> text{}; // The injected library has no fmt.
    std::snprintf(text.data(), text.size(), "0x%016" PRIx64, static_cast<std::uint64_t>(id));
    return text.data();
}

bool isNcclOperation(std::string_view function)
{
    return !function.empty() && std::ranges::count(operations, function, &Operation::nccl) > 0;
}

BandwidthFactors bandwidthFactors(std::string_view operation, std::int32_t ranks)
{
    const double count = ranks;
    switch (ranks > 1 ? operationNamed(operation).traffic : Traffic::Varies) {
    case Traffic::Once:
        return {1, 1};
    case Traffic::Blocks:
        return {count, (count - 1) / count};
    case Traffic::Twice:
        return {1, 2 * (count - 1) / count};
    default:
        return {};
    }
}

bool endsTogether(std::string_view operation)
{
    return operationNamed(operation).endsTogether;
}

} // namespace wg
