#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace host_function {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda | PyTorch,
     "A stream runs nothing until its host function returns. Put the function on a stream of its own that waits for an "
     "event, or let it only hand the work to another thread.",
     "cudaLaunchHostFunc(s, report, data);",
     "cudaEventRecord(done, s);\ncudaStreamWaitEvent(side, done);\ncudaLaunchHostFunc(side, report, data);"},
});

std::vector<Proposal> propose(const Evidence& evidence)
{
    const auto isFunction = [&run = evidence.run](const Graph::Work& work) {
        return work.type.valid() && run[work.type].call == CallKind::HostFunction;
    };
    const double count =
        evidence.graph.sumOfWork([&](const Graph&, const Graph::Work& work) { return isFunction(work); });
    if (count == 0)
        return {};
    const double timeNs = evidence.graph.sumOfWork(
        [&](const Graph&, const Graph::Work& work) { return isFunction(work) ? work.durationNs : 0; });
    Finding finding{
        .title = "Streams wait for host functions",
        .evidence =
            fmt::format("The program runs {}, of {} each. The work behind them on their streams waits meanwhile.",
                        evidence.often(count, "host function"), formatDuration(timeNs / count)),
        .isMeasured = true,
        .bars = {evidence.bar("GPU busy", evidence.busyNs), evidence.bar("In host functions", timeNs, true)}};
    evidence.placeAtCall(finding,
                         [](const Graph&, const Graph::Call& call) { return call.kind == CallKind::HostLaunch; });

    const auto shortenedTo = [isFunction](double share) -> Edit {
        return [isFunction, left = static_cast<float>(share)](Graph& graph) {
            for (Graph::Work& work : graph.work) {
                for (Graph::Edge& edge : graph.edgesOf(work)) {
                    if (isFunction(work) || isFunction(graph.workAt(edge.from)))
                        edge.delayNs = edge.unexplainedNs = 0;
                }
                work.durationNs *= isFunction(work) ? left : 1;
            }
        };
    };
    // Beside the kernels, they still run one after the other.
    const Edit beside = shortenedTo(std::max(1 - evidence.busyNs / timeNs, 0.0));
    return {Proposal{.finding = std::move(finding), .edit = shortenedTo(0), .least = beside}};
}

} // namespace host_function
} // namespace

const Rule rules::hostFunction{
    .id = "host-function", .symptoms = {&launchBound}, .fixes = host_function::fixes, .ofRun = host_function::propose};

} // namespace wg
