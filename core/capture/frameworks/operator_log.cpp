#include "core/capture/frameworks/operator_log.h"

#include <algorithm>

namespace wg {
namespace {

/// Many times what a program can end between two flushes.
constexpr std::size_t mostFinished = std::size_t{1} << 20;

} // namespace

ModulePath OperatorLog::pathOf(const std::vector<std::uint32_t>& labels)
{
    const std::scoped_lock lock(m_mutex);
    return &*m_paths.try_emplace(labels).first;
}

void OperatorLog::add(std::uint32_t thread, Batch& batch)
{
    const std::scoped_lock lock(m_mutex);
    for (const RangeRecord& range : batch.ranges)
        keep(range);
    for (const ModuleTime& spent : batch.modules)
        noteModules(thread, spent);
    batch.ranges.clear();
    batch.modules.clear();
}

void OperatorLog::keep(const RangeRecord& range)
{
    if (m_finished.size() < mostFinished)
        m_finished.push_back(range);
}

void OperatorLog::noteModules(std::uint32_t thread, const ModuleTime& spent)
{
    auto [path, time, isBackward] = spent;
    countVisit({path, isBackward});
    if (isBackward) {
        m_inBackward.insert(thread);
    } else { // The backward thread does nothing else by which its pass could be seen to end.
        for (const std::uint32_t other : std::exchange(m_inBackward, {}))
            endModules(m_openModules[other], 0);
    }
    std::vector<RangeRecord>& open = m_openModules[thread];
    const std::size_t count = path ? path->first.size() : 0;
    std::size_t same = 0;
    while (same < std::min(count, open.size()) && open[same].name == path->first[same])
        ++same;
    endModules(open, same);
    for (std::size_t depth = same; depth < count; ++depth)
        open.push_back(
            {time.begin, 0, path->first[depth], thread, static_cast<std::uint32_t>(depth), RangeKind::Module});
    for (RangeRecord& range : open)
        range.durationNs = std::max(range.durationNs, time.end - range.startNs);
}

void OperatorLog::countVisit(Visit visit)
{
    constexpr int longestStay = 64; // A loop may never leave its one module.
    const auto [path, isBackward] = visit;
    if (path && !path->first.empty() && !std::exchange(path->second.at(isBackward ? 1 : 0), true)) {
        m_newest = visit;
        m_repeatsLeft = 2;
        m_stay = 1;
    } else if (visit != m_newest) {
        m_stay = 0;
    } else if (m_stay++ % longestStay == 0 && m_repeatsLeft > 0) {
        --m_repeatsLeft;
    }
}

void OperatorLog::endModules(std::vector<RangeRecord>& open, std::size_t depth)
{
    for (; open.size() > depth; open.pop_back())
        keep(open.back());
}

void OperatorLog::flush(bool endsModules)
{
    std::unique_lock lock(m_mutex);
    if (endsModules) {
        for (auto& [thread, open] : m_openModules)
            endModules(open, 0);
        m_openModules.clear();
    }
    std::vector<RangeRecord> ranges = m_finished;
    m_finished.clear(); // It keeps its memory, so the program's threads seldom allocate or touch a new page.
    lock.unlock();
    std::ranges::sort(ranges, {}, &RangeRecord::startNs);
    m_out.write(ranges);
}

} // namespace wg
