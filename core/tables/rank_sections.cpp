#include "core/tables/rank_sections.h"

#include "core/tables/text_layout.h"

namespace wg {
namespace {

Cell rankOf(const Process& process)
{
    return process.rank >= 0 ? integer(process.rank) : Cell();
}

} // namespace

Table ranksSection(const Run& run, const RankTable& ranks)
{
    const bool hasHosts = std::ranges::any_of(ranks.rows, [](const RankRow& row) { return !row.host.empty(); });
    Table table{.title = "Ranks",
                .columns = {{"name", "Rank"},
                            {"rank"},
                            {"pid"},
                            {"span_ns"},
                            {"compute_ns", "Compute", Style::Duration},
                            {"communication_ns", "Comm.", Style::Duration},
                            {"overlap_ns"},
                            {"overlap_share", "Overlap", Style::Percent},
                            {"exposed_communication_ns", "Exposed", Style::Duration},
                            {"copy_ns"},
                            {"idle_ns", "Idle", Style::Duration},
                            {"paused_ns"},
                            {"collectives"},
                            {"group"},
                            {"matched_collectives"},
                            {"times_last"},
                            {"waited_ns", "Waits", Style::Duration},
                            {"caused_wait_ns", "Holds up", Style::Duration},
                            {"straggler"},
                            {"host", hasHosts ? "Host" : ""},
                            {"gpu", "GPU"},
                            {"uuid"}}};
    for (const RankRow& row : ranks.rows) {
        const RankTime& time = row.time;
        const auto ofWaits = [&](auto RankWaits::* part) { return row.waits ? integer((*row.waits).*part) : Cell(); };
        const std::optional<double> overlap = row.overlapShare();
        table.rows.push_back({row.label,
                              rankOf(run[time.process]),
                              integer(run[time.process].pid),
                              time.span.length(),
                              time.computeNs,
                              time.communicationNs,
                              time.overlapNs,
                              overlap ? *overlap : Cell(),
                              time.exposedNs(),
                              time.copyNs,
                              time.idleNs,
                              time.pausedNs,
                              integer(row.collectives),
                              ofWaits(&RankWaits::group),
                              ofWaits(&RankWaits::matched),
                              ofWaits(&RankWaits::timesLast),
                              ofWaits(&RankWaits::waitedNs),
                              ofWaits(&RankWaits::causedNs),
                              &row == ranks.straggler(),
                              textOrNull(row.host),
                              row.gpu,
                              textOrNull(run[time.device].uuid)});
    }
    return table;
}

Table stragglerSection(const Run& run, const RankTable& ranks)
{
    Table table{.title = "Straggler",
                .columns = {{"verdict"},
                            {"name"},
                            {"rank"},
                            {"pid"},
                            {"host"},
                            {"cost_ns"},
                            {"cost_share"},
                            {"p_value"},
                            {"matched_collectives"},
                            {"title"},
                            {"evidence"}}};
    if (ranks.rows.empty())
        return table;
    std::vector<Cell> row(8);
    if (const RankRow* late = ranks.straggler()) {
        const Process& process = run[late->time.process];
        row = {Cell(),
               late->label,
               rankOf(process),
               integer(process.pid),
               textOrNull(late->host),
               late->waits->causedNs,
               ranks.costShare(),
               ranks.verdict.chance};
    }
    row[0] = std::string(balanceName(ranks.verdict.balance));
    row.insert(row.end(), {integer(ranks.verdict.matched), ranks.headline, textOrNull(ranks.evidence)});
    table.rows.push_back(std::move(row));
    table.text = labelledLine("Verdict", ranks.headline) +
                 (ranks.evidence.empty() ? "" : labelledLine("Evidence", ranks.evidence));
    return table;
}

} // namespace wg
