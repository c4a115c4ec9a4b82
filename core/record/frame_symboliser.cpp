#include "core/record/frame_symboliser.h"

#include "core/base/system/file.h"
#include "core/format/codec.h"
#include "core/format/event_records.h"
#include "core/format/memory_records.h"
#include "core/format/names/operator_names.h"

namespace wg {
namespace {

constexpr std::size_t maxWaitingBytes = std::size_t{256} << 20;

std::uint32_t renumbered(const std::vector<std::uint32_t>& ids, std::uint32_t id)
{
    return id < ids.size() ? ids[id] : 0;
}

} // namespace

void FrameSymboliser::write(Chunk chunk)
{
    if (chunk.type == ChunkType::Frames)
        m_sourcesWithFrames.insert(chunk.source);
    if (!m_sourcesWithFrames.contains(chunk.source))
        return m_out.write(std::move(chunk));
    if (!m_thread)
        m_thread.emplace("warpglass-names", second, [this] { writeWaiting(); });

    std::unique_lock lock(m_mutex);
    m_waitingBytes += chunk.payload.size();
    m_waiting.push_back(std::move(chunk));
    const bool full = m_waitingBytes > maxWaitingBytes;
    lock.unlock();
    if (full)
        writeWaiting();
    else
        m_thread->wake();
}

void FrameSymboliser::finish()
{
    m_thread.reset();
    writeWaiting();
}

void FrameSymboliser::writeWaiting()
{
    const std::scoped_lock working(m_workMutex);
    std::unique_lock lock(m_mutex);
    std::deque<Chunk> chunks = std::exchange(m_waiting, {});
    m_waitingBytes = 0;
    lock.unlock();
    for (Chunk& chunk : chunks)
        translate(std::move(chunk));
}

void FrameSymboliser::translate(Chunk chunk)
{
    Source& source = m_sources[chunk.source];
    if (chunk.type == ChunkType::Frames)
        return nameFrames(chunk, source);
    if (chunk.type == ChunkType::Stacks)
        return renumberStacks(chunk, source);
    if (source.stackCount + 1 != source.stacks.size()) {
        if (chunk.type == ChunkType::Kernels)
            return renumberEvents<KernelRecord>(chunk, source);
        if (chunk.type == ChunkType::Transfers)
            return renumberEvents<TransferRecord>(chunk, source);
        if (chunk.type == ChunkType::Calls)
            return renumberEvents<CallRecord>(chunk, source);
        if (chunk.type == ChunkType::Ranges)
            return renumberEvents<RangeRecord>(chunk, source);
        if (chunk.type == ChunkType::HostSamples)
            return renumberEvents<HostSampleRecord>(chunk, source);
        if (chunk.type == ChunkType::Allocations)
            return renumberEvents<AllocationRecord>(chunk, source);
        if (chunk.type == ChunkType::AllocationFailures)
            return renumberEvents<AllocationFailureRecord>(chunk, source);
    }
    m_out.write(std::move(chunk));
}

void FrameSymboliser::nameFrames(const Chunk& chunk, Source& source)
{
    const auto frames = decode<FrameRecord>(chunk);
    if (!frames)
        return m_out.write(chunk); // The reader will say what is wrong with it.
    const std::uint32_t before = source.lastFrames.back();
    std::vector<FrameRecord> named;
    for (const FrameRecord& frame : *frames) {
        if (frame.kind == FrameKind::Native && frame.function.empty()) {
            HostModule& module = m_modules.try_emplace(frame.module, frame.module).first->second;
            for (HostLocation& at : module.locate(frame.address))
                named.push_back(
                    {frame.kind, std::move(at.function), std::move(at.file), at.line, frame.module, frame.address});
        } else {
            FrameRecord& copy = named.emplace_back(frame);
            if (frame.kind == FrameKind::Python && isCompiledFile(frame.file)) {
                if (const auto code = readFile(frame.file))
                    copy.sources = sourceOperators(*code, frame.line);
            }
        }
        source.lastFrames.push_back(before + static_cast<std::uint32_t>(named.size()));
    }
    writeRecords(m_out, named, chunk.source);
}

void FrameSymboliser::renumberStacks(const Chunk& chunk, Source& source)
{
    const auto stacks = decode<StackRecord>(chunk);
    if (!stacks)
        return m_out.write(chunk);
    std::vector<StackRecord> expanded;
    for (const StackRecord& stack : *stacks) {
        std::uint32_t parent = renumbered(source.stacks, stack.parent);
        const std::uint32_t last = renumbered(source.lastFrames, stack.frame);
        for (std::uint32_t frame = renumbered(source.lastFrames, stack.frame - 1) + 1; frame <= last; ++frame) {
            expanded.push_back({parent, frame});
            parent = ++source.stackCount;
        }
        source.stacks.push_back(parent);
    }
    writeRecords(m_out, expanded, chunk.source);
}

template <class Record>
void FrameSymboliser::renumberEvents(const Chunk& chunk, const Source& source)
{
    auto events = decode<Record>(chunk);
    if (!events)
        return m_out.write(chunk);
    for (Record& event : *events)
        event.stack = renumbered(source.stacks, event.stack);
    writeRecords(m_out, *events, chunk.source);
}

} // namespace wg
