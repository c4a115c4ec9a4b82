#include "core/capture/stacks/memory_reader.h"

#include <algorithm>
#include <sys/uio.h>
#include <unistd.h>

namespace wg {

MemoryReader::MemoryReader() : m_pid(getpid()) {}

bool MemoryReader::copyGuarded(std::uintptr_t address, char* to, std::size_t size)
{
    m_hasBlocks = true;
    while (size > 0) {
        const std::size_t offset = address % blockSize;
        const std::uintptr_t blockAddress = address - offset;
        const std::size_t slot = blockAddress / blockSize % blockCount;
        if (blockAddress == 0)
            return false;
        if (m_addresses[slot] != blockAddress) {
            const iovec local{m_blocks[slot].data(), blockSize};
            const iovec remote{reinterpret_cast<void*>(blockAddress), blockSize};
            m_addresses[slot] = 0;
            if (process_vm_readv(m_pid, &local, 1, &remote, 1, 0) != static_cast<ssize_t>(blockSize))
                return false;
            m_addresses[slot] = blockAddress;
        }
        const std::size_t count = std::min(size, blockSize - offset);
        std::memcpy(to, m_blocks[slot].data() + offset, count);
        address += count;
        to += count;
        size -= count;
    }
    return true;
}

bool MemoryReader::canGuard()
{
    static const int probe = 1;
    return MemoryReader().read<int>(reinterpret_cast<std::uintptr_t>(&probe)) == probe;
}

} // namespace wg
