#include "core/tables/memory_tables.h"

#include "core/analysis/memory/memory_growth.h"
#include "core/analysis/memory/out_of_memory.h"
#include "core/analysis/time/summary.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tables/text_layout.h"

#include <fmt/format.h>

namespace wg {
namespace {

struct MemoryRow {
    ProcessId process;
    DeviceId device;
    const MemoryUse* use;
    const MemoryGrowth* growth; ///< These two may be null.
    const OutOfMemory* end;
    std::optional<std::int64_t> largestFreeBytes;

    MemoryPoint point() const { return end ? end->held.point : use->peak(); }
};

struct AllocationRow {
    ProcessId process;
    DeviceId device;
    const Allocation* allocation;
    const MemoryUse::Life* life;
};

constexpr auto rowPid = [](const Run& run, const auto& row) { return run[row.process].pid; };
constexpr auto rowGpu = [](const Run& run, const auto& row) { return deviceLabel(run, row.device); };

Cell fileOf(const Run& run, FrameId line)
{
    return line.valid() ? Cell(run[line].file) : Cell();
}

Cell numberOf(const Run& run, FrameId line)
{
    return line.valid() ? integer(run[line].line) : Cell();
}

std::string textOf(const Run& run, const MemoryRow& row, bool isNamed)
{
    const MemoryUse& use = *row.use;
    std::string text =
        isNamed ? labelledLine("Of", processLabel(run, row.process) + " on " + deviceLabel(run, row.device)) : "";
    std::string peak = formatBytes(use.peakAllocatedBytes()) + " allocated";
    if (use.peakSegmentBytes() > 0)
        peak += ", " + formatBytes(use.peakSegmentBytes()) + " reserved";
    if (const std::int64_t beside = use.peak().allocatedBytes - use.peak().tensorBytes; use.hasTensors() && beside > 0)
        peak += ", " + formatBytes(beside) + " outside PyTorch";
    if (const auto context = use.contextBytesAt(use.peak().timeNs))
        peak += fmt::format(", {} for the whole process ({} of it context and code)",
                            formatBytes(use.peakProcessBytes()), formatBytes(*context));
    text += labelledLine("Peak", peak);
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < memoryCategoryCount; ++i) {
        const auto category = static_cast<MemoryCategory>(i);
        if (const std::int64_t bytes = ownersAtPeak(use).bytesOf(category); bytes > 0)
            parts.push_back(std::string(categoryName(category)) + ' ' + formatBytes(bytes));
    }
    if (ownersAtPeak(use).shareWithLine() > 0 && parts.size() > 1)
        text += labelledLine("Held by", join(parts, ", "));
    if (row.growth && row.growth->isSustained)
        text += labelledLine("Growth", formatBytes(row.growth->bytesPerStep) + " a step");
    if (use.peakPinnedBytes() >= 1 << 20) // PyTorch pins a few bytes for each `.item()`.
        text += labelledLine("Pinned", formatBytes(use.peakPinnedBytes()) + " of the host's memory");
    if (row.end) {
        const auto lines = describeOutOfMemory(use, *row.end);
        text += labelledLine("Ran out", join({lines.begin(), lines.end()}, " "));
    } else if (!use.log().failures.empty()) {
        text += labelledLine("Refused",
                             formatCounted(use.log().failures.size(), "request") + ", after which the program went on");
    }
    return text;
}

} // namespace

Table memoryTable(ReportContext& context)
{
    using Each = const MemoryRow&;
    static const Fields<MemoryRow> fields{
        {{"pid"}, rowPid},
        {{"gpu"}, rowGpu},
        {{"peak_bytes"}, [](Each row) { return row.use->peakProcessBytes(); }},
        {{"peak_allocated_bytes"}, [](Each row) { return row.use->peakAllocatedBytes(); }},
        {{"peak_reserved_bytes"},
         [](Each row) { return row.use->peakSegmentBytes() > 0 ? Cell(row.use->peakSegmentBytes()) : Cell(); }},
        {{"growth_per_step_bytes"},
         [](Each row) { return row.growth ? integer(std::llround(row.growth->bytesPerStep)) : Cell(); }},
        {{"out_of_memory"}, [](Each row) { return row.end != nullptr; }},
        {{"peak_ns"}, [](Each row) { return row.use->peak().timeNs; }},
        {{"context_bytes"}, [](Each row) { return row.use->contextBytesAt(row.use->peak().timeNs); }},
        {{"peak_pinned_bytes"}, [](Each row) { return row.use->peakPinnedBytes(); }},
        {{"unused_bytes"},
         [](Each row) { return row.use->peakSegmentBytes() > 0 ? Cell(row.point().unusedBytes()) : Cell(); }},
        {{"largest_free_block_bytes"}, &MemoryRow::largestFreeBytes},
        {{"steps_left"},
         [](Each row) {
             return row.growth && row.growth->stepsLeft && !row.end ? integer(std::min(*row.growth->stepsLeft, 1e18))
                                                                    : Cell();
         }},
        {{"failed_requests"}, [](Each row) { return row.use->log().failures.size(); }},
        {{"requested_bytes"}, [](Each row) { return row.end ? Cell(row.end->failure.bytes) : Cell(); }}};
    const Run& run = context.run;
    std::vector<MemoryRow> rows;
    for (const MemoryUse& use : MemoryUse::of(run)) {
        const auto& growth = growthOf(context.model, use);
        const auto& end = outOfMemoryOf(use);
        rows.push_back({use.log().process, use.log().device, &use, growth ? &*growth : nullptr, end ? &*end : nullptr,
                        end ? end->freeBlocks.largestBytes : freeBlocksAt(use, use.peak()).largestBytes});
    }
    Table table = tabulate("Memory", fields, run, rows, context.options.top);
    std::string text;
    for (std::size_t i = 0; i < table.rows.size(); ++i)
        text += (i > 0 ? "\n" : "") + textOf(run, rows[i], rows.size() > 1);
    if (rows.empty())
        table.note = whyNoMemory(run);
    else
        table.text = text;
    return table;
}

const Fields<MemoryOwner>& memoryOwnerFields()
{
    using Each = const MemoryOwner&;
    static const Fields<MemoryOwner> fields{
        {{"bytes", "Size", Style::Bytes, "Of all its allocations that are alive."}, &MemoryOwner::bytes},
        {{"share", "Of allocated", Style::Share, "Its share of all that is allocated."}, &MemoryOwner::share},
        {{"count", "Count", Style::Count, "Tensors, or allocations of the driver."}, &MemoryOwner::count},
        {{"category", "Category", Style::Text, "Unknown is what was allocated while stacks were not taken."},
         [](Each row) { return categoryName(row.category); }},
        {{"allocator", "Allocator", Style::Text, "", false}, [](Each row) { return allocatorName(row.allocator); }},
        {{"owner", "Allocated at", Style::Text, "Your innermost line, and the module that was running."},
         describeOwner},
        {{"module"}, [](Each row) { return textOrNull(row.module); }},
        {{"file"}, [](const Run& run, Each row) { return fileOf(run, row.line); }},
        {{"line"}, [](const Run& run, Each row) { return numberOf(run, row.line); }},
        {{"library"}, [](Each row) { return textOrNull(std::string(row.library)); }},
        {{"pid"}, rowPid},
        {{"gpu"}, rowGpu}};
    return fields;
}

Table memoryOwnersTable(ReportContext& context)
{
    const Run& run = context.run;
    std::vector<MemoryOwner> owners;
    for (const MemoryUse& use : MemoryUse::of(run))
        std::ranges::copy(ownersAtPeak(use).owners, std::back_inserter(owners));
    std::ranges::stable_sort(owners, std::greater(), &MemoryOwner::bytes);
    Table table = tabulate("What holds the peak of memory", memoryOwnerFields(), run, owners, context.options.top);
    table.note =
        run.memory.empty() ? whyNoMemory(run) : describeOwnerCoverage(run, ownersAtPeak(MemoryUse::of(run).front()));
    return table;
}

Table allocationsTable(ReportContext& context)
{
    using Each = const AllocationRow&;
    constexpr auto siteOf = [](const Run& run, Each row) { return AllocationSites::of(run)[row.allocation->stack]; };
    static const Fields<AllocationRow> fields{
        {{"bytes", "Size", Style::Bytes}, [](Each row) { return row.allocation->bytes; }},
        {{"begin_ns", "From", Style::Duration}, [](Each row) { return row.allocation->beginNs; }},
        {{"end_ns", "Until", Style::Duration},
         [](Each row) { return row.life->endNs != INT64_MAX ? Cell(row.life->endNs) : Cell(); }},
        {{"address", "Address", Style::Hex},
         [](Each row) { return row.allocation->address != 0 ? integer(row.allocation->address) : Cell(); }},
        {{"allocator", "Allocator"}, [](Each row) { return allocatorName(row.allocation->allocator); }},
        {{"category", "Category"}, [](Each row) { return row.life->categoryText(); }},
        {{"module"},
         [=](const Run& run, Each row) {
             const FrameId module = siteOf(run, row).module;
             return !module.valid() ? Cell() : run[module].module.empty() ? run[module].root : run[module].module;
         }},
        {{"line", "Line", Style::Count},
         [=](const Run& run, Each row) { return numberOf(run, siteOf(run, row).line); }},
        {{"file", "File"}, [=](const Run& run, Each row) { return fileOf(run, siteOf(run, row).line); }},
        {{"pid"}, rowPid},
        {{"gpu"}, rowGpu}};
    // Only the largest are kept on the way, since there can be tens of millions.
    const std::size_t top = context.options.top.value_or(SIZE_MAX / 2);
    const auto isLarger = [](Each a, Each b) {
        return std::pair(-a.allocation->bytes, a.allocation->beginNs) <
               std::pair(-b.allocation->bytes, b.allocation->beginNs);
    };
    std::vector<AllocationRow> rows;
    std::size_t count = 0;
    for (const MemoryUse& use : MemoryUse::of(context.run)) {
        for (std::size_t i = 0; i < use.log().allocations.size(); ++i, ++count) {
            rows.push_back({use.log().process, use.log().device, &use.log().allocations[i], &use.lifeOf(i)});
            if (rows.size() / 2 > top) {
                std::ranges::nth_element(rows, rows.begin() + static_cast<std::ptrdiff_t>(top), isLarger);
                rows.resize(top);
            }
        }
    }
    std::ranges::sort(rows, isLarger);
    Table table = tabulate("Largest allocations", fields, context.run, rows, top);
    table.omittedRows = count - table.rows.size();
    table.note = count == 0 && context.run.memory.empty() ? whyNoMemory(context.run) : "";
    return table;
}

std::string whyNoMemory(const Run& run)
{
    return run.wasImported()
               ? "This trace has no allocations. torch.profiler records them with `profile_memory=True`, and "
                 "Nsight Systems with `--cuda-memory-usage=true`."
               : "No allocation of GPU memory was recorded.";
}

std::string describeOwnerCoverage(const Run& run, const MemoryOwners& held)
{
    std::vector<std::string> parts;
    if (held.carriedFromNs)
        parts.push_back(
            fmt::format("Not every tensor was recorded at the peak, so the owners are those of the highest moment "
                        "at which they were, {} into the run.",
                        formatDuration(static_cast<double>(*held.carriedFromNs))));
    if (run.wasImported() && held.point.tensorBytes > 0 && held.point.segmentBytes == 0)
        parts.emplace_back(
            "This trace has no totals, so what was allocated before it began is missing from all figures.");
    if (held.bytesOf(MemoryCategory::Unknown) <= held.point.allocatedBytes / 20)
        return join(parts, " ");
    if (run.wasImported())
        parts.emplace_back("What was allocated before the trace began, or has no stack in it, is unknown.");
    else if (!couldNameMore(run))
        parts.emplace_back("What was allocated before the capture began is unknown.");
    else
        parts.emplace_back("Record with `--collect memory` to name the unknown part.");
    return join(parts, " ");
}

} // namespace wg
