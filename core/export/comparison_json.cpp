#include "core/compare/wording.h"
#include "core/export/comparison_report.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace wg {
namespace {

using Json = nlohmann::ordered_json;

Json jsonOrNull(const std::optional<double>& value)
{
    return value ? Json(*value) : Json();
}

Json jsonOrNull(const std::string& text)
{
    return text.empty() ? Json() : Json(text);
}

Json wholeNs(double ns)
{
    return std::llround(std::clamp(ns, -9e18, 9e18));
}

void addChange(Json& object, const Change& change)
{
    object["ratio"] = jsonOrNull(change.ratio);
    object["ratio_low"] = change.interval ? Json(change.interval->low) : Json();
    object["ratio_high"] = change.interval ? Json(change.interval->high) : Json();
}

Json movedValues(std::span<const PairedValue> values)
{
    Json list = Json::array();
    for (const PairedValue& pair : values) {
        list.push_back({{"name", pair.name},
                        {"unit", pair.unit},
                        {"base", jsonOrNull(pair.value.base)},
                        {"new", jsonOrNull(pair.value.next)},
                        {"moved", pair.moved}});
    }
    return list;
}

Json linesJson(std::span<const LinePair> pairs)
{
    const auto countsJson = [](const InstructionCounts& counts) {
        return Json{{"executed", counts.executed},     {"threads_executed", counts.threadsExecuted},
                    {"sectors", counts.sectors},       {"ideal_sectors", counts.idealSectors},
                    {"wavefronts", counts.wavefronts}, {"ideal_wavefronts", counts.idealWavefronts}};
    };
    Json list = Json::array();
    for (const auto& [line, counts] : pairs) {
        if (counts)
            list.push_back({{"base_place", line.base ? Json(line.base->place) : Json()},
                            {"new_place", line.next ? Json(line.next->place) : Json()},
                            {"source", jsonOrNull((line.next ? line.next : line.base).value_or(LineCost()).text)},
                            {"base", countsJson(counts->base)},
                            {"new", countsJson(counts->next)}});
    }
    return list;
}

Json kernelJson(const ComparedKernel& kernel, const KernelExplanation& explanation, std::span<const LinePair> lines)
{
    Json object{{"name", kernel.kernel().name},
                {"base_median_ns", kernel.has(0) ? wholeNs(kernel.change.baseNs) : Json()},
                {"new_median_ns", kernel.has(1) ? wholeNs(kernel.change.newNs) : Json()}};
    addChange(object, kernel.change);
    object["verdict"] = verdictName(kernel.change.verdict);
    object["change_ns"] = kernel.lostNs ? wholeNs(*kernel.lostNs) : Json();
    object["short_name"] = kernel.kernel().shortName;
    object["base_name"] = jsonOrNull(kernel.match.kernels.base.name);
    object["matched_by"] = jsonOrNull(std::string(matchName(kernel.match.how)));
    object["base_launches"] = kernel.launches.base;
    object["new_launches"] = kernel.launches.next;
    object["moved"] = explanation.whatMoved();
    object["metrics"] = movedValues(explanation.metrics);
    object["stalls"] = movedValues(explanation.stalls);
    object["lines"] = linesJson(lines);
    return object;
}

Json changesJson(const std::vector<NamedChange>& rows, std::optional<std::size_t> top, bool withPhase)
{
    Json list = Json::array();
    for (const NamedChange& row : std::span(rows).first(std::min(rows.size(), top.value_or(SIZE_MAX)))) {
        Json& object = list.emplace_back(Json{{"name", row.name}});
        if (withPhase)
            object["backward"] = row.isBackward;
        object["base_ns"] = wholeNs(row.change.baseNs);
        object["new_ns"] = wholeNs(row.change.newNs);
        object["change_ns"] = wholeNs(row.lostNs());
        addChange(object, row.change);
        object["verdict"] = verdictName(row.change.verdict);
    }
    return list;
}

Json sideJson(const Comparison& comparison, std::size_t side)
{
    const Steps* steps = comparison.steps[side];
    const TimeSplit& split = comparison.split[side];
    return {{"recordings", comparison.runs[side].size()},
            {"time_ns", wholeNs(side == 0 ? comparison.change.baseNs : comparison.change.newNs)},
            {"kernel_ns", wholeNs(split.kernelNs)},
            {"copy_ns", wholeNs(split.copyNs)},
            {"idle_ns", wholeNs(split.idleNs)},
            {"steps", steps ? Json(steps->size()) : Json()},
            {"warm_up_steps", steps ? Json(steps->warmUpCount) : Json()},
            {"step_source", steps ? Json(steps->level->source()) : Json()}};
}

Json memoryJson(const MemoryChanges& memory, std::optional<std::size_t> top)
{
    Json json{{"allocated", nullptr}, {"reserved", nullptr}, {"process", nullptr}, {"owners", Json::array()}};
    for (const auto& [name, bytes] : memory.peaks)
        json[std::string(name)] = {{"base_bytes", bytes[0]}, {"new_bytes", bytes[1]}};
    for (const OwnerChange& owner :
         std::span(memory.owners).first(std::min(memory.owners.size(), top.value_or(SIZE_MAX))))
        json["owners"].push_back({{"owner", owner.label},
                                  {"category", categoryName(owner.category)},
                                  {"base_bytes", owner.bytes[0]},
                                  {"new_bytes", owner.bytes[1]}});
    return json;
}

Json findingJson(const FindingChange& change)
{
    const auto ifPredicted = [&](double ns) { return change.predictedNs ? Json(std::llround(ns)) : Json(); };
    return {{"status", statusName(change.status)},
            {"rule", change.finding.rule},
            {"title", change.finding.title},
            {"predicted_ns", ifPredicted(change.predictedNs.value_or(0))},
            {"predicted_low_ns", ifPredicted(change.lowNs)},
            {"predicted_high_ns", ifPredicted(change.highNs)},
            {"measured_ns", change.measuredNs ? Json(std::llround(*change.measuredNs)) : Json()}};
}

} // namespace

std::string writeComparisonJson(const ComparisonReport& report)
{
    const Comparison& comparison = report.comparison;
    Json root{{"schema", 1}, {"verdict", verdictName(comparison.change.verdict)}};
    addChange(root, comparison.change);
    root["summary"] = headline(comparison) + ". " + headlineEvidence(comparison);
    root["basis"] = basisName(comparison.basis);
    root["smallest_effect"] = comparison.options.smallestEffect;
    root["noise_measured"] = comparison.noise == RunNoise::Measured;
    root["base"] = sideJson(comparison, 0);
    root["new"] = sideJson(comparison, 1);
    for (const char* list : {"notices", "findings", "kernels"})
        root[list] = Json::array();
    for (const NoticeRecord& notice : comparison.notices)
        root["notices"].push_back({{"code", notice.code}, {"message", notice.message}});
    for (const FindingChange& change : report.findings)
        root["findings"].push_back(findingJson(change));
    for (std::size_t i = 0; i < report.kernels.size(); ++i)
        root["kernels"].push_back(kernelJson(report.kernels[i], report.explanations[i], report.lines[i]));
    root["operators"] = changesJson(report.operators.operators, report.top, true);
    root["modules"] = changesJson(report.operators.modules, report.top, false);
    root["memory"] = report.memory ? memoryJson(*report.memory, report.top) : Json();
    return root.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace wg
