#include "core/capture/counters/replay_plan.h"

#include "core/base/symbol_names.h"

#include <utility>

namespace wg {

ReplayPlan::ReplayPlan(const CaptureSettings& settings)
    : m_chosen(settings.kernels), m_excluded(settings.excludedKernels), m_skip(settings.launchSkip),
      m_count(settings.launchCount), m_budgetNs(settings.replayBudgetNs)
{}

const char* ReplayPlan::exclusionOf(std::string_view symbol)
{
    const std::string mangled(symbol);
    const std::string name = demangle(mangled);
    const bool chosen = m_chosen.empty() || m_chosen.matches(name) || m_chosen.matches(mangled);
    m_matched = m_matched || chosen;
    if (isCommunicationKernel(name))
        return "it is a collective, and would hang waiting for its peers";
    if (!chosen)
        return "--kernels does not match it";
    if (!m_excluded.empty() && (m_excluded.matches(name) || m_excluded.matches(mangled)))
        return "--exclude-kernels matches it";
    return nullptr;
}

ReplayPlan::Decision ReplayPlan::decide(const Launch& launch)
{
    KnownKernel& kernel = m_kernels[launch.function];
    if (kernel.symbol != launch.symbol) // New, or the driver has reused the handle of an unloaded function.
        kernel = {std::string(launch.symbol), exclusionOf(launch.symbol)};

    Decision decision;
    const char* reason =
        launch.cooperative ? "it is a cooperative launch, whose blocks wait for each other" : kernel.exclusion;
    if (!reason && isOverBudget() && !kernel.shapes.contains(launch.shape))
        reason = "the time for replays (--replay-budget) was used up";
    if (!reason) {
        const bool needsWarmUp = kernel.shapes.empty() && m_skip == 0;
        const std::uint64_t wanted = m_count != 0 ? m_count : (needsWarmUp ? 2 : 1);
        Shape& shape = kernel.shapes.try_emplace(launch.shape, Shape{0, wanted}).first->second;
        decision.launch = shape.seen++;
        decision.replay = decision.launch >= m_skip && decision.launch - m_skip < shape.wanted && !isOverBudget();
        m_sinceReplayNs = decision.replay ? 0 : m_sinceReplayNs + shape.durationNs;
        decision.brief = !decision.replay && shape.durationNs > 0 && shape.durationNs <= 100 * microsecond &&
                         m_sinceReplayNs <= millisecond;
    } else if (std::exchange(kernel.reported, reason) != reason) {
        decision.newReason = reason;
    }
    return decision;
}

void ReplayPlan::measured(const Launch& launch, DurationNs durationNs)
{
    m_kernels[launch.function].shapes[launch.shape].durationNs = durationNs;
}

} // namespace wg
