#pragma once

#include "core/capture/counters/metric_request.h"
#include "core/capture/cupti/cupti_api.h"

#include <memory>

namespace wg {

/// Takes one counter pass each time that a list of launches comes round, and runs no kernel twice. All passes over one
/// list are a round. Launches that lie between those of the list run as usual. The context must be idle at each call,
/// and not sampled.
class PassCounter {
public:
    virtual Status beginRound(CUcontext context, std::size_t launches) = 0;

    /// Around the list's next launch.
    virtual Status beginLaunch() = 0;
    virtual Status endLaunch() = 0;

    /// The later passes run patched code.
    virtual std::uint32_t unpatchedPasses() const = 0;

    /// Of a launch in the list, once release() has ended the round. NaN for a metric whose passes were not all taken.
    virtual Result<std::vector<double>> valuesOf(std::size_t launch) const = 0;

protected:
    ~PassCounter() = default;
};

/// Hardware counters, through one of NVIDIA's two interfaces. A process can use only one of them.
class CounterBackend {
public:
    virtual ~CounterBackend() = default;

    virtual const MetricRequest& request() const = 0;
    virtual std::uint32_t passes() const = 0;

    /// Around one launch, which CUPTI runs once for each pass, restoring device memory in between. The context must be
    /// idle, and not sampled. The result has a value for each requested metric, or none if CUPTI measured no kernel.
    virtual Status beginReplay(CUcontext context) = 0;
    virtual Result<std::vector<double>> endReplay() = 0;

    /// Null if the interface cannot leave launches out of a pass.
    virtual PassCounter* passCounter() { return nullptr; }

    /// Frees the hardware, which is kept through a round, and may be from one replay to the next.
    virtual void release() = 0;
};

/// The Profiler API with nvperf. NVIDIA has deprecated it, but only it can take passes beside a collective.
Result<std::unique_ptr<CounterBackend>> makeSessionBackend(const Cupti& cupti, const std::string& chip,
                                                           const std::vector<std::string>& wanted);

/// The Range Profiler API, from CUPTI 12.6 Update 2.
Result<std::unique_ptr<CounterBackend>> makeRangeBackend(const Cupti& cupti, const std::string& chip,
                                                         const std::vector<std::string>& wanted);

} // namespace wg
