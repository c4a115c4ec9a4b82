#include "core/report/sections.h"

#include "core/base/text.h"

namespace wg {
namespace {

struct Section {
    std::string_view name;
    Table (*build)(const Run&, const ReportOptions&);
};

constexpr auto sections = std::to_array<Section>({
    {"summary", summarySection},
    {"notices", noticesSection},
    {"load", loadSection},
    {"kernels", kernelsSection},
    {"hotspots", hotspotsSection},
    {"metrics", metricsSection},
    {"replays", replaysSection},
    {"advice", adviceSection},
});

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
    for (const std::string& name : names.empty() ? sectionNames() : names) {
        const auto section =
            std::find_if(sections.begin(), sections.end(), [&](const Section& s) { return s.name == name; });
        if (section == sections.end())
            return Error{"there is no section \"" + name + "\"; choose from " + join(sectionNames(), ", ")};
        if (std::any_of(tables.begin(), tables.end(), [&](const Table& table) { return table.name == name; }))
            continue;
        tables.push_back(section->build(run, options));
        tables.back().name = name;
    }
    return tables;
}

} // namespace wg
