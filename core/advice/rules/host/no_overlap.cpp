#include "core/advice/rules.h"
#include "core/base/name_pattern.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

/// The parts of a GPU that can work side by side.
enum Engine : std::uint8_t { Compute, Upload, Download, Collective, Other };

Engine engineOf(const Run& run, const EventType& type)
{
    if (type.kernel.valid())
        return isCommunicationKernel(run[run[type.kernel].name]) ? Collective : Compute;
    // Pageable copies block the host, so pinning comes first.
    if (!crossesBus(type) || hostMemory(type) != MemoryKind::Pinned)
        return Other;
    return type.transfer == TransferKind::HostToDevice ? Upload : Download;
}

class Engines {
public:
    explicit Engines(const Run& run)
    {
        for (const EventType& type : run.types)
            m_byType.push_back(engineOf(run, type));
    }

    Engine of(const Graph::Work& work) const
    {
        return !work.kernel.valid() && work.bytes < smallCopyBytes ? Other : m_byType[work.type.index()];
    }
    bool movesData(const Graph::Work& work) const { return of(work) != Compute && of(work) != Other; }

private:
    std::vector<Engine> m_byType;
};

std::string fixFor(bool isPyTorch, bool isMostlyCollectives)
{
    if (isMostlyCollectives)
        return isPyTorch ? "Start each collective as soon as its data is ready: use DistributedDataParallel's buckets "
                           "or FSDP's prefetch, or pass async_op=True and wait only where the result is needed."
                         : "Run the collectives on a stream of their own, in pieces, as soon as each piece is ready.";
    return isPyTorch ? "Copy the next batch on a second torch.cuda.Stream with non_blocking=True while this one is "
                       "computed, and join the two with wait_stream."
                     : "Split the data into chunks, and put each chunk's cudaMemcpyAsync and kernel on one of several "
                       "streams, so that one chunk is copied while another is computed.";
}

} // namespace

std::optional<Proposal> noOverlap(const Evidence& evidence)
{
    const Engines engines(evidence.run);
    std::array<double, Other + 1> ownNs{};
    double movingNs = 0; // What transfers and collectives add to the busy time.
    double computingNs = 0;
    const double transfers = evidence.graph.sumOfWork([&](const Graph& graph, const Graph::Work& work) {
        const Engine kind = engines.of(work);
        const bool moves = engines.movesData(work);
        ownNs.at(kind) += graph.weight * work.durationNs;
        movingNs += moves ? graph.weight * work.addedNs : 0;
        computingNs += kind == Compute ? graph.weight * work.addedNs : 0;
        return moves;
    });
    // Side by side, they take as long as the busiest engine.
    const double busiestNs = *std::max_element(ownNs.begin(), ownNs.begin() + Other);
    const double hiddenNs = std::min(movingNs + computingNs - busiestNs, movingNs);
    if (transfers < 2 || hiddenNs <= 0)
        return std::nullopt;

    const bool collectives = ownNs[Collective] > ownNs[Upload] + ownNs[Download];
    const char* what = collectives ? "Collectives" : "Copies";
    Finding finding{
        .rule = "no-overlap",
        .title = fmt::format("{} and kernels take turns", what),
        .evidence = fmt::format("{} take {} and kernels {}. The GPU can do both at once, which would hide {}.", what,
                                formatDuration(ownNs[Upload] + ownNs[Download] + ownNs[Collective]),
                                formatDuration(ownNs[Compute]), formatDuration(hiddenNs)),
        .fix = fixFor(evidence.isPyTorch, collectives),
        .bars = {evidence.bar("Kernels", ownNs[Compute]), evidence.bar(fmt::format("{} alone", what), movingNs, true)}};
    evidence.placeAtCall(finding, [&](const Graph& graph, const Graph::Call& call) {
        return call.work != Graph::none && engines.movesData(graph.workAt(call.work));
    });
    const auto left = static_cast<float>(1 - hiddenNs / movingNs);
    return Proposal{.finding = std::move(finding), .edit = [engines, left](Graph& graph) {
                        for (Graph::Work& work : graph.work) {
                            if (work.type.valid() && engines.movesData(work))
                                work.durationNs -= std::min(work.addedNs, work.durationNs) * (1 - left);
                        }
                    }};
}

} // namespace wg
