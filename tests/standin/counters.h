#pragma once

#include "tests/standin/switches.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

// The stand-in's metrics, which CUPTI's host API and nvperf share.

namespace standin {

/// The whole of a counter data image.
struct CounterData {
    struct Range {
        std::uint64_t startNs;
        std::uint64_t endNs;
        bool busy;
        std::uint16_t overheadNs = 0; ///< What the trace adds to the duration.
        bool isPartial = false;       ///< Passes are missing, so that only the duration is known.
    };

    bool sampled = false; ///< By PM sampling, not by a replay.
    std::size_t count = 0;
    std::array<Range, 256> ranges;

    static CounterData& in(std::uint8_t* image) { return *reinterpret_cast<CounterData*>(image); }
    static const CounterData& in(const std::uint8_t* image) { return *reinterpret_cast<const CounterData*>(image); }

    double evaluate(std::string_view metric, std::size_t index) const
    {
        const Range& range = ranges.at(index);
        const bool percentage = metric.find(".pct") != std::string_view::npos;
        if (sampled)
            return percentage && range.busy ? 80 : 0;
        if (metric.starts_with("gpu__time_duration"))
            return static_cast<double>(range.endNs - range.startNs + range.overheadNs);
        if (range.isPartial)
            return NAN;
        if (hasFault("no-patching") && metric.find("__sass_") != std::string_view::npos)
            return 0;
        return percentage ? 50 : static_cast<double>(range.endNs - range.startNs);
    }
};

inline bool chipHas(std::string_view chip, std::string_view metric)
{
    const std::string_view unit = metric.substr(0, metric.find("__"));
    for (const char* usual : {"gpu", "gr", "gpc", "tpc", "sm", "smsp", "l1tex", "lts", "dram", "pcie"}) {
        if (unit == usual)
            return unit != metric;
    }
    return unit == "rtcore" && chip == "TU102";
}

/// For metrics that are scheduled together.
inline std::size_t passesFor(std::size_t metrics)
{
    return (metrics + 7) / 8;
}

} // namespace standin
