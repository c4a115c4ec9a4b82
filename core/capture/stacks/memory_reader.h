#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

namespace wg {

struct AddressRange {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;

    bool holds(std::uintptr_t address, std::size_t size) const
    {
        return address >= begin && address < end && size <= end - address;
    }
};

/// A field of another library's object, at an address that is known to be good.
template <class T = std::uintptr_t>
T fieldAt(std::uintptr_t address)
{
    T value{};
    std::memcpy(static_cast<void*>(&value), reinterpret_cast<const void*>(address), sizeof(T));
    return value;
}

/// Reads this process's memory at addresses that may be wrong. Outside the trusted range it asks the kernel, so a bad
/// address is a failed read, not a fault. That costs a system call for each block, and blocks are kept until reset().
class MemoryReader {
public:
    MemoryReader();

    /// With `copy`, the trusted range is read from there instead.
    void reset(AddressRange trusted = {}, const void* copy = nullptr)
    {
        m_trusted = trusted;
        m_shift = copy ? reinterpret_cast<std::uintptr_t>(copy) - trusted.begin : 0;
        if (std::exchange(m_hasBlocks, false))
            m_addresses.fill(0);
    }

    /// Zero if it cannot be read.
    template <class T = std::uintptr_t>
    T read(std::uintptr_t address)
    {
        T value{};
        return copy(address, &value, sizeof value) ? value : T{};
    }

    bool copy(std::uintptr_t address, void* to, std::size_t size)
    {
        if (!m_trusted.holds(address, size))
            return copyGuarded(address, static_cast<char*>(to), size);
        std::memcpy(to, reinterpret_cast<const void*>(address + m_shift), size);
        return true;
    }

    /// False where a sandbox forbids the system call.
    static bool canGuard();

private:
    static constexpr std::size_t blockSize =
        1024; ///< Divides the page size, so a block is readable whole or not at all.
    static constexpr std::size_t blockCount = 61; ///< A prime, so that aligned pools of objects do not collide.

    bool copyGuarded(std::uintptr_t address, char* to, std::size_t size);

    const int m_pid;
    AddressRange m_trusted;
    std::uintptr_t m_shift = 0;
    bool m_hasBlocks = false;
    std::array<std::uintptr_t, blockCount> m_addresses{};
    std::array<std::array<char, blockSize>, blockCount> m_blocks{};
};

} // namespace wg
