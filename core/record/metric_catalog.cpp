#include "core/record/metric_catalog.h"

#include "core/base/text.h"
#include "core/capture/counters/metric_host.h"
#include "core/capture/counters/metric_request.h"
#include "core/capture/counters/nvperf_metrics.h"
#include "core/capture/counters/throughput_metrics.h"
#include "core/capture/cupti/cupti_search.h"
#include "core/capture/cupti/driver_api.h"
#include "core/format/names/named_metrics.h"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace wg {
namespace {

constexpr const char* fallbackChip = "GH100";
constexpr std::size_t suggestions = 3;
constexpr std::size_t longestCompared = 200;

std::size_t editDistance(std::string_view a, std::string_view b)
{
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j)
            diagonal =
                std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
    return row.back();
}

std::string_view baseOf(std::string_view name)
{
    return name.substr(0, std::min(name.find('.'), longestCompared));
}

/// Suffixes are left out of the comparison: any metric takes many.
std::vector<std::string> nearest(const std::string& name, const std::vector<std::string>& known)
{
    std::vector<std::pair<std::size_t, std::string>> ranked;
    for (const std::string& candidate : known)
        ranked.emplace_back(editDistance(baseOf(name), baseOf(candidate)), candidate);
    std::sort(ranked.begin(), ranked.end());
    std::vector<std::string> names;
    for (std::size_t i = 0; i < std::min(suggestions, ranked.size()); ++i)
        names.push_back(ranked[i].second);
    return names;
}

MetricRequest resolveOn(const MetricHost& host, const std::vector<std::string>& wanted)
{
    return resolveMetrics(wanted, [&](const std::string& name) { return host.describe(name); });
}

std::optional<std::string> localChip(const Cupti& cupti, std::int32_t device)
{
    const auto driver = Driver::load();
    if (!driver || driver->init(0) != CUDA_SUCCESS)
        return std::nullopt;
    const auto chip = MetricHost::chipOf(cupti, static_cast<std::uint32_t>(std::max(device, 0)));
    return chip ? std::optional(*chip) : std::nullopt;
}

} // namespace

Result<MetricCatalog> MetricCatalog::open(const CaptureSettings& settings, const std::string& chip)
{
    // Only a CUPTI that the driver can run is able to name this machine's chip.
    CaptureSettings search = settings;
    if (const auto driver = chip.empty() ? Driver::load() : Error{})
        search.driverVersion = driver->version();
    const auto path = findCupti(search);
    WG_TRY(path);
    const auto cupti = Cupti::load(*path);
    WG_TRY(cupti);
    if (cupti->needsDriver() && !Driver::load())
        return Error{"CUPTI " + cupti->release() + " cannot list metrics without a driver. " + cuptiRemedy(13)};
    MetricCatalog catalog;
    catalog.m_cupti = std::make_shared<const Cupti>(*cupti);
    auto chips = MetricHost::chips(*cupti);
    WG_TRY(chips);
    catalog.m_chips = std::move(*chips);

    const std::optional<std::string> local = chip.empty() ? localChip(*cupti, settings.device) : std::nullopt;
    catalog.m_isLocalChip = local.has_value();
    for (const char c : chip.empty() ? local.value_or(fallbackChip) : chip)
        catalog.m_chip += static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    if (std::find(catalog.m_chips.begin(), catalog.m_chips.end(), catalog.m_chip) == catalog.m_chips.end())
        return Error{"CUPTI " + cuptiRelease(cupti->version) + " knows no chip " + catalog.m_chip + "; it knows " +
                     join(catalog.m_chips, ", ")};
    return catalog;
}

std::vector<MetricRecord> MetricCatalog::hardwareMetrics() const
{
    std::vector<MetricRecord> metrics;
    if (const auto host = MetricHost::open(*m_cupti, m_chip)) {
        for (const std::string& name : host->names())
            metrics.push_back(host->describe(name).value_or(MetricRecord{name}));
    }
    return metrics;
}

std::vector<std::string> MetricCatalog::throughputTracks() const
{
    const auto chosen = chooseThroughputMetrics(*m_cupti, m_chip);
    return chosen ? std::vector<std::string>(chosen->tracks.begin(), chosen->tracks.end()) : std::vector<std::string>();
}

Status MetricCatalog::checkKnown(const std::string& name) const
{
    if (findNamedMetric(name))
        return {};
    for (const std::string& chip : m_chips) {
        if (const auto host = MetricHost::open(*m_cupti, chip); host && host->describe(name))
            return {};
    }
    const auto host = MetricHost::open(*m_cupti, m_chip);
    std::vector<std::string> known = host ? host->names() : std::vector<std::string>();
    for (const NamedMetric& metric : namedMetrics())
        known.emplace_back(metric.name);
    for (const MetricSet& set : metricSets())
        known.emplace_back(set.name);
    return Error{"there is no metric \"" + name + "\". The nearest are " + join(nearest(name, known), ", ") +
                 "; `warpglass metrics` lists them all"};
}

Result<MetricCatalog::Cost> MetricCatalog::costOf(const std::vector<std::string>& wanted, bool onlyReplays) const
{
    auto host = MetricHost::open(*m_cupti, m_chip);
    WG_TRY(host);
    const MetricRequest request = resolveOn(*host, wanted);
    for (const std::string& name : request.missing)
        WG_TRY(checkKnown(name));
    const auto config = host->configure(request.names());
    WG_TRY(config);
    if (onlyReplays && m_cupti->canUseRangeProfiler())
        return Cost{request.names(), request.missing, config->passes};
    // The Profiler API, which is used otherwise, packs the counters less tightly.
    const auto nvperf = NvperfMetrics::open(*m_cupti, m_chip);
    const auto scheduled = nvperf ? (*nvperf)->configure(request) : Result<NvperfMetrics::Config>(nvperf.error());
    return Cost{request.names(), request.missing, scheduled ? scheduled->passes : config->passes};
}

} // namespace wg
