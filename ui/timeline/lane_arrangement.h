#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace wg::ui {

enum class LaneRole : std::uint8_t {
    Root,         ///< The parent of the groups.
    Pinned,       ///< The parent of the pinned lanes.
    GpuGroup,     ///< `index` is a DeviceId.
    ProcessGroup, ///< A ProcessId.
    CpuGroup,     ///< The first of the process's tracks.
    MetricsGroup, ///< A DeviceId.
    Events,       ///< A LaneId.
    Projection,   ///< The LaneId of the host ranges, with `device`.
    Track,        ///< An index into the run's tracks.
};

/// Names a lane or a group of lanes, in every snapshot of a run alike.
struct LaneKey {
    LaneRole role{};
    std::uint32_t index = 0;
    std::uint32_t device = 0;

    bool isGroup() const { return role < LaneRole::Events; }
    auto operator<=>(const LaneKey&) const = default;
};

/// What the user has folded, pinned and moved.
class LaneArrangement {
public:
    bool isFolded(LaneKey key, bool byDefault) const;
    void setFolded(LaneKey key, bool folded) { m_folded[key] = folded; }

    bool isPinned(LaneKey key) const;
    void togglePinned(LaneKey key);

    /// Puts `key` at the place of `target`. `siblings` are the children of `parent` as they are shown.
    void move(LaneKey parent, std::vector<LaneKey> siblings, LaneKey key, LaneKey target);

    /// A lane's place among the children of `parent`. Those that have none share the last.
    std::size_t rank(LaneKey parent, LaneKey key) const;

private:
    std::map<LaneKey, bool> m_folded;
    std::map<LaneKey, std::vector<LaneKey>> m_orders;
};

} // namespace wg::ui
