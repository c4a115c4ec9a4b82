#include "core/analysis/hotspots/hotspot_notes.h"

#include "core/analysis/hotspots/missing_samples.h"
#include "core/base/system/file.h"
#include "core/base/units.h"
#include "core/code/nvdisasm_search.h"
#include "core/code/source_paths.h"
#include "core/model/hardware.h"

#include <bit>
#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {

constexpr const char* plannedSamplesAdvice =
    "The capture plan samples only a few steps. Record with `--collect trace,hotspots` to sample them all.";

NoticeRecord whyNoSamples(const Run& run)
{
    const auto refusal = std::ranges::find(run.notices, "hotspots-unavailable", &NoticeRecord::code);
    if (refusal != run.notices.end())
        return {"no-samples", refusal->message};
    if (const std::optional<NoticeRecord>& missing = MissingSamples::of(run).notice)
        return {"no-samples", missing->message};
    if (!run.asked("hotspots") && run.sampleIntervals.empty())
        return {"no-samples", "The run has no PC samples. Record it with `--collect trace,hotspots`.", Severity::Info};
    if (run.state == RunState::Growing)
        return {"no-samples", "No PC samples have arrived yet.", Severity::Info};
    if (!sampledFunctions(run).empty())
        return {"no-samples",
                std::string("No PC sample fell in the selected time.") +
                    (run.isPlanned("hotspots") ? std::string(" ") + plannedSamplesAdvice : ""),
                Severity::Info};
    return {"no-samples", "The run has no PC samples. If its kernels are short, lower --sampling-period.",
            Severity::Info};
}

std::string moreSamplesAdvice(std::uint32_t periodLog2, std::uint64_t samples)
{
    constexpr int shortestPeriod = 5;
    const auto doublings = static_cast<int>(std::bit_width(enoughSamples / std::max<std::uint64_t>(samples, 1)));
    const int period = std::max(static_cast<int>(std::min(periodLog2, 31U)) - doublings, shortestPeriod);
    if (periodLog2 <= shortestPeriod)
        return "Run it for longer.";
    return fmt::format("Run it for longer, or record with --sampling-period {}.", period);
}

/// An SM takes its 64 warp slots in turn, one in each period. On an H100, shares differed from Nsight Compute's by up
/// to 27 points for launches of under three such rounds, and by up to 4 for longer ones.
std::optional<NoticeRecord> coarseNote(const Run& run, const Hotspots& hotspots, const HotFunction& function)
{
    constexpr double enoughPeriods = 3 * 64;
    if (function.samples() < enoughSamples || function.launches == 0 || run.devices.empty() || run.asked("isolated"))
        return std::nullopt;
    const double cycles =
        function.timeNs / static_cast<double>(function.launches) * Hardware::of(run, DeviceId(0)).gpu.smClockKhz / 1e6;
    if (cycles < 1 || cycles >= std::ldexp(enoughPeriods, static_cast<int>(hotspots.periodLog2)))
        return std::nullopt;
    return NoticeRecord{"coarse-period",
                        "A launch lasts only a few sampling periods, which can shift shares by several points. To "
                        "sample it as Nsight Compute does, record with --collect isolated.",
                        Severity::Info};
}

} // namespace

std::vector<NoticeRecord> sampleNotes(const Run& run, const Hotspots& hotspots)
{
    std::vector<NoticeRecord> notes;
    if (const auto lost = std::ranges::find(run.notices, "samples-lost", &NoticeRecord::code);
        lost != run.notices.end())
        notes.push_back(*lost);
    else if (hotspots.samples == 0)
        notes.push_back(whyNoSamples(run));
    if (hotspots.dropped > 0) {
        const auto dropped = static_cast<double>(hotspots.dropped);
        notes.push_back({"samples-dropped",
                         fmt::format("The GPU dropped {} ({}), so shares may be skewed. Raise --sampling-period.",
                                     formatCounted(hotspots.dropped, "sample"),
                                     formatPercent(dropped / (dropped + static_cast<double>(hotspots.samples))))});
    }
    if (hotspots.covered != hotspots.asked) {
        notes.push_back(
            {"range-widened",
             fmt::format("Samples have no time of their own, and launches that were drained together cannot "
                         "be told apart: these figures cover {} to {}, not only the {} selected.",
                         formatDuration(static_cast<double>(hotspots.covered.begin)),
                         formatDuration(static_cast<double>(hotspots.covered.end)),
                         formatDuration(static_cast<double>(hotspots.asked.length()))),
             Severity::Info});
    }
    return notes;
}

std::vector<NoticeRecord> functionNotes(const Run& run, const Hotspots& hotspots, const HotFunction& function)
{
    std::vector<NoticeRecord> notes;
    if (const MissingSamples& missing = MissingSamples::of(run); missing.symbols.contains(function.names.symbol)) {
        if (hotspots.samples > 0)
            notes.push_back(*missing.notice);
    } else if (hotspots.samples > 0 && function.samples() < enoughSamples) {
        const std::string problem =
            function.samples() == 0 ? "No sample fell in this kernel."
                                    : fmt::format("With only {}, a share of this kernel can be off by {:.0f} points.",
                                                  formatCounted(function.samples(), "sample"),
                                                  100 * estimate(function, function.samples() / 2).margin);
        notes.push_back({"few-samples",
                         problem + ' ' +
                             (run.isPlanned("hotspots") ? plannedSamplesAdvice
                                                        : moreSamplesAdvice(hotspots.periodLog2, function.samples()))});
    }
    if (function.samples() > 0 && function.profile.kernels.size() > 1) {
        notes.push_back(
            {"launches-merged",
             fmt::format("{} launch shapes together: they run the same code, so their samples cannot be told apart.",
                         function.profile.kernels.size()),
             Severity::Info});
    }
    if (const auto coarse = coarseNote(run, hotspots, function))
        notes.push_back(*coarse);
    return notes;
}

std::optional<NoticeRecord> sassNote(const Run& run, const FunctionCode& code)
{
    using Lack = FunctionCode::Lack;
    if (code.lack == Lack::Nvdisasm)
        return NoticeRecord{"no-nvdisasm", fmt::format("SASS and blame need nvdisasm. {}.", nvdisasmFix)};
    if (code.lack == Lack::ReadableCode)
        return NoticeRecord{"unreadable-code", "There is no SASS, because " + code.problem + '.', Severity::Error};
    if (code.lack == Lack::Nothing || code.lack == Lack::Rest)
        return std::nullopt;
    const char* cause =
        run.state == RunState::Growing ? "This kernel's code has not arrived yet."
        : run.isPlanned("hotspots")    ? "The recording does not hold this kernel's code. The capture plan keeps only "
                                         "code that was sampled, and `export --strip` removes that too."
        : run.asked("hotspots")        ? "The recording does not hold this kernel's code, as after `export --strip`."
                                       : "Code is kept only in a run that collects hotspots.";
    return NoticeRecord{"no-cubin", cause, Severity::Info};
}

std::optional<NoticeRecord> lineInfoNote(const FunctionCode& code)
{
    if (code.instructions.empty() || code.hasLines())
        return std::nullopt;
    return NoticeRecord{"no-line-info",
                        "This kernel has no line info, as is usual in a library. For your own code, add -lineinfo to "
                        "nvcc or NVRTC (-gline-tables-only to clang); it does not slow the code.",
                        Severity::Info};
}

std::optional<NoticeRecord> sourceNote(const ListedFile& file)
{
    if (!file.source) {
        return NoticeRecord{"no-source",
                            file.path + " is not in the recording. A file is embedded if it is at that path while the "
                                        "program runs; for NVRTC, save the source under the program's name.",
                            Severity::Info};
    }
    if (!file.source->changedSinceBuild)
        return std::nullopt;
    return NoticeRecord{"source-changed",
                        std::string(fileName(file.path)) +
                            " was modified after the build, so its lines may not match. Rebuild and record again."};
}

std::vector<NoticeRecord> listingNotes(const Run& run, const Hotspots& hotspots, const Listing& listing)
{
    std::vector<NoticeRecord> notes = functionNotes(run, hotspots, listing.function);
    const auto add = [&](const std::optional<NoticeRecord>& note) {
        if (note)
            notes.push_back(*note);
    };
    add(sassNote(run, *listing.code));
    add(lineInfoNote(*listing.code));
    for (const ListedFile& file : listing.files) {
        if (file.source || !isLibrarySource(file.path))
            add(sourceNote(file));
    }
    return notes;
}

} // namespace wg
