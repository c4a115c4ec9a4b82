#pragma once

#include "core/base/hash.h"

#include <vector>

namespace wg {

/// Remembers values by 64-bit key in a fixed amount of memory: when it fills up, it forgets everything.
template <class Value, unsigned SizeLog2>
class FlatCache {
public:
    /// The value for `key`, from `compute()` if it is not known.
    Value get(std::uint64_t key, const auto& compute)
    {
        if (const Entry& entry = slotOf(key); entry.used)
            return entry.value;
        const Value value = compute();
        if (++m_count > size / 4 * 3)
            clear();
        slotOf(key) = {key, value, true};
        return value;
    }

    void clear()
    {
        m_entries.assign(size, {});
        m_count = 0;
    }

private:
    static constexpr std::size_t size = std::size_t{1} << SizeLog2;

    struct Entry {
        std::uint64_t key = 0;
        Value value{};
        bool used = false;
    };

    Entry& slotOf(std::uint64_t key)
    {
        std::size_t index = key * 0x9E3779B97F4A7C15 >> (64 - SizeLog2);
        while (m_entries[index].used && m_entries[index].key != key)
            index = (index + 1) % size;
        return m_entries[index];
    }

    std::vector<Entry> m_entries = std::vector<Entry>(size);
    std::size_t m_count = 0;
};

} // namespace wg
