#include "core/tables/parallel_tables.h"

#include "core/format/names/communication.h"

namespace wg {
namespace {

Cell bytesOrNull(std::uint64_t bytes)
{
    return bytes != 0 ? integer(bytes) : Cell();
}

auto ofRole(ExchangeRole role)
{
    return [role](const MpiTotal& row) {
        return row.waitNs ? integer(row.waitsByRole.at(static_cast<std::size_t>(role))) : Cell();
    };
}

auto withoutTasks(auto get)
{
    return [get](const RankTotal& row) { return row.hasTasks ? Cell() : toCell(std::invoke(get, row)); };
}

auto countOf(std::string_view name)
{
    return [index = static_cast<std::size_t>(std::ranges::find(track::ofThread, name) - track::ofThread.begin())](
               const CpuThread& row) { return row.totals.at(index); };
}

} // namespace

Cell communicatorCell(std::int64_t id)
{
    return id != 0 ? Cell(communicatorName(id)) : Cell();
}

const Fields<CollectiveTotal>& collectiveFields()
{
    static const Fields<CollectiveTotal> fields{
        {{"operation", "Operation"}, &CollectiveTotal::operation},
        {{"ranks", "Group size", Style::Count,
          "The ranks of its communicator. If the run does not say, those that it has."},
         [](const CollectiveTotal& row) { return row.ranks > 1 ? integer(row.ranks) : Cell(); }},
        {{"count", "Count", Style::Count, "Each collective counts once, not once for each rank."},
         &CollectiveTotal::count},
        {{"bytes", "Bytes", Style::Bytes, "The sum of their message sizes, as the program passed them."},
         [](const CollectiveTotal& row) { return bytesOrNull(row.bytes); }},
        {{"total_ns", "Total", Style::Duration, "The time in them, summed over the ranks."}, &CollectiveTotal::totalNs},
        {{"wait_ns", "Waiting", Style::Duration, "The part of that before the last rank had arrived."},
         &CollectiveTotal::waitNs},
        {{"transfer_ns", "Transfer", Style::Duration, "The rest."}, &CollectiveTotal::transferNs},
        {{"algorithm_bandwidth", "Alg. bandwidth", Style::Bandwidth,
          "The size of the data over the time of its transfer.", false},
         &CollectiveTotal::algorithmBandwidth},
        {{"bus_bandwidth", "Bus bandwidth", Style::Bandwidth,
          "What the busiest link carried, as nccl-tests reports it. Compare it with the link's speed."},
         &CollectiveTotal::busBandwidth},
        {{"communicator", "Communicator"},
         [](const CollectiveTotal& row) { return communicatorCell(row.communicator); }},
        {{"kernel", "Kernel", Style::Text, "", false},
         [](const CollectiveTotal& row) { return textOrNull(row.kernelName); }}};
    return fields;
}

Table collectivesTable(ReportContext& context)
{
    return tabulate("Collectives", collectiveFields(), context.run,
                    collectiveTotals(context.run, JobModel::of(context.run)), context.options.top);
}

const Fields<MpiTotal>& mpiFields()
{
    static const Fields<MpiTotal> fields{
        {{"name", "Call"}, &MpiTotal::name},
        {{"count", "Count", Style::Count, "Over all ranks."}, &MpiTotal::count},
        {{"total_ns", "Total", Style::Duration, "The time in it, summed over the ranks."}, &MpiTotal::totalNs},
        {{"wait_ns", "Waiting", Style::Duration,
          "The part of that before another rank was ready. The rest is transfer."},
         &MpiTotal::waitNs},
        {{"late_sender_ns", "Late sender", Style::Duration, "A receive waited for its send to begin."},
         ofRole(ExchangeRole::Receive)},
        {{"late_receiver_ns", "Late receiver", Style::Duration, "A send waited for its receive to begin."},
         ofRole(ExchangeRole::Send)},
        {{"late_arrival_ns", "Late arrival", Style::Duration, "A collective waited for another rank to begin it."},
         ofRole(ExchangeRole::Collective)},
        {{"bytes", "Bytes", Style::Bytes, "What it sent or received, over all ranks."}, &MpiTotal::bytes}};
    return fields;
}

Table mpiTable(ReportContext& context)
{
    return tabulate("MPI calls", mpiFields(), context.run, mpiTotals(context.run, JobModel::of(context.run)),
                    context.options.top);
}

const Fields<RankTotal>& openMpFields()
{
    static const Fields<RankTotal> fields{
        {{"name", "Region"}, &RankTotal::name},
        {{"count", "Count", Style::Count, "How often it ran."}, &RankTotal::count},
        {{"threads", "Threads", Style::Count, "In its largest team."}, &RankTotal::threads},
        {{"total_ns", "Total", Style::Duration, "From its start to its end."}, &RankTotal::totalNs},
        {{"thread_ns"}, &RankTotal::threadNs},
        {{"wait_ns", "Waiting", Style::Duration,
          "At barriers, summed over the threads. Not known for a region with tasks, which threads run there."},
         withoutTasks(&RankTotal::waitNs)},
        {{"imbalance_ns", "Imbalance", Style::Duration,
          "What it would save if its threads reached each barrier together."},
         withoutTasks(&RankTotal::imbalanceNs)},
        {{"imbalance_share", "Of total", Style::Share}, withoutTasks([](const RankTotal& row) {
             return std::min(
                 static_cast<double>(row.imbalanceNs) / static_cast<double>(std::max<DurationNs>(row.totalNs, 1)), 1.0);
         })},
        {{"file"}, [](const RankTotal& row) { return textOrNull(row.file); }},
        {{"line"}, [](const RankTotal& row) { return row.line != 0 ? integer(row.line) : Cell(); }}};
    return fields;
}

Table openMpTable(ReportContext& context)
{
    return tabulate("OpenMP regions", openMpFields(), context.run, openMpTotals(context.run, JobModel::of(context.run)),
                    context.options.top);
}

const Fields<CpuThread>& cpuFields()
{
    const auto counted = [](std::string key, std::string_view name) {
        const track::Description about = track::describe(name);
        return Field<CpuThread>({std::move(key), std::string(about.title), Style::Count, std::string(about.meaning)},
                                countOf(name));
    };
    static const Fields<CpuThread> fields{
        {{"process", "Process"}, &CpuThread::processName},
        {{"pid", "pid"}, &CpuThread::pid},
        {{"name", "Thread"}, [](const CpuThread& row) { return row.thread == row.pid ? "main" : row.threadName; }},
        {{"thread"}, &CpuThread::thread},
        {{"cpu_ns", "On the CPU", Style::Duration, "The time in which it ran."}, countOf(track::cpuTime)},
        counted("context_switches", track::cpuSwitches),
        counted("page_faults", track::cpuFaults),
        counted("cycles", track::cpuCycles),
        counted("instructions", track::cpuInstructions),
        counted("cache_misses", track::cpuCacheMisses)};
    return fields;
}

Table cpuTable(ReportContext& context)
{
    return tabulate("Threads on the CPU", cpuFields(), context.run, cpuThreads(context.run), context.options.top);
}

} // namespace wg
