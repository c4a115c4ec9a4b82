#pragma once

#include "core/format/event_records.h"
#include "core/format/memory_records.h"
#include "core/format/run_records.h"
#include "core/format/stack_records.h"
#include "core/load/trace/import_progress.h"

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

// Another profiler's trace, in memory. Its events come in any order, and what explains them (the clock's base, the
// names of rows) may come last, so none can be passed on before all are read. An event takes 32 to 56 bytes here, and
// gives them back as the store takes it.

namespace wg {

/// Importers keep every time, duration and clock base within this, so that the sum of two cannot overflow.
constexpr TimeNs maxTraceTimeNs = 4'000'000'000'000'000'000;

/// Gives equal texts one id, from 1.
class NameTable {
public:
    std::uint32_t id(std::string_view text);
    const std::string& operator[](std::uint32_t id) const { return m_texts[id - 1]; }
    const std::deque<std::string>& texts() const { return m_texts; }
    std::uint64_t memoryBytes() const { return m_memoryBytes; }

private:
    std::deque<std::string> m_texts;
    std::unordered_map<std::string_view, std::uint32_t> m_ids;
    std::uint64_t m_memoryBytes = 0;
};

/// An operator that may have made a node of the backward pass, or that node running.
struct AutogradNode {
    TimeNs startNs = 0; ///< These three are its range's.
    std::uint32_t thread = 0;
    std::uint32_t name = 0;
    std::uint32_t number = 0;
    std::uint32_t forwardThread = 0; ///< In PyTorch's own numbering. Only a node that runs has one.
};

/// Its records name strings, shapes, arguments and stacks by the Trace's ids.
struct TraceProcess {
    ProcessRecord record;
    std::map<std::uint32_t, std::string> threadNames;
    std::map<std::uint32_t, DeviceRecord> devices; ///< Those that no event uses are left out of the run.
    std::vector<BlockingStreamRecord> blockingStreams;
    std::deque<KernelRecord> kernels;
    std::deque<TransferRecord> transfers;
    std::deque<CallRecord> calls;
    std::deque<AllocationRecord> allocations;
    std::deque<TensorTotalsRecord> tensorTotals;
    std::deque<AllocationFailureRecord> allocationFailures;

    /// Until settle(), `depth` only breaks ties: of two ranges with the same times, the lower encloses the other.
    std::deque<RangeRecord> ranges;

    /// For each operator that has a Python stack: its times and thread, with the stack's text as the name.
    std::deque<RangeRecord> callStacks;
    std::deque<AutogradNode> autogradNodes;

    void forEachList(const auto& visit)
    {
        visit(kernels);
        visit(transfers);
        visit(calls);
        visit(allocations);
        visit(tensorTotals);
        visit(allocationFailures);
        visit(ranges);
    }
};

struct Trace {
    RunStartRecord start;
    TimeNs baseNs = 0;             ///< The wall-clock time from which the events count.
    std::optional<TimeRange> span; ///< Of the capture, if the file says. settle() widens it to hold every event.
    NameTable names;
    std::vector<ShapeRecord> shapes; ///< By id less one, as the next three are.
    std::vector<ArgumentsRecord> arguments;
    std::vector<FrameRecord> frames;
    std::vector<StackRecord> stacks;
    std::map<std::int64_t, TraceProcess> processes;
    std::vector<NoticeRecord> notices;
    std::uint64_t untimedEvents = 0; ///< Left out, for want of a time that makes sense.
    std::string cutCause;            ///< Why the file's end is missing; empty if it is whole.

    /// The process that the file knows by `key`.
    TraceProcess& process(std::int64_t key);
    std::uint32_t shapeId(const ShapeRecord& shape);
    std::uint32_t argumentsId(const ArgumentsRecord& record);
    std::uint64_t eventCount();
    std::uint64_t memoryBytes();

private:
    std::map<ShapeRecord, std::uint32_t> m_shapeIds;
    std::map<ArgumentsRecord, std::uint32_t> m_argumentsIds;
};

/// Sorts the events, leaves out those with impossible times, and works out what files do not say: the depth of ranges,
/// which work came from graphs, and the framework.
void settle(Trace& trace, const ImportProgress& progress);

/// Writes a settled trace in time order, and empties it on the way.
void writeTrace(Trace& trace, ChunkSink& sink, std::atomic<double>& fractionWritten);

} // namespace wg
