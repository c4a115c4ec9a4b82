#pragma once

#include "core/capture/counters/metric_request.h"
#include "core/capture/cupti/cupti_api.h"

#include <memory>

namespace wg {

/// Measures the one kernel that is launched between begin() and end(). CUPTI runs it once for each pass, and restores
/// device memory in between. NVIDIA has two interfaces for this, and a process can use only one.
class ReplayBackend {
public:
    virtual ~ReplayBackend() = default;

    virtual const MetricRequest& request() const = 0;
    virtual std::uint32_t passes() const = 0;

    /// The context must be idle, and not sampled.
    virtual Status begin(CUcontext context) = 0;

    /// A value for each requested metric, or none at all if CUPTI measured no kernel.
    virtual Result<std::vector<double>> end() = 0;

    /// Frees the hardware, which may be kept from one replay to the next. Call it before a change of context.
    virtual void release() {}
};

/// The Range Profiler API, from CUPTI 12.6 Update 2.
Result<std::unique_ptr<ReplayBackend>> makeRangeBackend(const Cupti& cupti, const std::string& chip,
                                                        const std::vector<std::string>& wanted);

/// The older Profiler API with nvperf, which every CUPTI 12 has.
Result<std::unique_ptr<ReplayBackend>> makeSessionBackend(const Cupti& cupti, const std::string& chip,
                                                          const std::vector<std::string>& wanted);

} // namespace wg
