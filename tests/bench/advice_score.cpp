// advice-score CASES FOLDER [SET...]: scores the advice on what tests/workloads/pairs/measure.py left in FOLDER,
// against each pair's known fix and the time that the fix saved without a profiler. It fails if a target is missed.

#include "core/advice/advice.h"
#include "core/analysis/hotspots/source_lines.h"
#include "core/base/system/file.h"
#include "core/code/nvdisasm_search.h"
#include "core/load/run_loader.h"

#include <cmath>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

namespace wg {
namespace {

using nlohmann::json;

/// A lower level is the same recording without its counters, and with few or none of its samples.
enum class Level : std::uint8_t { Trace, FewSamples, Samples, Counters };

constexpr std::array levelNames{"the trace alone", "one sample in 256", "samples", "samples and counters"};
constexpr int skipped = 77;

template <class T>
T orThrow(Result<T> result)
{
    if (!result)
        throw std::runtime_error(result.error().message);
    return std::move(*result);
}

double median(std::vector<double> values)
{
    std::ranges::sort(values);
    return values.empty() ? std::nan("") : (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// As if it had been sampled 256 times less often.
AppendOnly<SampleInterval> thinned(const AppendOnly<SampleInterval>& intervals)
{
    constexpr std::uint32_t factorLog2 = 8;
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the score must repeat
    const auto keptOf = [&](std::uint32_t samples) {
        std::uint32_t kept = 0;
        for (std::uint32_t i = 0; i < samples; ++i)
            kept += random() % (1U << factorLog2) == 0 ? 1 : 0;
        return kept;
    };
    AppendOnly<SampleInterval> result;
    for (SampleInterval interval : intervals) {
        interval.periodLog2 += factorLog2;
        for (PcSamples& each : interval.samples) {
            const std::uint32_t issued = keptOf(each.samples - each.notIssued);
            each.notIssued = keptOf(each.notIssued);
            each.samples = issued + each.notIssued;
        }
        std::erase_if(interval.samples, [](const PcSamples& each) { return each.samples == 0; });
        result.append(std::move(interval));
    }
    return result;
}

struct Program {
    Run run;
    double steps = 0;  ///< In the recording.
    double stepNs = 0; ///< Without a profiler.
};

struct Case {
    std::string name;
    std::string rule; ///< Empty for a control.
    Program slow;
    Program fixed;
    std::optional<std::vector<double>> ncu; ///< Nsight Compute's estimates for the whole kernel, in percent.

    double savedPercent() const { return 100 * (1 - fixed.stepNs / slow.stepNs); }
};

class Cases {
public:
    Cases(const std::string& list, std::string folder, const std::set<std::string>& sets)
        : m_folder(std::move(folder)), m_measured(json::parse(orThrow(readFile(m_folder + "/measured.json"))))
    {
        for (const json& entry : json::parse(orThrow(readFile(list)))) {
            if (sets.empty() || sets.contains(entry.at("set")))
                add(entry.at("name"), entry.at("rule").is_null() ? "" : entry.at("rule"));
        }
        // One run of nvdisasm for all of them.
        m_library.functions(m_requests, false);
    }

    Advice adviceOn(Run run, Level level)
    {
        if (level < Level::Counters) {
            run.measurements = {};
            run.countedFunctions = {};
        }
        if (level < Level::Samples)
            run.sampleIntervals = level == Level::Trace ? AppendOnly<SampleInterval>() : thinned(run.sampleIntervals);
        return advise(Model::of(run), {.library = &m_library});
    }

    std::vector<Case> all;
    bool isWhole = true;

private:
    void add(const std::string& name, const std::string& rule)
    {
        const auto has = [&](const std::string& word) {
            return m_measured.contains(word) && m_measured[word].contains("step_us") &&
                   m_measured[word].contains("steps");
        };
        if (!has(name) || (!rule.empty() && !has(name + ":fixed"))) {
            fmt::print("{} was not measured\n", name);
            isWhole = false;
            return;
        }
        Case& each = all.emplace_back(Case{.name = name, .rule = rule, .slow = open(name, name)});
        if (!rule.empty())
            each.fixed = open(name + ":fixed", name + "-fixed");
        if (!m_measured[name].contains("ncu"))
            return;
        each.ncu.emplace();
        for (const json& estimate : m_measured[name]["ncu"]) {
            if (estimate.at("type") == "global")
                each.ncu->push_back(estimate.at("percent"));
        }
    }

    Program open(const std::string& word, const std::string& file)
    {
        Run run = *orThrow(loadRun(m_folder + '/' + file + ".wgp"));
        for (auto& [checksum, image] : run.cubins)
            image = m_images.try_emplace(checksum, image).first->second;
        for (const Function& function : run.functions)
            m_requests.push_back({cubinImage(run, function), *m_symbols.insert(run[function.symbol]).first});
        return {std::move(run), m_measured[word]["steps"], 1000 * m_measured[word]["step_us"].get<double>()};
    }

    const std::string m_folder;
    const json m_measured;
    CodeLibrary m_library;
    std::map<std::uint64_t, ImagePtr> m_images;
    std::set<std::string> m_symbols;
    std::vector<CodeLibrary::Request> m_requests;
};

/// For a step. A finding without an estimate counts as a whole one.
double savingOf(const Advice& advice, const Program& program, const std::string& rule)
{
    double savingNs = 0;
    for (const Finding& finding : advice.findings) {
        if (finding.rule == rule)
            savingNs += finding.savingNs ? static_cast<double>(*finding.savingNs) / program.steps : program.stepNs;
    }
    return savingNs;
}

Finding topOf(const Advice& advice)
{
    return advice.findings.empty() ? Finding{.rule = "nothing"} : advice.findings.front();
}

/// The median error of the one guess that does best, chosen with hindsight.
double bestConstantError(const std::vector<double>& measured)
{
    double best = 100;
    for (int guess = 0; guess <= 100; ++guess) {
        std::vector<double> off = measured;
        std::ranges::transform(off, off.begin(), [&](double each) { return std::abs(each - guess); });
        best = std::min(best, median(off));
    }
    return best;
}

/// Nsight Compute gives many estimates for a kernel. It is scored by its largest, and by the one that came nearest.
struct BesideNcu {
    std::vector<double> measured;
    std::vector<double> ours;
    std::vector<double> largest;
    std::vector<double> nearest;
    std::size_t estimates = 0;

    void add(const std::vector<double>& percents, double saved, double ourError)
    {
        const auto errorOf = [&](double percent) { return std::abs(percent - saved); };
        measured.push_back(saved);
        ours.push_back(ourError);
        largest.push_back(percents.empty() ? saved : errorOf(std::ranges::max(percents)));
        nearest.push_back(percents.empty() ? saved : errorOf(std::ranges::min(percents, {}, errorOf)));
        estimates += percents.size();
    }

    void print() const
    {
        fmt::print("On {} kernel pairs: {:.1f} points; best constant {:.1f}; Nsight Compute's largest estimate {:.1f}, "
                   "and the nearest of its {} {:.1f}.\n",
                   ours.size(), median(ours), bestConstantError(measured), median(largest), estimates, median(nearest));
    }
};

/// A pair with no finding predicts no saving, and one with the wrong finding predicts that one's.
bool pairsMeetTargets(Cases& cases, Level level)
{
    std::size_t right = 0;
    std::size_t cured = 0;
    std::vector<double> measured;
    std::vector<double> errors;
    BesideNcu beside;
    fmt::print("  {:<22} {:<20} {:<20} predicted measured  in the twin\n", "pair", "known fix", "top finding");
    for (const Case& each : cases.all) {
        if (each.rule.empty())
            continue;
        const Advice slow = cases.adviceOn(each.slow.run, level);
        const Advice fixed = cases.adviceOn(each.fixed.run, level);
        const Finding top = topOf(slow);
        const bool isRight = top.rule == each.rule;
        const bool isCured = 2 * savingOf(fixed, each.fixed, each.rule) <= savingOf(slow, each.slow, each.rule);
        right += isRight ? 1 : 0;
        cured += isRight && isCured ? 1 : 0;
        measured.push_back(each.savedPercent());
        errors.push_back(std::abs(100 * top.steadyShare - each.savedPercent()));
        if (each.ncu)
            beside.add(*each.ncu, each.savedPercent(), errors.back());
        fmt::print("  {:<22} {:<20} {:<20} {:8.0f}% {:7.0f}%  {} {:.0f}%\n", each.name, each.rule,
                   isRight ? (isCured ? "right" : "right, not halved") : top.rule, 100 * top.steadyShare,
                   each.savedPercent(), topOf(fixed).rule, 100 * topOf(fixed).steadyShare);
    }
    fmt::print("{} pairs: {} right, {} also gone or halved in the twin. Median error {:.1f} points; best constant "
               "{:.1f}.\n",
               errors.size(), right, cured, median(errors), bestConstantError(measured));
    if (!beside.ours.empty())
        beside.print();
    return 10 * cured >= 9 * errors.size() && median(errors) <= 10;
}

/// A finding without an estimate counts against a control too.
bool controlsAreClean(Cases& cases, Level level)
{
    bool clean = true;
    for (const Case& each : cases.all) {
        if (!each.rule.empty())
            continue;
        const Advice advice = cases.adviceOn(each.slow.run, level);
        std::string found;
        for (const Finding& finding : advice.findings) {
            found += fmt::format(" {} {:.1f}%", finding.rule, 100 * finding.steadyShare);
            clean = clean && finding.savingNs && finding.steadyShare <= 0.05;
        }
        fmt::print("  control {}:{}\n", each.name, found.empty() ? " no finding" : found);
    }
    return clean;
}

/// With less than the default a fault may be missed, but none may be invented.
bool meetsTargets(Cases& cases)
{
    bool met = cases.isWhole;
    for (const Level level : {Level::Trace, Level::FewSamples, Level::Samples, Level::Counters}) {
        fmt::print("\nWith {}\n", levelNames.at(static_cast<std::size_t>(level)));
        const bool pairs = pairsMeetTargets(cases, level) || level < Level::Samples;
        met = controlsAreClean(cases, level) && pairs && met;
    }
    fmt::print("\n{}\n", met ? "All targets are met." : "A target is missed.");
    return met;
}

} // namespace
} // namespace wg

int main(int argc, char** argv)
{
    try {
        if (argc < 3)
            throw std::runtime_error("usage: advice-score CASES FOLDER [SET...]");
        if (!wg::findNvdisasm()) {
            std::fputs("nvdisasm was not found\n", stderr);
            return wg::skipped;
        }
        wg::Cases cases(argv[1], argv[2], {argv + 3, argv + argc});
        return wg::meetsTargets(cases) ? 0 : 1;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
