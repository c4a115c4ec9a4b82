#include "core/compare/conditions.h"

#include "core/analysis/kernels/gpu_load.h"
#include "core/analysis/time/notices.h"
#include "core/analysis/time/summary.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <set>

namespace wg {
namespace {

constexpr double clockTolerance = 0.02;

/// `export --strip` numbers the GPUs from 1 after this, so their UUIDs no longer tell which card it was.
constexpr std::string_view strippedUuidPrefix = "GPU-00000000-0000-0000-0000-";

/// The different things that a side's recordings say; empty texts are not known.
using Facts = std::set<std::string>;

struct SideFacts {
    Facts gpus;
    Facts cards;
    Facts drivers;
    Facts collectors;
    Facts memoryClocks;
    Facts throttles;
    std::vector<double> smClocksHz;
    bool shared = false;
};

SideFacts factsOf(const Comparison& comparison, std::size_t side)
{
    SideFacts facts;
    for (const RunPtr& run : comparison.runs[side]) {
        std::map<std::string, int> gpus;
        const bool isFirst = run == comparison.runs[side].front();
        for (const GpuLoad& load : gpuLoads(*run, isFirst ? comparison.range(side) : TimeRange::all())) {
            const Device& gpu = (*run)[load.device];
            ++gpus[gpu.name];
            facts.cards.insert(gpu.uuid.starts_with(strippedUuidPrefix) ? "" : gpu.uuid);
            facts.memoryClocks.insert(gpu.memoryClockKhz > 0 ? formatQuantity(gpu.memoryClockKhz * 1e3, "Hz") : "");
            facts.throttles.insert(load.throttleReasons.begin(), load.throttleReasons.end());
            if (load.meanSmClockHz)
                facts.smClocksHz.push_back(*load.meanSmClockHz);
            facts.shared = facts.shared || load.otherProcesses > 0;
        }
        for (const auto& [name, count] : gpus)
            facts.gpus.insert(count > 1 && !name.empty() ? fmt::format("{} × {}", count, name) : name);
        facts.drivers.insert(run->start.driver);
        std::vector<std::string> collectors = run->start.collectors;
        std::ranges::sort(collectors);
        facts.collectors.insert(join(collectors, "+"));
    }
    for (Facts* known : {&facts.gpus, &facts.cards, &facts.drivers, &facts.collectors, &facts.memoryClocks})
        known->erase("");
    return facts;
}

std::string listed(const Facts& facts)
{
    return join({facts.begin(), facts.end()}, ", ");
}

void addDifferences(const Comparison& comparison, std::vector<NoticeRecord>& notices)
{
    const BothSides<SideFacts> facts{factsOf(comparison, 0), factsOf(comparison, 1)};
    const auto differs = [&](Facts SideFacts::* field) {
        return !(facts.base.*field).empty() && !(facts.next.*field).empty() && facts.base.*field != facts.next.*field;
    };
    const auto warn = [&](Facts SideFacts::* field, const char* code, const char* what, const char* effect) {
        if (differs(field))
            notices.push_back({code, fmt::format("The {}: {} in the base, {} in the new run. {}", what,
                                                 listed(facts.base.*field), listed(facts.next.*field), effect)});
    };
    const char* notCode = "A change may not come from the code.";
    warn(&SideFacts::gpus, "gpu-differs", "GPU differs", notCode);
    warn(&SideFacts::drivers, "driver-differs", "driver differs", notCode);
    warn(&SideFacts::memoryClocks, "clocks-differ", "memory clock differs", notCode);
    warn(&SideFacts::collectors, "collectors-differ", "collectors differ",
         "Each has a cost of its own, and what only one side collected is shown as not measured.");
    if (differs(&SideFacts::cards) && !differs(&SideFacts::gpus))
        notices.push_back({"card-differs", "The runs used different cards of one model, which can differ by a few "
                                           "percent."});

    BothSides<double> clockHz;
    for (std::size_t side = 0; side < 2; ++side) {
        for (const double hz : facts[side].smClocksHz)
            clockHz[side] += hz / static_cast<double>(facts[side].smClocksHz.size());
        if (facts[side].shared)
            notices.push_back(
                {"gpu-shared", fmt::format("Another process was on the GPU in the {} run.", sideName(side))});
        if (!facts[side].throttles.empty())
            notices.push_back({"throttled", fmt::format("The GPU was throttled in the {} run: {}.", sideName(side),
                                                        listed(facts[side].throttles))});
    }
    if (clockHz.base > 0 && clockHz.next > 0 && std::abs(clockHz.next / clockHz.base - 1) > clockTolerance)
        notices.push_back(
            {"clocks-differ", fmt::format("The SM clock differs: {} in the base, {} in the new run. Lock it with "
                                          "nvidia-smi --lock-gpu-clocks.",
                                          formatQuantity(clockHz.base, "Hz"), formatQuantity(clockHz.next, "Hz"))});
}

std::string describeCut(const Run& run)
{
    if (run.end) // Its span is the whole run's, of which a notice says what is missing.
        return " is cut off";
    return (run.state == RunState::Cut ? " is cut off after " : " is unfinished after ") +
           formatDuration(static_cast<double>(run.span.length()));
}

void addDamage(const Comparison& comparison, std::size_t side, std::vector<NoticeRecord>& notices)
{
    const Recordings& runs = comparison.runs[side];
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const Run& run = *runs[i];
        const std::string which = runs.size() == 1 ? fmt::format("The {} recording", sideName(side))
                                                   : fmt::format("Recording {} of the {} side", i + 1, sideName(side));
        for (const NoticeRecord& notice : run.notices) {
            if (notice.code == "files-apart")
                notices.push_back({notice.code, which +
                                                    " is made of files that end before others begin, and they are "
                                                    "taken as one job. Give repeats of a run to --base and --new."});
            else if (isAboutFiles(notice))
                notices.push_back({notice.code, which + ": " + notice.message});
        }
        if (run.state != RunState::Complete)
            notices.push_back({recordingCutCode, which + describeCut(run) + ". It is compared as far as it goes."});
        else if (run.end && (run.end->exitCode != 0 || run.end->signal != 0))
            notices.push_back({"program-failed", fmt::format("{} is of a program that {}.", which, describeEnd(run))});
        if (std::ranges::any_of(run.losses, [](const Loss& loss) { return loss.cause != LossCause::Unseen; }))
            notices.push_back({"records-lost", which + " lost records, so some of its work is missing."});
        if (run.kernels.empty())
            notices.push_back({"no-kernels", which + " has no kernels."});
    }
}

} // namespace

std::vector<NoticeRecord> conditionsOf(const Comparison& comparison)
{
    std::vector<NoticeRecord> notices;
    if (!comparison.hasCommonKernels())
        notices.push_back({"nothing-in-common", "The runs have no kernel in common, so there is no verdict. If kernels "
                                                "were renamed, pair them."});
    addDamage(comparison, 0, notices);
    addDamage(comparison, 1, notices);
    addDifferences(comparison, notices);
    const auto isInBase = [&](const RunPtr& run) {
        return std::ranges::any_of(comparison.runs.base, [&](const RunPtr& b) { return isSameRecording(*run, *b); });
    };
    if (std::ranges::any_of(comparison.runs.next, isInBase))
        notices.push_back({"same-recording", "The same recording is on both sides."});

    if (comparison.noise == RunNoise::Assumed)
        notices.push_back({"noise-assumed",
                           "With one recording a side, the noise between runs is assumed, not measured. Three a side "
                           "measure it.",
                           Severity::Info});
    if (comparison.noise == RunNoise::Checked)
        notices.push_back({"noise-partly-assumed",
                           "These recordings are too few to measure the noise between runs well, so at least the usual "
                           "noise is assumed. Three a side measure it.",
                           Severity::Info});
    return notices;
}

bool isSameRecording(const Run& a, const Run& b)
{
    const auto busy = [](const Run& run) { return summarize(run).kernelTimeNs; };
    return &a == &b || (a.start.startNs == b.start.startNs && a.span == b.span && a.eventCount == b.eventCount &&
                        busy(a) == busy(b));
}

const char* sideName(std::size_t side)
{
    return side == 0 ? "base" : "new";
}

} // namespace wg
