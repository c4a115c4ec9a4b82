#pragma once

#include "app/cli/commands.h"
#include "core/load/run_loader.h"
#include "core/model/steps/step_levels.h"

namespace wg::cli {

/// loadRun(), with its progress on standard error if that is a terminal and the reading takes a while.
Result<RunPtr> openRun(const std::vector<std::string>& files, const LoadOptions& options = {});

/// Says on standard error which files were left out, for output that has no place for notices.
void warnAboutFiles(std::span<const NoticeRecord> notices, bool withCuts = false);

StepChoice stepChoiceOf(const StepArguments& arguments);

} // namespace wg::cli
