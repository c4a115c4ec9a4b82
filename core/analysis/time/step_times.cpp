#include "core/analysis/time/step_times.h"

#include "core/analysis/kernels/kernel_table.h"
#include "core/analysis/operators/origins.h"
#include "core/analysis/time/event_totals.h"
#include "core/base/name_pattern.h"
#include "core/store/launch_links.h"
#include "core/store/merged_cursor.h"
#include "core/store/start_order.h"

namespace wg {
namespace {

constexpr std::size_t mostLaunchesRead = 1'000'000;

class StepSplitter {
public:
    explicit StepSplitter(const Model& model)
        : m_run(model.run()), m_steps(model.steps()), m_worker(model.coverage().busiest())
    {
        for (const Lane& lane : m_run.lanes)
            hasBackward =
                hasBackward || (lane.kind == LaneKind::Calls && m_run[lane.process].runsAutograd(lane.number));
    }

    StepSplit split(std::size_t step)
    {
        const TimeRange range = m_steps.bounds[step];
        std::vector<std::pair<Event, Phase>> work;
        for (MergedCursor at(m_worker ? m_worker->rows : std::span<const Row* const>(), range.begin);
             !at.atEnd() && at.startNs() < range.end && work.size() < mostLaunchesRead; at.next())
            work.emplace_back(at.event(), phaseOf(at.event()));
        findOptimiser(work);
        for (auto& [event, phase] : work)
            phase = phase != Phase::Communication ? recordedPhase(event.type).value_or(phase) : phase;

        StepSplit split{step};
        IntervalSet busy;
        IntervalSet pauses; // A step's duration leaves them out, and with them a replayed kernel.
        for (const TimeRange pause : m_steps.paused.overlapping(range))
            pauses.append(pause);
        for (const Phase phase :
             {Phase::Backward, Phase::Forward, Phase::Optimiser, Phase::Communication, Phase::Data}) {
            IntervalSet own;
            for (const auto& [event, its] : work) {
                if (its == phase)
                    own.append(event.range().intersected(range));
            }
            const DurationNs beforeNs = busy.length();
            busy = busy.united(own).without(pauses);
            split.timeNs.at(static_cast<std::size_t>(phase)) = static_cast<double>(busy.length() - beforeNs);
        }
        const DurationNs emptyNs = std::max<DurationNs>(m_steps.durationNs(step) - busy.length(), 0);
        DurationNs unknownNs = 0;
        if (m_worker) {
            for (const TimeRange part : Coverage::of(m_run).gaps(m_worker->process).unknown.overlapping(range))
                unknownNs += part.intersected(range).length() - busy.lengthWithin(part);
        }
        split.timeNs.at(static_cast<std::size_t>(Phase::Idle)) =
            static_cast<double>(emptyNs - std::min(unknownNs, emptyNs));
        split.timeNs.back() = static_cast<double>(std::min(unknownNs, emptyNs));
        return split;
    }

    bool hasBackward = false;

private:
    Phase phaseOf(const Event& event)
    {
        const EventType& type = m_run[event.type];
        if (type.transfer == TransferKind::HostToDevice || type.transfer == TransferKind::DeviceToHost)
            return Phase::Data;
        if (type.kernel.valid()) {
            const StringId name = m_run[type.kernel].name;
            const auto [known, isNew] = m_byName.try_emplace(name, Phase::Forward);
            if (isNew && isCommunicationKernel(m_run[name]))
                known->second = Phase::Communication;
            else if (isNew && isOptimiserKernel(m_run[name]))
                known->second = Phase::Optimiser;
            if (known->second != Phase::Forward)
                return known->second;
        }
        const std::optional<Event> launch = hasBackward ? launchOf(m_run, event) : std::nullopt;
        const Lane* thread = launch ? &m_run[m_run[launch->type].lane] : nullptr;
        return thread && m_run[thread->process].runsAutograd(thread->number) ? Phase::Backward : Phase::Forward;
    }

    /// From the operators of the work, or of the same work in the detailed steps if they all agree.
    std::optional<Phase> recordedPhase(TypeId type)
    {
        const auto [known, isNew] = m_recorded.try_emplace(type);
        if (isNew)
            known->second = Origins::of(m_run).phaseOf(type);
        hasBackward = hasBackward || known->second == Phase::Backward;
        return known->second;
    }

    /// Without operators, this is a guess. An optimiser launches plain kernels too: all from the end of the backward
    /// pass to its last known one.
    static void findOptimiser(std::vector<std::pair<Event, Phase>>& work)
    {
        const auto lastOf = [&](Phase phase) {
            std::uint32_t last = 0;
            for (const auto& [event, its] : work)
                last = its == phase ? std::max(last, event.correlation) : last;
            return last;
        };
        const std::uint32_t backward = lastOf(Phase::Backward);
        const std::uint32_t known = lastOf(Phase::Optimiser);
        for (auto& [event, phase] : work) {
            if (phase == Phase::Forward && backward != 0 && event.correlation > backward &&
                (known == 0 || event.correlation < known))
                phase = Phase::Optimiser;
        }
    }

    const Run& m_run;
    const Steps& m_steps;
    const Worker* m_worker;
    std::map<StringId, Phase> m_byName;
    std::map<TypeId, std::optional<Phase>> m_recorded;
};

} // namespace

std::vector<DurationNs> busyBySteps(const Model& model, std::size_t count)
{
    std::vector<DurationNs> busyNs(count);
    const Worker* worker = model.coverage().busiest();
    if (!worker || count == 0)
        return busyNs;
    const StepBounds& bounds = model.steps().bounds;
    const std::vector<const Row*> rows = model.run().gpuRows(worker->device);
    RunningUnion busy;
    std::size_t step = 0;
    TimeRange range = bounds[0];
    for (StartOrder at(rows, model.run().types, range.begin); !at.atEnd(); at.next()) {
        for (const TimeRange added = busy.add(at.work().range); !added.empty(); range = bounds[step]) {
            const TimeRange part = added.intersected(range);
            busyNs[step] += part.length() - (part.empty() ? 0 : model.steps().paused.lengthWithin(part));
            if (added.end <= range.end)
                break;
            if (++step == count)
                return busyNs;
        }
    }
    return busyNs;
}

const char* StepSplits::name(Phase phase) const
{
    return phase == Phase::Forward && !hasBackward ? "Kernels" : phaseName(phase);
}

StepSplits splitSteps(const Model& model, std::size_t most)
{
    const Steps& steps = model.steps();
    StepSplitter splitter(model);
    StepSplits splits{.typical = splitter.split(steps.typical), .hasBackward = splitter.hasBackward};
    most = std::clamp<std::size_t>(mostLaunchesRead / (model.run().eventCount / steps.size() / 2 + 1), 1, most);
    splits.stepsEach = (steps.size() + most - 1) / most;
    for (std::size_t first = 0; first < steps.size(); first += splits.stepsEach) {
        std::size_t slowest = first;
        for (std::size_t step = first; step < std::min(first + splits.stepsEach, steps.size()); ++step)
            slowest = steps.durationNs(step) > steps.durationNs(slowest) ? step : slowest;
        splits.steps.push_back(splitter.split(slowest));
    }
    return splits;
}

StepSplits splitStep(const Model& model, std::size_t step)
{
    StepSplitter splitter(model);
    return {.steps = {splitter.split(step)},
            .typical = splitter.split(model.steps().typical),
            .hasBackward = splitter.hasBackward};
}

std::vector<StepDifference> compareWithTypical(const Model& model, std::size_t step)
{
    const Run& run = model.run();
    const Steps& steps = model.steps();
    std::map<std::string, StepDifference> byName;
    StepSplitter splitter(model);
    for (const auto& [index, timeNs] :
         {std::pair(steps.typical, &StepDifference::typicalNs), {step, &StepDifference::chosenNs}}) {
        const auto add = [&, field = timeNs](const std::string& name, KernelId kernel, DurationNs ns) {
            byName.try_emplace(name, StepDifference{name, kernel}).first->second.*field = ns;
        };
        for (const KernelRow& row : kernelTotals(run, steps.bounds[index]).rows)
            add(run[run[row.kernel].name], row.kernel, row.totalNs);
        for (const NamedTotal& row : copyTotals(run, steps.bounds[index]).rows)
            add(row.name, {}, row.totalNs);
        add("GPU idle", {}, static_cast<DurationNs>(splitter.split(index).of(Phase::Idle)));
    }
    std::vector<StepDifference> rows;
    rows.reserve(byName.size());
    for (auto& entry : byName)
        rows.push_back(std::move(entry.second));
    std::ranges::stable_sort(rows, std::greater(), [](const StepDifference& row) {
        return std::pair(std::abs(row.extraNs()), row.chosenNs);
    });
    return rows;
}

} // namespace wg
