#include "core/store/job/rank_digest.h"

#include <algorithm>

namespace wg {

std::uint32_t ExchangeList::typeIndex(const ExchangeType& type)
{
    return m_indexes.try_emplace(type, static_cast<std::uint32_t>(m_indexes.size())).first->second;
}

void ExchangeList::moveTo(RankDigest& rank)
{
    rank.types.resize(m_indexes.size());
    for (const auto& [type, index] : m_indexes)
        rank.types[index] = type;
    const auto order = [](const Exchange& each) { return std::pair(each.range.end, each.range.begin); };
    if (!std::ranges::is_sorted(m_exchanges, {}, order))
        std::ranges::stable_sort(m_exchanges, {}, order);
    m_exchanges.shrink_to_fit();
    rank.exchanges = std::move(m_exchanges);
}

} // namespace wg
