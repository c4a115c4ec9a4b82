#include "core/capture/trace/duration_check.h"

namespace wg {
namespace {

constexpr std::uint32_t ringSize = 16384;
constexpr std::uint32_t mostCallsUntilWait = 4096;
constexpr DurationNs shortestExaminedNs = millisecond;

} // namespace

void DurationCheck::add(const CallRecord& call, Wait wait)
{
    m_recent.resize(ringSize);
    m_recent[call.correlation % ringSize] = {
        {call.startNs, call.startNs + call.durationNs}, call.correlation, call.thread, call.arguments, wait};
}

const DurationCheck::Call* DurationCheck::find(std::uint32_t correlation) const
{
    const Call& call = m_recent[correlation % ringSize];
    return call.correlation == correlation && correlation != 0 ? &call : nullptr;
}

bool DurationCheck::isPossible(const KernelRecord& kernel, bool hasOneContext) const
{
    const Call* launch =
        kernel.durationNs < shortestExaminedNs || m_recent.empty() ? nullptr : find(kernel.correlation);
    if (!launch)
        return true;
    // The two clocks' rates differ a little.
    const TimeNs earliestEndNs = launch->range.begin + kernel.durationNs - kernel.durationNs / 20 - 100 * microsecond;
    for (std::uint32_t later = 1; later <= mostCallsUntilWait; ++later) {
        const Call* call = find(kernel.correlation + later);
        if (!call || call->thread != launch->thread)
            continue;
        if (call->range.end >= earliestEndNs)
            return true;
        if (call->wait == Wait::ForContext && hasOneContext)
            return false;
        if (call->wait == Wait::ForStream && call->arguments != 0 &&
            call->arguments == (kernel.inGraph ? launch->arguments : m_streamArguments(kernel.stream)))
            return false;
    }
    return wallClockNs() >= earliestEndNs;
}

} // namespace wg
