#include "core/analysis/hotspots/blame.h"

#include "core/analysis/hotspots/stall_reasons.h"

#include <cmath>
#include <numeric>

namespace wg {
namespace {

/// Operands are read within tens of cycles, and a result takes hundreds.
constexpr double readOnlyWeight = 0.1;

/// Hopper reports a warp that issues at the next address, which leaves the very first instruction without such samples.
bool reportsIssueLate(const Run& run, const FunctionCode& code, std::span<const StallCounts> stalls)
{
    constexpr std::uint32_t hopper = 90;
    return code.cubin && code.cubin->cubin && code.cubin->cubin->architecture() == hopper && !stalls.empty() &&
           stalls.front().of(run, issuingReason).samples == 0;
}

} // namespace

std::vector<StallCounts::Count> divideSamples(const StallCounts::Count& count, std::span<const double> weights)
{
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const std::uint64_t notIssued = std::min(count.notIssued, count.samples);
    std::vector<StallCounts::Count> parts;
    double before = 0;
    for (const double& weight : weights) {
        const double after = &weight == &weights.back() ? 1 : std::min(before + weight / total, 1.0);
        const auto partOf = [&](std::uint64_t whole) {
            const auto size = static_cast<double>(whole);
            return static_cast<std::uint64_t>(std::round(size * after) - std::round(size * before));
        };
        parts.push_back({count.reason, partOf(count.samples - notIssued) + partOf(notIssued), partOf(notIssued)});
        before = after;
    }
    return parts;
}

Blame::Blame(const Run& run, const FunctionCode& code, std::span<const StallCounts> stalls)
    : m_run(run), m_code(code), m_stalls(stalls), m_issueShift(reportsIssueLate(run, code, stalls) ? 1 : 0)
{
    // Each execution is issued once, so issue samples count executions. Where there are few, loop depth decides.
    for (const ControlFlow::Block& block : code.flow.blocks()) {
        double samples = 0;
        for (std::uint32_t i = block.begin; i < block.end; ++i)
            samples += static_cast<double>(issued(i).samples);
        m_frequencies.push_back(samples / (block.end - block.begin) +
                                0.002 * std::pow(8, std::min(block.loopDepth, 2U)));
    }
}

StallCounts::Count Blame::issued(std::uint32_t instruction) const
{
    const std::size_t reportedAt = std::size_t{instruction} + m_issueShift;
    return reportedAt < m_stalls.size() ? m_stalls[reportedAt].of(m_run, issuingReason) : StallCounts::Count();
}

std::vector<BlameLink> Blame::links() const
{
    CauseFinder finder(m_code.instructions, m_code.flow);
    std::vector<BlameLink> links;
    for (std::uint32_t waiter = 0; waiter < m_code.instructions.size(); ++waiter) {
        for (const StallCounts::Count& count : m_stalls[waiter].byReason) {
            const std::vector<Cause> causes = finder.causesOf(waiter, stallReason(m_run[count.reason]).dependency);
            std::vector<double> weights;
            for (const Cause& cause : causes)
                weights.push_back(frequency(cause.instruction) * (cause.onlyReads ? readOnlyWeight : 1));
            const std::vector<StallCounts::Count> parts = divideSamples(count, weights);
            for (std::size_t i = 0; i < parts.size(); ++i) {
                if (parts[i].samples > 0 && causes[i].instruction != waiter)
                    links.push_back({waiter, causes[i].instruction, parts[i]});
            }
        }
    }
    return links;
}

} // namespace wg
