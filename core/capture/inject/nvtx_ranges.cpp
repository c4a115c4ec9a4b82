#include "core/capture/inject/nvtx_ranges.h"

#include "core/base/system/process.h"
#include "core/format/names/communication.h"

#include <algorithm>

namespace wg {
namespace {

/// A program that forgets its pops or ends must not grow our memory without limit.
constexpr std::size_t maxOpenRanges = 65536;
constexpr std::size_t maxDepth = 256;

/// Many times what a program can end between two flushes.
constexpr std::size_t maxFinishedRanges = std::size_t{1} << 20;

/// Cached for each NvtxRanges, not for ever: a forked child has a new one, and new thread ids.
std::uint32_t threadId(const NvtxRanges* owner)
{
    thread_local const NvtxRanges* cachedFor = nullptr;
    thread_local std::uint32_t id = 0;
    if (std::exchange(cachedFor, owner) != owner)
        id = currentThreadId();
    return id;
}

} // namespace

NvtxRanges::OpenRange NvtxRanges::begin(Domain domain, Label label, RangeKind kind)
{
    OpenRange range{domain, domain ? *domain + ": " + label.name : std::move(label.name)};
    if (m_finder && kind != RangeKind::Mark) {
        range.role = m_finder->rangeBegins(range.name);
        if (range.role.isCaptured || range.role.step != 0)
            m_followFinder();
    }
    range.record = {.startNs = wallClockNs(), .thread = threadId(this), .kind = kind}; // After our switch.
    if (!label.payload.empty()) {
        const std::scoped_lock lock(m_mutex);
        addPayload(range, std::move(label.payload));
    }
    return range;
}

void NvtxRanges::addPayload(OpenRange& open, Payload payload)
{
    if (const NcclPayloads::Numbers numbers = m_nccl.describe(open.name, payload);
        numbers.sequence != 0 || numbers.bytes != 0) {
        open.record.sequence = numbers.sequence;
        open.record.bytes = numbers.bytes;
    }
    std::ranges::move(payload, std::back_inserter(open.payload));
}

void NvtxRanges::tellFinderOfEnd(RangeFinder::Role role)
{
    if (!role.isCaptured && role.step == 0)
        return;
    m_finder->rangeEnds(role);
    m_followFinder();
}

void NvtxRanges::reportLimit(const char* what)
{
    m_out.notice("nvtx-limit",
                 std::string("Some NVTX ranges are missing or unnamed, because the program ") + what + '.');
}

void NvtxRanges::finish(const OpenRange& open, TimeNs endNs)
{
    RangeRecord range = open.record;
    range.durationNs = std::max<DurationNs>(endNs - range.startNs, 0);
    if (!m_isWanted({range.startNs, range.startNs + range.durationNs}))
        return;
    if (range.depth >= maxDepth)
        return reportLimit("nested them more than 256 deep. Look for a push without a pop");
    if (m_sender.isFull() || m_finished.size() >= maxFinishedRanges)
        return m_sender.countLost({endNs, endNs}, 1);
    range.name = m_out.string(open.name);
    ArgumentsRecord arguments;
    for (const PayloadValue& value : open.payload)
        arguments.add(m_out.string(value.name), value.text.empty() ? 0 : m_out.string(value.text), value.number);
    range.arguments = open.payload.empty() ? 0 : m_out.arguments(arguments);
    m_finished.push_back(range);
}

void NvtxRanges::push(Domain domain, Label label)
{
    OpenRange range = begin(domain, std::move(label), RangeKind::Nested);
    const std::scoped_lock lock(m_mutex);
    std::vector<OpenRange>& stack = m_stacks[range.record.thread];
    range.record.depth = static_cast<std::uint32_t>(stack.size());
    if (stack.size() < maxOpenRanges)
        stack.push_back(std::move(range));
}

void NvtxRanges::pop(Domain domain, Payload payload)
{
    const TimeNs now = wallClockNs();
    std::unique_lock lock(m_mutex);
    std::vector<OpenRange>& stack = m_stacks[threadId(this)];
    const auto top = std::find_if(stack.rbegin(), stack.rend(), [&](const OpenRange& r) { return r.domain == domain; });
    if (top == stack.rend())
        return;
    addPayload(*top, std::move(payload));
    finish(*top, now);
    const RangeFinder::Role role = top->role;
    stack.erase(std::next(top).base());
    lock.unlock();
    tellFinderOfEnd(role);
}

std::uint64_t NvtxRanges::start(Domain domain, Label label)
{
    OpenRange range = begin(domain, std::move(label), RangeKind::Spanning);
    const std::scoped_lock lock(m_mutex);
    if (m_started.size() >= maxOpenRanges) {
        m_started.erase(m_started.begin());
        reportLimit("had more than 65,536 open at once. Look for a start without an end");
    }
    m_started[++m_lastId] = std::move(range);
    return m_lastId;
}

void NvtxRanges::end(std::uint64_t id, Payload payload)
{
    const TimeNs now = wallClockNs();
    std::unique_lock lock(m_mutex);
    auto started = m_started.extract(id);
    if (!started)
        return;
    addPayload(started.mapped(), std::move(payload));
    finish(started.mapped(), now);
    lock.unlock();
    tellFinderOfEnd(started.mapped().role);
}

void NvtxRanges::mark(Domain domain, Label label)
{
    OpenRange range = begin(domain, std::move(label), RangeKind::Mark);
    const std::scoped_lock lock(m_mutex);
    range.record.depth = static_cast<std::uint32_t>(m_stacks[range.record.thread].size());
    finish(range, range.record.startNs);
}

void NvtxRanges::nameThread(std::uint32_t thread, std::string_view name)
{
    m_out.writeOne(ThreadRecord{thread, std::string(name)});
}

void NvtxRanges::markLongCalls()
{
    const TimeNs now = wallClockNs();
    for (auto& [thread, stack] : m_stacks) {
        for (OpenRange& open : stack) {
            if (open.record.sequence == 0 || now - open.record.startNs < longCallNs ||
                std::exchange(open.wasSeenOpen, true))
                continue;
            OpenRange mark = open;
            mark.record.kind = RangeKind::Mark;
            ++mark.record.depth;
            mark.payload.push_back({std::string(argument::unfinished), {}, 1});
            finish(mark, mark.record.startNs);
        }
    }
}

void NvtxRanges::flush()
{
    std::vector<RangeRecord> ranges;
    {
        const std::scoped_lock lock(m_mutex);
        markLongCalls();
        ranges.swap(m_finished);
        std::erase_if(m_stacks, [](const auto& entry) { return entry.second.empty(); });
    }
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
            finish(range, now);
    }
    std::uint32_t kept = 0;
    for (const auto& entry : std::exchange(m_started, {})) {
        if (kept++ < maxDepth) // They all overlap, and each would take a row of the timeline.
            finish(entry.second, now);
        else
            reportLimit("left more than 256 open at its end. Look for a start without an end");
    }
}

} // namespace wg
