#include "core/capture/counters/counter_results.h"

#include <algorithm>
#include <cmath>

namespace wg {
namespace {

/// What the serial trace adds to the time that the counters see: the median over 30 kernels of 6 to 180 µs on an H100,
/// each measured with and without it. A kernel of 6 µs would otherwise have its throughputs understated by a sixth.
constexpr DurationNs serialTraceOverheadNs = 1200;

} // namespace

/// Other contexts are not waited for: their work may be waiting for this thread's next launch.
void CounterResults::flush(bool byForce)
{
    if ((byForce || !m_trace.awaitWork(0)) && m_trace.flushForced() > 0)
        m_context.out.notice("replay-lost-records",
                             "Work that was queued on another GPU or context while counters were read has no times. "
                             "Use a process for each GPU, or take the trace in a run without counters.");
}

/// A patched launch gets the time that it takes unpatched. The rest is in the pause around it.
std::vector<KernelRecord> CounterResults::takeLaunches()
{
    std::vector<KernelRecord> launches = m_trace.takeCounted();
    for (KernelRecord& launch : launches) {
        const auto awaited = m_awaited.extract(launch.correlation);
        if (!awaited)
            continue;
        MeasurementRecord& member = m_members.at(awaited.mapped().member);
        if (member.shape == 0) {
            member.timeNs = launch.startNs;
            member.shape = launch.shape;
            member.device = launch.device;
        }
        if (!awaited.mapped().isPatched)
            member.stepDurationsNs.push_back(launch.durationNs);
        else if (!member.stepDurationsNs.empty())
            launch.durationNs = member.stepDurationsNs.back();
    }
    return launches;
}

void CounterResults::writeLaunches()
{
    m_context.out.write(takeLaunches());
}

void CounterResults::writeMeasurement(const CounterSource& source, MeasurementRecord measurement)
{
    if (!source.backend->request().takeCheck(measurement.values))
        m_context.out.notice("counters-incomplete",
                             "The counters that need patched code (load efficiency, branches, floating-point "
                             "operations) are not measured, because CUPTI " +
                                 m_context.cupti.release() + " counted no instruction in a kernel that ran. " +
                                 cuptiRemedy(m_context.settings.driverVersion / 1000) + '.');
    measurement.passes = source.backend->passes();
    measurement.metrics = source.metricIds;
    m_context.out.writeOne(measurement);
}

void CounterResults::addReplay(const CounterSource& source, std::uint64_t launch, TimeNs sinceNs,
                               std::vector<double> values)
{
    flush(true); // The launch's record never completes, and would hold back every later buffer.
    std::vector<KernelRecord> launches = takeLaunches();
    const auto replayed = std::ranges::find(launches, true, &KernelRecord::replayed);
    std::optional<KernelRecord> kernel = replayed != launches.end() ? std::optional(*replayed) : std::nullopt;
    std::erase_if(launches, [](const KernelRecord& each) { return each.replayed; }); // One ran, however many passes.
    m_context.out.write(launches);
    if (!kernel)
        return;
    const TimeNs now = wallClockNs();
    if (!values.empty() && std::isfinite(values[0])) {
        kernel->durationNs = std::clamp<DurationNs>(std::llround(values[0]), 0, now - sinceNs);
        kernel->startNs = now - kernel->durationNs;
        m_replayedNs[kernel->shape] = kernel->durationNs;
    } else if (kernel->startNs < sinceNs || kernel->durationNs < 0) {
        return m_context.out.writeOne(LossRecord{sinceNs, now, 1, LossCause::NoTimestamps});
    }
    m_context.out.writeOne(*kernel);
    if (!values.empty())
        writeMeasurement(source, {kernel->startNs, kernel->shape, kernel->device, launch, 0, {}, std::move(values)});
}

void CounterResults::addInstructions(std::uint32_t correlation, instruction_counter::Counts counts)
{
    flush(false);
    std::vector<KernelRecord> launches = takeLaunches();
    const auto launch = std::ranges::find(launches, correlation, &KernelRecord::correlation);
    if (launch != launches.end() && m_replayedNs.contains(launch->shape))
        launch->durationNs = std::min(launch->durationNs, m_replayedNs[launch->shape]);
    m_context.out.write(launches);
    if (launch == launches.end())
        return;
    const std::uint64_t cubin = m_context.notes.find(correlation).cubin;
    for (auto& [symbol, record] : counts) {
        record.timeNs = launch->startNs;
        record.shape = launch->shape;
        record.device = launch->device;
        record.function = m_context.out.define(
            FunctionRecord{m_context.out.string(symbol), m_context.code.find(symbol, cubin).cubin});
        m_context.out.writeOne(record);
    }
}

void CounterResults::addToRound(const CounterPlan::Decision& decision, std::uint32_t correlation, bool isPatched)
{
    if (decision.turn.pass == 0)
        m_members.push_back({.launch = decision.launch});
    ++m_members.at(decision.turn.index).steps;
    m_awaited[correlation] = {decision.turn.index, isPatched};
}

void CounterResults::dropRound()
{
    writeLaunches();
    m_members.clear();
    m_awaited.clear();
}

Result<bool> CounterResults::writeRound(const CounterSource& source)
{
    m_trace.flush();
    writeLaunches();
    if (std::ranges::any_of(m_members, [](const MeasurementRecord& member) { return member.shape == 0; })) {
        flush(false);
        writeLaunches();
    }
    m_awaited.clear();
    bool hasValues = false;
    std::size_t index = 0;
    for (MeasurementRecord& member : std::exchange(m_members, {})) {
        auto values = source.backend->passCounter()->valuesOf(index++);
        WG_TRY(values);
        hasValues = hasValues || !values->empty();
        member.values = std::move(*values);
        source.backend->request().subtractOverhead(member.values, serialTraceOverheadNs);
        if (!member.values.empty() && member.shape != 0)
            writeMeasurement(source, std::move(member));
    }
    return hasValues;
}

} // namespace wg
