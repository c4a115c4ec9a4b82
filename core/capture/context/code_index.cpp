#include "core/capture/context/code_index.h"

#include "core/base/text.h"
#include "core/format/cubin.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

namespace wg {
namespace {

/// How long after its launch a kernel may still be giving samples.
constexpr DurationNs recentNs = 2 * second;

std::uint64_t hashOf(std::string_view bytes)
{
    return XXH3_64bits(bytes.data(), bytes.size());
}

bool isPrint(std::string_view symbol)
{
    return symbol == "vprintf";
}

bool isLaunch(std::string_view symbol)
{
    return symbol == "cudaGraphLaunch" || (contains(symbol, "cuda") && contains(symbol, "LaunchDevice"));
}

} // namespace

CodeIndex::Variant& CodeIndex::variantOf(std::string_view symbol, std::uint64_t cubin)
{
    std::vector<Variant>& variants = m_variants[hashOf(symbol)];
    const auto found = std::ranges::find(variants, cubin, [](const Variant& variant) { return variant.code.cubin; });
    return found != variants.end() ? *found : variants.emplace_back(Variant{{cubin}});
}

std::uint64_t CodeIndex::load(std::string_view image, std::uint64_t cuptiChecksum)
{
    const std::uint64_t id = hashOf(image);
    const std::scoped_lock lock(m_mutex);
    m_unloaded.erase(id);
    m_latestCubins[cuptiChecksum] = id;
    if (!m_checksums.try_emplace(id, cuptiChecksum).second)
        return id;
    if (const auto cubin = Cubin::open(image)) {
        m_hasManagedVariables = m_hasManagedVariables || cubin->hasManagedVariables();
        for (const Cubin::Function& function : cubin->functions())
            variantOf(function.symbol, id);
        for (const std::string_view symbol : cubin->callersOf(isPrint))
            variantOf(symbol, id).code.prints = true;
        for (const std::string_view symbol : cubin->callersOf(isLaunch))
            variantOf(symbol, id).code.launchesWork = true;
    }
    return id;
}

void CodeIndex::unload(std::string_view image)
{
    const std::uint64_t id = hashOf(image);
    const std::scoped_lock lock(m_mutex);
    m_unloaded.insert(id);
}

bool CodeIndex::take(std::string_view symbol, std::uint64_t cubin)
{
    const std::scoped_lock lock(m_mutex);
    variantOf(symbol, cubin);
    Variant& first = m_variants[hashOf(symbol)].front();
    if (first.code.cubin != cubin && first.lastLaunchNs == 0)
        first.lastLaunchNs = steadyClockNs(); // Launches are watched only from now on.
    return first.code.cubin == cubin;
}

CodeIndex::Code CodeIndex::find(std::string_view symbol, std::uint64_t cubin) const
{
    const std::scoped_lock lock(m_mutex);
    if (const auto variants = m_variants.find(hashOf(symbol)); variants != m_variants.end()) {
        for (const Variant& variant : variants->second) {
            if (cubin == 0 || variant.code.cubin == cubin)
                return variant.code;
        }
    }
    return {cubin};
}

CodeIndex::Code CodeIndex::findLoaded(std::string_view symbol) const
{
    const std::scoped_lock lock(m_mutex);
    if (const auto variants = m_variants.find(hashOf(symbol)); variants != m_variants.end()) {
        const auto isLoaded = [&](const Variant& variant) { return !m_unloaded.contains(variant.code.cubin); };
        const auto loaded = std::ranges::find_if(variants->second, isLoaded);
        return loaded != variants->second.end() ? loaded->code : variants->second.back().code;
    }
    return {};
}

CodeIndex::Code CodeIndex::launch(std::string_view symbol, std::uint64_t cubin)
{
    const Code code = cubin != 0 ? find(symbol, cubin) : findLoaded(symbol);
    if (code.cubin != 0) {
        const std::scoped_lock lock(m_mutex);
        variantOf(symbol, code.cubin).lastLaunchNs = steadyClockNs();
    }
    return code;
}

std::optional<std::uint64_t> CodeIndex::cubinOfSamples(std::string_view symbol, std::uint64_t cuptiChecksum) const
{
    const std::scoped_lock lock(m_mutex);
    std::vector<Variant> candidates;
    if (const auto variants = m_variants.find(hashOf(symbol)); variants != m_variants.end()) {
        std::ranges::copy_if(variants->second, std::back_inserter(candidates), [&](const Variant& variant) {
            return m_checksums.at(variant.code.cubin) == cuptiChecksum;
        });
    }
    if (candidates.empty()) {
        const auto latest = m_latestCubins.find(cuptiChecksum);
        return latest != m_latestCubins.end() ? latest->second : cuptiChecksum;
    }
    const TimeNs now = steadyClockNs();
    const auto mayRun = [&](const Variant& variant) {
        return variant.lastLaunchNs != 0 && now - variant.lastLaunchNs < recentNs &&
               !m_unloaded.contains(variant.code.cubin);
    };
    if (std::ranges::count_if(candidates, mayRun) > 1)
        return std::nullopt;
    return std::ranges::max_element(candidates, {}, &Variant::lastLaunchNs)->code.cubin;
}

} // namespace wg
