#pragma once

#include "core/store/event.h"

#include <vector>

namespace wg {

/// From the fields of a trace record to its type and lane. Every record passes through it, and a node-based map took a
/// quarter of the time of opening a recording; this one is open-addressed, with an entry in half a cache line.
class RouteTable {
public:
    /// The process and the record's kind, in 16 bits each, and then every field but its times.
    struct Key {
        Key() = default;
        Key(std::uint64_t process, std::uint64_t kind, std::uint32_t arguments, std::uint64_t a, std::uint32_t b,
            std::uint64_t c = 0, std::uint32_t d = 0)
            : first(process << 48 | kind << 32 | arguments), middle(a << 32 | b), last(c << 32 | d)
        {}

        std::uint64_t first = 0;
        std::uint64_t middle = 0;
        std::uint64_t last = 0;

        bool operator==(const Key&) const = default;
    };

    struct Route {
        TypeId type; ///< None in a free entry.
        LaneId lane;
    };

    /// Without a type if the key is new.
    Route find(const Key& key) const { return m_entries[slotOf(key)].route; }

    void insert(const Key& key, Route route)
    {
        // A collision is a mispredicted branch for every record of its type, so a small table is kept nearly empty.
        constexpr std::size_t smallSize = 32768;
        if (++m_count * (m_entries.size() < smallSize ? 16 : 2) > m_entries.size()) {
            std::vector<Entry> old(2 * m_entries.size());
            old.swap(m_entries);
            for (const Entry& entry : old) {
                if (entry.route.type.valid())
                    m_entries[slotOf(entry.key)] = entry;
            }
        }
        m_entries[slotOf(key)] = {key, route};
    }

private:
    struct alignas(32) Entry {
        Key key;
        Route route;
    };

    std::size_t slotOf(const Key& key) const
    {
        std::uint64_t hash =
            key.first * 0x9E3779B97F4A7C15 + key.middle * 0xC2B2AE3D27D4EB4F + key.last * 0x165667B19E3779F9;
        hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15 >> 32;
        for (;; ++hash) {
            const std::size_t slot = hash & (m_entries.size() - 1);
            const Entry& entry = m_entries[slot];
            if (entry.key == key || !entry.route.type.valid())
                return slot;
        }
    }

    std::vector<Entry> m_entries{std::vector<Entry>(4096)};
    std::size_t m_count = 0;
};

} // namespace wg
