#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/analysis/ranks/rank_table.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace straggler {

constexpr std::uint8_t cureFor(Lateness::Cause cause)
{
    return static_cast<std::uint8_t>(cause);
}

constexpr unsigned anyHost = Cuda | PyTorch | Jax;
constexpr auto fixes = std::to_array<Fix>({
    {cureFor(Lateness::Cause::Host), PyTorch | Jax,
     "Take the extra host work of {0} out of the step. Logging and checkpoints that one rank does for all belong on "
     "another thread. If all ranks run this code, compare their input and their CPU binding.",
     "if rank == 0:\n    log(metrics)", "if rank == 0:\n    pool.submit(log, metrics)"},
    {cureFor(Lateness::Cause::Host), Cuda,
     "Take the extra host work of {0} out of the step, or share it among the ranks. If all ranks run this code, "
     "compare their input and their CPU binding.",
     "if (rank == 0)\n    write(results);", "if (rank == 0)\n    writing = std::async(write, results);"},
    {cureFor(Lateness::Cause::Compute), PyTorch | Jax,
     "Give {0} no more work than the others: balance the tokens or samples of each batch, or the layers of each "
     "stage. If its work is the same, check its GPU's clock and temperature.",
     "batch = samples[rank::ranks]", "batch = sorted(samples, key=len)[rank::ranks]"},
    {cureFor(Lateness::Cause::Compute), Cuda,
     "Give {0} no more work than the others. If its work is the same, check its GPU's clock and temperature.",
     "count = rank == ranks - 1 ? n - first : n / ranks;", "count = n / ranks + (rank < n % ranks);"},
    {cureFor(Lateness::Cause::Copies), anyHost,
     "Make the copies of {0} as small as the others', or bind it to the CPUs and memory nearest to its GPU.",
     "./program", "numactl --cpunodebind=$NODE --membind=$NODE ./program"},
    {cureFor(Lateness::Cause::Unknown), anyHost,
     "Find what {0} does before its collectives that the others do not: the Ranks page leads to its longest delay on "
     "the timeline. Call stacks name the line.",
     "warpglass record --collect trace", "warpglass record --collect stacks"},
});

std::optional<Proposal> ofJob(const Run& run)
{
    const RankTable table = rankTable(run);
    const RankRow* late = table.straggler();
    if (!late)
        return std::nullopt;
    const auto bar = [&](std::string label, DurationNs timeNs, bool highlighted) {
        return EvidenceBar{std::move(label),
                           std::min(static_cast<double>(timeNs) / static_cast<double>(table.verdict.spanNs), 1.0),
                           formatDuration(static_cast<double>(timeNs)), highlighted};
    };
    Finding finding{
        .title =
            fmt::format("The other ranks wait for {}, {} of the time", late->label, formatPercent(table.costShare())),
        .evidence = table.evidence,
        .isMeasured = true,
        .bars = {bar("Waiting for " + late->label, late->waits->causedNs, true),
                 bar("All else", table.verdict.spanNs - std::min(late->waits->causedNs, table.verdict.spanNs), false)},
        .range = table.verdict.worst,
        .steadyShare = table.costShare(),
        .affectedNs = late->waits->causedNs};
    if (const std::optional<RankTotal>& activity = table.lateness.activity) {
        finding.file = activity->file;
        finding.line = activity->line;
    }
    return Proposal{std::move(finding), {cureFor(table.lateness.cause), {late->label}}};
}

/// Takes `timeNs` out of some durations, the longest first.
void shorten(std::vector<float*> longestFirst, double timeNs)
{
    std::ranges::sort(longestFirst, std::greater(), [](const float* duration) { return *duration; });
    for (float* duration : longestFirst) {
        const double takenNs = std::clamp<double>(*duration, 0, timeNs);
        *duration -= static_cast<float>(takenNs);
        timeNs -= takenNs;
    }
}

/// Before each arrival that held the others up, the straggler has as much less to do, on its GPU or on its host.
void arriveEarlier(const Run& run, bool isOnGpu, Graph& graph)
{
    const JobModel& job = JobModel::of(run);
    const ProcessId late = job.straggler()->time.process;
    const auto isIts = [&](TypeId type) { return type.valid() && run[run[type].lane].process == late; };
    std::map<TimeNs, std::vector<float*>> beforeArrivals;
    for (const Graph::Work& work : graph.work) {
        if (work.arrivalOf == late)
            beforeArrivals[work.recorded.begin];
    }
    const auto add = [&](TimeNs timeNs, float& duration) {
        if (const auto next = beforeArrivals.lower_bound(timeNs); next != beforeArrivals.end())
            next->second.push_back(&duration);
    };
    for (Graph::Work& work : isOnGpu ? graph.work : std::span<Graph::Work>()) {
        if (isIts(work.type) &&
            std::ranges::count(graph.edgesOf(work), Graph::EdgeKind::Collective, &Graph::Edge::kind) == 0)
            add(work.recorded.end, work.durationNs);
    }
    for (Graph::Call& call : isOnGpu ? std::span<Graph::Call>() : graph.calls) {
        if (isIts(call.type))
            add(call.recorded.begin, call.beforeNs);
    }
    TimeNs lastNs = TimeRange::all().begin;
    for (auto& [timeNs, durations] : beforeArrivals) {
        const auto found = job.stragglers.ranks[job.stragglers.verdict.rank]->holdUps.overlapping({timeNs - 1, timeNs});
        shorten(std::move(durations),
                static_cast<double>(found.empty() ? 0 : timeNs - std::max(found.front().begin, lastNs)));
        lastNs = timeNs;
    }
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    std::optional<Proposal> proposal = ofJob(evidence.run);
    if (!proposal)
        return {};
    const bool isOnGpu = proposal->fix.cure == cureFor(Lateness::Cause::Compute) ||
                         proposal->fix.cure == cureFor(Lateness::Cause::Copies);
    proposal->edit = std::bind_front(arriveEarlier, std::cref(evidence.run), isOnGpu);
    // The replay cannot show it if the straggler is a digest, or has no GPU work.
    if (const double costNs = proposal->finding.steadyShare * evidence.steadyNs;
        evidence.savedBy(proposal->edit) < costNs / 2)
        proposal->unseenNs = costNs;
    return {std::move(*proposal)};
}

} // namespace straggler
} // namespace

const Rule rules::straggler{.id = "straggler",
                            .symptoms = {&gpuIdle, &noOverlap, &excessSync, &launchBound},
                            .fixes = straggler::fixes,
                            .ofRun = straggler::propose,
                            .ofJob = straggler::ofJob};

} // namespace wg
