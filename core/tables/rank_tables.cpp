#include "core/tables/rank_tables.h"

#include "core/tables/text_layout.h"

namespace wg {
namespace {

Cell rankOf(const Run& run, const RankRow& row)
{
    const std::int32_t rank = run[row.time.process].rank;
    return rank >= 0 ? integer(rank) : Cell();
}

Cell pidOf(const Run& run, const RankRow& row)
{
    return integer(run[row.time.process].pid);
}

auto ofTime(auto get)
{
    return [get](const RankRow& row) { return std::invoke(get, row.time); };
}

auto ofWaits(auto RankWaits::* part)
{
    return [part](const RankRow& row) { return row.waits ? integer((*row.waits).*part) : Cell(); };
}

auto ofStraggler(auto get)
{
    return [get](const Run& run, const RankTable& ranks) {
        return ranks.straggler() ? Field<RankRow>({}, get).value(run, *ranks.straggler()) : Cell();
    };
}

} // namespace

const RankTable& ReportContext::ranks()
{
    if (!knownRanks)
        knownRanks = std::make_shared<const RankTable>(rankTable(run));
    return *knownRanks;
}

Fields<RankRow> rankFields(const RankTable& ranks)
{
    const bool hasHosts = std::ranges::any_of(ranks.rows, [](const RankRow& row) { return !row.host.empty(); });
    return {{{"name", "Rank", Style::Text, "A process on a GPU."}, &RankRow::label},
            {{"rank"}, rankOf},
            {{"pid"}, pidOf},
            {{"span_ns"}, [](const RankRow& row) { return row.time.span.length(); }},
            {{"compute_ns", "Compute", Style::Duration, "A kernel that does not communicate ran."},
             ofTime(&RankTime::computeNs)},
            {{"communication_ns", "Comm.", Style::Duration,
              "A communication kernel, such as NCCL's, ran or waited for other ranks."},
             ofTime(&RankTime::communicationNs)},
            {{"overlap_ns"}, ofTime(&RankTime::overlapNs)},
            {{"overlap_share", "Overlap", Style::Percent, "The share of the communication that ran beside compute."},
             &RankRow::overlapShare},
            {{"exposed_communication_ns", "Exposed", Style::Duration, "Communication with no compute beside it."},
             ofTime(&RankTime::exposedNs)},
            {{"copy_ns"}, ofTime(&RankTime::copyNs)},
            {{"idle_ns", "Idle", Style::Duration, "Nothing of this rank's ran."}, ofTime(&RankTime::idleNs)},
            {{"paused_ns"}, ofTime(&RankTime::pausedNs)},
            {{"collectives"}, &RankRow::collectives},
            {{"group"}, ofWaits(&RankWaits::group)},
            {{"matched_collectives"}, ofWaits(&RankWaits::matched)},
            {{"times_last"}, ofWaits(&RankWaits::timesLast)},
            {{"waited_ns", "Waits", Style::Duration,
              "The part of the exposed communication in which it waited for a later rank."},
             ofWaits(&RankWaits::waitedNs)},
            {{"caused_wait_ns", "Holds up", Style::Duration,
              "The time in which all the others did nothing but wait for this rank."},
             ofWaits(&RankWaits::causedNs)},
            {{"straggler"}, [&ranks](const RankRow& row) { return &row == ranks.straggler(); }},
            {{"host", "Host", Style::Text, "", hasHosts}, [](const RankRow& row) { return textOrNull(row.host); }},
            {{"gpu", "GPU"}, &RankRow::gpu},
            {{"uuid"}, [](const Run& run, const RankRow& row) { return textOrNull(run[row.time.device].uuid); }}};
}

Table ranksTable(ReportContext& context)
{
    // The list is in order of rank, so --top cuts it only where it would fill the screen.
    return tabulate("Ranks", rankFields(context.ranks()), context.run, context.ranks().rows,
                    context.options.forText ? context.options.top : std::nullopt);
}

Table stragglerTable(ReportContext& context)
{
    static const Fields<RankTable> fields{
        {{"verdict"}, [](const RankTable& ranks) { return balanceName(ranks.verdict.balance); }},
        {{"name"}, ofStraggler(&RankRow::label)},
        {{"rank"}, ofStraggler(rankOf)},
        {{"pid"}, ofStraggler(pidOf)},
        {{"host"}, ofStraggler([](const RankRow& row) { return textOrNull(row.host); })},
        {{"cost_ns"}, ofStraggler(ofWaits(&RankWaits::causedNs))},
        {{"cost_share"}, [](const RankTable& ranks) { return ranks.straggler() ? Cell(ranks.costShare()) : Cell(); }},
        {{"p_value"}, [](const RankTable& ranks) { return ranks.straggler() ? Cell(ranks.verdict.chance) : Cell(); }},
        {{"matched_collectives"}, [](const RankTable& ranks) { return ranks.verdict.matched; }},
        {{"title"}, &RankTable::headline},
        {{"evidence"}, [](const RankTable& ranks) { return textOrNull(ranks.evidence); }}};
    const RankTable& ranks = context.ranks();
    if (ranks.rows.empty())
        return tabulate("Straggler", fields, context.run, {});
    Table table = tabulate("Straggler", fields, context.run, {ranks});
    table.text = labelledLine("Verdict", ranks.headline) +
                 (ranks.evidence.empty() ? "" : labelledLine("Evidence", ranks.evidence));
    return table;
}

} // namespace wg
