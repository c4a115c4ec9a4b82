#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace wg {

/// A hash table for the addresses of live allocations, which come and go by the million. The key 0 is not allowed.
template <class Value>
class AddressMap {
public:
    std::size_t size() const { return m_size; }

    /// Returns the value that it replaces.
    std::optional<Value> put(std::uint64_t key, Value value)
    {
        if (4 * (m_size + 1) > m_keys.size())
            grow();
        const std::size_t at = find(key);
        const std::optional<Value> former = m_keys[at] == key ? std::optional(m_values[at]) : std::nullopt;
        m_size += former ? 0 : 1;
        m_keys[at] = key;
        m_values[at] = value;
        return former;
    }

    std::optional<Value> take(std::uint64_t key)
    {
        std::size_t hole = m_size != 0 ? find(key) : 0;
        if (m_size == 0 || m_keys[hole] == 0)
            return std::nullopt;
        const Value value = m_values[hole];
        // Later entries of the run move up, unless that would put them before their own slot.
        for (std::size_t at = next(hole); m_keys[at] != 0; at = next(at)) {
            if (((at - slotOf(m_keys[at])) & mask()) >= ((at - hole) & mask())) {
                m_keys[hole] = m_keys[at];
                m_values[std::exchange(hole, at)] = m_values[at];
            }
        }
        m_keys[hole] = 0;
        --m_size;
        return value;
    }

private:
    std::size_t mask() const { return m_keys.size() - 1; }
    std::size_t next(std::size_t at) const { return (at + 1) & mask(); }
    std::size_t slotOf(std::uint64_t key) const { return ((key ^ key >> 32) * 0x9E3779B97F4A7C15 >> 32) & mask(); }

    std::size_t find(std::uint64_t key) const
    {
        std::size_t at = slotOf(key);
        while (m_keys[at] != 0 && m_keys[at] != key)
            at = next(at);
        return at;
    }

    void grow()
    {
        const std::size_t slots = m_keys.empty() ? 16 : 2 * m_keys.size();
        const auto keys = std::exchange(m_keys, std::vector<std::uint64_t>(slots));
        const auto values = std::exchange(m_values, std::vector<Value>(slots));
        for (std::size_t i = 0; i < keys.size(); ++i) {
            if (keys[i] == 0)
                continue;
            const std::size_t at = find(keys[i]);
            m_keys[at] = keys[i];
            m_values[at] = values[i];
        }
    }

    std::vector<std::uint64_t> m_keys;
    std::vector<Value> m_values;
    std::size_t m_size = 0;
};

} // namespace wg
