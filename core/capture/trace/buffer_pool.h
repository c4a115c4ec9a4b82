#pragma once

#include "core/base/time.h"

#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

namespace wg {

/// The buffers that CUPTI writes activity records into.
///
/// CUPTI holds a buffer back until all its records are complete, so with a deep queue of slow kernels a large buffer
/// delays the live view by seconds, while in a storm of launches small ones slow the program. The size therefore
/// follows the rate at which records complete.
class BufferPool {
public:
    BufferPool() = default;
    BufferPool(const BufferPool&) = delete;
    BufferPool& operator=(const BufferPool&) = delete;
    ~BufferPool();

    /// Never declines while memory lasts: CUPTI before 12.9 crashes on that.
    std::span<std::uint8_t> take();
    void giveBack(std::span<std::uint8_t> buffer, std::size_t usedBytes);

    /// Whether every buffer that was taken has come back.
    bool isWhole();

    /// Sizes later buffers by what came back since the last call.
    void adapt(DurationNs elapsedNs);

    static constexpr std::size_t smallest = std::size_t{4} << 10;
    static constexpr std::size_t largest = std::size_t{512} << 10;

private:
    void clear();

    std::mutex m_mutex;
    std::size_t m_size = smallest;
    std::size_t m_completedBytes = 0;
    std::ptrdiff_t m_inUse = 0;
    std::vector<std::uint8_t*> m_free; ///< All of m_size bytes.
};

} // namespace wg
