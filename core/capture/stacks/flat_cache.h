#pragma once

#include "core/base/hash.h"

#include <utility>
#include <vector>

namespace wg {

/// Remembers values by 64-bit key in a bounded amount of memory: when that is full, it forgets everything. It begins
/// small, because a few entries that are spread over many pages would each cost a miss in the TLB.
template <class Value, unsigned LargestLog2>
class FlatCache {
public:
    /// The value for `key`, from `compute()` if it is not known.
    Value get(std::uint64_t key, const auto& compute)
    {
        if (const Entry& entry = slotOf(key); entry.used) [[likely]]
            return entry.value;
        return insert(key, compute);
    }

    void clear()
    {
        m_entries.assign(m_entries.size(), {});
        m_count = 0;
    }

private:
    struct Entry {
        std::uint64_t key = 0;
        Value value{};
        bool used = false;
    };

    Entry& slotOf(std::uint64_t key)
    {
        std::size_t index = key * 0x9E3779B97F4A7C15 >> (64 - m_sizeLog2);
        while (m_entries[index].used && m_entries[index].key != key)
            index = (index + 1) & ((std::size_t{1} << m_sizeLog2) - 1);
        return m_entries[index];
    }

    [[gnu::noinline]] Value insert(std::uint64_t key, const auto& compute)
    {
        const Value value = compute();
        if (++m_count > m_entries.size() / 2)
            m_sizeLog2 < LargestLog2 ? grow() : clear();
        slotOf(key) = {key, value, true};
        return value;
    }

    void grow()
    {
        const std::vector<Entry> former = std::exchange(m_entries, std::vector<Entry>(2 * m_entries.size()));
        ++m_sizeLog2;
        for (const Entry& entry : former) {
            if (entry.used)
                slotOf(entry.key) = entry;
        }
    }

    unsigned m_sizeLog2 = 4;
    std::vector<Entry> m_entries = std::vector<Entry>(std::size_t{1} << m_sizeLog2);
    std::size_t m_count = 0;
};

} // namespace wg
