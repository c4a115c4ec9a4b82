#pragma once

#include "core/base/time.h"
#include "core/capture/parallel/range_output.h"

#include <atomic>
#include <list>
#include <set>

namespace wg {

/// The `openmp` collector. Each thread notes only when it worked, from the start of a region or a barrier to the next
/// barrier. The gaps are its waits, and the last one lasts until the thread that began the region ends it. So a worker
/// costs two readings of the clock, and shares no memory with another. Any thread.
class OpenMpTracer {
public:
    explicit OpenMpTracer(RangeOutput output) : m_output(std::move(output)) {}

    /// The number of a new region.
    std::uint32_t beginRegion();

    /// `code` is an address in the region.
    void endRegion(std::uint32_t region, const void* code);

    void addWork(std::uint32_t region, TimeRange time, bool madeTasks);

    void flush();

private:
    struct Entry {
        TimeRange time;
        const void* code = nullptr;
        std::uint32_t region = 0;
        bool isEnd = false;
        bool madeTasks = false;
    };

    /// Aligned, since its neighbours on the heap can be the runtime's own data, which other threads poll.
    struct alignas(64) ThreadLog {
        std::uint32_t thread = 0;
        std::mutex mutex; ///< Guards the next two.
        std::vector<Entry> entries;
        std::uint64_t lost = 0;

        /// For each region whose end has not been seen, from the start of this thread's first work to the end of its
        /// last.
        std::vector<Entry> parts;
    };

    void add(const Entry& entry);
    std::vector<ThreadLog*> logs();
    std::uint64_t take(ThreadLog& log);
    void close(ThreadLog& log, std::span<const Entry> ends);
    std::uint32_t stackOf(const void* code);
    void addWait(std::uint32_t region, std::uint32_t thread, TimeRange time);

    RangeOutput m_output;
    alignas(64) std::atomic<std::uint32_t> m_lastRegion = 0; ///< Apart from what workers read.
    alignas(64) std::mutex m_logsMutex;
    std::list<ThreadLog> m_logs;

    // Only flush() uses these. The lists keep their memory from one flush to the next.
    std::vector<Entry> m_taken;
    std::vector<Entry> m_ends;
    std::set<std::uint32_t> m_regionsWithTasks;
    std::map<const void*, std::uint32_t> m_stacks;
    std::uint32_t m_regionName = 0;
    std::uint32_t m_waitName = 0;
    std::uint32_t m_withTasks = 0;
};

} // namespace wg
