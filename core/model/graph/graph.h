#pragma once

#include "core/store/event.h"

#include <functional>
#include <memory>
#include <span>
#include <vector>

// Who waits for whom in a part of a run: host calls by thread, GPU work by stream, and the edges between them.
//
// It holds durations and delays, and no start time that a replay would read. So an edit (a faster kernel, a wait that
// is taken out) moves all that depends on it and nothing else. Work that overlaps other work keeps its duration.

namespace wg {

struct Graph {
    static constexpr std::int32_t none = -1;

    struct Call {
        TypeId type;
        CallKind kind{};
        bool isCounted = false;            ///< See Work::isCounted.
        std::int32_t previous = none;      ///< On its thread, or on the thread that handed over to it.
        std::int32_t work = none;          ///< The first that it submits.
        std::int32_t waitsFor = none;      ///< It returns only after this work.
        std::int32_t roomFrom = none;      ///< It found the queue full, and the end of this work made room.
        std::int32_t pollsFor = none;      ///< `beforeNs` began with a wait for this work that the trace does not show.
        std::int32_t waitsForRanks = none; ///< An MPI call returns only after this vertex, which joins their arrivals.
        float beforeNs = 0;                ///< The host's own time since the previous call.
        float insideNs = 0;                ///< In the call, and after the wait if there is one.
        TimeRange recorded;
    };

    enum class EdgeKind : std::uint8_t {
        Stream,        ///< The work before it on its stream.
        Event,         ///< cudaStreamWaitEvent.
        DefaultStream, ///< Between the legacy default stream and the blocking streams.
        GraphNode,     ///< An edge of a CUDA graph.
        Collective,    ///< From another rank's arrival at a collective or a message.
        CopyEngine,    ///< Copies in one direction take turns.
        Observed,      ///< Dependencies were not recorded, so work stays behind all that had ended before it.
        Contention,    ///< Inferred: it was ready, but started only as work on another stream left room.
    };

    struct Edge {
        std::int32_t from = none;
        EdgeKind kind{};
        float delayNs = 0;       ///< From that work's end. Negative where the two overlap.
        float unexplainedNs = 0; ///< A longer delay, of which the trace does not show the cause.
    };

    /// A kernel, a copy, a memset or a host function. Without a type it only joins edges, and takes no time.
    struct Work {
        TypeId type;
        KernelId kernel;
        ProcessId arrivalOf;      ///< Set if it stands for that rank's arrival at a collective or a message.
        bool isCounted = false;   ///< It is the busiest process's, and comes after the lead-in.
        bool followsCall = false; ///< False for the inner nodes of a CUDA graph.
        std::int32_t call = none;
        std::uint32_t firstEdge = 0;
        std::uint32_t edgeCount = 0;
        float latencyNs = 0;     ///< From the start of its call.
        float unexplainedNs = 0; ///< As in an edge.
        float durationNs = 0;
        float addedNs = 0; ///< As recorded: what it added to its GPU's busy time,
        float aloneNs = 0; ///< and the part of that with nothing beside it.
        float bytes = 0;
        float timeLeft = 1; ///< The share of a kernel's time that the fixes applied so far have left.
        TimeRange recorded;
    };

    std::vector<Call> calls; ///< By process, then by start.
    std::vector<Work> work;  ///< By process and GPU, then by start; host functions and joins come last.
    std::vector<Edge> edges;

    /// The time is measured from the end of the lead-in, the work before the window that brings the queues to their
    /// usual depth. Without one, it is measured from the window's start to `tailNs` after its last work.
    std::vector<std::int32_t> leadIn;
    float tailNs = 0;
    double recordedNs = 0; ///< That time in the recording, without the profiler's pauses.
    double weight = 1;     ///< How many windows like it the steady steps hold.

    /// Each vertex after those that it waits for. Edits only remove edges, so copies share it.
    std::shared_ptr<const std::vector<std::uint32_t>> order;

    std::span<Edge> edgesOf(const Work& of) { return std::span(edges).subspan(of.firstEdge, of.edgeCount); }
    std::span<const Edge> edgesOf(const Work& of) const { return std::span(edges).subspan(of.firstEdge, of.edgeCount); }

    Work& workAt(std::int32_t index) { return work[static_cast<std::size_t>(index)]; }
    const Work& workAt(std::int32_t index) const { return work[static_cast<std::size_t>(index)]; }
    Call& callAt(std::int32_t index) { return calls[static_cast<std::size_t>(index)]; }
    const Call& callAt(std::int32_t index) const { return calls[static_cast<std::size_t>(index)]; }

    /// Shortens the delays between the work and the work that it waits for.
    void limitGaps(const Work& of, float longestNs)
    {
        for (Edge& edge : edgesOf(of)) {
            edge.delayNs = edge.delayNs < longestNs ? edge.delayNs : longestNs;
            edge.unexplainedNs = 0;
        }
    }
};

/// What a change to the program does to a graph.
using Edit = std::function<void(Graph&)>;

/// The call costs nothing and waits for nothing.
inline void dropCall(Graph::Call& call)
{
    call.insideNs = 0;
    call.waitsFor = call.roomFrom = Graph::none;
}

/// Host time between two calls that is longer than this is work of its own. A shorter one is the cost of making the
/// next call, as in an interpreter and a framework's dispatcher.
constexpr float longestDispatchNs = 200'000;

/// The gap between two kernels of a full queue, which no change to the host removes.
constexpr float queuedGapNs = 1000;

/// From a call to the start of its work on an idle GPU, at best.
constexpr float launchLatencyNs = 6000;

} // namespace wg
