#include "core/capture/parallel/openmp_tracer.h"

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
        log = &m_logs.emplace_back(static_cast<std::uint32_t>(gettid()));
        owner = this;
    }
    const std::scoped_lock lock(log->mutex);
    // Without its end, a region would stay open for good.
    if (log->entries.size() < mostUnflushedEvents || entry.note == Note::End)
        log->entries.push_back(entry);
    else
        ++log->lost;
}

std::uint32_t OpenMpTracer::beginRegion(const void* code)
{
    std::uint32_t region = 0;
    while (region == 0)
        region = m_lastRegion.fetch_add(1, std::memory_order_relaxed) + 1;
    add({.code = code, .region = region, .note = Note::Begin});
    return region;
}

void OpenMpTracer::endRegion(std::uint32_t region)
{
    add({.time = {0, steadyClockNs()}, .region = region, .note = Note::End});
}

void OpenMpTracer::addWork(std::uint32_t region, TimeRange time, bool madeTasks)
{
    add({.time = time, .region = region, .note = madeTasks ? Note::WorkWithTasks : Note::Work});
}

std::uint32_t OpenMpTracer::stackOf(const void* code)
{
    const auto [known, isNew] = m_stacks.try_emplace(code);
    if (const auto place = isNew ? findCodePlace(reinterpret_cast<std::uintptr_t>(code)) : std::nullopt)
        known->second = m_output.out.define(
            StackRecord{0, m_output.out.define(FrameRecord{.module = place->module, .address = place->address})});
    return known->second;
}

void OpenMpTracer::addWait(std::uint32_t region, std::uint32_t thread, TimeRange time, std::vector<RangeRecord>& ranges)
{
    if (!time.empty())
        ranges.push_back({.startNs = time.begin,
                          .durationNs = time.length(),
                          .name = m_waitName,
                          .thread = thread,
                          .depth = 1,
                          .kind = RangeKind::OpenMpWait,
                          .sequence = region});
}

void OpenMpTracer::take(std::uint32_t thread, const Entry& entry, std::vector<RangeRecord>& ranges)
{
    if (entry.note == Note::End)
        return m_ends.push_back(entry);
    Region& region = m_open[entry.region];
    if (entry.note == Note::Begin) {
        region.stack = stackOf(entry.code);
        return;
    }
    region.hasTasks = region.hasTasks || entry.note == Note::WorkWithTasks;
    // A thread's entries are taken together, so it is usually the last in the list.
    const auto known = std::find_if(region.threads.rbegin(), region.threads.rend(),
                                    [&](const auto& each) { return each.first == thread; });
    if (known == region.threads.rend())
        return region.threads.push_back({thread, entry.time});
    addWait(entry.region, thread, {known->second.end, entry.time.begin}, ranges);
    known->second.end = entry.time.end;
}

void OpenMpTracer::close(const Entry& end, std::vector<RangeRecord>& ranges)
{
    const auto region = m_open.extract(end.region);
    if (!region)
        return;
    for (const auto& [thread, time] : region.mapped().threads) {
        ranges.push_back({.startNs = time.begin,
                          .durationNs = end.time.end - time.begin,
                          .name = m_regionName,
                          .thread = thread,
                          .kind = RangeKind::OpenMpRegion,
                          .arguments = region.mapped().hasTasks ? m_withTasks : 0,
                          .stack = region.mapped().stack,
                          .sequence = end.region});
        addWait(end.region, thread, {time.end, end.time.end}, ranges);
    }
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
    std::vector<RangeRecord> ranges;
    std::vector<Entry> entries;
    std::uint64_t lost = 0;
    for (int round = 0; round < 2; ++round) {
        const std::vector<Entry> ready = std::exchange(m_ends, {});
        for (ThreadLog* log : logs()) {
            {
                const std::scoped_lock lock(log->mutex);
                entries.assign(log->entries.begin(), log->entries.end());
                log->entries.clear();
                lost += std::exchange(log->lost, 0);
            }
            for (const Entry& entry : entries)
                take(log->thread, entry, ranges);
        }
        for (const Entry& end : ready)
            close(end, ranges);
    }
    m_output.write(std::move(ranges), lost);
}

} // namespace wg
