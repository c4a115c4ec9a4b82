#include "core/capture/inject/nvtx_ranges.h"

#include <algorithm>
#include <unistd.h>

namespace wg {
namespace {

/// A program that forgets its pops or ends must not grow our memory without limit.
constexpr std::size_t maxOpenRanges = 65536;
constexpr std::size_t maxDepth = 256;

/// Cached for each NvtxRanges, not for ever: a forked child has a new one, and new thread ids.
std::uint32_t threadId(const NvtxRanges* owner)
{
    thread_local const NvtxRanges* cachedFor = nullptr;
    thread_local std::uint32_t id = 0;
    if (std::exchange(cachedFor, owner) != owner)
        id = static_cast<std::uint32_t>(gettid());
    return id;
}

} // namespace

RangeRecord NvtxRanges::begin(Domain domain, std::string_view name, RangeKind kind)
{
    const std::uint32_t nameId = domain ? m_out.string(*domain + ": " + std::string(name)) : m_out.string(name);
    return {.startNs = wallClockNs(), .name = nameId, .thread = threadId(this), .kind = kind};
}

void NvtxRanges::finish(RangeRecord range, TimeNs endNs)
{
    range.durationNs = std::max<DurationNs>(endNs - range.startNs, 0);
    if (range.depth < maxDepth)
        m_finished.push_back(range);
}

void NvtxRanges::push(Domain domain, std::string_view name)
{
    RangeRecord range = begin(domain, name, RangeKind::Nested);
    const std::scoped_lock lock(m_mutex);
    std::vector<OpenRange>& stack = m_stacks[range.thread];
    range.depth = static_cast<std::uint32_t>(stack.size());
    if (stack.size() < maxOpenRanges)
        stack.push_back({domain, range});
}

void NvtxRanges::pop(Domain domain)
{
    const TimeNs now = wallClockNs();
    const std::scoped_lock lock(m_mutex);
    std::vector<OpenRange>& stack = m_stacks[threadId(this)];
    const auto top = std::find_if(stack.rbegin(), stack.rend(), [&](const OpenRange& r) { return r.domain == domain; });
    if (top == stack.rend())
        return;
    finish(top->record, now);
    stack.erase(std::next(top).base());
}

std::uint64_t NvtxRanges::start(Domain domain, std::string_view name)
{
    const RangeRecord range = begin(domain, name, RangeKind::Spanning);
    const std::scoped_lock lock(m_mutex);
    if (m_started.size() >= maxOpenRanges)
        m_started.erase(m_started.begin());
    m_started[++m_lastId] = range;
    return m_lastId;
}

void NvtxRanges::end(std::uint64_t id)
{
    const TimeNs now = wallClockNs();
    const std::scoped_lock lock(m_mutex);
    if (const auto started = m_started.extract(id))
        finish(started.mapped(), now);
}

void NvtxRanges::mark(Domain domain, std::string_view name)
{
    RangeRecord range = begin(domain, name, RangeKind::Mark);
    const std::scoped_lock lock(m_mutex);
    range.depth = static_cast<std::uint32_t>(m_stacks[range.thread].size());
    finish(range, range.startNs);
}

void NvtxRanges::nameThread(std::uint32_t thread, std::string_view name)
{
    m_out.writeOne(ThreadRecord{thread, std::string(name)});
}

void NvtxRanges::flush(const std::function<bool(TimeRange)>& isWanted)
{
    std::vector<RangeRecord> ranges;
    {
        const std::scoped_lock lock(m_mutex);
        ranges.swap(m_finished);
        std::erase_if(m_stacks, [](const auto& entry) { return entry.second.empty(); });
    }
    std::erase_if(ranges, [&](const RangeRecord& r) { return !isWanted({r.startNs, r.startNs + r.durationNs}); });
    std::sort(ranges.begin(), ranges.end(),
              [](const RangeRecord& a, const RangeRecord& b) { return a.startNs < b.startNs; });
    m_out.write(ranges);
}

void NvtxRanges::endAll()
{
    const TimeNs now = wallClockNs();
    const std::scoped_lock lock(m_mutex);
    for (const auto& entry : std::exchange(m_stacks, {})) {
        for (const OpenRange& range : entry.second)
            finish(range.record, now);
    }
    std::uint32_t kept = 0;
    for (const auto& entry : std::exchange(m_started, {})) {
        if (kept++ < maxDepth) // They all overlap, and each would take a row of the timeline.
            finish(entry.second, now);
    }
}

} // namespace wg
