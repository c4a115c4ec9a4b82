#include "ui/timeline/lane_arrangement.h"

#include <algorithm>

namespace wg::ui {

bool LaneArrangement::isFolded(LaneKey key, bool byDefault) const
{
    const auto found = m_folded.find(key);
    return found != m_folded.end() ? found->second : byDefault;
}

bool LaneArrangement::isPinned(LaneKey key) const
{
    return rank({LaneRole::Pinned}, key) != SIZE_MAX;
}

void LaneArrangement::togglePinned(LaneKey key)
{
    std::vector<LaneKey>& pinned = m_orders[{LaneRole::Pinned}];
    if (std::erase(pinned, key) == 0)
        pinned.push_back(key);
}

void LaneArrangement::move(LaneKey parent, std::vector<LaneKey> siblings, LaneKey key, LaneKey target)
{
    const auto from = std::find(siblings.begin(), siblings.end(), key);
    const auto to = std::find(siblings.begin(), siblings.end(), target);
    if (from == siblings.end() || to == siblings.end())
        return;
    if (from < to)
        std::rotate(from, from + 1, to + 1);
    else
        std::rotate(to, from, from + 1);
    m_orders[parent] = std::move(siblings);
}

std::size_t LaneArrangement::rank(LaneKey parent, LaneKey key) const
{
    const auto order = m_orders.find(parent);
    if (order == m_orders.end())
        return SIZE_MAX;
    const auto found = std::find(order->second.begin(), order->second.end(), key);
    return found != order->second.end() ? static_cast<std::size_t>(found - order->second.begin()) : SIZE_MAX;
}

} // namespace wg::ui
