#pragma once

#include "core/capture/cupti/cupti_api.h"
#include "core/format/metric_records.h"

#include <memory>
#include <optional>
#include <span>

namespace wg {

using Bytes = std::vector<std::uint8_t>;

/// The names as C strings, which point into `names`.
std::vector<const char*> cStrings(const std::vector<std::string>& names);

/// A unit of NVIDIA's, such as "byte/second", as formatQuantity() takes it.
std::string plainUnit(std::string_view unit);

/// What a chip can measure, and how. It needs CUPTI 12.6 or later, but no GPU. One thread at a time.
class MetricHost {
public:
    struct Config {
        Bytes image;
        std::uint32_t passes = 0;
    };

    static Result<std::vector<std::string>> chips(const Cupti& cupti);
    static Result<MetricHost> open(const Cupti& cupti, const std::string& chip,
                                   CUpti_ProfilerType type = CUPTI_PROFILER_TYPE_RANGE_PROFILER);

    /// The chip of a GPU, such as "GH100". CUDA must be initialised.
    static Result<std::string> chipOf(const Cupti& cupti, std::uint32_t device);

    /// Every metric, each with its usual suffix.
    std::vector<std::string> names() const;

    /// Nothing if the chip lacks it. A name without a suffix gets the usual one.
    std::optional<MetricRecord> describe(const std::string& name) const;

    /// Schedules the metrics into passes. It can be done once for a host.
    Result<Config> configure(const std::vector<std::string>& metrics);

    Result<std::vector<double>> evaluate(const Bytes& counterData, std::size_t range,
                                         std::vector<const char*>& metrics) const;

private:
    struct Closer {
        const Cupti* cupti;
        void operator()(CUpti_Profiler_Host_Object* host) const;
    };

    MetricHost(const Cupti& cupti, CUpti_Profiler_Host_Object* host) : m_cupti(&cupti), m_host(host, {&cupti}) {}

    const Cupti* m_cupti;
    std::unique_ptr<CUpti_Profiler_Host_Object, Closer> m_host;
};

} // namespace wg
