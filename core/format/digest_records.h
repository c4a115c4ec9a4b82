#pragma once

#include "core/base/time.h"
#include "core/format/chunk.h"

#include <vector>

// A digest: what the tables of a job need of one rank, in place of its events. core/store/job/rank_digest.h explains
// the fields. A rank's exchanges and totals come before its DigestRecord.

namespace wg {

enum class ExchangeRole : std::uint8_t { Collective, Send, Receive };

struct ExchangeRecord {
    static constexpr ChunkType type = ChunkType::Exchanges;
    TimeNs startNs = 0;
    DurationNs durationNs = 0;
    DurationNs postedBeforeNs = 0;
    std::uint64_t bytes = 0;
    std::uint32_t sequence = 0;
    std::uint32_t operation = 0; ///< A string, as the next is.
    std::uint32_t name = 0;
    std::int64_t communicator = 0;
    std::int32_t ranks = 0;
    std::int32_t rank = 0;
    std::int32_t peer = 0;
    ExchangeRole role{};
    bool isMpi = false;
    bool isFinished = false;

    static void columns(auto& c)
    {
        using R = ExchangeRecord;
        c.delta(&R::startNs, &R::sequence);
        c.plain(&R::durationNs, &R::postedBeforeNs, &R::bytes, &R::operation, &R::name, &R::communicator, &R::ranks,
                &R::rank, &R::peer, &R::role, &R::isMpi, &R::isFinished);
    }
};

enum class TotalKind : std::uint8_t { MpiCall, OpenMpRegion, Kernel, Range, HostCode };

struct RankTotalRecord {
    static constexpr ChunkType type = ChunkType::RankTotals;
    TotalKind kind{};
    std::string name;
    std::string file;
    std::uint32_t line = 0;
    std::uint64_t count = 0;
    DurationNs totalNs = 0;
    std::uint64_t bytes = 0;

    // Of an OpenMP region.
    std::uint32_t threads = 0;  ///< The most in one team.
    DurationNs threadNs = 0;    ///< The sum over its threads,
    DurationNs waitNs = 0;      ///< and the part of that at barriers.
    DurationNs imbalanceNs = 0; ///< What it would save if its threads reached each barrier together.
    bool hasTasks = false;      ///< A thread at a barrier may then be running tasks, so waits are not known.

    static void columns(auto& c)
    {
        using R = RankTotalRecord;
        c.plain(&R::kind, &R::name, &R::file, &R::line, &R::count, &R::totalNs, &R::bytes, &R::threads, &R::threadNs,
                &R::waitNs, &R::imbalanceNs, &R::hasTasks);
    }
};

struct DigestRecord {
    static constexpr ChunkType type = ChunkType::Digests;
    bool hasGpu = false;
    std::uint32_t device = 0;
    TimeNs beginNs = 0;
    TimeNs endNs = 0;
    DurationNs computeNs = 0;
    DurationNs communicationNs = 0;
    DurationNs overlapNs = 0;
    DurationNs copyNs = 0;
    DurationNs idleNs = 0;
    DurationNs pausedNs = 0;
    DurationNs mpiNs = 0;
    std::uint64_t kernels = 0;

    // Lists of ranges: for each, the time from the last one's end (at first from `beginNs`), and its length.
    std::vector<DurationNs> hidden;
    std::vector<DurationNs> pauses;
    std::vector<DurationNs> slowed;
    std::vector<DurationNs> queued;
    std::vector<DurationNs> steps;
    std::uint32_t warmUpSteps = 0;
    std::string recording;
    DurationNs peerlessNs = 0;

    static void columns(auto& c)
    {
        using R = DigestRecord;
        c.plain(&R::hasGpu, &R::device, &R::beginNs, &R::endNs, &R::computeNs, &R::communicationNs, &R::overlapNs,
                &R::copyNs, &R::idleNs, &R::pausedNs, &R::mpiNs, &R::kernels, &R::hidden, &R::pauses, &R::slowed,
                &R::queued, &R::steps, &R::warmUpSteps, &R::recording, &R::peerlessNs);
    }
};

} // namespace wg
