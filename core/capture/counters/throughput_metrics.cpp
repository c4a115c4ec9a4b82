#include "core/capture/counters/throughput_metrics.h"

#include "core/base/text.h"
#include "core/capture/counters/metric_host.h"
#include "core/format/names/track_names.h"

#include <array>

namespace wg {
namespace {

struct Candidate {
    std::string_view track;
    std::string_view counters; ///< "a|b": the first that fits.
    std::string_view suffix = ".avg.pct_of_peak_sustained_elapsed";
};

constexpr auto candidates = std::to_array<Candidate>({
    {track::pmSmActivity, "sm__cycles_active"},
    {track::pmOccupancy, "tpc__warps_active_shader_cs_realtime|sm__warps_active_realtime|sm__warps_active"},
    {track::pmIssue, "sm__inst_executed_realtime|sm__inst_executed"},
    {track::pmDramRead, "dram__read_throughput|dramc__read_throughput"},
    {track::pmDramWrite, "dram__write_throughput|dramc__write_throughput"},
    {track::pmTensor, "sm__pipe_tensor_cycles_active_realtime|sm__pipe_tensor_cycles_active"},
    {track::pmPcieRead, "pcie__read_bytes|PCI.TriageCompute.pcie__read_bytes", ".sum.per_second"},
    {track::pmPcieWrite, "pcie__write_bytes|PCI.TriageCompute.pcie__write_bytes", ".sum.per_second"},
});

} // namespace

Result<ThroughputMetrics> chooseThroughputMetrics(const Cupti& cupti, const std::string& chip)
{
    ThroughputMetrics chosen;
    for (const Candidate& candidate : candidates) {
        for (const std::string& counter : split(candidate.counters, '|')) {
            auto host = MetricHost::open(cupti, chip, CUPTI_PROFILER_TYPE_PM_SAMPLING);
            WG_TRY(host);
            chosen.metrics.push_back(counter + std::string(candidate.suffix));
            const auto config = host->describe(chosen.metrics.back()) ? host->configure(chosen.metrics) : Error{};
            if (config && config->passes == 1) {
                chosen.tracks.push_back(candidate.track);
                break;
            }
            chosen.metrics.pop_back();
        }
    }
    if (chosen.tracks.empty())
        return Error{"the chip " + chip + " has no PM sampling"};
    return chosen;
}

} // namespace wg
