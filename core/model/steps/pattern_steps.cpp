#include "core/model/steps/autotuning.h"
#include "core/model/steps/launch_order.h"
#include "core/model/steps/launch_pattern.h"

#include <bit>

namespace wg {
namespace {

/// Takes a worker's launches in order, and cuts them into the rounds of one loop.
class RoundCutter {
public:
    RoundCutter(const Run& run, const Loop& loop)
        : m_loop(loop), m_launchesBefore(loop.isEven ? loop.launches - loop.launchesAfter - 1 : 0),
          m_recentStarts(std::bit_ceil(m_launchesBefore + 1))
    {
        for (const EventType& type : run.types) {
            const std::uint32_t symbol = symbolOf(run, type).index();
            const bool matches =
                (loop.anchor.by == Anchor::By::Shape ? type.kernel.index() : symbol) == loop.anchor.symbol;
            m_types.push_back({matches, symbol == loop.anchor.previous || loop.anchor.by != Anchor::By::Pair,
                               loop.contains[symbol], type.call != CallKind::GraphLaunch,
                               type.kind != EventKind::Call});
        }
    }

    void add(const LaunchOrder::Launch& launch)
    {
        const Role role = m_types[launch.type.index()];
        const bool isAnchor = role.isAnchor && m_mayBeAnchor;
        m_mayBeAnchor = role.precedesAnchor;
        if (m_isOpen && (isAnchor || (m_loop.isEven && m_sinceAnchor == m_loop.launchesAfter)))
            close();
        // A call's own time says nothing of where the GPU is.
        m_recentStarts[m_position++ & (m_recentStarts.size() - 1)] = role.isWork ? launch.range.begin : unknown;
        m_sinceStranger = role.isInLoop ? m_sinceStranger + 1 : 0;
        ++m_sinceAnchor;
        if (isAnchor)
            open(launch.range.begin);
        if (role.endsWork && (role.isInLoop || !m_ends.empty()))
            m_endNs = std::max(m_endNs, launch.range.end);
        if (m_sinceStranger >= m_sinceAnchor + 1)
            m_unbrokenEndNs = m_endNs;
    }

    StepBounds finish()
    {
        const bool isCut = m_isOpen && m_loop.isEven && m_sinceAnchor < m_loop.launchesAfter;
        if (m_isOpen) {
            m_endNs = m_loop.isEven ? m_endNs : m_unbrokenEndNs; // What follows the loop is not part of its last round.
            close();
        }
        // So many short rounds are no tuning, but a phase of the loop.
        if (m_firstWhole && 4 * *m_firstWhole > m_ends.size())
            m_firstWhole = 0;
        StepBounds bounds;
        for (std::size_t i = m_firstWhole.value_or(0); i < (m_firstWhole ? m_lastWhole + 1 : m_ends.size()); ++i) {
            const auto own = m_ownBegins.find(i);
            const bool isApart = own != m_ownBegins.end() && (i == 0 || m_ownBegins.size() <= fewestRecurringExtras);
            bounds.append({isApart ? own->second : m_ends[i - 1], m_ends[i]});
        }
        bounds.lastIsPartial = isCut && m_lastWhole + 1 == m_ends.size();
        return bounds;
    }

private:
    struct Role {
        bool isAnchor;
        bool precedesAnchor;
        bool isInLoop;
        bool endsWork;
        bool isWork;
    };
    static constexpr TimeNs unknown = INT64_MAX;

    void open(TimeNs anchorNs)
    {
        // Tuning before the loop and evaluation after it may launch the anchor too, but in much shorter rounds.
        if (!m_ends.empty() && (!m_loop.isEven || 2 * m_sinceAnchor > m_loop.launches)) {
            m_firstWhole = m_firstWhole.value_or(m_ends.size() - 1);
            m_lastWhole = m_ends.size();
        }
        const bool isApart = m_loop.isEven && holdsExtraWork(m_sinceAnchor, m_loop.launches);
        if (m_ends.empty() || (isApart && m_ownBegins.size() <= fewestRecurringExtras)) {
            TimeNs beginNs = unknown;
            for (std::size_t back = 0; back <= m_launchesBefore && back < m_position; ++back)
                beginNs = std::min(beginNs, m_recentStarts[(m_position - 1 - back) & (m_recentStarts.size() - 1)]);
            m_ownBegins[m_ends.size()] = beginNs == unknown ? anchorNs : beginNs;
        }
        m_isOpen = true;
        m_sinceAnchor = 0;
    }

    void close()
    {
        m_ends.push_back(m_endNs);
        m_isOpen = false;
    }

    const Loop& m_loop;
    const std::size_t m_launchesBefore;
    std::vector<Role> m_types;
    std::vector<TimeNs> m_recentStarts;
    std::vector<TimeNs> m_ends;
    std::map<std::size_t, TimeNs> m_ownBegins;
    std::optional<std::size_t> m_firstWhole;
    std::size_t m_lastWhole = 0;
    std::size_t m_position = 0;
    std::size_t m_sinceAnchor = 0;
    std::size_t m_sinceStranger = 0;
    TimeNs m_endNs = TimeRange::all().begin;
    TimeNs m_unbrokenEndNs = TimeRange::all().begin;
    bool m_isOpen = false;
    bool m_mayBeAnchor = m_loop.anchor.by != Anchor::By::Pair;
};

} // namespace

StepBounds placeSteps(const Run& run, const Worker& worker, const Loop& loop)
{
    RoundCutter cutter(run, loop);
    LaunchOrder order(run, worker, endOfAutotuning(run, worker));
    for (auto batch = order.read(); !batch.empty(); batch = order.read()) {
        for (const LaunchOrder::Launch& launch : batch)
            cutter.add(launch);
    }
    return cutter.finish();
}

} // namespace wg
