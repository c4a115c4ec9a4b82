#pragma once

#include "core/capture/memory/allocation_log.h"

// Follows the driver's calls that allocate and free. CUPTI's own records of them have no stack and no failures, wait in
// a buffer behind unfinished kernels, and need the trace to be attached.

namespace wg {

class DriverAllocations {
public:
    /// Make it before the subscription starts. A pool is called as often as a kernel is, so its allocations have stacks
    /// only while `isDetailed`. `beforeAllocation` is called for the others.
    DriverAllocations(CollectContext& context, AllocationLog& log, AllocationStacks stacks,
                      const std::atomic<bool>& isDetailed, std::function<void()> beforeAllocation);

private:
    struct Request {
        std::uint64_t bytes = 0;
        Allocator allocator{};
        std::optional<std::uint32_t> device; ///< If it is not that of the current context.
    };

    struct Live {
        AllocationRecord record;
        CUcontext context = nullptr; ///< Null if it outlives its context.
        bool isDevicePointer = false;
    };

    struct Handle {
        Request request;
        std::uint64_t mappedAt = 0;
    };

    struct Call {
        const CUpti_CallbackData& data;
        bool perThreadStream;

        bool hasSucceeded() const { return wg::hasSucceeded(data); }
    };

    template <class Parameters>
    void watch(std::initializer_list<std::string_view> names, const auto& handler);
    bool isGone(const Live& live) const;
    void watchLinearMemory();
    void watchArrays();
    void watchMappings();

    /// `result` is read only if the call has succeeded.
    void allocate(const Call& call, const Request& request, const auto* result, CUstream stream = nullptr);
    void noteFailure(const Call& call, const Request& request);
    void release(const Call& call, std::uint64_t address, std::uint64_t bytes = 1, std::optional<CUstream> stream = {});
    void release(std::map<std::uint64_t, Live>::iterator live, std::uint32_t stream, std::uint32_t correlation);

    CollectContext& m_context;
    AllocationLog& m_log;
    const AllocationStacks m_stacks;
    const std::atomic<bool>& m_isDetailed;
    const std::function<void()> m_beforeAllocation;

    std::mutex m_mutex; ///< Guards what follows.
    std::map<std::uint64_t, Live> m_live;
    std::map<CUmemGenericAllocationHandle, Handle> m_handles; ///< Another process's memory is mapped too, but not made.
};

} // namespace wg
