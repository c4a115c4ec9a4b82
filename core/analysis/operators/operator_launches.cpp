#include "core/analysis/operators/operator_launches.h"

#include "core/analysis/stacks/carried_stacks.h"
#include "core/base/text.h"
#include "core/format/names/operator_names.h"
#include "core/model/hardware.h"
#include "core/store/launch_links.h"

#include <set>

namespace wg {
namespace {

using InputsKey = std::array<std::string_view, 4>;

InputsKey keyOf(const OperatorInputs& inputs)
{
    return {inputs.name, inputs.shapes, inputs.dtypes, inputs.values};
}

std::optional<double> peakFor(const Run& run, const EventType& type, const OperatorInputs& inputs)
{
    constexpr auto tensorTypes = std::to_array<std::pair<std::string_view, TensorType>>(
        {{"bf16", TensorType::Bf16}, {"fp16", TensorType::Fp16}, {"fp8", TensorType::Fp8}, {"int8", TensorType::Int8}});
    const Hardware& hardware = Hardware::of(run, type.device);
    const std::string_view name = matrixType(inputs);
    for (const auto& [each, tensorType] : tensorTypes) {
        if (each == name)
            return hardware.flopsPerSecond(tensorType);
    }
    if (name != "fp32")
        return std::nullopt;
    // Whether FP32 tensors are multiplied in TF32 is a setting, which shows only in the kernel's name.
    const std::string_view kernel = type.kernel.valid() ? std::string_view(run[run[type.kernel].name]) : "";
    const bool isTf32 = std::ranges::any_of(std::array{"tf32", "tensorop", "nvjet", "fmha_"},
                                            [&](const char* word) { return contains(kernel, word); });
    return hardware.flopsPerSecond(isTf32 ? std::optional(TensorType::Tf32) : std::nullopt);
}

/// Whether an operator only prepares or finishes the work of a product, as a copy or the addition of a bias does.
bool isHelper(std::string_view name)
{
    const OperatorCategory category = categoryOf(name);
    return category == OperatorCategory::DataMovement || category == OperatorCategory::Elementwise ||
           category == OperatorCategory::Reduction;
}

/// Collects the launches, and then hands out the FLOPs and bytes.
class Tally {
public:
    explicit Tally(const Run& run) : m_run(run) {}

    /// `counted` is the operator around the launches whose FLOPs are known, if any, and `place` tells its uses apart.
    void add(OperatorLaunches launches, const OperatorInputs& counted, std::uint64_t countedCalls, std::uint64_t place)
    {
        if (launches.category == OperatorCategory::Other)
            launches.category = launches.phase == Phase::Communication ? OperatorCategory::Communication
                                : launches.phase == Phase::Optimiser   ? OperatorCategory::Optimiser
                                                                       : categoryOf(launches.inputs.name);
        if (const std::optional<double> bytes = workOnce(launches.inputs).bytes)
            launches.work.bytes = *bytes * static_cast<double>(launches.calls);
        if (!counted.name.empty()) {
            launches.isCounted = true;
            Group& group = m_groups.try_emplace({place, keyOf(counted)}, Group{counted}).first->second;
            group.calls += countedCalls;
            group.members[keyOf(launches.inputs)].push_back(m_launches.size());
        }
        m_launches.push_back(launches);
    }

    std::vector<OperatorLaunches> finish()
    {
        for (const auto& [key, group] : m_groups)
            handOut(group);
        return std::move(m_launches);
    }

    const OperatorWork& workOnce(const OperatorInputs& inputs)
    {
        const auto [known, isNew] = m_work.try_emplace(keyOf(inputs));
        return known->second = isNew ? workOf(inputs) : known->second;
    }

private:
    struct Group {
        OperatorInputs inputs;
        std::uint64_t calls = 0;
        std::map<InputsKey, std::vector<std::size_t>> members; ///< By their innermost operator.
    };

    void handOut(const Group& group)
    {
        const auto timeOf = [&](std::size_t index) { return m_launches[index].sum.totalNs; };
        const auto& [operation, members] = *std::ranges::max_element(group.members, {}, [&](const auto& entry) {
            DurationNs totalNs = 0;
            for (const std::size_t index : entry.second)
                accumulate(totalNs, timeOf(index));
            return std::pair(!isHelper(entry.first[0]), totalNs);
        });
        if (isHelper(operation[0])) // An operator further in does the work, and has the FLOPs.
            return;
        for (const std::size_t index : members) {
            m_launches[index].work = {};
            m_launches[index].category = categoryOf(group.inputs.name);
        }
        OperatorLaunches& longest = m_launches[std::ranges::max(members, {}, timeOf)];
        const auto forAll = [&](std::optional<double> once) {
            return once ? std::optional(*once * static_cast<double>(group.calls)) : std::nullopt;
        };
        longest.work = {forAll(workOnce(group.inputs).flops), forAll(workOnce(group.inputs).bytes)};
        longest.peakFlopsPerSecond = peakFor(m_run, m_run[longest.type], group.inputs);
    }

    const Run& m_run;
    std::vector<OperatorLaunches> m_launches;
    std::map<std::pair<std::uint64_t, InputsKey>, Group> m_groups;
    std::map<InputsKey, OperatorWork> m_work;
};

/// Each launch of such a kernel is a call.
void nameByKernel(OperatorLaunches& launches, std::string_view name, OperatorCategory category)
{
    launches.inputs = {name};
    launches.category = category;
    launches.calls = launches.sum.count;
}

/// For each of `work`, the calls of the operator at `call` that began with it.
///
/// Those are the launches that are marked as first. A library's first launch can give the GPU nothing to do, as a
/// memset of no bytes does. Then the launches of the operator's longest kernel are counted instead.
std::vector<std::uint64_t> countCalls(const Run& run, const std::vector<StackedWork>& work, StackId Origin::* call,
                                      std::uint64_t Origin::* path, bool FrameRecord::* isFirst)
{
    struct Place {
        bool hasFirst = false;
        const StackedWork* longest = nullptr;
    };
    const Origins& origins = Origins::of(run);
    const auto isMarked = [&](const StackedWork& each) {
        const StackId stack = origins[each.stack].*call;
        return stack.valid() && run[run[stack].frame].*isFirst;
    };
    std::map<std::uint64_t, Place> places;
    for (const StackedWork& each : work) {
        Place& place = places[origins[each.stack].*path];
        place.hasFirst = place.hasFirst || isMarked(each);
        place.longest = place.longest && place.longest->sum.totalNs >= each.sum.totalNs ? place.longest : &each;
    }
    std::vector<std::uint64_t> calls;
    calls.reserve(work.size());
    for (const StackedWork& each : work) {
        const Place& place = places[origins[each.stack].*path];
        const bool counts = place.hasFirst ? isMarked(each) : run[each.type].name == run[place.longest->type].name;
        calls.push_back(counts ? each.sum.count : 0);
    }
    return calls;
}

std::vector<OperatorLaunches> fromStacks(const Run& run, TimeRange range)
{
    const Origins& origins = Origins::of(run);
    const auto frameAt = [&](StackId stack) -> const FrameRecord& { return run[run[stack].frame]; };
    Tally tally(run);
    const std::vector<StackedWork> all = withStacks(run, sumGpuWork(run, range));
    const auto calls = countCalls(run, all, &Origin::call, &Origin::callPath, &FrameRecord::isFirstOwn);
    const auto countedCalls = countCalls(run, all, &Origin::counted, &Origin::countedPath, &FrameRecord::isFirstInside);
    for (std::size_t i = 0; i < all.size(); ++i) {
        const StackedWork& work = all[i];
        const EventType& type = run[work.type];
        const Origin& origin = origins[work.stack];
        OperatorLaunches launches{work.type, work.sum, work.isCarried, origin, origins.phaseOf(type, work.stack)};
        const std::string_view name = run[type.name];
        // An imported graph's kernels have only the stack of its launch, and PyTorch's own kernels belong to operators.
        const bool isOwnKernel = origin.isFromPython && type.kernel.valid() && !(type.inGraph && run.wasImported()) &&
                                 !contains(run[run[type.kernel].name], "at::native::");
        if (origin.compiled.valid()) {
            nameByKernel(launches, run[origin.compiled].sources, OperatorCategory::Compiled);
        } else if (isOwnKernel && name.starts_with("triton_") && contains(name, "_fused")) {
            nameByKernel(launches, name, OperatorCategory::Compiled);
        } else if (isOwnKernel && (!origin.call.valid() || !contains(frameAt(origin.call).function, "::"))) {
            nameByKernel(launches, name, OperatorCategory::Custom);
        } else if (origin.call.valid()) {
            launches.inputs = inputsOf(frameAt(origin.call));
            launches.calls = calls[i];
        }
        if (!origin.counted.valid())
            tally.add(launches, {}, 0, {});
        else
            tally.add(launches, inputsOf(frameAt(origin.counted)), countedCalls[i], origin.countedPath);
    }
    return tally.finish();
}

/// By type, for the NVTX ranges that stand for operators. Built once for a snapshot.
const std::map<TypeId, NvtxOperator>& nvtxOperators(const Run& run)
{
    return run.derived.get<std::map<TypeId, NvtxOperator>>([&] {
        std::map<TypeId, NvtxOperator> operators;
        for (std::size_t i = 0; i < run.types.size(); ++i) {
            const EventType& type = run.types[i];
            if (const auto named =
                    run[type.lane].kind == LaneKind::Ranges ? asNvtxOperator(run[type.name]) : std::nullopt)
                operators.emplace(TypeId(i), *named);
        }
        return operators;
    });
}

class RangeReader {
public:
    explicit RangeReader(const Run& run) : m_run(run), m_operators(nvtxOperators(run)), m_tally(run) {}

    void add(const Event& work)
    {
        std::optional<Call> innermost;
        std::optional<Call> counted;
        bool isBackward = false;
        const std::optional<Event> launch = launchOf(m_run, work);
        const Lane* lane = launch ? laneOfThread(m_run, m_run[m_run[launch->type].lane], LaneKind::Ranges) : nullptr;
        for (std::size_t depth = 0; launch && lane && depth < lane->rows.size(); ++depth) {
            const std::optional<Event> range = lane->rows[depth].lastBefore(launch->startNs + 1);
            if (!range || range->endNs() <= launch->startNs || !m_operators.contains(range->type))
                continue;
            innermost = Call(range->type, range->startNs);
            counted = m_tally.workOnce(inputsAt(innermost)).flops ? innermost : counted;
            isBackward = isBackward || contains(inputsAt(innermost).name, "Backward");
        }
        Sum& sum = m_sums[{work.type, keyOf(inputsAt(innermost)), keyOf(inputsAt(counted)), isBackward}];
        sum.launches.add({1, work.durationNs});
        sum.calls += innermost && m_seenOwn.insert(*innermost).second ? 1 : 0;
        sum.countedCalls += counted && m_seenInside.insert(*counted).second ? 1 : 0;
        sum.isXla = innermost && m_operators.at(innermost->first).isXla;
    }

    std::vector<OperatorLaunches> finish()
    {
        for (const auto& [key, sum] : m_sums) {
            const auto& [type, inner, counted, isBackward] = key;
            OperatorLaunches launches{.type = type,
                                      .sum = sum.launches,
                                      .phase = isBackward ? Phase::Backward : Phase::Forward,
                                      .inputs = {inner[0], inner[1]},
                                      .calls = sum.calls};
            // XLA replays most of its kernels in a graph, and names each after what it has fused.
            if (sum.isXla && (m_run[type].inGraph || inner[0].empty()))
                nameByKernel(launches, m_run[m_run[type].name], OperatorCategory::Compiled);
            launches.category = sum.isXla ? OperatorCategory::Compiled : launches.category;
            m_tally.add(launches, {counted[0], counted[1]}, sum.countedCalls, {});
        }
        return m_tally.finish();
    }

private:
    using Call = std::pair<TypeId, TimeNs>; ///< Of an operator: its range's type and start.

    struct Sum {
        TypeSum launches;
        std::uint64_t calls = 0;
        std::uint64_t countedCalls = 0;
        bool isXla = false;
    };

    OperatorInputs inputsAt(const std::optional<Call>& call) const
    {
        return call ? OperatorInputs{m_operators.at(call->first).name, m_operators.at(call->first).shapes}
                    : OperatorInputs();
    }

    const Run& m_run;
    const std::map<TypeId, NvtxOperator>& m_operators;
    Tally m_tally;
    std::map<std::tuple<TypeId, InputsKey, InputsKey, bool>, Sum> m_sums;
    std::set<Call> m_seenOwn;
    std::set<Call> m_seenInside;
};

} // namespace

bool hasOperators(const Run& run)
{
    return Origins::of(run).hasOperators() || !nvtxOperators(run).empty();
}

std::vector<OperatorLaunches> operatorLaunches(const Run& run, TimeRange range)
{
    if (Origins::of(run).hasOperators())
        return fromStacks(run, range);
    RangeReader reader(run);
    for (const Lane& lane : run.lanes) {
        for (std::size_t row = 0; lane.isGpu() && row < lane.rows.size() && hasOperators(run); ++row) {
            for (Row::Cursor at = lane.rows[row].from(range.begin); !at.atEnd() && at.event().startNs < range.end;
                 at.next())
                reader.add(at.event());
        }
    }
    return reader.finish();
}

const std::vector<OperatorLaunches>& operatorLaunches(const Run& run)
{
    return run.derived.get<std::vector<OperatorLaunches>>([&] { return operatorLaunches(run, TimeRange::all()); });
}

const OperatorLaunches* mainLaunchesOf(const Run& run, std::span<const KernelId> variants)
{
    using ByKernel = std::map<KernelId, const OperatorLaunches*>;
    const auto& longest = run.derived.get<ByKernel>([&] {
        ByKernel found;
        for (const OperatorLaunches& launches : operatorLaunches(run)) {
            const OperatorLaunches*& best = found[run[launches.type].kernel];
            if (!launches.inputs.name.empty() && (!best || launches.sum.totalNs > best->sum.totalNs))
                best = &launches;
        }
        return found;
    });
    const OperatorLaunches* best = nullptr;
    for (const KernelId kernel : variants) {
        const auto found = kernel.valid() ? longest.find(kernel) : longest.end();
        if (found != longest.end() && found->second && (!best || found->second->sum.totalNs > best->sum.totalNs))
            best = found->second;
    }
    return best;
}

} // namespace wg
