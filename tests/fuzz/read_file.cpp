#include "tests/fuzz/read_file.h"

#include "core/analysis/kernels/kernel_table.h"
#include "core/analysis/kernels/kernel_throughput.h"
#include "core/analysis/kernels/launch_durations.h"
#include "core/analysis/ranks/rank_steps.h"
#include "core/analysis/screen/busy_columns.h"
#include "core/analysis/screen/density.h"
#include "core/analysis/screen/event_facts.h"
#include "core/analysis/screen/event_search.h"
#include "core/analysis/screen/range_projection.h"
#include "core/analysis/screen/track_index.h"
#include "core/analysis/stacks/callers.h"
#include "core/analysis/time/busy_slices.h"
#include "core/analysis/time/step_times.h"
#include "core/base/system/file.h"
#include "core/base/text.h"
#include "core/export/comparison_report.h"
#include "core/export/digest_export.h"
#include "core/export/folded.h"
#include "core/export/perfetto_export.h"
#include "core/export/recording_copy.h"
#include "core/export/sql_export.h"
#include "core/export/writers.h"
#include "core/load/run_loader.h"
#include "core/model/critical_path.h"
#include "core/model/job/rank_arrows.h"
#include "core/model/what_if.h"
#include "core/tables/report.h"
#include "tests/fuzz/target.h"

#include <cstdlib>

namespace wg::fuzz {
namespace {

constexpr int columnCount = 24;

/// Of each kind of thing, so that the time for one input does not grow with its square.
constexpr std::size_t examples = 3;

struct NoSink final : ChunkSink {
    void write(Chunk /*chunk*/) override {}
};

void report(const Run& run, bool forText)
{
    const auto tables = buildReport(run, {}, {.forText = forText});
    require(static_cast<bool>(tables), "every run has a report");
    if (forText) {
        const std::string text = writeText(*tables);
        require(!contains(text, "\x1B") && validUtf8(text) == text, "a text report is safe for a terminal");
    } else {
        writeJson(*tables);
        writeCsv(*tables);
    }
    if (!run.functions.empty()) {
        if (const auto listing = buildReport(run, {"listing"}, {.forText = forText, .kernel = "0"}))
            writeText(*listing);
    }
}

void drawRow(const Run& run, const Row& row, const TimeColumns& columns)
{
    densityOf(row, columns);
    TimeNs endNs = INT64_MIN;
    std::size_t seen = 0;
    row.forEach(TimeRange::all(), [&](const Event& event) {
        require(event.startNs >= endNs && event.durationNs >= 0, "a row's events follow each other");
        endNs = event.endNs();
        if (seen++ < examples)
            eventFacts(run, event);
    });
}

void drawTimeline(const Run& run)
{
    const TimeColumns columns = TimeColumns::over(run.span, columnCount);
    for (const Lane& lane : run.lanes) {
        for (const Row& row : lane.rows)
            drawRow(run, row, columns);
    }
    for (const Track& track : run.tracks) {
        TrackIndex index;
        index.update(track);
        index.reduce(track, columns, run.span.end);
    }
    for (std::size_t i = 0; i < std::min(run.devices.size(), examples); ++i) {
        busyShares(run, DeviceId(i), columns);
        for (const TimeRange idle : gapsIn(run, DeviceId(i), run.span, run.span.length() / columnCount + 1)) {
            if (const std::optional<Gap> gap = gapAt(run, DeviceId(i), idle.begin))
                gapFacts(run, *gap);
        }
    }
    projectRanges(run);
    rangeFacts(run, {run.span.begin, run.span.end / 2});
    matchProfile(run, TypeFilter::named(run, "a"), columnCount);
}

void drawPages(const Run& run)
{
    busySlices(run, run.span, columnCount);
    kernelThroughput(run);
    rankSteps(JobModel::of(run), columnCount);
    rankArrows(run, run.span, columnCount);
    const KernelTable table = kernelTable(run);
    for (const KernelRow& row : std::span(table.rows).first(std::min(table.rows.size(), examples))) {
        launchDurations(run, row.kernel);
        callersOf(run, row.kernel);
    }
    for (const FlameGrouping grouping : {FlameGrouping::Stacks, FlameGrouping::Ranges}) {
        foldedText(flameOf(run, {.grouping = grouping}));
        const Flame flame = flameOf(run, {.grouping = grouping, .detail = FlameDetail::Everything, .bottomUp = true});
        flameTotals(flame);
        exampleOf(run, flame.nodes.back(), TimeRange::all());
    }
}

void drawSteps(const Run& run)
{
    for (std::size_t level = 0; level < std::min(StepLevels::of(run).all.size(), examples); ++level) {
        const Model& model = Model::of(run, {.level = level});
        pathMarks(model, run.span);
        if (const auto prediction = predict(model, std::array{SpeedUp{".", 3}}))
            criticalPath(model, prediction->edit);
        if (!model.steps().empty()) {
            splitSteps(model, columnCount);
            compareWithTypical(model, model.steps().slowest);
        }
    }
}

void compareWithPart(const RunPtr& run, const std::string& path)
{
    const auto part = loadRun(path, {.range = {run->span.end / 4, run->span.end / 4 * 3 + 1}});
    const auto comparison = compareRuns({Recordings{run}, Recordings{part ? *part : run}});
    if (!run->digests.empty())
        return require(!comparison, "digests are refused");
    require(static_cast<bool>(comparison), "any two runs compare");
    const ComparisonReport written(*comparison, std::nullopt);
    writeComparisonText(written);
    writeComparisonMarkdown(written);
    writeComparisonJson(written);
}

void exportAll(const Run& run, const std::string& path)
{
    require(static_cast<bool>(exportPerfetto(run, scratchFile("export"))), "every run exports as JSON");
    require(static_cast<bool>(exportSql(run, scratchFile("export"))), "every run exports as SQL");
    [[maybe_unused]] const auto reduced = exportDigest(run, path, scratchFile("export"));
    NoSink sink;
    [[maybe_unused]] const auto copied = copyRecording({path}, sink, Stripping::KeepOwnCode);
}

} // namespace

std::string scratchFile(std::string_view name, std::string_view content)
{
    static const auto folder = TemporaryFolder::create();
    std::string path = folder->file(name);
    require(static_cast<bool>(writeFile(path, content)), "the temporary folder has room");
    return path;
}

RunPtr readEverything(std::string_view file)
{
    // Starting nvdisasm takes as long as a hundred inputs. What it prints has a target of its own.
    setenv("WARPGLASS_NVDISASM", "/dev/null/nvdisasm", 1); // NOLINT(concurrency-mt-unsafe): no other thread runs
    const std::string path = scratchFile("input", file);
    const auto opened = loadRun(path);
    if (!opened) {
        require(contains(opened.error().message, path), "a refusal names the file");
        return nullptr;
    }
    const Run& run = **opened;
    report(run, true);
    report(run, false);
    drawTimeline(run);
    drawPages(run);
    drawSteps(run);
    compareWithPart(*opened, path);
    exportAll(run, path);
    return *opened;
}

} // namespace wg::fuzz
