#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {
namespace page_migration {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda | PyTorch,
     "Move the pages in one piece with `cudaMemPrefetchAsync`: to the GPU before a kernel uses them, and back before "
     "the host does. Or keep the data in device memory, and copy it from a pinned buffer.",
     "fill(managed);\nwork<<<g, b>>>(managed);",
     "fill(managed);\ncudaMemPrefetchAsync(managed, bytes, gpu, 0);\nwork<<<g, "
     "b>>>(managed);\ncudaMemPrefetchAsync(managed, bytes, host, 0);"},
});

/// The migrations of one direction in a stretch of time.
struct Faults {
    std::optional<TimeRange> span;
    float bytes = 0;
};

class Migrations {
public:
    explicit Migrations(const Evidence& evidence)
        : m_run(evidence.run),
          m_bytesPerNs(static_cast<float>(Hardware::of(m_run, evidence.device).linkBytesPerNs.value_or(INFINITY)))
    {
        for (const Lane& lane : m_run.lanes) {
            for (const Row& row : lane.kind == LaneKind::Migrations ? std::span(lane.rows) : std::span<const Row>())
                m_rows.push_back(&row);
        }
    }

    bool empty() const { return m_rows.empty(); }

    Faults inKernel(const Graph::Work& work) const
    {
        return work.kernel.valid() ? during(work.recorded, false) : Faults();
    }

    Faults before(const Graph::Call& call) const
    {
        return during({call.recorded.begin - static_cast<DurationNs>(call.beforeNs), call.recorded.begin}, true);
    }

    /// A kernel waits from its start to its last migration. The same bytes then move at the link's full rate.
    void prefetchToGpu(Graph& graph) const
    {
        for (Graph::Work& work : graph.work) {
            if (const Faults faults = inKernel(work); faults.span)
                shorten(work.durationNs, {work.recorded.begin, faults.span->end}, faults.bytes);
        }
    }

    void prefetchToHost(Graph& graph) const
    {
        for (Graph::Call& call : graph.calls) {
            if (const Faults faults = before(call); faults.span)
                shorten(call.beforeNs, *faults.span, faults.bytes);
        }
    }

private:
    void shorten(float& timeNs, TimeRange waiting, float bytes) const
    {
        timeNs -= std::clamp(static_cast<float>(waiting.length()) - bytes / m_bytesPerNs, 0.0F, std::max(timeNs, 0.0F));
    }

    Faults during(TimeRange range, bool toHost) const
    {
        Faults faults;
        for (const Row* row : m_rows) {
            row->forEach(range, [&](const Event& event) {
                if ((m_run[event.type].transfer == TransferKind::DeviceToHost) != toHost)
                    return;
                faults.span = faults.span.value_or(event.range()).united(event.range()).intersected(range);
                faults.bytes += static_cast<float>(event.bytes);
            });
        }
        // A prefetch beside it moves its pages back to back, near the link's rate.
        const bool isPrefetch =
            faults.span && faults.bytes > m_bytesPerNs / 2 * static_cast<float>(faults.span->length());
        return isPrefetch ? Faults() : faults;
    }

    const Run& m_run;
    float m_bytesPerNs;
    std::vector<const Row*> m_rows;
};

std::vector<Proposal> propose(const Evidence& evidence)
{
    const Migrations migrations(evidence);
    if (migrations.empty())
        return {};
    std::map<KernelId, double> byKernel;
    const double toGpu = evidence.graph.sumOfWork([&](const Graph&, const Graph::Work& work) {
        const float bytes = migrations.inKernel(work).bytes;
        if (bytes > 0)
            byKernel[work.kernel] += bytes;
        return bytes;
    });
    const double toHost =
        evidence.graph.sumOfCalls([&](const Graph&, const Graph::Call& call) { return migrations.before(call).bytes; });
    if (toGpu + toHost == 0)
        return {};

    const Edit oneWay = [migrations](Graph& graph) { migrations.prefetchToGpu(graph); };
    const Edit bothWays = [migrations](Graph& graph) {
        migrations.prefetchToGpu(graph);
        migrations.prefetchToHost(graph);
    };
    const auto aStep = [&](double bytes) { return formatBytes(evidence.model.perStep(bytes)); };
    Finding finding{
        .title = "Managed memory moves page by page, on faults",
        .evidence = fmt::format("In {}, kernels wait for {} to migrate to the GPU, and the host for {} to come back.",
                                evidence.steps.empty() ? "all" : "each step", aStep(toGpu), aStep(toHost)),
        .isMeasured = true,
        .bars = {evidence.bar("Lost in kernels", evidence.savedBy(oneWay), true),
                 evidence.bar("Lost in all", evidence.savedBy(bothWays))}};
    for (const auto& each : byKernel)
        finding.kernels.push_back(each.first);
    std::ranges::stable_sort(finding.kernels, std::greater(), [&](KernelId kernel) { return byKernel[kernel]; });
    evidence.placeAtCall(finding, [&](const Graph& graph, const Graph::Call& call) {
        return call.work != Graph::none && byKernel.contains(graph.workAt(call.work).kernel);
    });
    return {Proposal{.finding = std::move(finding), .edit = bothWays, .least = oneWay}};
}

} // namespace page_migration
} // namespace

const Rule rules::pageMigration{.id = "page-migration",
                                .symptoms = {&gpuIdle, &memoryLatency, &uncoalescedAccess, &narrowAccess, &slowMath},
                                .fixes = page_migration::fixes,
                                .ofRun = page_migration::propose};

} // namespace wg
