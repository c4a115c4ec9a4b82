#include "app/cli/commands.h"
#include "core/base/system/install.h"
#include "core/base/text.h"
#include "core/format/names/collectors.h"
#include "core/tables/report.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace wg::cli {
namespace {

constexpr const char* filesHelp =
    "A recording or a trace, or - for standard input. Several, a folder or an archive are one job";

constexpr double maxSeconds = 1e7;

/// Shows an option's value by its name or its choices, without the parser's flags.
class PlainFormatter final : public CLI::Formatter {
public:
    std::string make_option_opts(const CLI::Option* option) const override
    {
        const std::string type = option->get_type_size() == 0 ? "" : option->get_type_name();
        const std::string value = type.starts_with(":{") ? type.substr(1) : type;
        return value.empty() ? "" : ' ' + value;
    }
};

/// Checks that a value is a number within the bounds, and says so in plain words if it is not.
template <class Number>
CLI::Validator between(Number least, Number most)
{
    return {[least, most](const std::string& text) {
                Number value{};
                const bool isNumber = CLI::detail::lexical_cast(text, value);
                if (isNumber && value >= least && value <= most)
                    return std::string();
                // A vast upper bound is only a guard, and is named only to who passes it.
                const bool showMost = most < 1'000'000 || (isNumber && value > most);
                return fmt::format(
                    "\"{}\" is not a {} {}", text, std::is_integral_v<Number> ? "whole number" : "number",
                    showMost ? fmt::format("from {} to {}", least, most) : fmt::format("of {} or more", least));
            },
            ""};
}

/// An option that takes one comma-separated list, and may be repeated.
template <class List>
CLI::Option* addList(CLI::App& app, const std::string& name, List& list, const std::string& help)
{
    return app.add_option(name, list, help)->delimiter(',')->allow_extra_args(false)->type_name("LIST");
}

void addOptionalNumber(CLI::App& app, const std::string& name, std::optional<double>& value, const char* unit,
                       const CLI::Validator& range, const std::string& help)
{
    app.add_option_function<double>(
           name, [&value](double given) { value = given; }, help)
        ->check(range)
        ->type_name(unit);
}

void addCounterOptions(CLI::App& record, RecordArguments& a)
{
    const CLI::Validator count = between(std::int64_t{1}, std::int64_t{1} << 40);
    addList(record, "--metrics", a.metrics, "Sets and metrics to measure; adds counters (default: full)");
    record.add_option("--kernels", a.kernels, "Take counters only for kernels whose name matches")
        ->type_name("PATTERN");
    record.add_option("--exclude-kernels", a.excludedKernels, "Take no counters for kernels whose name matches")
        ->type_name("PATTERN");
    record.add_option("--launch-skip", a.launchSkip, "Pass over the first N launches of each kernel and shape")
        ->check(between(std::int64_t{0}, std::int64_t{1} << 40))
        ->type_name("N");
    CLI::Option* launchCount =
        record.add_option("--launch-count", a.launchCount, "Replay N launches of each kernel and shape")
            ->check(count)
            ->type_name("N");
    record.add_flag("--every-launch", a.everyLaunch, "Replay every launch")->excludes(launchCount);
    record.add_flag("--force-replay", a.forceReplay,
                    "Replay even where that may change the program's results, as the two options above do");
    record.add_flag("--no-replay", a.noReplay, "Run no kernel twice, so that only those in a loop get counters")
        ->excludes("--launch-count", "--every-launch", "--force-replay");
    addOptionalNumber(record, "--replay-budget", a.replayBudgetSeconds, "S", between(0.0, maxSeconds),
                      "Limit replays, and passes, to this many seconds of pauses; 0 is no limit (default: 60)");
    addOptionalNumber(record, "--replay-timeout", a.replayTimeoutSeconds, "S", between(1.0, maxSeconds),
                      "Report a replay that takes longer than this (default: 30)");
    addOptionalNumber(record, "--throughput-interval", a.throughputIntervalMicroseconds, "US", between(20.0, 1e5),
                      "Microseconds between throughput samples (default: 500)");
}

CLI::App* addMetrics(CLI::App& app, MetricsArguments& a)
{
    CLI::App& metrics = *app.add_subcommand("metrics", "List the metrics of a chip; needs no GPU");
    metrics.add_option("pattern", a.pattern, "Only metrics whose name or description matches")->type_name("");
    metrics.add_option("--chip", a.chip, "Such as GH100 or AD102 (default: this machine's)")->type_name("CHIP");
    addList(metrics, "--metrics", a.metrics, "Say how many passes these sets and metrics take");
    metrics.add_option("--cupti", a.cupti, "Use this CUPTI library, or the one in this folder")->type_name("PATH");
    metrics.add_option("--format", a.format, "The output's format")
        ->check(CLI::IsMember({"text", "json"}))
        ->type_name("");
    return &metrics;
}

std::string checkPattern(const std::string& text)
{
    return text.empty() ? "the pattern is empty" : "";
}

void addWindowOptions(CLI::App& record, RecordArguments& a)
{
    record.add_option("--delay", a.delaySeconds, "Begin capturing after this many seconds")
        ->check(between(0.0, maxSeconds))
        ->type_name("S");
    record.add_option("--duration", a.durationSeconds, "Capture for this many seconds; the program runs on")
        ->check(between(1e-3, maxSeconds))
        ->type_name("S");
    record.add_option("--every", a.everySeconds, "Repeat the --duration every S seconds")
        ->check(between(1e-3, maxSeconds))
        ->type_name("S");
    record.add_flag("--start-paused", a.startPaused, "Capture nothing until `warpglass resume`");
    CLI::Option* range =
        record.add_flag("--capture-range", a.captureRange, "Capture between cudaProfilerStart and cudaProfilerStop");
    record.add_option("--capture-nvtx", a.captureNvtx, "Capture inside the NVTX ranges whose name holds this")
        ->check(checkPattern)
        ->excludes(range)
        ->type_name("NAME");
    CLI::Option* steps = record
                             .add_option_function<std::string>(
                                 "--steps", [&a](const std::string& text) { a.steps = text; },
                                 "Capture from step A, up to but not including step B; the first is 0")
                             ->excludes(range)
                             ->type_name("A:B");
    CLI::Option* kernel =
        record.add_option("--step-kernel", a.stepKernel, "The kernel that runs once in each step, for --steps")
            ->check(checkPattern)
            ->needs(steps)
            ->type_name("PATTERN");
    record.add_option("--step-range", a.stepRange, "The NVTX range that marks a step, for --steps")
        ->check(checkPattern)
        ->needs(steps)
        ->excludes(kernel)
        ->type_name("PATTERN");
}

CLI::App* addRecord(CLI::App& app, RecordArguments& a, std::vector<std::string>& collect)
{
    CLI::App& record = *app.add_subcommand("record", "Run a program and record its GPU work");
    record.add_option("-o,--output", a.output, "The recording to write (default: PROGRAM.wgp, numbered if it exists)")
        ->type_name("FILE");
    record.add_flag("-f,--force", a.force, "Overwrite FILE");
    record.add_flag("-q,--quiet", a.quiet, "Print no summary or notices at the end");
    addList(record, "--collect", collect, "Any of " + listOfCollectors() + " (default: auto)");
    record
        .add_option("--sampling-period", a.samplingPeriod,
                    "Take a PC sample every 2^N cycles, 5 to 31 (default: by the GPU's size)")
        ->check(between(5, 31))
        ->type_name("N");
    record.add_option("--device", a.device, "Sample only this GPU, by its CUDA number")
        ->check(between(0, 4095))
        ->type_name("N");
    addWindowOptions(record, a);
    record.add_flag("--no-dependencies", a.noDependencies,
                    "Do not record waits between streams, or time host functions");
    record.add_flag("--whole-graphs", a.wholeGraphs,
                    "Time each CUDA graph as one kernel; shows graphs that the GPU launches");
    record.add_option("--cupti", a.cupti, "Use this CUPTI library, or the one in this folder")->type_name("PATH");
    CLI::Option* ssh =
        record
            .add_option_function<std::string>(
                "--ssh", [&a](const std::string& host) { a.ssh = host; }, "Run the program there, and record it here")
            ->type_name("HOST");
    record.add_option("--ssh-warpglass", a.sshWarpglass, "The remote warpglass, if it is not on the PATH")
        ->needs(ssh)
        ->type_name("PATH");
    record.add_option("--ssh-folder", a.sshFolder, "Run in this folder there (default: your home)")
        ->needs(ssh)
        ->type_name("PATH");
    record.add_option("--ssh-env", a.sshVariables, "Set a variable there, unrecorded; NAME alone takes its value here")
        ->needs(ssh)
        ->allow_extra_args(false)
        ->type_name("NAME[=VALUE]");
    addCounterOptions(record, a);
    record.add_option("program", a.command, "The program and its arguments, after --")->type_name("");
    record.positionals_at_end();
    return &record;
}

void addStepOptions(CLI::App& command, StepArguments& a)
{
    CLI::Option* range = command.add_option("--step-range", a.range, "The NVTX range or annotation that marks a step")
                             ->check(checkPattern)
                             ->type_name("PATTERN");
    command.add_option("--step-level", a.level, "Take this row of `report --section step_levels` as the step")
        ->check(between(1, INT32_MAX))
        ->excludes(range)
        ->type_name("N");
}

CLI::App* addReport(CLI::App& app, ReportArguments& a)
{
    CLI::App& report = *app.add_subcommand("report", "Print what a recording shows");
    report.add_option("file", a.files, filesHelp)->required()->type_name("");
    addList(report, "--section", a.sections,
            "all, or any of " + join(sectionNames(), ", ") + " (default: all, and as text a short report)");
    report.add_option("--format", a.format, "The output's format")
        ->check(CLI::IsMember({"text", "json", "csv"}))
        ->type_name("");
    report
        .add_option_function<int>(
            "--top", [&a](int top) { a.top = top; }, "Keep the first N rows of each ranked list")
        ->check(between(0, INT32_MAX))
        ->type_name("N");
    report
        .add_option(
            "--kernel", a.kernel,
            "Hotspots and advice only for kernels with this id or this in their name, with the first one's listing")
        ->type_name("NAME");
    report.add_option("--range", a.range, "Read only this part of the run, in seconds")->type_name("BEGIN:END");
    addStepOptions(report, a.steps);
    report
        .add_option("--what-if", a.whatIfs,
                    "Predict the step if what matches ran FACTOR times as fast; may be repeated")
        ->allow_extra_args(false)
        ->type_name("PATTERN=FACTOR");
    report.add_flag("--all-findings", a.allFindings, "Also show the advice that is worth under 1%");
    report.add_option("--ignore-rule", a.ignoredRules, "Leave this rule out of the advice; may be repeated")
        ->allow_extra_args(false)
        ->type_name("ID");
    return &report;
}

CLI::App* addCompare(CLI::App& app, CompareArguments& a)
{
    CLI::App& compare = *app.add_subcommand("compare", "Say whether a new run is faster than a base run, and why");
    compare.add_option("files", a.files, "BASE NEW: one recording of each")->type_name("");
    compare.add_option("--base", a.base, "Recordings from before the change")->type_name("FILE");
    compare.add_option("--new", a.next, "Recordings from after it")->type_name("FILE");
    compare.add_option("--format", a.format, "The output's format")
        ->check(CLI::IsMember({"text", "json", "markdown"}))
        ->type_name("");
    const CLI::Validator percent = between(0.0, 1e9);
    addOptionalNumber(
        compare, "--fail-above", a.failAbove, "PERCENT", percent,
        "Exit with 1 if the run, or a kernel of a run that is not faster, is significantly slower by over this");
    compare.add_option("--fail-on", a.failOn, "Let --fail-above look only at this")
        ->check(CLI::IsMember({"run", "kernels"}))
        ->needs("--fail-above")
        ->type_name("");
    addOptionalNumber(compare, "--smallest-effect", a.smallestEffect, "PERCENT", percent,
                      "Smaller changes count as the same (default: 2)");
    compare.add_option("--pair", a.pairs, "Compare these two kernels as one; may be repeated")
        ->allow_extra_args(false)
        ->type_name("OLD=NEW");
    compare
        .add_option_function<int>(
            "--top", [&a](int top) { a.top = top; }, "List the first N kernels (default: 20, and all in JSON)")
        ->check(between(0, INT32_MAX))
        ->type_name("N");
    addStepOptions(compare, a.steps);
    return &compare;
}

CLI::App* addExport(CLI::App& app, ExportArguments& a)
{
    CLI::App& command = *app.add_subcommand("export", "Write a recording in another format, or stripped for sharing");
    command.add_option("file", a.files, filesHelp)->required()->type_name("");
    command.add_option("--to", a.format, "One of " + exportFormatNames())->required()->type_name("FORMAT");
    command.add_option("-o,--output", a.output, "The file to write")->required()->type_name("OUT");
    command.add_flag("-f,--force", a.force, "Overwrite OUT");
    CLI::Option* strip = command.add_flag("--strip", a.strip, "Remove sources, cubins, paths and host names");
    command.add_flag("--keep-own-code", a.keepOwnCode, "Keep your own sources and their cubins")->needs(strip);
    command.add_option("--time", a.time, "For folded: GPU time, host time, or host time while the GPU is idle")
        ->check(CLI::IsMember({"gpu", "host", "idle"}))
        ->type_name("");
    return &command;
}

CLI::App* addDoctor(CLI::App& app, DoctorArguments& a)
{
    CLI::App& doctor = *app.add_subcommand("doctor", "Check that this machine can profile, and say how to fix it");
    doctor.add_option("--cupti", a.cupti, "Check this CUPTI library, or the one in this folder")->type_name("PATH");
    doctor.add_option("--format", a.format, "The output's format")
        ->check(CLI::IsMember({"text", "json"}))
        ->type_name("");
    return &doctor;
}

CLI::App* addPause(CLI::App& app, const char* name, const char* help, std::vector<std::string>& files)
{
    CLI::App& command = *app.add_subcommand(name, help);
    command.add_option("file", files, "A recording that is being made on this machine")->required()->type_name("");
    return &command;
}

Status checkCommand(const CLI::App& app, const std::string& word)
{
    std::vector<std::string> names;
    for (const CLI::App* command : app.get_subcommands({}))
        names.push_back(command->get_name());
    if (std::ranges::find(names, word) != names.end())
        return {};
    return Error{"there is no command \"" + word + "\"; choose from " + join(names, ", ")};
}

int run(std::vector<std::string> words)
{
    CLI::App app("Warpglass: a GPU profiler for CUDA programs.", "warpglass");
    app.formatter(std::make_shared<PlainFormatter>());
    app.set_version_flag("--version", std::string("warpglass ") + productVersion());
    app.require_subcommand(0, 1);
    RecordArguments record;
    std::vector<std::string> collect;
    std::vector<std::string> running;
    ReportArguments report;
    CompareArguments compare;
    ExportArguments exported;
    MetricsArguments metrics;
    DoctorArguments doctor;
    const CLI::App* recordCommand = addRecord(app, record, collect);
    const CLI::App* pauseCommand = addPause(app, "pause", "Pause a running capture; the program runs on", running);
    const CLI::App* resumeCommand = addPause(app, "resume", "Resume a paused capture", running);
    const CLI::App* reportCommand = addReport(app, report);
    const CLI::App* compareCommand = addCompare(app, compare);
    const CLI::App* exportCommand = addExport(app, exported);
    const CLI::App* metricsCommand = addMetrics(app, metrics);
    const CLI::App* doctorCommand = addDoctor(app, doctor);
    app.add_subcommand("view", "Open recordings in the window; takes the options of warpglass-gui");

    if (!words.empty() && words[0] == "view")
        return runView({words.begin() + 1, words.end()});
    if (words.size() == 1 && words[0] == "serve")
        return runServe();
    if (!words.empty() && !words[0].starts_with('-')) {
        if (const Status known = checkCommand(app, words[0]); !known)
            return fail(known.error());
    }

    // The program's words bypass the parser, which would split one that looks like "[a,b]".
    std::vector<std::string> program;
    if (const auto dashes = std::find(words.begin(), words.end(), "--");
        dashes != words.end() && words[0] == "record") {
        program.assign(dashes + 1, words.end());
        words.erase(dashes, words.end());
    }
    try {
        std::reverse(words.begin(), words.end());
        app.parse(words);
    } catch (const CLI::ParseError& error) {
        return error.get_exit_code() == 0 ? app.exit(error) : fail({std::string(error.what()) + " (see --help)"});
    }

    if (recordCommand->parsed()) {
        if (!record.command.empty() && !program.empty())
            return fail({"\"" + record.command[0] + "\" stands before -- but is not an option (see --help)"});
        if (record.command.empty())
            record.command = program;
        if (recordCommand->count("--collect") > 0)
            record.collect = collect;
        return runRecord(record);
    }
    if (pauseCommand->parsed() || resumeCommand->parsed())
        return runPause(running, pauseCommand->parsed());
    if (reportCommand->parsed())
        return runReport(report);
    if (compareCommand->parsed())
        return runCompare(compare);
    if (exportCommand->parsed())
        return runExport(exported);
    if (metricsCommand->parsed())
        return runMetrics(metrics);
    if (doctorCommand->parsed())
        return runDoctor(doctor);
    std::cerr << app.help();
    return badUsage;
}

} // namespace
} // namespace wg::cli

int main(int argc, char** argv)
{
    try {
        return wg::cli::run({argv + 1, argv + argc});
    } catch (const std::bad_alloc&) {
        return wg::cli::fail({"out of memory"});
    } catch (const std::exception& error) {
        return wg::cli::fail({std::string("internal error: ") + error.what()});
    }
}
