#pragma once

#include "core/base/time.h"
#include "core/capture/parallel/range_output.h"

#include <atomic>
#include <list>
#include <unordered_map>

namespace wg {

/// The `openmp` collector. Each thread notes only when it worked, from the start of a region or a barrier to the next
/// barrier. The gaps are its waits, and the last one lasts until the thread that began the region ends it. So a worker
/// costs two readings of the clock, and shares no memory with another. Any thread.
class OpenMpTracer {
public:
    explicit OpenMpTracer(RangeOutput output) : m_output(std::move(output)) {}

    /// The number of a new region, of which `code` is an address.
    std::uint32_t beginRegion(const void* code);
    void endRegion(std::uint32_t region);

    void addWork(std::uint32_t region, TimeRange time, bool madeTasks);

    void flush();

private:
    enum class Note : std::uint8_t { Begin, Work, WorkWithTasks, End };

    struct Entry {
        TimeRange time;
        const void* code = nullptr;
        std::uint32_t region = 0;
        Note note{};
    };

    struct ThreadLog {
        std::uint32_t thread = 0;
        std::mutex mutex;
        std::vector<Entry> entries;
        std::uint64_t lost = 0;
    };

    struct Region {
        std::uint32_t stack = 0;
        bool hasTasks = false;
        std::vector<std::pair<std::uint32_t, TimeRange>>
            threads; ///< From the start of its first work to the end of its last.
    };

    void add(const Entry& entry);
    std::vector<ThreadLog*> logs();
    std::uint32_t stackOf(const void* code);
    void take(std::uint32_t thread, const Entry& entry, std::vector<RangeRecord>& ranges);
    void close(const Entry& end, std::vector<RangeRecord>& ranges);
    void addWait(std::uint32_t region, std::uint32_t thread, TimeRange time, std::vector<RangeRecord>& ranges);

    const RangeOutput m_output;
    std::atomic<std::uint32_t> m_lastRegion = 0;
    std::mutex m_logsMutex;
    std::list<ThreadLog> m_logs;

    // Only flush() uses these.
    std::unordered_map<std::uint32_t, Region> m_open;
    std::unordered_map<const void*, std::uint32_t> m_stacks;
    std::vector<Entry> m_ends;
    std::uint32_t m_regionName = 0;
    std::uint32_t m_waitName = 0;
    std::uint32_t m_withTasks = 0;
};

} // namespace wg
