#include "core/format/names/step_names.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace wg {
namespace {

using By = StepName::By;

struct KnownMark {
    std::string_view prefix;
    By by;
};

/// Names that vary in more than numbers are one series by their prefix.
constexpr auto knownMarks = std::to_array<KnownMark>({
    {"ProfilerStep#", By::Profiler},
    {"step[", By::Server},              // SGLang: step[DECODE bs=32]
    {"execute_context_", By::Server},   // vLLM: execute_context_0(0)_generation_32(32)
    {"execute_#_context_", By::Server}, // The same, with details
    {"execute_new_", By::Server},       // Earlier vLLM: execute_new_0_cached_32
});

/// "step 12", "train_step", "Iteration" and "batch" are. "optimizer.step" and "load_batch" name a part of a step.
bool isStepName(std::string name)
{
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::isalpha(c) ? std::tolower(c) : ' '; });
    std::erase(name, ' ');
    for (const std::string_view word : {"step", "iteration", "iter", "batch", "frame"}) {
        for (const std::string_view kind : {"", "train", "training", "time", "global", "decode", "eval", "inference"}) {
            if (name.size() == kind.size() + word.size() && name.starts_with(kind) && name.ends_with(word))
                return true;
        }
    }
    return false;
}

} // namespace

std::optional<StepName> asStepName(std::string_view name)
{
    std::string label = withoutNumbers(name);
    for (const KnownMark& known : knownMarks) {
        if (label.starts_with(known.prefix))
            return StepName{known.by, std::string(known.prefix) + (known.by == By::Server ? "…" : "")};
    }
    return isStepName(label) ? std::optional(StepName{By::Program, std::move(label)}) : std::nullopt;
}

} // namespace wg
