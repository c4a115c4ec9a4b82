#include "core/compare/matching.h"

#include "core/base/text.h"
#include "core/compare/step_places.h"
#include "core/store/type_sums.h"

#include <fmt/format.h>
#include <functional>
#include <set>

namespace wg {
namespace {

/// Shapes with fewer launches cannot be judged alone, so those of one name go together: dynamic shapes, set-up.
constexpr std::uint64_t fewestLaunchesAlone = 5;

/// Variants of one side that will not be parted.
struct Unit {
    MatchedKernel kernel;
    ShapeRecord shape; ///< All zeros for several shapes.
    std::uint64_t launches = 0;
    double largestNs = 0;
    std::vector<std::pair<std::size_t, KernelId>> members; ///< By recording.

    void absorb(const Unit& other)
    {
        const std::size_t variants = kernel.variants + other.kernel.variants;
        if (members.empty() || other.largestNs > largestNs)
            kernel = other.kernel;
        kernel.variants = variants;
        shape = members.empty() ? other.shape : ShapeRecord();
        largestNs = std::max(largestNs, other.largestNs);
        members.insert(members.end(), other.members.begin(), other.members.end());
    }
};

/// In order of first appearance.
std::vector<Unit> unitsOf(const Recordings& runs)
{
    std::vector<Unit> variants;
    std::map<std::pair<std::string_view, ShapeRecord>, std::size_t> known;
    for (std::size_t recording = 0; recording < runs.size(); ++recording) {
        const Run& run = *runs[recording];
        std::vector<TypeSum> sums(run.kernels.size());
        const std::vector<TypeSum> byType = sumGpuWork(run, TimeRange::all());
        for (std::size_t i = 0; i < byType.size(); ++i) {
            if (const EventType& type = run.types[i]; type.kind == EventKind::Kernel) {
                sums[type.kernel.index()].count += byType[i].count;
                accumulate(sums[type.kernel.index()].totalNs, byType[i].totalNs);
            }
        }
        // One side's recordings may come from separate builds, so a cubin parts variants only within a recording.
        std::map<std::pair<StringId, ShapeRecord>, std::uint64_t> twins;
        for (std::size_t i = 0; i < sums.size(); ++i) {
            if (sums[i].count == 0)
                continue;
            const Kernel& kernel = run.kernels[i];
            ShapeRecord key = kernel.shape;
            key.name = 0;
            key.cubin = 0;
            key.cubin = twins[{kernel.name, key}]++;
            const auto [entry, isNew] = known.try_emplace({run[kernel.name], key}, variants.size());
            if (isNew)
                variants.push_back(
                    {{run[kernel.name], run[kernel.shortName], 1, recording, KernelId(i)}, kernel.shape});
            Unit& unit = variants[entry->second];
            unit.launches = std::max(unit.launches, sums[i].count);
            unit.largestNs += static_cast<double>(sums[i].totalNs);
            unit.members.emplace_back(recording, KernelId(i));
        }
    }
    std::vector<Unit> units;
    std::map<std::string_view, std::size_t> rare;
    for (const Unit& variant : variants) {
        const std::size_t at = variant.launches < fewestLaunchesAlone
                                   ? rare.try_emplace(variant.kernel.name, units.size()).first->second
                                   : units.size();
        units.resize(std::max(units.size(), at + 1));
        units[at].absorb(variant);
    }
    return units;
}

std::string gridAndBlock(const Unit& unit)
{
    const ShapeRecord& s = unit.shape;
    return fmt::format("|{} {} {} {} {} {}", s.gridX, s.gridY, s.gridZ, s.blockX, s.blockY, s.blockZ);
}

std::string wholeShape(const Unit& unit)
{
    const ShapeRecord& s = unit.shape;
    return gridAndBlock(unit) + fmt::format(" {} {} {}", s.registers, s.staticSharedBytes, s.dynamicSharedBytes);
}

bool isDigit(char c)
{
    return c >= '0' && c <= '9';
}

/// "tile<128, float>(int)" is "tile<#, float>(int)".
std::string withoutTemplateNumbers(std::string_view name)
{
    std::string key;
    int depth = 0;
    for (const char c : name) {
        depth += (c == '<' ? 1 : 0) - (c == '>' ? 1 : 0);
        if (depth <= 0 || !isDigit(c))
            key += c;
        else if (!key.ends_with('#'))
            key += '#';
    }
    return key;
}

/// The functor that a short name keeps in place of long arguments is all that tells generic kernels apart.
std::string functionName(const MatchedKernel& kernel)
{
    const std::string& brief = kernel.shortName;
    const bool isSpelledOut = contains(kernel.name, brief.substr(0, brief.size() - 1)) || brief.ends_with("<…>");
    return isSpelledOut ? brief.substr(0, brief.find('<')) : brief;
}

class Matcher {
public:
    /// What to do when several units of a side have the same key.
    enum class Ties : std::uint8_t {
        InOrder,       ///< Pair them in order if the sides have equally many; otherwise leave them.
        InOrderOrPool, ///< Otherwise make one match of them all.
        Pool,
    };
    using Key = std::function<std::string(const Unit&, std::size_t side)>;

    explicit Matcher(const BothSides<Recordings>& runs) : m_left{unitsOf(runs.base), unitsOf(runs.next)}
    {
        for (std::size_t side = 0; side < 2; ++side) {
            for (const RunPtr& run : runs[side])
                m_matching.matchOf[side].emplace_back(run->kernels.size(), Matching::noMatch);
            for (const Unit& unit : m_left[side])
                m_names[side].insert(unit.kernel.name);
        }
    }

    Status pairByUser(const NamePair& pair)
    {
        const auto key = [&](const Unit& unit, std::size_t side) {
            return std::string(unit.kernel.name == pair[side] || unit.kernel.shortName == pair[side] ? "named" : "");
        };
        for (std::size_t side = 0; side < 2; ++side) {
            if (std::ranges::all_of(m_left[side], [&](const Unit& unit) { return key(unit, side).empty(); }))
                return Error{fmt::format("the {} run has no kernel named \"{}\" left to pair",
                                         side == 0 ? "base" : "new", pair[side])};
        }
        apply(MatchedBy::User, Ties::Pool, key);
        return {};
    }

    /// An empty key leaves a unit out.
    void apply(MatchedBy how, Ties ties, const Key& key)
    {
        std::map<std::string, BothSides<std::vector<Unit*>>> buckets;
        for (std::size_t side = 0; side < 2; ++side) {
            for (Unit& unit : m_left[side]) {
                if (std::string text = key(unit, side); !text.empty())
                    buckets[std::move(text)][side].push_back(&unit);
            }
        }
        for (auto& [text, bucket] : buckets) {
            if (bucket.base.empty() || bucket.next.empty())
                continue;
            if (ties != Ties::Pool && bucket.base.size() == bucket.next.size())
                addInOrder(how, bucket);
            else if (ties != Ties::InOrder)
                add(how, bucket);
        }
        for (std::size_t side = 0; side < 2; ++side)
            std::erase_if(m_left[side], [](const Unit& unit) { return unit.members.empty(); });
    }

    /// Whether the other side has no kernel of this name, in any shape.
    bool isStranger(const Unit& unit, std::size_t side) const { return !m_names[1 - side].contains(unit.kernel.name); }

    /// By KernelId of a side's first recording.
    std::span<const std::uint32_t> matchesSoFar(std::size_t side) const { return m_matching.matchOf[side].front(); }

    Matching finish()
    {
        for (std::size_t side = 0; side < 2; ++side) {
            for (Unit& unit : m_left[side]) {
                BothSides<std::vector<Unit*>> alone;
                alone[side] = {&unit};
                add(MatchedBy::Nothing, alone);
            }
        }
        return std::move(m_matching);
    }

private:
    void addInOrder(MatchedBy how, BothSides<std::vector<Unit*>>& bucket)
    {
        // Numbers shift but keep their order, in which a shorter one comes first.
        const auto number = [](const Unit* unit) {
            return std::pair(unit->kernel.name.size(), std::string_view(unit->kernel.name));
        };
        for (std::size_t side = 0; side < 2 && how == MatchedBy::Number; ++side)
            std::ranges::stable_sort(bucket[side], {}, number);
        for (std::size_t i = 0; i < bucket.base.size(); ++i) {
            const bool renamed = bucket.base[i]->kernel.name != bucket.next[i]->kernel.name;
            add(how == MatchedBy::Number && !renamed ? MatchedBy::Shape : how, {{bucket.base[i]}, {bucket.next[i]}});
        }
    }

    void add(MatchedBy how, const BothSides<std::vector<Unit*>>& units)
    {
        Match match{.how = how};
        for (std::size_t side = 0; side < 2; ++side) {
            Unit all;
            for (Unit* unit : units[side]) {
                all.absorb(*unit);
                unit->members.clear();
            }
            for (const auto& [recording, kernel] : all.members)
                m_matching.matchOf[side][recording][kernel.index()] =
                    static_cast<std::uint32_t>(m_matching.matches.size());
            match.kernels[side] = std::move(all.kernel);
        }
        m_matching.matches.push_back(std::move(match));
    }

    BothSides<std::vector<Unit>> m_left;
    BothSides<std::set<std::string>> m_names;
    Matching m_matching;
};

} // namespace

const char* matchName(MatchedBy how)
{
    constexpr std::array names{"", "shape", "name", "number", "template", "user", "position"};
    return names.at(static_cast<std::size_t>(how));
}

std::string withoutNumbering(std::string_view name)
{
    // Triton 2 also appends a digit and some of c, d and e for each argument: "add_kernel_0d1d2de".
    std::string_view stem = name;
    const auto cutSuffix = [&](std::string_view letters) {
        const std::size_t at = stem.find_last_not_of(letters);
        if (at != std::string_view::npos && at + 1 < stem.size() && (stem[at] == '_' || stem[at] == '.'))
            stem = stem.substr(0, at);
    };
    if (contains(name, "_0d1"))
        cutSuffix("0123456789cde");
    if (name.starts_with("triton_") || contains(name, "fusion"))
        cutSuffix("0123456789");
    return std::string(stem);
}

Result<Matching> matchKernels(const BothSides<Recordings>& runs, std::span<const NamePair> pairs,
                              const StepMatching& steps)
{
    using enum Matcher::Ties;
    Matcher matcher(runs);
    for (const NamePair& pair : pairs)
        WG_TRY(matcher.pairByUser(pair));

    // When a kernel is inserted, a numbered name passes to its neighbour, so the shape is trusted before the number.
    const auto stem = [](const Unit& unit) { return withoutNumbering(unit.kernel.name); };
    matcher.apply(MatchedBy::Number, InOrder,
                  [&](const Unit& u, std::size_t) { return stem(u) == u.kernel.name ? "" : stem(u) + wholeShape(u); });
    matcher.apply(MatchedBy::Shape, InOrder, [](const Unit& u, std::size_t) {
        return u.kernel.name + wholeShape(u) + ' ' + std::to_string(u.shape.cubin);
    });
    for (const auto shape : {wholeShape, gridAndBlock})
        matcher.apply(MatchedBy::Shape, InOrder, [&](const Unit& u, std::size_t) { return u.kernel.name + shape(u); });
    matcher.apply(MatchedBy::Number, InOrder, [&](const Unit& u, std::size_t) { return stem(u) + gridAndBlock(u); });
    matcher.apply(MatchedBy::Name, InOrderOrPool, [](const Unit& u, std::size_t) { return '=' + u.kernel.name; });
    matcher.apply(MatchedBy::Number, InOrder, [&](const Unit& u, std::size_t) { return stem(u); });

    for (const bool numbersOnly : {true, false}) {
        for (const bool withShape : {true, false}) {
            matcher.apply(MatchedBy::Template, InOrder, [&](const Unit& u, std::size_t side) {
                if (!matcher.isStranger(u, side))
                    return std::string();
                return (numbersOnly ? withoutTemplateNumbers(u.kernel.name) : functionName(u.kernel)) +
                       (withShape ? gridAndBlock(u) : "");
            });
        }
    }
    if (steps.found()) {
        const BothSides<const Model*> models{steps.models.base.front(), steps.models.next.front()};
        const auto places = placesInStep(models, {matcher.matchesSoFar(0), matcher.matchesSoFar(1)});
        matcher.apply(MatchedBy::Position, Pool, [&](const Unit& u, std::size_t side) {
            const auto place = places[side].find(u.kernel.name);
            return place != places[side].end() && matcher.isStranger(u, side) ? place->second : "";
        });
    }
    return matcher.finish();
}

} // namespace wg
