#pragma once

#include "core/store/event.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace wg {

/// One bar of the small picture that shows a finding's evidence.
struct EvidenceBar {
    std::string label;
    double fraction = 0; ///< Its length, from 0 to 1.
    std::string value;
    bool highlighted = false; ///< This is the problem; the others are there for comparison.
};

struct Finding {
    std::string rule;
    std::string_view topic; ///< Tells the faults of one rule apart, such as a slow loader from slow logging.
    std::string title;
    std::string evidence;
    std::string fix;
    std::string_view before; ///< A few lines of code that show the fix, in the user's language.
    std::string_view after;
    bool changesResults = false;
    std::string alternative; ///< If it does: the best fix for the same work that does not, in a sentence.
    std::string instead;     ///< Another fix that would save the same time, and so is listed as minor. In a sentence.

    /// The trace or a counter measured the waste. Otherwise it is inferred from samples, code or shapes.
    bool isMeasured = false;

    /// For the whole run, less what it shares with the findings above it, so savings can be added. Nothing if the
    /// run's data cannot tell.
    std::optional<DurationNs> savingNs;
    DurationNs lowNs = 0; ///< The range in which that saving is expected.
    DurationNs highNs = 0;
    double savingShare = 0;           ///< Of Advice::runNs.
    std::optional<double> kernelGain; ///< The share of its kernels' own time that the fix saves.
    std::vector<EvidenceBar> bars;

    // Where to look: any of these may be set.
    std::vector<KernelId> kernels;
    std::optional<TimeRange> range;
    FunctionId function;
    std::uint32_t pcOffset = 0;
    std::string file;
    std::uint32_t line = 0;
    bool isAboutMemory = false; ///< It saves no time, and comes first all the same.
    std::string operation;      ///< The operator, module and line that launch most of its kernels' time, in words.

    double steadyShare = 0;    ///< Of Advice::steadyNs, and so of a step.
    DurationNs aloneNs = 0;    ///< The saving if nothing else is changed.
    DurationNs laterNs = 0;    ///< The saving once the findings above it are fixed.
    DurationNs affectedNs = 0; ///< The time of what it is about: the kernel, the copies, the wait.
    DurationNs mostNs = 0;     ///< The saving if that took no time at all.
    double removedNs = 0;      ///< The host and GPU time that the fix takes out of a step, on its critical path or not.
    bool isForLater = false;   ///< It is minor only until the larger findings are fixed.
    std::string toConfirm;     ///< What to collect to be sure; empty if the evidence is the best there is.

    bool sharesKernels(const Finding& other) const
    {
        return std::ranges::find_first_of(kernels, other.kernels) != kernels.end();
    }

    /// The share of a step that a saving such as `lowNs` stands for.
    double steadyShareOf(DurationNs ns) const
    {
        return savingNs > 0 ? steadyShare * static_cast<double>(ns) / static_cast<double>(*savingNs) : 0;
    }
};

} // namespace wg
