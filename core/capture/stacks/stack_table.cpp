#include "core/capture/stacks/stack_table.h"

#include "core/capture/stacks/flat_cache.h"

#include <ranges>

namespace wg {
namespace {

constexpr std::size_t maxEntries = std::size_t{1} << 18;

} // namespace

std::uint32_t StackTable::frame(FrameRecord frame)
{
    std::uint64_t hash =
        mixHash(mixHash((frame.isFirstOwn ? 2U : 1U) + (frame.isFirstInside ? 2U : 0U), frame.address), frame.line);
    for (const std::string* text : {&frame.function, &frame.file, &frame.module, &frame.shapes, &frame.dtypes,
                                    &frame.layouts, &frame.values, &frame.root})
        hash = mixHash(hash, std::hash<std::string>{}(*text));

    const std::scoped_lock lock(m_mutex);
    if (m_frames.size() > maxEntries)
        m_frames.clear();
    std::uint32_t& id = m_frames[hash];
    if (id == 0)
        id = m_out.define(std::move(frame));
    return id;
}

std::uint32_t StackTable::stack(std::span<const std::uint32_t> frames, std::uint32_t caller)
{
    const std::scoped_lock lock(m_mutex);
    if (m_stacks.size() > maxEntries)
        m_stacks.clear();
    for (const std::uint32_t frame : std::views::reverse(frames)) {
        std::uint32_t& id = m_stacks[std::uint64_t{caller} << 32 | frame];
        if (id == 0)
            id = m_out.define(StackRecord{caller, frame});
        caller = id;
    }
    return caller;
}

} // namespace wg
