#pragma once

#include "core/base/name_pattern.h"
#include "core/capture/context/kernel_usage.h"
#include "core/capture/counters/loop_finder.h"
#include "core/format/capture_settings.h"

#include <optional>

// Chooses what the `counters` collector does at each launch. It knows nothing of CUPTI. See core/capture/README.md.
//
// Once a loop has settled, one step counts the instructions of the kernels with the most time. Then comes a round: the
// first launch of each variant in a step takes one counter pass, step after step. CUPTI joins passes by the order of
// their launches, so a launch is taken only in its turn, and a round ends early if that turn never comes.
//
// Whether a kernel will repeat is not known at its first launch. Replaying it is a guess, for which a part of the
// budget is set aside. The rest is for kernels that are known to take much of the time, in case the loop is short.

namespace wg {

class CounterPlan {
public:
    struct Launch {
        const void* function = nullptr;
        std::string_view symbol;
        LaunchShape shape{};
        bool cooperative = false;
        const void* context = nullptr;
        std::uint32_t name = 0; ///< As in addTimes().
        TimeNs now = 0;
    };

    enum class Action : std::uint8_t {
        None,
        Check, ///< Hold the program after the launch, to see whether the kernel ends alone.
        Replay,
        CountInstructions,
        Pass
    };

    /// A launch's place in a round of passes.
    struct Turn {
        std::uint64_t round = 0;
        std::uint32_t pass = 0;
        std::size_t index = 0;
        std::size_t launches = 0;

        bool operator==(const Turn&) const = default;
    };

    struct Decision {
        Action action{};
        KnownVariant* variant = nullptr;
        std::uint64_t launch = 0; ///< How many of this variant came before.
        Turn turn;
        const char* newReason = nullptr; ///< Why it is passed over, the first time that a kernel is for this reason.

        /// More counters will be taken too soon for a restart of PC sampling to be worth its cost.
        bool keepsHardware = false;
    };

    explicit CounterPlan(const CaptureSettings& settings);

    Decision decide(const Launch& launch);
    void launchedGraph();
    void launchedOutsideCapture();
    void waited() { m_loop.waited(); }
    void addTimes(const KernelUses& uses);

    /// Another thread may have taken the turn since it was given out.
    bool isDue(const Turn& turn) const { return m_round && m_round->turn == turn; }

    /// What to do in place of a replay that is not safe.
    Action insteadOfReplay(const Decision& decision);
    DurationNs patienceOfCheckNs(const Decision& decision, bool mayWaitForHost) const;

    /// `durationNs` is that of a replay.
    void succeeded(const Decision& decision, DurationNs durationNs = 0);

    /// Returns why the kernel is left out from now on, if it is.
    const char* failed(const Decision& decision);
    void endRound(std::uint64_t round, bool isComplete);
    bool isInRound() const { return m_round.has_value(); }

    /// Leaves only the other actions.
    void forgo(Action action);

    void spend(Action action, DurationNs pauseNs) { (action == Action::Replay ? m_replaysNs : m_passesNs) += pauseNs; }

    /// Whether some variant has no counters for lack of time.
    bool ranOutOfTime() const;

    /// Whether kernels were launched, and --kernels matched none of them.
    bool matchedNothing() const { return !m_kernels.empty() && !m_matched; }

private:
    struct Round {
        const Recurrence* anchor = nullptr; ///< Its launches begin the steps.
        std::size_t period = 1;
        std::vector<KnownVariant*> members;
        Turn turn;
        std::uint64_t stepLaunches = 0;
        std::uint64_t lastTurnAt = 0;
        std::size_t knownKernels = 0; ///< When it began.
        std::uint64_t stepBegin = 0;
    };

    KnownKernel& kernelOf(const Launch& launch);
    const char* exclusionOf(std::string_view symbol);
    bool hasFewKernels() const;
    bool isWithin(DurationNs spentNs, DurationNs divisor = 1) const
    {
        return m_budgetNs == 0 || spentNs < m_budgetNs / divisor;
    }
    DurationNs timeOf(const KnownKernel& kernel) const;
    DurationNs meanTimeOf(const KnownKernel& kernel) const;
    bool wantsCheck(const KnownKernel& kernel) const;
    bool mayPatch(const KnownKernel& kernel) const;
    bool wantsPasses(const KnownVariant& variant) const;
    bool wantsInstructions(const KnownKernel& kernel) const;
    bool countsInstructionsNow(const KnownVariant& variant) const;
    bool replays(const KnownVariant& variant, const char*& whyNot) const;
    void abandonRound();
    void followLoop(KnownVariant& variant, bool beginsStep);
    bool chooseInstructions(const std::vector<LaunchHistory::Use>& step);
    void beginRound(const Recurrence& anchor, bool mayWait);
    Action actionFor(KnownVariant& variant, const char*& whyNot);

    const NamePattern m_chosen;
    const NamePattern m_excluded;
    const std::uint64_t m_skip;
    const std::uint64_t m_count;
    const DurationNs m_budgetNs;
    const bool m_hasSampler;
    bool m_replays;
    bool m_takesPasses;
    bool m_countsInstructions = true;

    std::deque<KnownKernel> m_kernels;
    std::unordered_map<const void*, KnownKernel*> m_byFunction;
    bool m_matched = false;
    LaunchHistory m_history;
    std::uint64_t m_launch = 0; ///< The number of the latest.
    std::uint64_t m_graphsInRow = 0;
    std::uint64_t m_uncapturedInRow = 0;
    std::uint64_t m_nextSearchAt = 0;
    std::uint64_t m_returns = 0; ///< Launches of a kernel that had not run since a new one came.
    LoopFinder m_loop;
    std::unordered_map<std::uint32_t, KernelUse> m_uses;
    DurationNs m_kernelTimeNs = 0;

    std::optional<Round> m_round;
    std::uint64_t m_rounds = 0;
    std::uint64_t m_countingUntil = 0; ///< The last launch of the step in which instructions are counted.
    DurationNs m_replaysNs = 0;
    DurationNs m_passesNs = 0;
    DurationNs m_sinceReplayNs = 0;
};

} // namespace wg
