#include "core/capture/trace/buffer_pool.h"

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

namespace wg {

BufferPool::~BufferPool()
{
    clear();
}

std::span<std::uint8_t> BufferPool::take()
{
    const std::scoped_lock lock(m_mutex);
    ++m_inUse;
    if (m_free.empty()) {
        auto* fresh = new (std::nothrow) std::uint8_t[m_size];
        return {fresh, fresh ? m_size : 0};
    }
    std::uint8_t* reused = m_free.back();
    m_free.pop_back();
    return {reused, m_size};
}

void BufferPool::giveBack(std::span<std::uint8_t> buffer, std::size_t usedBytes)
{
    constexpr std::size_t keptBytes = std::size_t{4} << 20;
    const std::scoped_lock lock(m_mutex);
    --m_inUse;
    m_completedBytes += usedBytes;
    if (buffer.size() == m_size && m_free.size() * m_size < keptBytes)
        m_free.push_back(buffer.data());
    else
        delete[] buffer.data();
}

bool BufferPool::isWhole()
{
    const std::scoped_lock lock(m_mutex);
    return m_inUse <= 0;
}

void BufferPool::adapt(DurationNs elapsedNs)
{
    constexpr DurationNs fillTimeNs = 15 * millisecond;
    const std::scoped_lock lock(m_mutex);
    const std::size_t wanted =
        std::exchange(m_completedBytes, 0) * fillTimeNs / static_cast<std::size_t>(std::max(elapsedNs, fillTimeNs));
    const std::size_t size = std::clamp(std::max(std::bit_floor(wanted), m_size / 4), smallest, largest);
    if (std::exchange(m_size, size) != size)
        clear();
}

void BufferPool::clear()
{
    for (const std::uint8_t* buffer : m_free)
        delete[] buffer;
    m_free.clear();
}

} // namespace wg
