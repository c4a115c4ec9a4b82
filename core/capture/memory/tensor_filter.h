#pragma once

#include "core/base/hash.h"

#include <array>
#include <atomic>
#include <optional>

namespace wg {

/// While the trace is off, most tensors matter only for their GPU's latest total. This takes those without a lock,
/// which would be half of what a long pause costs. PyTorch's allocator reports one tensor of a GPU at a time.
class TensorFilter {
public:
    /// Returns false if the tensor needs more: the allocator has grown or shrunk, or its allocation may be recorded.
    bool absorb(std::uint8_t device, std::uint64_t address, std::int64_t bytes, std::int64_t allocatedBytes,
                std::int64_t reservedBytes)
    {
        Totals& totals = m_totals[device];
        if (!m_isOn.load(relaxed) || totals.reservedBytes.load(relaxed) != reservedBytes ||
            (bytes <= 0 && mayBeRecorded(address))) {
            totals.reservedBytes.store(reservedBytes, relaxed);
            return false;
        }
        totals.allocatedBytes.store(allocatedBytes, relaxed);
        return true;
    }

    void setOn(bool on) { m_isOn = on; }

    /// Whether the release of this address must get through. Not from two threads at once.
    void setRecorded(std::uint64_t address, bool isRecorded)
    {
        const std::size_t slot = slotOf(address);
        const std::uint64_t bit = std::uint64_t{1} << slot % 64;
        m_counts[slot] += isRecorded ? 1 : -1;
        m_counts[slot] != 0 ? m_taken[slot / 64].fetch_or(bit, relaxed) : m_taken[slot / 64].fetch_and(~bit, relaxed);
    }

    /// False for most addresses that are not recorded. Every release asks, so it reads a table that stays in the cache.
    bool mayBeRecorded(std::uint64_t address) const
    {
        const std::size_t slot = slotOf(address);
        return (m_taken[slot / 64].load(relaxed) >> slot % 64 & 1) != 0;
    }

    /// The total after the last tensor that was absorbed, if one was since this was last asked.
    std::optional<std::int64_t> takeAllocatedBytes(std::uint8_t device)
    {
        std::atomic<std::int64_t>& bytes = m_totals[device].allocatedBytes;
        return bytes.load(relaxed) != none ? std::optional(bytes.exchange(none)) : std::nullopt;
    }

    /// Forgets everything, and turns it on.
    void reset()
    {
        for (Totals& totals : m_totals)
            totals.reservedBytes = totals.allocatedBytes = none;
        for (std::atomic<std::uint64_t>& bits : m_taken)
            bits = 0;
        m_counts = {};
        m_isOn = true;
    }

private:
    static constexpr auto relaxed = std::memory_order_relaxed;
    static constexpr std::int64_t none = -1;
    static constexpr std::size_t slots = 8192;

    struct Totals {
        std::atomic<std::int64_t> reservedBytes = none;
        std::atomic<std::int64_t> allocatedBytes = none;
    };

    static std::size_t slotOf(std::uint64_t address) { return (mixHash(1, address) >> 32) % slots; }

    std::atomic<bool> m_isOn = false;
    std::array<std::atomic<std::uint64_t>, slots / 64> m_taken{}; ///< A bit for each count that is not 0.
    std::array<Totals, 256> m_totals;
    std::array<std::int32_t, slots> m_counts{}; ///< How many recorded tensors have each hash.
};

} // namespace wg
