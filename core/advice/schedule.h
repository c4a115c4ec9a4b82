#pragma once

#include "core/analysis/time/steady_work.h"

#include <functional>

// A model of who waits for whom, from which every saving is computed.
//
// The host makes its calls in order, and some of them wait for GPU work. The GPU does its work in the order in which
// it was seen to start, none of it before its call. Played as it is, the model takes as long as the trace. A rule
// edits it as its fix would, and the saving is how much sooner it then ends: so a faster kernel saves nothing while
// the GPU waits for the host, and two fixes for the same wait do not both count.
//
// A long run is modelled by evenly spread stretches, so the model's size has a limit.

namespace wg {

struct Schedule {
    static constexpr std::int32_t none = -1;

    struct Call {
        TypeId type;
        CallKind kind{};
        std::uint32_t chain = 0;      ///< Calls of one chain follow each other: a process, or one of its threads.
        std::int32_t work = none;     ///< The first that it submits.
        std::int32_t waitsFor = none; ///< It returns only after this work.
        float beforeNs = 0;           ///< The host's own time since the chain's last call.
        float insideNs = 0;           ///< In the call, and after the wait if there is one.
        std::int32_t pollsFor = none; ///< `beforeNs` began with a wait for this work that the trace does not show.
        TimeNs startNs = 0;           ///< In the run.
    };

    struct Work {
        TypeId type;
        KernelId kernel;
        std::int32_t call = none;
        float latencyNs = 0; ///< From the start of its call, on an idle GPU.
        float gapNs = 0;     ///< From the end of the work before it, when it is already queued.
        float addedNs = 0;   ///< What it adds to the busy time: the part after all earlier work has ended.
        float aloneNs = 0;   ///< The part of that with nothing beside it.
        float durationNs = 0;
        float bytes = 0;
        TimeNs startNs = 0; ///< In the run.
    };

    struct Stretch {
        std::vector<Call> calls;
        std::vector<Work> work;
        std::uint32_t chains = 0;
        double weight = 1; ///< How many like it the run has.
    };

    std::vector<Stretch> stretches;
    bool isWhole = true; ///< It holds all of the steady work.

    double lengthNs() const;

    /// The weighted sum of `valueOf(stretch, item)`, which stands for the sum over all of the steady work.
    double sumOfCalls(const auto& valueOf) const { return sum(&Stretch::calls, valueOf); }
    double sumOfWork(const auto& valueOf) const { return sum(&Stretch::work, valueOf); }

private:
    double sum(auto list, const auto& valueOf) const
    {
        double total = 0;
        for (const Stretch& stretch : stretches) {
            for (const auto& item : stretch.*list)
                total += stretch.weight * static_cast<double>(valueOf(stretch, item));
        }
        return total;
    }
};

/// What a fix does to a stretch.
using Edit = std::function<void(Schedule::Stretch&)>;

Schedule edited(Schedule schedule, const Edit& edit);

/// The call costs nothing and waits for nothing.
void dropCall(Schedule::Call& call);

/// The profiler's pauses and the gaps of the warm-up are cut out.
Schedule buildSchedule(const Run& run, DeviceId device, const SteadyWork& steady);

/// Takes out what tracing adds to each call and to each node of a graph.
Edit withoutTracing(const Run& run);

/// Host time between two calls that is longer than this is work of its own. A shorter one is the cost of making the
/// next call, as in an interpreter and a framework's dispatcher.
constexpr float longestDispatchNs = 200'000;

/// The gap between two kernels of a full queue, which no change to the host removes.
constexpr float queuedGapNs = 1000;

/// From a call to the start of its work on an idle GPU, at best.
constexpr float launchLatencyNs = 6000;

} // namespace wg
