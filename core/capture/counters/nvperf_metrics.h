#pragma once

#include "core/capture/counters/metric_host.h"
#include "core/capture/counters/metric_request.h"

namespace wg {

/// MetricHost's counterpart for the older Profiler API: the same work, through libnvperf_host.so directly.
class NvperfMetrics {
public:
    struct Config {
        Bytes image;
        Bytes counterDataPrefix;
        std::uint32_t passes = 0;
        std::uint32_t unpatchedPasses = 0; ///< The later ones run patched code.
    };

    /// Uses the library beside `cupti`.
    static Result<std::unique_ptr<NvperfMetrics>> open(const Cupti& cupti, const std::string& chip);
    virtual ~NvperfMetrics() = default;

    virtual std::optional<MetricRecord> describe(const std::string& name) const = 0;
    virtual Result<Config> configure(const MetricRequest& request) = 0;

    /// The configured metrics of a range; none if there is no such range.
    virtual Result<std::vector<double>> evaluate(const Bytes& counterData, std::size_t range) const = 0;
};

} // namespace wg
