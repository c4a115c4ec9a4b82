#pragma once

#include "core/base/name_pattern.h"
#include "core/format/capture_settings.h"

#include <array>
#include <map>

namespace wg {

/// Chooses the launches to replay. It knows nothing of CUPTI.
///
/// By default it takes the first launch of each kernel, so that one which runs once is covered, and one warm launch
/// of each of its shapes: the second launch of the first shape, and the first of any other.
class ReplayPlan {
public:
    struct Launch {
        const void* function = nullptr;
        std::string_view symbol;
        std::array<std::uint32_t, 7> shape{}; ///< Grid, block and dynamic shared memory.
        bool cooperative = false;
    };

    struct Decision {
        bool replay = false;
        std::uint64_t launch = 0;        ///< How many of this kernel and shape came before.
        const char* newReason = nullptr; ///< Why not, the first time that a kernel is passed over for it.

        /// It is not replayed, and it and all since the last replay are known to take too little time to be worth
        /// a restart of PC sampling.
        bool brief = false;
    };

    explicit ReplayPlan(const CaptureSettings& settings);

    Decision decide(const Launch& launch);

    /// Notes how long a launch that was replayed takes.
    void measured(const Launch& launch, DurationNs durationNs);

    /// Whether kernels were launched, and --kernels matched none of them.
    bool matchedNothing() const { return !m_kernels.empty() && !m_matched; }

    /// Charges a replay to the time budget.
    void spend(DurationNs pauseNs) { m_spentNs += pauseNs; }
    bool isOverBudget() const { return m_budgetNs != 0 && m_spentNs >= m_budgetNs; }

private:
    struct Shape {
        std::uint64_t seen = 0;
        std::uint64_t wanted = 0;
        DurationNs durationNs = 0; ///< 0 until it has been measured.
    };

    struct KnownKernel {
        std::string symbol;
        const char* exclusion = nullptr;
        const char* reported = nullptr;
        std::map<std::array<std::uint32_t, 7>, Shape> shapes;
    };

    const char* exclusionOf(std::string_view symbol);

    NamePattern m_chosen;
    NamePattern m_excluded;
    std::uint64_t m_skip;
    std::uint64_t m_count;
    DurationNs m_budgetNs;
    DurationNs m_spentNs = 0;
    DurationNs m_sinceReplayNs = 0;
    bool m_matched = false;
    std::map<const void*, KnownKernel> m_kernels;
};

} // namespace wg
