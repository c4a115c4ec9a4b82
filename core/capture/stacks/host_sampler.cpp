#include "core/capture/stacks/host_sampler.h"

namespace wg {

DurationNs cpuTimeNs(clockid_t clock)
{
    timespec time{};
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * second + time.tv_nsec : -1;
}

HostSampler::HostSampler(std::shared_ptr<SampledThread> thread) : m_thread(std::move(thread)), m_probe(m_thread->id)
{
    // A Python thread is told well enough by its Python frames, and is spared the interrupts.
    if (m_thread->python().state == 0 && !m_thread->runsAutograd)
        m_running = RunningProbe::open(m_thread->id, intervalNs);
}

std::optional<std::uint32_t> HostSampler::findRunningStack(StackWalker& walker,
                                                           const std::optional<ThreadSnapshot>& snapshot)
{
    // Snapshots follow the thread's CPU time, so one may come a little late.
    constexpr int patience = 3;
    m_samplesWithoutSnapshot = snapshot ? 0 : std::min(m_samplesWithoutSnapshot + 1, patience);
    if (!snapshot && !m_stretch.waiting && m_samplesWithoutSnapshot < patience)
        return m_stretch.stack;
    return walker.otherStack(snapshot, m_thread->python());
}

std::optional<std::uint32_t> HostSampler::findStack(StackWalker& walker, const ThreadStatus& status)
{
    const DurationNs lastCpuNs = std::exchange(m_blockedAtCpuNs, -1);
    if (m_running) {
        if (const std::optional<ThreadSnapshot> snapshot = m_running->take(); !status.waiting)
            return findRunningStack(walker, snapshot);
    }
    if (status.registers) {
        const DurationNs cpuNs = cpuTimeNs(m_thread->cpuClock);
        if (cpuNs >= 0 && cpuNs == lastCpuNs) { // It has not run, so it has not moved.
            m_blockedAtCpuNs = cpuNs;
            return m_stretch.stack;
        }
        const std::optional<std::uint32_t> stack =
            walker.otherStack(ThreadSnapshot{*status.registers}, m_thread->python());
        const std::optional<ThreadStatus> after = m_probe.status();
        if (stack && after && after->registers && after->registers->sp == status.registers->sp &&
            cpuTimeNs(m_thread->cpuClock) == cpuNs) {
            m_blockedAtCpuNs = cpuNs;
            return stack;
        }
    }
    return walker.otherStack(std::nullopt, m_thread->python());
}

bool HostSampler::sample(StackWalker& walker, TimeRange interval, std::vector<HostSampleRecord>& records)
{
    const std::optional<ThreadStatus> status = m_probe.status();
    if (!status) {
        m_thread->ended = true;
        flush(records);
        return false;
    }
    const std::uint32_t stack = findStack(walker, *status).value_or(0);
    const bool moved = stack != m_stretch.stack || status->waiting != m_stretch.waiting;
    if (moved || m_stretch.startNs + m_stretch.durationNs != interval.begin) {
        flush(records);
        m_stretch = {.startNs = interval.begin, .thread = m_thread->id, .stack = stack, .waiting = status->waiting};
    }
    m_stretch.durationNs += interval.length();
    return moved;
}

void HostSampler::flush(std::vector<HostSampleRecord>& records)
{
    // A running thread without a stack says nothing.
    if (m_stretch.durationNs > 0 && (m_stretch.stack != 0 || m_stretch.waiting))
        records.push_back(m_stretch);
    m_stretch.startNs += std::exchange(m_stretch.durationNs, 0);
}

} // namespace wg
