#include "core/advice/schedule.h"

#include <utility>

namespace wg {
namespace {

// Measured on an H100 against the same programs without the profiler. A stack costs by its depth, and that of a
// framework called from Python is deep.
constexpr float tracingNsPerCall = 2000;
constexpr float nativeStackNsPerCall = 1200;
constexpr float pythonStackNsPerCall = 2200;
constexpr float tracingNsPerGraphNode = 200;

class Player {
public:
    explicit Player(const Schedule::Stretch& stretch)
        : m_stretch(stretch), m_callStarts(stretch.calls.size()), m_clocks(stretch.chains), m_open(stretch.chains)
    {
        m_ends.reserve(stretch.work.size());
    }

    double play()
    {
        double now = 0;
        for (const Schedule::Work& work : m_stretch.work) {
            now += work.gapNs;
            if (work.call != Schedule::none)
                now = std::max(now, startOf(static_cast<std::size_t>(work.call)) + work.latencyNs);
            now += work.addedNs;
            m_ends.push_back(now);
        }
        return now;
    }

private:
    /// Work that is not yet placed can be awaited only across threads. The latest then stands for it.
    double endOf(std::int32_t work) const
    {
        return work == Schedule::none || m_ends.empty()
                   ? 0
                   : m_ends[std::min(static_cast<std::size_t>(work), m_ends.size() - 1)];
    }

    /// A call is finished only when the next one is needed, since it may wait for its own work.
    double startOf(std::size_t wanted)
    {
        for (; m_next <= wanted; ++m_next) {
            const Schedule::Call& call = m_stretch.calls[m_next];
            double& clock = m_clocks[call.chain];
            if (const Schedule::Call* last = std::exchange(m_open[call.chain], &call))
                clock = std::max(clock, endOf(last->waitsFor)) + last->insideNs;
            clock = std::max(clock, endOf(call.pollsFor)) + call.beforeNs;
            m_callStarts[m_next] = clock;
        }
        return m_callStarts[wanted];
    }

    const Schedule::Stretch& m_stretch;
    std::vector<double> m_callStarts;
    std::vector<double> m_ends;
    std::vector<double> m_clocks;
    std::vector<const Schedule::Call*> m_open;
    std::size_t m_next = 0;
};

} // namespace

double Schedule::lengthNs() const
{
    double total = 0;
    for (const Stretch& stretch : stretches)
        total += stretch.weight * Player(stretch).play();
    return total;
}

Schedule edited(Schedule schedule, const Edit& edit)
{
    std::ranges::for_each(schedule.stretches, edit);
    return schedule;
}

void dropCall(Schedule::Call& call)
{
    call.insideNs = 0;
    call.waitsFor = Schedule::none;
}

Edit withoutTracing(const Run& run)
{
    bool hasPython = false;
    for (std::size_t i = 0; i < run.frames.size() && !hasPython; ++i)
        hasPython = run.frames[i].kind == FrameKind::Python;
    const float stackNs = hasPython ? pythonStackNsPerCall : nativeStackNsPerCall;
    const float perCallNs = tracingNsPerCall + (run.asked("stacks") ? stackNs : 0);
    return [&run, perCallNs](Schedule::Stretch& stretch) {
        for (Schedule::Call& call : stretch.calls) {
            // Part of the cost lies outside the call's own timestamps. Tracing never more than doubles a call.
            const float insideNs = std::max(call.insideNs, 0.0F);
            const float costNs = std::min(perCallNs, (call.beforeNs + insideNs) / 2);
            const float fromInsideNs = std::min(costNs, insideNs / 2);
            call.insideNs -= fromInsideNs;
            call.beforeNs -= costNs - fromInsideNs;
        }
        for (Schedule::Work& work : stretch.work) {
            if (run[work.type].inGraph)
                work.gapNs -= std::min(work.gapNs, tracingNsPerGraphNode);
        }
    };
}

} // namespace wg
