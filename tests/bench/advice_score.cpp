// advice-score CASES FOLDER: scores the advice on what tests/workloads/pairs/measure.py left in FOLDER, against each
// pair's known fix and the time that the fix saved without a profiler. It fails if a target is missed.

#include "core/advice/advice.h"
#include "core/analysis/source_lines.h"
#include "core/base/file.h"
#include "core/code/nvdisasm_search.h"
#include "core/store/run_loader.h"

#include <cmath>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <set>

namespace wg {
namespace {

using nlohmann::json;

enum class Level : std::uint8_t { Trace, Samples, Counters };

constexpr std::array levelNames{"the trace alone", "samples", "samples and counters"};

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

struct Case {
    std::string name;
    std::string rule; ///< Empty for a control.
    bool isTextbook = false;
    Run slow;
    Run fixed;
    double measured = 0; ///< The share of a step that the fix saved.
    double slowSteps = 0;
    double fixedSteps = 0;
    std::optional<double> ncu; ///< Nsight Compute's largest estimate for the whole kernel.
};

class Cases {
public:
    Cases(const std::string& list, std::string folder) : m_folder(std::move(folder))
    {
        const json measured = json::parse(orThrow(readFile(m_folder + "/measured.json")));
        for (const json& entry : json::parse(orThrow(readFile(list)))) {
            const std::string name = entry["name"];
            const auto has = [&](const std::string& word) {
                return measured.contains(word) && measured[word].contains("step_us") &&
                       measured[word].contains("steps");
            };
            if (!has(name) || (!entry["rule"].is_null() && !has(name + ":fixed"))) {
                fmt::print("{} was not measured\n", name);
                continue;
            }
            Case& each = all.emplace_back(Case{.name = name, .isTextbook = entry["program"] == "textbook_pairs"});
            each.slow = open(each.name);
            if (entry["rule"].is_null())
                continue;
            const json& slow = measured.at(each.name);
            const json& fixed = measured.at(each.name + ":fixed");
            each.rule = entry["rule"];
            each.fixed = open(each.name + "-fixed");
            each.measured = 1 - fixed.at("step_us").get<double>() / slow.at("step_us").get<double>();
            each.slowSteps = slow.at("steps");
            each.fixedSteps = fixed.at("steps");
            if (slow.contains("ncu"))
                each.ncu = 0;
            for (const json& estimate : slow.value("ncu", json::array())) {
                if (estimate["type"] == "global")
                    each.ncu = std::max(*each.ncu, estimate["percent"].get<double>() / 100);
            }
        }
        // One run of nvdisasm for all of them.
        library.functions(m_requests, false);
    }

    Advice adviceOn(Run run, Level level)
    {
        if (level < Level::Counters)
            run.measurements = {};
        if (level < Level::Samples)
            run.sampleIntervals = {};
        return advise(run, {.library = &library});
    }

    std::vector<Case> all;
    CodeLibrary library;

private:
    Run open(const std::string& name)
    {
        Run run = *orThrow(loadRun(m_folder + '/' + name + ".wgp"));
        for (auto& [checksum, image] : run.cubins)
            image = m_images.try_emplace(checksum, image).first->second;
        for (const Function& function : run.functions)
            m_requests.push_back({cubinImage(run, function.cubin), *m_symbols.insert(run[function.symbol]).first});
        return run;
    }

    std::string m_folder;
    std::map<std::uint64_t, ImagePtr> m_images;
    std::set<std::string> m_symbols;
    std::vector<CodeLibrary::Request> m_requests;
};

double savingOf(const Advice& advice, const std::string& rule)
{
    double savingNs = 0;
    for (const Finding& finding : advice.findings)
        savingNs += finding.rule == rule ? static_cast<double>(finding.savingNs.value_or(0)) : 0;
    return savingNs;
}

/// A pair with no finding predicts no saving, and one with the wrong finding predicts that one's.
struct Score {
    int right = 0;
    int cured = 0; ///< Right, and gone or halved in the fixed twin.
    std::vector<double> measured;
    std::vector<double> errors;
    std::vector<double> errorsBesideNcu;
    std::vector<double> ncuErrors;

    void add(Cases& cases, const Case& each, Level level)
    {
        const Advice slow = cases.adviceOn(each.slow, level);
        const Finding top = slow.findings.empty() ? Finding{.rule = "nothing"} : slow.findings.front();
        const double left = savingOf(cases.adviceOn(each.fixed, level), each.rule) / each.fixedSteps /
                            (savingOf(slow, each.rule) / each.slowSteps);
        const double error = 100 * std::abs(top.steadyShare - each.measured);
        right += top.rule == each.rule ? 1 : 0;
        cured += top.rule == each.rule && left <= 0.5 ? 1 : 0;
        measured.push_back(100 * each.measured);
        errors.push_back(error);
        if (each.ncu) {
            errorsBesideNcu.push_back(error);
            ncuErrors.push_back(100 * std::abs(*each.ncu - each.measured));
        }
        fmt::print(
            "  {:<22} {:<20} {:<20} predicted {:3.0f}%, measured {:3.0f}%, ncu {:3.0f}%, left in the twin {:3.0f}%\n",
            each.name, each.rule, top.rule == each.rule ? "right" : top.rule, 100 * top.steadyShare,
            100 * each.measured, 100 * each.ncu.value_or(std::nan("")), 100 * left);
    }

    /// The median error of the one guess that does best, chosen with hindsight.
    double bestConstantError() const
    {
        double best = 100;
        for (int guess = 0; guess <= 100; ++guess) {
            std::vector<double> off = measured;
            std::ranges::transform(off, off.begin(), [&](double each) { return std::abs(each - guess); });
            best = std::min(best, median(off));
        }
        return best;
    }

    bool meetsTargets() const
    {
        return 10 * static_cast<std::size_t>(cured) >= 9 * errors.size() && median(errors) <= 10;
    }
};

Score scorePairs(Cases& cases, bool textbook, Level level)
{
    Score score;
    for (const Case& each : cases.all) {
        if (!each.rule.empty() && each.isTextbook == textbook)
            score.add(cases, each, level);
    }
    if (!score.errors.empty())
        fmt::print("{} {}: {} right, {} also cured. Median error {:.1f} points; best constant {:.1f}. On {} kernel "
                   "pairs {:.1f}, and Nsight Compute {:.1f}.\n",
                   score.errors.size(), textbook ? "textbook pairs" : "pairs", score.right, score.cured,
                   median(score.errors), score.bestConstantError(), score.ncuErrors.size(),
                   median(score.errorsBesideNcu), median(score.ncuErrors));
    return score;
}

/// A finding without an estimate counts against a control too.
bool controlsAreClean(Cases& cases, Level level)
{
    bool clean = true;
    for (const Case& each : cases.all) {
        if (!each.rule.empty())
            continue;
        const Advice advice = cases.adviceOn(each.slow, level);
        std::string found;
        for (const Finding& finding : advice.findings) {
            found += fmt::format(" {} {:.1f}%", finding.rule, 100 * finding.steadyShare);
            clean = clean && finding.savingNs && finding.steadyShare <= 0.05;
        }
        fmt::print("  control {}:{}\n", each.name, found.empty() ? " no finding" : found);
    }
    return clean;
}

bool scoreAll(const std::string& list, const std::string& folder)
{
    if (!findNvdisasm())
        throw std::runtime_error("nvdisasm was not found");
    Cases cases(list, folder);
    bool met = true;
    for (const Level level : {Level::Trace, Level::Samples, Level::Counters}) {
        fmt::print("\nWith {}\n", levelNames.at(static_cast<std::size_t>(level)));
        const Score pairs = scorePairs(cases, false, level);
        scorePairs(cases, true, level);
        met = controlsAreClean(cases, level) && met && (level != Level::Counters || pairs.meetsTargets());
    }
    return met;
}

} // namespace
} // namespace wg

int main(int argc, char** argv)
{
    try {
        if (argc != 3)
            throw std::runtime_error("usage: advice-score CASES FOLDER");
        return wg::scoreAll(argv[1], argv[2]) ? 0 : 1;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
