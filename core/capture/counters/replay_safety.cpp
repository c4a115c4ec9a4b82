#include "core/capture/counters/replay_safety.h"

#include "core/capture/counters/program_threads.h"

#include <cupti.h>

#include <algorithm>
#include <cstring>

namespace wg {
namespace {

struct Hazard {
    const char* code;
    const char* reason; ///< Of one kernel.
    const char* cause;
};

constexpr Hazard otherThreads{
    "replay-unsafe", "a replay could undo another thread's writes to pinned or managed memory; see --force-replay",
    "a replay undoes what other threads write to pinned or managed memory meanwhile, such as the batches of a "
    "DataLoader with pin_memory=True, and this program may have such memory and another thread or process to write it"};

constexpr Hazard hostMemory{
    "replay-host-memory", "it is given pinned host memory, where it may wait for the host; see --force-replay",
    "a kernel that is given pinned host memory may be waiting for the host, which a replay holds up"};

constexpr Hazard printing{"kernel-prints", "it can print, and each pass would print again; see --force-replay",
                          "a kernel that calls printf prints again in each pass of a replay"};

std::uintptr_t addressOf(const void* pointer)
{
    return reinterpret_cast<std::uintptr_t>(pointer);
}

} // namespace

template <class Parameters>
void ReplaySafety::track(std::string_view function, const auto& describe)
{
    m_context.subscription.onDriverCall(function, [this, describe](const CUpti_CallbackData& call) {
        if (!hasSucceeded(call) || !call.functionParams)
            return;
        auto [address, allocation] = describe(*static_cast<const Parameters*>(call.functionParams));
        allocation.context = call.context;
        const std::scoped_lock lock(m_mutex);
        if (allocation.bytes > 0)
            m_allocations[address] = allocation;
        else
            m_allocations.erase(address);
    });
}

ReplaySafety::ReplaySafety(CollectContext& context)
    : m_context(context), m_forced(context.settings.forceReplay || context.settings.launchCount != 0)
{
    nameCuptiThreads();
    const auto pinned = [](const auto& p) { return std::pair(addressOf(*p.pp), Allocation{p.bytesize, true}); };
    track<cuMemAllocHost_v2_params>("cuMemAllocHost", pinned);
    track<cuMemHostAlloc_params>("cuMemHostAlloc", pinned);
    track<cuMemHostRegister_v2_params>("cuMemHostRegister", [](const auto& p) {
        return std::pair(addressOf(p.p), Allocation{p.bytesize, true, true});
    });
    track<cuMemAllocManaged_params>("cuMemAllocManaged",
                                    [](const auto& p) { return std::pair(*p.dptr, Allocation{p.bytesize, false}); });
    // Each function that frees has the address as its first parameter.
    for (const char* family : {"cuMemFree", "cuMemHostUnregister"})
        track<cuMemFreeHost_params>(family, [](const auto& p) { return std::pair(addressOf(p.p), Allocation{}); });
    context.subscription.onResource(
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, [this](const CUpti_ResourceData& ending) {
            const std::scoped_lock lock(m_mutex);
            std::erase_if(m_allocations, [&](const auto& entry) { return entry.second.context == ending.context; });
        });
    // Memory that is mapped later, or comes from a pool, is not followed to its addresses.
    const auto watchLocation = [&](std::string_view function, auto locationOf) {
        context.subscription.onDriverCall(function, [this, locationOf](const CUpti_CallbackData& call) {
            if (hasSucceeded(call) && call.functionParams &&
                locationOf(call.functionParams).type != CU_MEM_LOCATION_TYPE_DEVICE)
                m_mayHaveUnseenMemory = true;
        });
    };
    watchLocation("cuMemCreate",
                  [](const void* p) { return static_cast<const cuMemCreate_params*>(p)->prop->location; });
    watchLocation("cuMemPoolCreate",
                  [](const void* p) { return static_cast<const cuMemPoolCreate_params*>(p)->poolProps->location; });
}

bool ReplaySafety::hasOtherWriters()
{
    std::unique_lock lock(m_mutex);
    if (std::ranges::any_of(m_allocations, [](const auto& entry) { return entry.second.registered; }))
        return true;
    const bool hasMemory = m_mayHaveUnseenMemory || !m_allocations.empty();
    lock.unlock();
    return (hasMemory || m_context.code.hasManagedVariables()) && hasOtherProgramThreads();
}

bool ReplaySafety::holdsPinnedPointer(const void* bytes, std::size_t size) const
{
    for (std::size_t at = 0; bytes && at + sizeof(std::uintptr_t) <= size; at += sizeof(std::uintptr_t)) {
        std::uintptr_t word = 0;
        std::memcpy(&word, static_cast<const char*>(bytes) + at, sizeof word);
        if (const auto after = m_allocations.upper_bound(word); after != m_allocations.begin()) {
            const auto& [begin, allocation] = *std::prev(after);
            if (allocation.pinned && word - begin < allocation.bytes)
                return true;
        }
    }
    return false;
}

bool ReplaySafety::holdsPinnedArgument(const LaunchCall& launch)
{
    const Driver& driver = m_context.driver;
    const std::scoped_lock lock(m_mutex);
    if (m_allocations.empty())
        return false;
    std::size_t size = 0;
    if (!launch.parameters) {
        const void* buffer = nullptr;
        for (void** entry = launch.extra; entry && addressOf(*entry) != CU_LAUNCH_PARAM_END_AS_INT; entry += 2) {
            if (addressOf(*entry) == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
                buffer = entry[1];
            else if (addressOf(*entry) == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
                size = *static_cast<const std::size_t*>(entry[1]);
        }
        return holdsPinnedPointer(buffer, size);
    }
    if (!driver.funcGetParamInfo || !driver.kernelGetParamInfo) // Before driver 550 any kernel may.
        return std::ranges::any_of(m_allocations, [](const auto& entry) { return entry.second.pinned; });
    std::size_t offset = 0;
    // The runtime launches by a kernel's handle, in place of a function's.
    for (std::size_t i = 0; driver.kernelGetParamInfo(launch.function, i, &offset, &size) == CUDA_SUCCESS ||
                            driver.funcGetParamInfo(launch.function, i, &offset, &size) == CUDA_SUCCESS;
         ++i) {
        if (holdsPinnedPointer(launch.parameters[i], size))
            return true;
    }
    return false;
}

/// CUPTI copies the memory in use to the rest of the GPU, and what does not fit there to the host, at about 2 GB/s.
const char* ReplaySafety::judgeFreeMemory()
{
    constexpr std::size_t mostBytesToHost = std::size_t{2} << 30;
    std::size_t free = 0;
    std::size_t total = 0;
    if (m_context.driver.memGetInfo(&free, &total) != CUDA_SUCCESS)
        return nullptr;
    const std::size_t used = total - free;
    if (used <= free + mostBytesToHost || (m_forced && free >= total / 5))
        return nullptr;
    m_context.out.notice("replay-no-memory",
                         "Kernels that do not repeat in a loop have no counters, because a replay must save the " +
                             std::to_string(used >> 20) + " MiB of GPU memory in use, and only " +
                             std::to_string(free >> 20) +
                             " MiB is free. Measure with a smaller batch or problem, or use --collect throughput.");
    return "too little GPU memory is free to save the rest for a replay";
}

bool ReplaySafety::mayWaitForHost(const LaunchCall& launch)
{
    const bool mayWait = holdsPinnedArgument(launch);
    if (mayWait)
        setMayWait(launch.function, true);
    return mayWait;
}

void ReplaySafety::setMayWait(CUfunction function, bool mayWait)
{
    const std::scoped_lock lock(m_mutex);
    if (mayWait)
        m_mayWait.insert(function);
    else
        m_mayWait.erase(function);
    m_mayWaitForHost = !m_mayWait.empty();
}

const char* ReplaySafety::refusal(const LaunchCall& launch)
{
    const bool mayWait = mayWaitForHost(launch);
    const char* reason = nullptr;
    for (const auto& [hazard, applies] : {std::pair{otherThreads, hasOtherWriters()},
                                          {hostMemory, mayWait},
                                          {printing, m_context.code.findLoaded(launch.call.symbolName).prints}}) {
        if (!applies)
            continue;
        const std::string cause = hazard.cause;
        m_context.out.notice(hazard.code, m_forced ? "Kernels were replayed as asked, which may have changed what the "
                                                     "program did: " +
                                                         cause + '.'
                                                   : "Kernels that do not repeat in a loop have no counters, because " +
                                                         cause +
                                                         ". If this run's results do not matter, use --force-replay "
                                                         "(force_replay=True in Python).");
        reason = reason || m_forced ? reason : hazard.reason;
    }
    return reason ? reason : judgeFreeMemory();
}

DurationNs ReplaySafety::patienceNs() const
{
    return m_mayWaitForHost && !m_forced ? 100 * millisecond : m_context.settings.replayTimeoutNs / 3;
}

} // namespace wg
