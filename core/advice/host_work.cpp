#include "core/advice/host_work.h"

#include "core/analysis/operators/operator_work.h"
#include "core/analysis/stacks/stack_frames.h"
#include "core/base/text.h"

#include <numeric>

namespace wg {
namespace {

/// The longest stretches of each class stand for all.
constexpr std::size_t mostExplained = 200;

/// Parts of the files, functions and ranges that show an activity. The outermost in a stack counts.
constexpr auto marks = std::to_array<std::pair<std::string_view, Activity>>({
    {"_SingleProcessDataLoaderIter", Activity::Loader},
    {"_MultiProcessingDataLoaderIter", Activity::LoaderWorkers},
    {"torch/serialization.py", Activity::Saving},
    {"safetensors/", Activity::Saving},
    {"format_stack", Activity::Tracebacks},
    {"torch/_dynamo/convert_frame.py", Activity::TorchCompile},
    {"torch/_inductor/compile_fx.py:compile_fx", Activity::TorchCompile},
    {"(dynamo_timed)", Activity::TorchCompile},
    {"triton/compiler/", Activity::TritonCompile},
    {"triton/runtime/autotuner.py:_bench", Activity::TritonCompile},
    {"XlaCompile", Activity::XlaCompile},
    {"jax/_src/compiler.py", Activity::XlaCompile},
    {"jax/_src/interpreters/mlir.py", Activity::XlaCompile},
    {"libcudnn", Activity::LibraryPlans},
    {"libnvrtc", Activity::OtherCompile},
    {"libnvJitLink", Activity::OtherCompile},
    {"libnvidia-ptxjitcompiler", Activity::OtherCompile},
    {"cupy/cuda/compiler.py", Activity::OtherCompile},
    {"numba/core/compiler.py", Activity::OtherCompile},
});

/// Code that only leads to launches, however long it takes.
constexpr std::array dispatchFiles{
    "torch/optim/",    "torch/autograd/",          "torch/amp/", "torch/_inductor/", "torch/_functorch/",
    "torch/nn/utils/", "transformers/generation/", "jax/_src/"};

std::optional<Activity> markedIn(std::string_view text)
{
    const auto mark = std::ranges::find_if(marks, [&](const auto& each) { return contains(text, each.first); });
    return mark == marks.end() ? std::nullopt : std::optional(mark->second);
}

std::optional<Activity> activityOf(const Run& run, StackId stack)
{
    std::string_view innermostFile;
    for (const FrameId id : framesOf(run, stack)) {
        const FrameRecord& frame = run[id];
        if (const auto activity = markedIn(frame.file + frame.module + ':' + frame.function))
            return activity;
        innermostFile = frame.kind == FrameKind::Python ? frame.file : innermostFile;
    }
    const bool dispatches =
        std::ranges::any_of(dispatchFiles, [&](auto part) { return contains(innermostFile, part); });
    return dispatches ? std::optional(Activity::Dispatch) : std::nullopt;
}

std::optional<Activity> activityOf(const Run& run, const Lane& lane, const EventType& type)
{
    if (lane.kind == LaneKind::HostSamples)
        return activityOf(run, type.stack);
    const OperatorCategory category = categoryOf(run[type.name]);
    return category == OperatorCategory::Convolution || category == OperatorCategory::Attention
               ? Activity::LibraryPlans
               : markedIn(run[type.name]);
}

struct Stretch {
    const Graph::Call* call;
    TimeRange range;
    double weightNs;
};

/// Host time that the GPU does not wait for counts little.
void addStretches(const Model& model, const Graph& graph, std::vector<Stretch>& stretches)
{
    constexpr double hiddenWeight = 0.05;
    const Worker& worker = *model.coverage().busiest();
    for (const Graph::Call& call : graph.calls) {
        if (!call.isCounted || call.beforeNs <= longestDispatchNs)
            continue;
        const TimeRange range{call.recorded.begin - static_cast<DurationNs>(call.beforeNs), call.recorded.begin};
        const DurationNs idleNs = model.coverage().gpuTime(worker.device, range.intersected(worker.span)).idleNs;
        stretches.push_back(
            {&call, range, graph.weight * (static_cast<double>(idleNs) + hiddenWeight * call.beforeNs)});
    }
}

double sumOf(const auto& shares)
{
    return std::accumulate(shares.begin(), shares.end(), 0.0);
}

} // namespace

HostWork::HostWork(const Model& model, const Graph& detailed, bool hasFramework)
    : m_run(model.run()), m_steps(model.steps()), m_hasFramework(hasFramework),
      m_steadyLongCount(
          model.graph().sumOfCalls([](const Graph&, const Graph::Call& call) { return classOf(call.beforeNs); }))
{
    for (const Graph& graph : model.graph().windows) {
        for (const Graph::Call& call : graph.calls) {
            if (call.beforeNs > longestDispatchNs)
                m_uneditedNs[call.recorded.begin] = call.beforeNs;
        }
    }
    // For each class, the shares of the activities. What they leave of 1 is not explained.
    const auto sharesIn = [&](std::span<const Graph> graphs) {
        std::vector<Stretch> stretches;
        for (const Graph& graph : graphs)
            addStretches(model, graph, stretches);
        std::ranges::stable_sort(stretches, std::greater(), &Stretch::weightNs);
        std::array<Shares, 2> shares{};
        std::array<std::size_t, 2> counts{};
        std::array<double, 2> totalNs{};
        for (const Stretch& stretch : stretches) {
            const std::size_t kind = classOf(stretch.call->beforeNs);
            if (++counts.at(kind) > mostExplained)
                continue;
            const Shares own = explain(*stretch.call, stretch.range);
            totalNs.at(kind) += stretch.weightNs;
            for (std::size_t i = 0; i < activityCount; ++i)
                shares.at(kind).at(i) += stretch.weightNs * own.at(i);
        }
        for (std::size_t kind = 0; kind < shares.size(); ++kind) {
            for (double& share : shares.at(kind))
                share /= std::max(totalNs.at(kind), 1.0);
        }
        return shares;
    };
    const std::array<Shares, 2> carried = sharesIn({&detailed, 1});
    m_shares = sharesIn(model.graph().windows);
    for (std::size_t kind = 0; kind < m_shares.size(); ++kind) {
        Shares& shares = m_shares.at(kind);
        const double rest = 1 - sumOf(shares);
        for (std::size_t i = 0; i < activityCount; ++i)
            shares.at(i) += rest * carried.at(kind).at(i);
        shares.at(index(kind == 0 && hasFramework ? Activity::Dispatch : Activity::Other)) += 1 - sumOf(shares);
    }
}

HostWork::Shares HostWork::explain(const Graph::Call& call, TimeRange range)
{
    const Lane& calls = m_run[m_run[call.type].lane];
    const bool isLong = classOf(call.beforeNs) == 1;
    Shares shares{};
    std::map<StackId, DurationNs> unmarked;
    // Any thread may show it: the backward pass and XLA launch on threads of their own.
    for (const Lane& lane : m_run.lanes) {
        if (lane.process != calls.process ||
            (lane.kind != LaneKind::HostSamples && lane.kind != LaneKind::Ranges && lane.kind != LaneKind::Operators))
            continue;
        for (const Row& row : lane.rows) {
            Shares inRow{};
            row.forEach(range, [&](const Event& event) {
                const EventType& type = m_run[event.type];
                const DurationNs timeNs = event.range().intersected(range).length();
                const std::optional<Activity> activity = activityOf(m_run, lane, type);
                const bool isSample = lane.kind == LaneKind::HostSamples;
                if (activity == Activity::LibraryPlans && !isLong)
                    return;
                if (activity == Activity::Dispatch && (type.waiting || !m_hasFramework))
                    return;
                if (activity)
                    inRow.at(index(*activity)) += static_cast<double>(timeNs) / call.beforeNs;
                if (isSample && (activity || lane.number == calls.number))
                    (activity ? m_stacks.at(index(*activity)) : unmarked)[type.stack] += timeNs;
            });
            std::ranges::transform(shares, inRow, shares.begin(), [](double a, double b) { return std::max(a, b); });
        }
    }
    const auto main = static_cast<std::size_t>(std::ranges::max_element(shares) - shares.begin());
    const double marked = sumOf(shares);
    // What has most of a stretch is also the reason for the code around it.
    const bool isOneActivity = shares.at(main) > 0.5;
    const std::size_t rest =
        isOneActivity ? main : index(m_hasFramework && !isLong ? Activity::Dispatch : Activity::Other);
    if (isOneActivity || !unmarked.empty()) {
        shares.at(rest) += std::max(1 - marked, 0.0);
        m_seenIn.at(rest).insert(m_steps.bounds.firstEndingAfter(range.end));
        if (isLong)
            m_ofLongStretches.insert(static_cast<Activity>(rest));
    }
    for (double& share : shares)
        share /= std::max(marked, 1.0);
    for (const auto& [stack, timeNs] : unmarked)
        m_stacks.at(rest)[stack] += timeNs;
    if (auto& longest = m_longest.at(rest); !longest || longest->length() < range.length())
        longest = range;
    return shares;
}

float HostWork::timeBefore(const Graph::Call& call, Activity activity) const
{
    // Another fix may have taken its own part out already.
    const auto unedited = call.beforeNs > 0 ? m_uneditedNs.find(call.recorded.begin) : m_uneditedNs.end();
    if (unedited == m_uneditedNs.end())
        return 0;
    return std::min(call.beforeNs,
                    unedited->second * static_cast<float>(m_shares.at(classOf(unedited->second)).at(index(activity))));
}

Edit HostWork::without(Activity activity) const
{
    return [this, activity](Graph& graph) {
        for (Graph::Call& call : graph.calls)
            call.beforeNs -= timeBefore(call, activity);
    };
}

bool HostWork::recurs(Activity activity) const
{
    constexpr std::size_t fewestSteps = 3;
    return m_seenIn.at(index(activity)).size() >= fewestSteps ||
           (m_ofLongStretches == std::set{activity} &&
            2 * m_steadyLongCount >= static_cast<double>(std::max(m_steps.steadyCount, 2 * fewestSteps)) &&
            m_steps.costlyCount > 0);
}

StackId HostWork::stackOf(Activity activity) const
{
    return typicalStack(m_run, m_stacks.at(index(activity)));
}

} // namespace wg
