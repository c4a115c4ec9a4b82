#pragma once

#include "core/base/result.h"

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

// The subcommands, each with its parsed arguments. Only main.cpp includes the parser, which is slow to compile.

namespace wg::cli {

constexpr int badUsage = 2;

struct RecordArguments {
    std::vector<std::string> command;
    std::string output; ///< Empty chooses a free name in the present folder.
    bool force = false;
    bool quiet = false;
    std::optional<std::string> ssh;
    std::string sshWarpglass = "warpglass";
    std::string sshFolder;
    std::vector<std::string> sshVariables;
    std::optional<std::vector<std::string>> collect;
    std::uint32_t samplingPeriod = 0;
    std::int32_t device = -1;
    double delaySeconds = 0;
    double durationSeconds = 0;
    double everySeconds = 0;
    bool startPaused = false;
    bool captureRange = false;
    std::string captureNvtx;
    std::optional<std::string> steps;
    std::string stepRange;
    std::string stepKernel;
    bool noDependencies = false;
    bool wholeGraphs = false;
    std::string cupti;

    std::vector<std::string> metrics;
    std::string kernels;
    std::string excludedKernels;
    std::int64_t launchSkip = 0;
    std::int64_t launchCount = 0;
    bool everyLaunch = false;
    bool forceReplay = false;
    bool noReplay = false;
    std::optional<double> replayBudgetSeconds;
    std::optional<double> replayTimeoutSeconds;
    std::optional<double> throughputIntervalMicroseconds;
};

struct MetricsArguments {
    std::string pattern;
    std::string chip;
    std::vector<std::string> metrics;
    std::string cupti;
    std::string format = "text";
};

struct StepArguments {
    std::string range;
    std::size_t level = 0; ///< From 1; 0 chooses by itself.
};

struct ReportArguments {
    std::vector<std::string> files;
    std::vector<std::string> sections;
    std::string format = "text";
    std::optional<std::size_t> top;
    std::string range = ":";
    std::string kernel;
    StepArguments steps;
    std::vector<std::string> whatIfs;
    bool allFindings = false;
    std::vector<std::string> ignoredRules;
};

struct CompareArguments {
    std::vector<std::string> files;
    std::vector<std::string> base;
    std::vector<std::string> next;
    std::vector<std::string> pairs;
    std::string format = "text";
    std::optional<std::size_t> top;
    std::optional<double> failAbove;
    std::string failOn; ///< Empty for both.
    std::optional<double> smallestEffect;
    StepArguments steps;
};

struct ExportArguments {
    std::vector<std::string> files;
    std::string format;
    std::string output;
    bool strip = false;
    std::string time = "gpu";
    bool keepOwnCode = false;
    bool force = false;
};

struct DoctorArguments {
    std::string cupti;
    std::string format = "text";
};

int runRecord(const RecordArguments& arguments);
int runReport(const ReportArguments& arguments);
int runCompare(const CompareArguments& arguments);
int runExport(const ExportArguments& arguments);
int runMetrics(const MetricsArguments& arguments);
int runDoctor(const DoctorArguments& arguments);
int runPause(const std::vector<std::string>& files, bool pause);
int runServe();
int runView(const std::vector<std::string>& arguments);

/// What --to takes, as a list to print.
std::string exportFormatNames();

/// Writes one line of our own to standard error.
void say(std::string_view message);

/// Says the error, and returns `status`.
int fail(const Error& error, int status = badUsage);

/// Writes a command's result to standard output, and returns the exit status.
int print(std::string_view text);

} // namespace wg::cli
