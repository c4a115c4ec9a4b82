#pragma once

#include "core/base/result.h"
#include "core/format/capture_settings.h"
#include "core/format/metric_records.h"

#include <memory>

namespace wg {

/// What can be measured on a chip, before any program runs. It needs CUPTI 12.6 or later, and no GPU.
class MetricCatalog {
public:
    /// What a list of sets and metrics comes to on this chip.
    struct Cost {
        std::vector<std::string> metrics; ///< The hardware metrics to collect.
        std::vector<std::string> missing; ///< Known, but only on other chips.
        std::uint32_t passes = 0;
    };

    /// With no `chip`: that of the chosen GPU, which starts CUDA in this process, or GH100 if there is none.
    static Result<MetricCatalog> open(const CaptureSettings& settings, const std::string& chip = {});

    const std::string& chip() const { return m_chip; }
    bool isLocalChip() const { return m_isLocalChip; }
    const std::vector<std::string>& chips() const { return m_chips; }

    std::vector<MetricRecord> hardwareMetrics() const;

    /// The tracks that `--collect throughput` gives.
    std::vector<std::string> throughputTracks() const;

    /// Fails, with the nearest names, for a metric that no chip has.
    Result<Cost> costOf(const std::vector<std::string>& wanted, bool onlyReplays = false) const;

private:
    Status checkKnown(const std::string& name) const;

    std::shared_ptr<const struct Cupti> m_cupti;
    std::string m_chip;
    bool m_isLocalChip = false;
    std::vector<std::string> m_chips;
};

} // namespace wg
