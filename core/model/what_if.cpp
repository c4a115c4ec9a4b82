#include "core/model/what_if.h"

#include "core/base/name_pattern.h"

#include <charconv>
#include <cmath>

namespace wg {
namespace {

/// What other profilers call a copy, which users will type too.
std::string otherNameOf(TransferKind kind)
{
    constexpr std::array names{"Memcpy",      "Memcpy HtoD", "Memcpy DtoH", "Memcpy DtoD",
                               "Memcpy HtoH", "Memcpy PtoP", "memset"};
    return names.at(static_cast<std::size_t>(kind));
}

/// By type.
std::vector<bool> findMatches(const Run& run, const std::string& text)
{
    const NamePattern pattern(text);
    std::map<StringId, bool> byName;
    const auto matches = [&](StringId name) {
        const auto [known, isNew] = byName.try_emplace(name);
        return known->second = isNew ? pattern.matches(run[name]) : known->second;
    };
    std::vector<bool> found;
    for (const EventType& type : run.types) {
        if (type.kind == EventKind::Kernel)
            found.push_back(matches(type.name) || matches(run[type.kernel].name));
        else if (type.kind == EventKind::Transfer)
            found.push_back(matches(type.name) || pattern.matches(otherNameOf(type.transfer)) ||
                            (type.transfer != TransferKind::Memset && pattern.matches("memcpy")));
        else if (type.kind == EventKind::Range)
            found.push_back(run[type.lane].kind != LaneKind::Setup && matches(type.name));
        else
            found.push_back(type.call == CallKind::HostFunction && matches(type.name));
    }
    return found;
}

class Scaler {
public:
    Scaler(const Run& run, std::vector<bool> matches, double factor)
        : m_run(run), m_matches(std::move(matches)), m_left(static_cast<float>(1 / factor))
    {
        for (std::size_t i = 0; i < m_matches.size(); ++i) {
            if (m_matches[i] && run.types[i].kind == EventKind::Range)
                m_rangeLanes.push_back(run.types[i].lane);
        }
        std::ranges::sort(m_rangeLanes);
        m_rangeLanes.erase(std::ranges::unique(m_rangeLanes).begin(), m_rangeLanes.end());
    }

    /// Returns the counted time of what matched.
    double apply(Graph& graph) const
    {
        double hostNs = 0;
        std::vector<bool> isInRange(graph.calls.size());
        const std::map<Thread, IntervalSet> ranges = rangesByThread(graph);
        for (std::size_t i = 0; i < graph.calls.size() && !ranges.empty(); ++i) {
            Graph::Call& call = graph.calls[i];
            const Lane& lane = m_run[m_run[call.type].lane];
            // What autograd's thread does lies in the ranges of the thread that waits for it.
            const bool isBackward = m_run[lane.process].runsAutograd(lane.number);
            const auto times = ranges.find({lane.process, isBackward ? anyThread : lane.number});
            if (times == ranges.end())
                continue;
            const auto beforeNs = static_cast<float>(
                times->second.lengthWithin({call.recorded.begin - std::llround(call.beforeNs), call.recorded.begin}));
            isInRange[i] = !times->second.overlapping({call.recorded.begin, call.recorded.begin + 1}).empty();
            const float insideNs = isInRange[i] ? std::max(call.insideNs, 0.0F) : 0;
            hostNs += call.isCounted ? beforeNs + insideNs : 0;
            call.beforeNs -= beforeNs * (1 - m_left);
            call.insideNs -= insideNs * (1 - m_left);
        }
        double gpuNs = 0;
        for (Graph::Work& work : graph.work) {
            gpuNs += scaleRangesInside(work, ranges);
            const bool wasLaunchedInRange = work.call != Graph::none && isInRange[static_cast<std::size_t>(work.call)];
            if (!work.type.valid() || (!wasLaunchedInRange && !m_matches[work.type.index()]))
                continue;
            gpuNs += work.isCounted ? work.durationNs : 0;
            scale(graph, work, wasLaunchedInRange);
        }
        return std::max(hostNs, gpuNs);
    }

private:
    using Thread = std::pair<ProcessId, std::uint32_t>;
    static constexpr std::uint32_t anyThread = UINT32_MAX;

    std::map<Thread, IntervalSet> rangesByThread(const Graph& graph) const
    {
        TimeRange span{TimeRange::all().end, TimeRange::all().begin};
        for (const Graph::Call& call : graph.calls)
            span = span.united({call.recorded.begin - std::llround(call.beforeNs), call.recorded.end});
        for (const Graph::Work& work : graph.work)
            span = span.united(work.recorded);
        std::map<Thread, std::vector<TimeRange>> found;
        for (const LaneId id : m_rangeLanes) {
            const Lane& lane = m_run[id];
            for (const Row& row : lane.rows) {
                row.forEach(span, [&](const Event& event) {
                    if (!m_matches[event.type.index()])
                        return;
                    found[{lane.process, lane.number}].push_back(event.range());
                    found[{lane.process, anyThread}].push_back(event.range());
                });
            }
        }
        std::map<Thread, IntervalSet> sets;
        for (auto& [thread, ranges] : found)
            sets[thread] = IntervalSet(std::move(ranges));
        return sets;
    }

    /// A host function may hold ranges of its own. Returns their counted time.
    double scaleRangesInside(Graph::Work& work, const std::map<Thread, IntervalSet>& ranges) const
    {
        if (!work.type.valid() || m_run[work.type].kind != EventKind::Call)
            return 0;
        const Lane& lane = m_run[m_run[work.type].lane];
        const auto times = ranges.find({lane.process, lane.number});
        const auto insideNs = static_cast<float>(times == ranges.end() ? 0 : times->second.lengthWithin(work.recorded));
        work.durationNs -= std::min(insideNs, work.durationNs) * (1 - m_left);
        return work.isCounted ? insideNs : 0;
    }

    void scale(Graph& graph, Graph::Work& work, bool wasLaunchedInRange) const
    {
        work.durationNs *= m_left;
        // A faster range has shorter gaps too. Staging pageable memory is a part of the copy.
        const EventType& type = m_run[work.type];
        const bool isStaged = type.from == MemoryKind::Pageable || type.to == MemoryKind::Pageable;
        for (Graph::Edge& edge : graph.edgesOf(work))
            edge.delayNs *= wasLaunchedInRange || isStaged || edge.delayNs < 0 ? m_left : 1;
        if (isStaged && work.call != Graph::none) {
            work.latencyNs *= m_left;
            graph.callAt(work.call).insideNs *= wasLaunchedInRange ? 1 : m_left;
        }
    }

    const Run& m_run;
    std::vector<bool> m_matches;
    std::vector<LaneId> m_rangeLanes;
    float m_left;
};

} // namespace

Result<SpeedUp> parseSpeedUp(std::string_view text)
{
    constexpr double largestSlowdown = 1e-6;
    const std::size_t at = text.rfind('=');
    const std::string_view number = text.substr(at == std::string_view::npos ? 0 : at + 1);
    double factor = 0;
    const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), factor);
    if (at == std::string_view::npos || at == 0 || error != std::errc() || end != number.data() + number.size() ||
        !(factor >= largestSlowdown))
        return Error{"--what-if: \"" + std::string(text) +
                     "\" is not PATTERN=FACTOR with a factor above 0. For example, gemm=2 is twice as fast"};
    return SpeedUp{std::string(text.substr(0, at)), factor};
}

Result<Prediction> predict(const Model& model, std::span<const SpeedUp> speedUps)
{
    auto scalers = std::make_shared<std::vector<Scaler>>();
    std::vector<bool> matchesAny(model.run().types.size());
    for (const SpeedUp& speedUp : speedUps) {
        const std::vector<bool> matches = findMatches(model.run(), speedUp.pattern);
        std::transform(matches.begin(), matches.end(), matchesAny.begin(), matchesAny.begin(), std::logical_or());
        scalers->emplace_back(model.run(), matches, speedUp.factor);
        if (std::ranges::find(matches, true) == matches.end())
            return Error{"--what-if: no kernel, copy or range matches \"" + speedUp.pattern +
                         "\". `report --section kernel_totals,copies,ranges` lists them"};
    }
    double matchedNs = 0;
    const double predictedNs = model.graph().lengthNs([&](Graph& graph) {
        matchedNs += graph.weight * Scaler(model.run(), matchesAny, 1).apply(graph);
        for (const Scaler& scaler : *scalers)
            scaler.apply(graph);
    });
    const double stepNs = model.times().bareNs;
    return Prediction{model.perStep(stepNs), model.perStep(model.graph().windows.empty() ? stepNs : predictedNs),
                      model.perStep(matchedNs), [scalers](Graph& graph) {
                          for (const Scaler& scaler : *scalers)
                              scaler.apply(graph);
                      }};
}

} // namespace wg
