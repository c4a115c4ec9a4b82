#include "core/analysis/operators/operator_totals.h"

#include "core/analysis/stacks/stack_frames.h"
#include "core/format/names/operator_names.h"
#include "core/store/launch_links.h"
#include "core/store/type_sums.h"

namespace wg {
namespace {

struct Operator {
    OperatorInputs inputs;
    OperatorWork work;
};

std::optional<OperatorInputs> inputsOf(const Run& run, const EventType& type)
{
    if (run[type.lane].kind == LaneKind::Ranges) {
        const std::optional<NvtxOperator> named = asNvtxOperator(run[type.name]);
        return named ? std::optional(OperatorInputs{named->name, named->shapes}) : std::nullopt;
    }
    if (run[type.lane].kind != LaneKind::Operators)
        return std::nullopt;
    const auto text = [&](std::string_view name) -> std::string_view {
        for (const Argument& each : run.argumentsOf(type)) {
            if (each.text.valid() && run[each.name] == name)
                return run[each.text];
        }
        return {};
    };
    return OperatorInputs{run[type.name], text(argument::shapes), text(argument::dtypes), text(argument::values)};
}

void add(std::optional<double>& sum, std::optional<double> part)
{
    if (part)
        sum = sum.value_or(0) + *part;
}

class Tally {
public:
    explicit Tally(const Run& run) : m_run(run)
    {
        for (std::size_t type = 0; type < run.types.size(); ++type) {
            if (const std::optional<OperatorInputs> inputs = inputsOf(run, run.types[type]))
                m_operators[TypeId(type)] = {*inputs, workOf(*inputs)};
        }
    }

    bool hasOperators() const { return !m_operators.empty(); }
    void addWork(const Event& work);
    std::vector<OperatorTotal> finish();

private:
    using Call = std::pair<TypeId, TimeNs>; ///< Of an operator: its type and start.

    struct Sum {
        OperatorTotal total;
        DurationNs longestNs = -1;
    };

    Sum& sumOf(TypeId type)
    {
        const OperatorInputs& inputs = m_operators.at(type).inputs;
        return m_sums.try_emplace({inputs.name, inputs.shapes, inputs.dtypes}, Sum{{inputs}}).first->second;
    }

    std::vector<Call> operatorsAround(const Event& launch) const;

    const Run& m_run;
    std::map<TypeId, Operator> m_operators;
    std::map<std::array<std::string_view, 3>, Sum> m_sums;

    /// For each call whose work is known, or else each innermost call: the GPU time of the innermost calls in it.
    std::map<Call, std::map<Call, DurationNs>> m_calls;
};

/// Outermost first.
std::vector<Tally::Call> Tally::operatorsAround(const Event& launch) const
{
    std::vector<Call> open;
    for (const LaneKind kind : {LaneKind::Ranges, LaneKind::Operators}) {
        const Lane* lane = laneOfThread(m_run, m_run[m_run[launch.type].lane], kind);
        for (std::size_t depth = 0; lane && depth < lane->rows.size(); ++depth) {
            const std::optional<Event> range = lane->rows[depth].lastBefore(launch.startNs + 1);
            if (range && range->endNs() > launch.startNs && m_operators.contains(range->type))
                open.emplace_back(range->type, range->startNs);
        }
    }
    return open;
}

void Tally::addWork(const Event& work)
{
    const std::optional<Event> launch = launchOf(m_run, work);
    const std::vector<Call> open = launch ? operatorsAround(*launch) : std::vector<Call>();
    if (!launch || open.empty())
        return;
    const auto counted =
        std::ranges::find_if(open, [&](const Call& call) { return m_operators.at(call.first).work.flops.has_value(); });
    accumulate(m_calls[counted != open.end() ? *counted : open.back()][open.back()], work.durationNs);
    if (Sum& sum = sumOf(open.back().first); work.durationNs > sum.longestNs) {
        sum.longestNs = work.durationNs;
        sum.total.place = innermostOwnLine(m_run, m_run[work.type].stack);
    }
}

std::vector<OperatorTotal> Tally::finish()
{
    for (const auto& [outer, inside] : m_calls) {
        const auto longest = std::ranges::max_element(inside, {}, [](const auto& entry) { return entry.second; });
        for (const auto& [call, gpuNs] : inside) {
            OperatorTotal& total = sumOf(call.first).total;
            const OperatorWork& work = m_operators.at(call == longest->first ? outer.first : call.first).work;
            ++total.count;
            accumulate(total.gpuNs, gpuNs);
            add(total.work.flops, call == longest->first ? work.flops : std::nullopt);
            add(total.work.bytes, work.bytes);
        }
    }
    std::vector<OperatorTotal> rows;
    rows.reserve(m_sums.size());
    for (const auto& entry : m_sums)
        rows.push_back(entry.second.total);
    std::ranges::stable_sort(rows, std::greater(), &OperatorTotal::gpuNs);
    return rows;
}

} // namespace

OperatorTotals operatorTotals(const Run& run)
{
    OperatorTotals totals;
    Tally tally(run);
    for (const Lane& lane : run.lanes) {
        for (std::size_t row = 0; tally.hasOperators() && lane.isGpu() && row < lane.rows.size(); ++row) {
            for (Row::Cursor at(lane.rows[row].parts(), 0); !at.atEnd(); at.next()) {
                accumulate(totals.allGpuNs, at.event().durationNs);
                tally.addWork(at.event());
            }
        }
    }
    totals.rows = tally.finish();
    return totals;
}

} // namespace wg
