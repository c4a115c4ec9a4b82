#include "core/capture/parallel/openmp_tracer.h"

#include "core/base/system/process.h"
#include "core/capture/stacks/code_place.h"
#include "core/format/names/communication.h"

#include <algorithm>
#include <unistd.h>

namespace wg {

void OpenMpTracer::add(const Entry& entry)
{
    // Plain pointers, since a runtime reports to us even after its thread's destructors have run.
    thread_local const OpenMpTracer* owner = nullptr; // A forked child has another tracer.
    thread_local ThreadLog* log = nullptr;
    if (owner != this) {
        const std::scoped_lock lock(m_logsMutex);
        log = &m_logs.emplace_back(currentThreadId());
        clearForReuse(log->entries);
        owner = this;
    }
    const std::scoped_lock lock(log->mutex);
    // Without its end, a region would stay open for good.
    if (log->entries.size() < mostUnflushedEvents || entry.isEnd)
        log->entries.push_back(entry);
    else
        ++log->lost;
}

std::uint32_t OpenMpTracer::beginRegion()
{
    std::uint32_t region = 0;
    while (region == 0)
        region = m_lastRegion.fetch_add(1, std::memory_order_relaxed) + 1;
    return region;
}

void OpenMpTracer::endRegion(std::uint32_t region, const void* code)
{
    add({.time = {0, steadyClockNs()}, .code = code, .region = region, .isEnd = true});
}

void OpenMpTracer::addWork(std::uint32_t region, TimeRange time, bool madeTasks)
{
    add({.time = time, .region = region, .madeTasks = madeTasks});
}

std::uint32_t OpenMpTracer::stackOf(const void* code)
{
    const auto [known, isNew] = m_stacks.try_emplace(code);
    if (const auto place = isNew ? findCodePlace(reinterpret_cast<std::uintptr_t>(code)) : std::nullopt)
        known->second = m_output.out.define(
            StackRecord{0, m_output.out.define(FrameRecord{.module = place->module, .address = place->address})});
    return known->second;
}

void OpenMpTracer::addWait(std::uint32_t region, std::uint32_t thread, TimeRange time)
{
    if (!time.empty())
        m_output.add({.startNs = time.begin,
                      .durationNs = time.length(),
                      .name = m_waitName,
                      .thread = thread,
                      .depth = 1,
                      .kind = RangeKind::OpenMpWait,
                      .sequence = region});
}

/// Returns how many entries were lost.
std::uint64_t OpenMpTracer::take(ThreadLog& log)
{
    clearForReuse(m_taken);
    std::unique_lock lock(log.mutex);
    m_taken.swap(log.entries);
    const std::uint64_t lost = std::exchange(log.lost, 0);
    lock.unlock();
    for (const Entry& entry : m_taken) {
        if (entry.madeTasks)
            m_regionsWithTasks.insert(entry.region);
        if (entry.isEnd)
            m_ends.push_back(entry);
        else if (log.parts.empty() || log.parts.back().region != entry.region)
            log.parts.push_back(entry);
        else
            addWait(entry.region, log.thread,
                    {std::exchange(log.parts.back().time.end, entry.time.end), entry.time.begin});
    }
    return lost;
}

/// `ends` are in order of region.
void OpenMpTracer::close(ThreadLog& log, std::span<const Entry> ends)
{
    auto end = ends.begin();
    std::erase_if(log.parts, [&](const Entry& part) {
        // Usually a thread takes part in every region.
        if (end == ends.end() || end->region != part.region)
            end = std::ranges::lower_bound(ends, part.region, {}, &Entry::region);
        if (end == ends.end() || end->region != part.region)
            return false;
        m_output.add({.startNs = part.time.begin,
                      .durationNs = end->time.end - part.time.begin,
                      .name = m_regionName,
                      .thread = log.thread,
                      .kind = RangeKind::OpenMpRegion,
                      .arguments = m_regionsWithTasks.contains(part.region) ? m_withTasks : 0,
                      .stack = stackOf(end->code),
                      .sequence = part.region});
        addWait(part.region, log.thread, {part.time.end, (end++)->time.end});
        return true;
    });
}

std::vector<OpenMpTracer::ThreadLog*> OpenMpTracer::logs()
{
    std::vector<ThreadLog*> all;
    const std::scoped_lock lock(m_logsMutex);
    for (ThreadLog& log : m_logs)
        all.push_back(&log);
    return all;
}

void OpenMpTracer::flush()
{
    if (m_lastRegion == 0)
        return;
    if (m_regionName == 0) {
        m_regionName = m_output.out.string("OpenMP region");
        m_waitName = m_output.out.string("Barrier");
        m_withTasks = m_output.out.arguments({{m_output.out.string(argument::hasTasks)}, {0}, {1}});
    }
    // An end is logged after all of its region's work, so that work is in by the round after the one that found it.
    std::uint64_t lost = 0;
    std::size_t ready = 0;
    for (int round = 0; round < 2; ++round) {
        ready = m_ends.size();
        for (ThreadLog* log : logs())
            lost += take(*log);
    }
    const std::span ends = std::span(m_ends).first(ready);
    if (!std::ranges::is_sorted(ends, {}, &Entry::region))
        std::ranges::sort(ends, {}, &Entry::region);
    for (ThreadLog* log : logs())
        close(*log, ends);
    for (const Entry& end : ends)
        m_regionsWithTasks.erase(end.region);
    m_ends.erase(m_ends.begin(), m_ends.begin() + std::ssize(ends));
    m_output.flush(lost);
}

} // namespace wg
