#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/base/name_pattern.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace no_overlap {

enum Cure : std::uint8_t { Copies, Collectives };

constexpr auto fixes = std::to_array<Fix>({
    {Copies, Cuda,
     "Split the data into chunks, and put each chunk's copy and kernel on one of several streams, so that one chunk is "
     "copied while another is computed.",
     "cudaMemcpyAsync(d, h, n, kind, s);\nwork<<<g, b, 0, s>>>(d);",
     "for (int i = 0; i < 4; ++i) {\n    cudaMemcpyAsync(d[i], h[i], n / 4, kind, s[i]);\n    work<<<g / 4, b, 0, "
     "s[i]>>>(d[i]);\n}"},
    {Copies, PyTorch,
     "Prefetch: copy the next batch on a second `torch.cuda.Stream` while this one is computed, and join the two with "
     "`wait_stream`.",
     "x = batch.to(device, non_blocking=True)",
     "with torch.cuda.stream(side):\n    upcoming = batch.to(device, "
     "non_blocking=True)\nstep(x)\ntorch.cuda.current_stream().wait_stream(side)"},
    {Copies, Jax, "Prefetch: upload the next batch before you call the step on this one.",
     "state = step(state, next(batches))", "upcoming = jax.device_put(next(batches))\nstate = step(state, current)"},
    {Collectives, Cuda, "Run the collectives on a stream of their own, in pieces, as soon as each piece is ready.",
     "ncclAllReduce(g, g, n, type, op, comm, compute);",
     "cudaStreamWaitEvent(side, ready[i]);\nncclAllReduce(g[i], g[i], m, type, op, comm, side);"},
    {Collectives, PyTorch,
     "Start each collective as soon as its data is ready: with smaller buckets in DistributedDataParallel, FSDP's "
     "prefetch, or `async_op=True` and a wait only where the result is needed.",
     "dist.all_reduce(grad)", "work = dist.all_reduce(grad, async_op=True)\n...\nwork.wait()"},
    {Collectives, Jax, "Let XLA schedule collectives beside the computation.", "python train.py",
     "XLA_FLAGS=--xla_gpu_enable_latency_hiding_scheduler=true python train.py"},
});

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

std::vector<Proposal> propose(const Evidence& evidence)
{
    const Engines engines(evidence.run);
    std::array<double, Other + 1> ownNs{};
    double movingNs = 0; // What transfers and collectives add to the busy time.
    double computingNs = 0;
    const double transfers = evidence.graph.sumOfWork([&](const Graph& graph, const Graph::Work& work) {
        const Engine kind = engines.of(work);
        const bool moves = engines.movesData(work);
        ownNs.at(kind) += graph.weight * work.durationNs;
        // A collective's wait for other ranks is not part of its duration, and no overlap can hide it.
        movingNs += moves ? graph.weight * std::min(work.addedNs, work.durationNs) : 0;
        computingNs += kind == Compute ? graph.weight * work.addedNs : 0;
        return moves;
    });
    // Side by side, they take as long as the busiest engine.
    const double busiestNs = *std::max_element(ownNs.begin(), ownNs.begin() + Other);
    const double hiddenNs = std::min(movingNs + computingNs - busiestNs, movingNs);
    if (transfers < 2 || hiddenNs <= 0)
        return {};

    const bool collectives = ownNs[Collective] > ownNs[Upload] + ownNs[Download];
    const char* what = collectives ? "Collectives" : "Copies";
    Finding finding{
        .title = fmt::format("{} and kernels take turns", what),
        .evidence = fmt::format("{} take {} and kernels {}. The GPU can do both at once, which would hide {}.", what,
                                formatDuration(ownNs[Upload] + ownNs[Download] + ownNs[Collective]),
                                formatDuration(ownNs[Compute]), formatDuration(hiddenNs)),
        .isMeasured = true,
        .bars = {evidence.bar("Kernels", ownNs[Compute]), evidence.bar(fmt::format("{} alone", what), movingNs, true)}};
    evidence.placeAtCall(finding, [&](const Graph& graph, const Graph::Call& call) {
        return call.work != Graph::none && engines.movesData(graph.workAt(call.work));
    });
    const auto hiding = [engines, share = hiddenNs / movingNs](double reached) -> Edit {
        return [engines, hidden = static_cast<float>(share * reached)](Graph& graph) {
            for (Graph::Work& work : graph.work) {
                if (work.type.valid() && engines.movesData(work))
                    work.durationNs -= std::min(work.addedNs, work.durationNs) * hidden;
            }
        };
    };
    // The first piece of a pipeline has nothing to hide behind. These are two pieces, and very many.
    return {Proposal{std::move(finding), {collectives ? Collectives : Copies}, hiding(0.9), hiding(0.5), hiding(1)}};
}

} // namespace no_overlap
} // namespace

const Rule rules::noOverlap{.id = "no-overlap", .fixes = no_overlap::fixes, .ofRun = no_overlap::propose};

} // namespace wg
