#pragma once

#include "core/advice/finding.h"
#include "core/model/graph/graph.h"

#include <array>

// A rule is one value, in a file of its own under rules/. It finds a fault, and says what its fix does to the run's
// graph. The engine replays that, ranks the savings, and picks the words for the user's language.

namespace wg {

struct Evidence;
struct KernelFacts;
class MemoryUse;
class Model;
struct Rule;
struct Run;

/// What the user would edit. These are bits, since one fix can serve several.
enum Language : std::uint8_t {
    Cuda = 1,
    Triton = 2,
    PyTorch = 4,
    Jax = 8,
    LibraryCall = 16, ///< The call of a library's kernel, from a program without a framework.
    AnyLanguage = 31,
};

/// One change to the user's code. A finding for which its rule has no fix in the user's language is not made.
struct Fix {
    std::uint8_t cure = 0; ///< Which one, if the rule has several.
    unsigned languages = 0;
    std::string_view text; ///< {0} and so on stand for FixChoice::values.
    std::string_view before;
    std::string_view after;
    bool changesResults = false; ///< By more than the order of a sum does.
};

constexpr bool changesResults = true;

struct FixChoice {
    std::uint8_t cure = 0;
    std::vector<std::string> values;
};

/// A finding whose saving is still to be worked out.
struct Proposal {
    Finding finding;
    FixChoice fix;
    Edit edit;             ///< What the fix is expected to do; null if the evidence gives no estimate.
    Edit least;            ///< What it does at worst,
    Edit most;             ///< and at best. Without them the range comes from the usual error of a replay.
    Edit upperBound;       ///< What it would do at an infinite speed-up; null if that is `edit`.
    double affectedNs = 0; ///< In the whole run; 0 if that is the saving itself.
    double scale = 0;      ///< From a saving in the graph to one in the whole run; 0 goes by the number of steps.
    double unseenNs = 0;   ///< The saving is at least this, from what the graph leaves out.
    const Rule* rule = nullptr;
};

/// A finding about one kernel variant.
struct KernelFinding {
    Finding finding;
    FixChoice fix;
    std::optional<double> left; ///< The share of the kernel's time that the fix leaves, if it is done well.
    bool needsIdleSms = false;  ///< It gains only while nothing else runs.
    bool spansKernels = false;  ///< One change fixes it in all the kernels that have it.
};

/// How well a rule can tell what its fix gains in a kernel.
enum class KernelGain : std::uint8_t {
    Bounded, ///< The fix removes known traffic or adds known warps, until another unit is at its peak.
    Rough,   ///< It removes stalls or instructions, which hide what would limit the kernel next.
    Rewrite, ///< It is a new algorithm, whose first version seldom comes near the model's bound.
};

struct Rule {
    std::string_view id;

    /// The rules whose findings can be an effect of this one's fault.
    std::array<const Rule*, 6> symptoms{};
    std::span<const Fix> fixes;

    KernelGain gain = KernelGain::Bounded;

    // It has one of these, or the first two.
    std::vector<Proposal> (*ofRun)(const Evidence&) = nullptr;
    std::optional<KernelFinding> (*ofKernel)(const KernelFacts&) = nullptr;
    std::optional<Finding> (*ofMemory)(const Model&, const MemoryUse&) = nullptr; ///< It words its fix itself.

    /// In place of `ofRun` where there is no GPU work to replay, as in digests. The saving is then `affectedNs`.
    std::optional<Proposal> (*ofJob)(const Run&) = nullptr;

    bool explains(const Rule& other) const;

    /// Gives the finding this rule's id, and its fix in `language`. False if there is none.
    bool complete(Finding& finding, const FixChoice& choice, Language language) const;
};

/// A cause stands for its symptom if it saves at least this share of what that would.
constexpr double explainedShare = 0.4;

} // namespace wg
