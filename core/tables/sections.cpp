#include "core/tables/sections.h"

#include "core/advice/advice.h"
#include "core/base/text.h"
#include "core/tables/hotspot_sections.h"
#include "core/tables/rank_sections.h"

namespace wg {
namespace {

struct Section {
    std::string_view name;
    Table (*build)(const Run&, const ReportOptions&) = nullptr;
    Table (HotspotReport::*buildFromSamples)() = nullptr;
    Table (*buildFromAdvice)(const Run&, const Advice&, const ReportOptions&) = nullptr;
    Table (*buildFromRanks)(const Run&, const RankTable&) = nullptr;
};

constexpr auto sections = std::to_array<Section>({
    {"summary", summarySection},
    {"notices", noticesSection},
    {"load", loadSection},
    {"ranks", nullptr, nullptr, nullptr, ranksSection},
    {"straggler", nullptr, nullptr, nullptr, stragglerSection},
    {"kernels", kernelsSection},
    {"stalls", nullptr, &HotspotReport::stalls},
    {"lines", nullptr, &HotspotReport::lines},
    {"hotspots", nullptr, &HotspotReport::instructions},
    {"listing", nullptr, &HotspotReport::listing},
    {"metrics", metricsSection},
    {"replays", replaysSection},
    {"classes", nullptr, nullptr, classesSection},
    {"steps", nullptr, nullptr, stepsSection},
    {"advice", nullptr, nullptr, adviceSection},
});

/// A listing is long, so it comes only by name or with --kernel. To a reader, "hotspots" means all of its tables,
/// and "ranks" the straggler too. As text, "replays" repeats "metrics", so it too comes only by name.
std::vector<std::string> chooseSections(const std::vector<std::string>& names, const ReportOptions& options)
{
    std::vector<std::string> chosen;
    for (const std::string& name : names.empty() ? sectionNames() : names) {
        if (name == "hotspots" && options.forText)
            chosen.insert(chosen.end(), {"stalls", "lines"});
        if (!names.empty() || (name != "listing" && (name != "replays" || !options.forText)))
            chosen.push_back(name);
        if (name == "ranks" && options.forText)
            chosen.emplace_back("straggler");
        if (name == "hotspots" && !options.kernel.empty())
            chosen.emplace_back("listing");
    }
    return chosen;
}

} // namespace

std::vector<std::string> sectionNames()
{
    std::vector<std::string> names;
    names.reserve(sections.size());
    for (const Section& section : sections)
        names.emplace_back(section.name);
    return names;
}

Result<std::vector<Table>> buildReport(const Run& run, const std::vector<std::string>& names,
                                       const ReportOptions& options)
{
    std::vector<Table> tables;
    std::optional<HotspotReport> samples;
    std::optional<Advice> advice;
    std::optional<RankTable> ranks;
    for (const std::string& name : chooseSections(names, options)) {
        const auto section =
            std::find_if(sections.begin(), sections.end(), [&](const Section& s) { return s.name == name; });
        if (section == sections.end())
            return Error{"there is no section \"" + name + "\"; choose from " + join(sectionNames(), ", ")};
        if (std::any_of(tables.begin(), tables.end(), [&](const Table& table) { return table.name == name; }))
            continue;
        if (section->buildFromSamples && !samples)
            WG_TRY(samples.emplace(run, options).check());
        if (section->buildFromAdvice && !advice)
            advice = advise(run);
        if (section->buildFromRanks && !ranks)
            ranks = rankTable(run);
        if (section->buildFromRanks)
            tables.push_back(section->buildFromRanks(run, *ranks));
        else if (section->buildFromAdvice)
            tables.push_back(section->buildFromAdvice(run, *advice, options));
        else
            tables.push_back(section->build ? section->build(run, options) : (*samples.*section->buildFromSamples)());
        tables.back().name = name;
    }
    return tables;
}

} // namespace wg
