#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace wg {

/// One field of an NVTX range's payload.
struct PayloadValue {
    std::string name;
    std::string text; ///< Empty if the value is `number`.
    std::int64_t number = 0;
};
using Payload = std::vector<PayloadValue>;

/// Follows one process's calls to NCCL by their NVTX payloads, and describes them as communication.h does. NCCL gives
/// no sequence numbers, so it must see every call, captured or not. NCCL before 2.24 names no communicator either.
class NcclPayloads {
public:
    struct Numbers {
        std::uint32_t sequence = 0;
        std::uint64_t bytes = 0;
    };

    /// Rewrites the payload of a collective, a send or a receive, and learns from any other.
    Numbers describe(std::string_view rangeName, Payload& payload);

private:
    struct Communicator {
        std::int64_t ranks = 0;
        std::int64_t rank = -1;
        bool hasSeveralHere = false; ///< This process is several of its ranks, and a payload does not say which calls.
        std::uint32_t collectives = 0;
        std::map<std::pair<std::int64_t, bool>, std::uint32_t> messages; ///< By peer, and whether they are sent.
    };

    void learn(const Payload& payload);

    std::map<std::int64_t, Communicator> m_communicators;
};

} // namespace wg
