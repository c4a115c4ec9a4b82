#pragma once

#include "core/capture/context/collect_context.h"
#include "core/format/memory_records.h"

namespace wg {

/// Gives the stack of the calling thread, or 0 if none are collected.
using AllocationStacks = std::function<std::uint32_t(bool withNativeFrames)>;

/// Gathers the allocations of all threads and writes them in their order. Outside the capture it holds allocations
/// back, so that only those that are still alive when it begins are written.
class AllocationLog {
public:
    explicit AllocationLog(CollectContext& context) : m_context(context) {}

    void add(const AllocationRecord& record);
    void add(const TensorTotalsRecord& record);

    /// Writes it at once, after all that came before it: the program may be about to die.
    void addFailure(AllocationFailureRecord record);

    void flush() { write(m_context.capturing); }

private:
    void write(bool withHeldBack);
    void releaseHeldBack();

    CollectContext& m_context;
    std::mutex m_writeMutex; ///< Taken first.
    std::mutex m_mutex;      ///< Guards what follows.
    std::vector<AllocationRecord> m_allocations;
    std::vector<TensorTotalsRecord> m_totals;
    std::map<std::pair<std::uint64_t, Allocator>, AllocationRecord> m_heldBack;
    std::uint64_t m_failures = 0;
    TimeNs m_lastFailureNs = 0;
};

} // namespace wg
