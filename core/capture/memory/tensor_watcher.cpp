#include "core/capture/memory/tensor_watcher.h"

#include "core/base/caught_exceptions.h"
#include "core/base/system/file.h"
#include "core/base/system/process.h"
#include "core/base/system/shared_library.h"
#include "core/base/system/symbol_hooks.h"
#include "core/capture/memory/tensor_filter.h"

#include <algorithm>
#include <cerrno>
#include <pthread.h>

namespace wg {
namespace {

constexpr std::string_view allocatorLibrary = "libc10_cuda.so";
constexpr const char* usageSymbol = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
constexpr const char* failureSymbol = "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE";

constexpr DurationNs totalsIntervalNs = 2 * millisecond;

/// When the allocator grows, this many tensors are recorded, and then none for a while. That costs 2% at most.
constexpr unsigned tensorsInBurst = 4096;
constexpr DurationNs restAfterBurstNs = second;

std::mutex watching;
std::atomic<TensorWatcher*> activeWatcher = nullptr; ///< None in a forked child, where the lock may be held for ever.

TensorFilter tensorFilter; ///< Not a member: it is used without the lock, so it must outlive the watcher.

std::atomic<void (*)()> originalUsage = nullptr;
std::atomic<void (*)()> originalFailure = nullptr;

TensorTotalsRecord totalsOf(std::uint32_t device, std::size_t allocated, std::size_t reserved)
{
    return {0, device, static_cast<std::int64_t>(allocated), static_cast<std::int64_t>(reserved)};
}

} // namespace

TensorWatcher::TensorWatcher(CollectContext& context, AllocationLog& log, AllocationStacks stacks,
                             const std::atomic<bool>& isDetailed)
    : m_context(context), m_log(log), m_stacks(std::move(stacks)), m_isDetailed(isDetailed)
{
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { activeWatcher = nullptr; });
    activeWatcher = this;
    tensorFilter.reset();
    look();
}

void TensorWatcher::setTraced(bool traced)
{
    tensorFilter.setOn(!traced);
}

void TensorWatcher::look()
{
    if (const std::uint64_t loads = originalUsage ? 0 : libraryLoadCount();
        loads == 0 || m_librariesSeen.exchange(loads) == loads)
        return;
    const auto isAllocator = [](std::string_view path) { return fileName(std::string(path)) == allocatorLibrary; };
    const std::vector<std::string> paths = loadedLibraries();
    const auto path = std::ranges::find_if(paths, isAllocator);
    if (path == paths.end())
        return;
    const auto library = SharedLibrary::open(*path);
    void (*usage)() = nullptr;
    void (*failure)() = nullptr;
    if (library && library->bind(usage, usageSymbol) && library->bind(failure, failureSymbol)) {
        originalFailure = failure;
        originalUsage = usage;
        redirectImports(isAllocator, failureSymbol, reinterpret_cast<void*>(&reportFailure));
        if (redirectImports(isAllocator, usageSymbol, reinterpret_cast<void*>(&reportUsage)))
            return;
    }
    m_context.out.notice("tensors-unavailable",
                         "Memory is shown as the driver sees it, without tensors, because this build of PyTorch does "
                         "not report them in a way that is known. PyTorch 2.4 to 2.14 are known to work.",
                         Severity::Info);
}

void TensorWatcher::withActive(const auto& handle)
{
    if (!activeWatcher.load(std::memory_order_relaxed))
        return;
    const int programErrno = errno;
    try {
        const std::scoped_lock lock(watching);
        if (TensorWatcher* self = activeWatcher)
            handle(*self);
    } catch (const std::exception&) {
        noteCaughtException("following a tensor");
    }
    errno = programErrno;
}

void TensorWatcher::reportUsage(void* address, std::int64_t bytes, std::size_t allocated, std::size_t reserved,
                                TorchDevice device)
{
    const auto key = reinterpret_cast<std::uintptr_t>(address);
    const TensorTotalsRecord totals = totalsOf(device.index, allocated, reserved);
    if (!tensorFilter.absorb(device.index, key, bytes, totals.allocatedBytes, totals.reservedBytes))
        withActive([&](TensorWatcher& self) { self.note(key, bytes, totals); });
    if (bytes > 0 && HeapFiller::wantsTensors())
        withActive([](TensorWatcher& self) { self.m_context.heapFiller.noteTensor(); });
    reinterpret_cast<decltype(&reportUsage)>(originalUsage.load())(address, bytes, allocated, reserved, device);
}

void TensorWatcher::reportFailure(std::int64_t bytes, std::size_t allocated, std::size_t reserved, TorchDevice device)
{
    withActive([&](TensorWatcher& self) {
        TensorTotalsRecord totals = totalsOf(device.index, allocated, reserved);
        totals.startNs = wallClockNs();
        Interval& interval = self.intervalOf(device.index);
        self.endInterval(interval);
        self.updateTotals(interval, totals);
        self.endInterval(interval);
        self.m_log.addFailure({.bytes = bytes,
                               .device = device.index,
                               .allocator = Allocator::Tensor,
                               .stack = self.m_stacks ? self.m_stacks(true) : 0});
    });
    reinterpret_cast<decltype(&reportFailure)>(originalFailure.load())(bytes, allocated, reserved, device);
}

void TensorWatcher::note(std::uint64_t address, std::int64_t bytes, TensorTotalsRecord totals)
{
    const bool capturing = m_context.capturing.load(std::memory_order_relaxed);
    totals.startNs = capturing ? wallClockNs() : 0;
    Interval& interval = intervalOf(totals.device);
    const bool hasGrown = totals.reservedBytes > interval.last.reservedBytes;
    const bool isTaken = bytes > 0 && address != 0;
    const bool isRecorded =
        isTaken ? m_stacks && ((capturing && (m_isDetailed || isInBurst(hasGrown, totals.startNs))) || hasGrown)
                : tensorFilter.mayBeRecorded(address) && m_recorded.take(address);
    // A reader adds a recorded tensor to the last totals, so those must hold all the others.
    if (std::exchange(interval.hasUnrecorded, !isRecorded) && isRecorded)
        endInterval(interval);
    updateTotals(interval, totals);
    if (!isRecorded)
        return;
    if (!isTaken || !m_recorded.put(address, {}))
        tensorFilter.setRecorded(address, isTaken);
    const std::uint32_t stack = isTaken ? m_stacks(hasGrown) : 0; // Native frames tell a library's workspace.
    thread_local const auto thread = currentThreadId();
    m_log.add({.startNs = capturing ? totals.startNs : wallClockNs(),
               .bytes = bytes,
               .device = totals.device,
               .allocator = Allocator::Tensor,
               .address = address,
               .stack = stack,
               .thread = thread});
}

bool TensorWatcher::isInBurst(bool hasGrown, TimeNs now)
{
    if (m_leftInBurst == 0 && hasGrown && now >= m_nextBurstNs)
        m_leftInBurst = tensorsInBurst;
    if (m_leftInBurst == 0)
        return false;
    --m_leftInBurst;
    m_nextBurstNs = now + restAfterBurstNs;
    return true;
}

TensorWatcher::Interval& TensorWatcher::intervalOf(std::uint32_t device)
{
    if (device >= m_intervals.size())
        m_intervals.resize(device + 1);
    Interval& interval = m_intervals[device];
    if (const auto allocatedBytes = tensorFilter.takeAllocatedBytes(static_cast<std::uint8_t>(device))) {
        interval.hasUnrecorded = true;
        updateTotals(interval, {0, device, *allocatedBytes, interval.last.reservedBytes});
    }
    return interval;
}

/// Outside the capture the totals have no time.
void TensorWatcher::updateTotals(Interval& interval, const TensorTotalsRecord& totals)
{
    if (interval.beginNs != 0 && (totals.reservedBytes != interval.last.reservedBytes || totals.startNs == 0 ||
                                  totals.startNs - interval.beginNs >= totalsIntervalNs))
        endInterval(interval);
    if (interval.beginNs == 0) {
        interval.beginNs = totals.startNs;
        interval.lowest = interval.highest = totals;
    } else if (totals.allocatedBytes < interval.lowest.allocatedBytes) {
        interval.lowest = totals;
    } else if (totals.allocatedBytes > interval.highest.allocatedBytes) {
        interval.highest = totals;
    }
    interval.last = totals;
}

void TensorWatcher::endInterval(Interval& interval)
{
    if (std::exchange(interval.beginNs, 0) == 0)
        return;
    const auto [earlier, later] = std::minmax(interval.lowest, interval.highest,
                                              [](const auto& a, const auto& b) { return a.startNs < b.startNs; });
    m_log.add(earlier);
    if (later.allocatedBytes != earlier.allocatedBytes)
        m_log.add(later);
    if (interval.last.allocatedBytes != later.allocatedBytes)
        m_log.add(interval.last);
}

void TensorWatcher::flush()
{
    const std::scoped_lock lock(watching);
    for (std::uint32_t device = 0; device < m_intervals.size(); ++device) {
        Interval& interval = intervalOf(device);
        if (interval.last.startNs == 0 && interval.last.reservedBytes != 0 && m_context.capturing) {
            interval.last.startNs = wallClockNs(); // As the capture found them.
            m_log.add(interval.last);
        }
        endInterval(interval);
    }
}

void TensorWatcher::stop()
{
    if (activeWatcher != this)
        return;
    flush();
    const std::scoped_lock lock(watching);
    activeWatcher = nullptr;
}

} // namespace wg
