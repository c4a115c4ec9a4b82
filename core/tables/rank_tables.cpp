#include "core/tables/rank_tables.h"

#include "core/tables/parallel_tables.h"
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
    return [get](const RankRow& row) { return row.time.device.valid() ? integer(std::invoke(get, row.time)) : Cell(); };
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

auto ofActivity(auto get)
{
    return [get](const RankTable& ranks) { return ranks.lateness.activity ? get(*ranks.lateness.activity) : Cell(); };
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
    const bool hasMpi = std::ranges::any_of(ranks.rows, [](const RankRow& row) { return row.time.mpiNs > 0; });
    const bool hasGpus = ranks.rows.empty() ||
                         std::ranges::any_of(ranks.rows, [](const RankRow& row) { return row.time.device.valid(); });
    return {
        {{"name", "Rank", Style::Text, "A process on a GPU."}, &RankRow::label},
        {{"rank"}, rankOf},
        {{"pid"}, pidOf},
        {{"span_ns"}, [](const RankRow& row) { return row.time.span.length(); }},
        {{"compute_ns", "Compute", Style::Duration, "A kernel that does not communicate ran.", hasGpus},
         ofTime(&RankTime::computeNs)},
        {{"communication_ns", "Comm.", Style::Duration,
          "A communication kernel, such as NCCL's, ran or waited for other ranks.", hasGpus},
         ofTime(&RankTime::communicationNs)},
        {{"overlap_ns"}, ofTime(&RankTime::overlapNs)},
        {{"overlap_share", "Overlap", Style::Percent, "The share of the communication that ran beside compute.",
          hasGpus},
         &RankRow::overlapShare},
        {{"exposed_communication_ns", "Exposed", Style::Duration, "Communication with no compute beside it.", hasGpus},
         ofTime(&RankTime::exposedNs)},
        {{"copy_ns"}, ofTime(&RankTime::copyNs)},
        {{"idle_ns", "Idle", Style::Duration, "Nothing of this rank's ran.", hasGpus}, ofTime(&RankTime::idleNs)},
        {{"paused_ns"}, ofTime(&RankTime::pausedNs)},
        {{"collectives"}, &RankRow::collectives},
        {{"group"}, ofWaits(&RankWaits::group)},
        {{"matched_collectives"}, ofWaits(&RankWaits::matched)},
        {{"times_last"}, ofWaits(&RankWaits::timesLast)},
        {{"waited_ns", "Waits", Style::Duration,
          "The part of the exposed communication in which it waited for a later rank."},
         ofWaits(&RankWaits::waitedNs)},
        {{"caused_wait_ns", "Holds up", Style::Duration,
          "The time in which the ranks that needed this one did nothing but wait for it."},
         ofWaits(&RankWaits::causedNs)},
        {{"straggler"}, [&ranks](const RankRow& row) { return &row == ranks.straggler(); }},
        {{"host", "Host", Style::Text, "", hasHosts}, [](const RankRow& row) { return textOrNull(row.host); }},
        {{"gpu", "GPU", Style::Text, "", hasGpus}, [](const RankRow& row) { return textOrNull(row.gpu); }},
        {{"uuid"},
         [](const Run& run, const RankRow& row) {
             return textOrNull(row.time.device.valid() ? run[row.time.device].uuid : "");
         }},
        {{"mpi_ns", "In MPI", Style::Duration, "A thread was in an MPI call, other than to start or end MPI.", hasMpi},
         [](const RankRow& row) { return row.time.mpiNs > 0 ? integer(row.time.mpiNs) : Cell(); }},
        {{"recording"}, [](const RankRow& row) { return textOrNull(row.recording); }}};
}

Table ranksTable(ReportContext& context)
{
    const RankTable& ranks = context.ranks();
    if (!context.options.forText || ranks.rows.size() <= context.options.top.value_or(SIZE_MAX))
        return tabulate("Ranks", rankFields(ranks), context.run, ranks.rows);
    // The list is in order of rank, so --top cuts it only where it would fill the screen.
    Table table =
        tabulate("Ranks that stand out", rankFields(ranks), context.run, outliers(ranks, *context.options.top));
    table.omittedRows = ranks.rows.size() - table.rows.size();
    return table;
}

const Fields<Reached>& progressFields()
{
    static const Fields<Reached> fields{
        {{"name", "Rank"}, &Reached::label},
        {{"rank"},
         [](const Run& run, const Reached& row) {
             return rankOf(run, {.time = JobModel::of(run).ranks[row.rank]->time});
         }},
        {{"operation", "Last began"}, &Reached::operation},
        {{"number", "Number", Style::Count, "Among the collectives of its communicator, from 1."},
         [](const Reached& row) { return row.number != 0 ? integer(row.number) : Cell(); }},
        {{"behind", "Behind by", Style::Count, "How many more collectives the furthest rank began."}, &Reached::behind},
        {{"bytes", "Size", Style::Bytes},
         [](const Reached& row) { return row.bytes != 0 ? integer(row.bytes) : Cell(); }},
        {{"begin_ns", "At", Style::Duration, "From the start of the run."}, &Reached::beganNs},
        {{"finished", "Finished", Style::Text, "Also no if the rank was killed before it could report the end."},
         &Reached::isFinished},
        {{"communicator", "Communicator"}, [](const Reached& row) { return communicatorCell(row.communicator); }}};
    return fields;
}

Table progressTable(ReportContext& context)
{
    const JobProgress progress = progressOf(context.run);
    Table table = tabulate("Where the ranks were at the end", progressFields(), context.run, progress.rows,
                           context.options.forText ? context.options.top : std::nullopt);
    table.note = progress.verdict;
    return table;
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
        {{"evidence"}, [](const RankTable& ranks) { return textOrNull(ranks.evidence); }},
        {{"activity"}, ofActivity([](const RankTotal& total) { return textOrNull(total.name); })},
        {{"file"}, ofActivity([](const RankTotal& total) { return textOrNull(total.file); })},
        {{"line"}, ofActivity([](const RankTotal& total) { return total.line != 0 ? integer(total.line) : Cell(); })}};
    const RankTable& ranks = context.ranks();
    if (ranks.rows.empty())
        return tabulate("Straggler", fields, context.run, {});
    Table table = tabulate("Straggler", fields, context.run, {ranks});
    table.text = labelledLine("Verdict", ranks.headline) +
                 (ranks.evidence.empty() ? "" : labelledLine("Evidence", ranks.evidence));
    return table;
}

} // namespace wg
