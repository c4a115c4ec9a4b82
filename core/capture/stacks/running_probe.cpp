#include "core/capture/stacks/running_probe.h"

#include "core/base/system/file.h"

#include <algorithm>
#include <asm/perf_regs.h>
#include <atomic>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace wg {
namespace {

#ifdef __aarch64__
constexpr std::uint64_t registerMask =
    1ULL << PERF_REG_ARM64_X29 | 1ULL << PERF_REG_ARM64_SP | 1ULL << PERF_REG_ARM64_PC;
#else
constexpr std::uint64_t registerMask = 1ULL << PERF_REG_X86_BP | 1ULL << PERF_REG_X86_SP | 1ULL << PERF_REG_X86_IP;
#endif

/// Frames beyond the copy are read from the live stack, where they seldom change.
constexpr std::uint32_t copiedStackBytes = 8192;
constexpr std::size_t recordBytes = 65536;

/// The stack follows, and then the number of its bytes that are valid.
struct SampleHead {
    perf_event_header header;
    std::uint64_t abi;
    std::uint64_t fp;
    std::uint64_t sp;
    std::uint64_t pc;
    std::uint64_t stackBytes;
};

} // namespace

std::unique_ptr<RunningProbe> RunningProbe::open(std::uint32_t thread, DurationNs intervalNs)
{
    if (prctl(PR_GET_SECCOMP) != 0) // A filter may answer the call by killing the program.
        return nullptr;
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    attributes.sample_period = static_cast<std::uint64_t>(intervalNs);
    attributes.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = registerMask;
    attributes.sample_stack_user = copiedStackBytes;
    attributes.exclude_kernel = 1;
    attributes.exclude_hv = 1;
    const UniqueFd event(
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    if (!event)
        return nullptr;
    // The mapping keeps the event alive without its descriptor.
    const std::size_t size = static_cast<std::size_t>(getpagesize()) + recordBytes;
    void* ring = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    return ring == MAP_FAILED ? nullptr : std::make_unique<RunningProbe>(std::span(static_cast<char*>(ring), size));
}

RunningProbe::~RunningProbe()
{
    munmap(m_ring.data(), m_ring.size());
}

void RunningProbe::copyOut(std::uint64_t position, void* to, std::size_t size) const
{
    const std::span<const char> records = m_ring.last(recordBytes);
    const std::size_t offset = position % recordBytes;
    const std::size_t beforeWrap = std::min(size, recordBytes - offset);
    std::memcpy(to, records.data() + offset, beforeWrap);
    std::memcpy(static_cast<char*>(to) + beforeWrap, records.data(), size - beforeWrap);
}

std::optional<ThreadSnapshot> RunningProbe::take()
{
    auto& control = *reinterpret_cast<perf_event_mmap_page*>(m_ring.data());
    const std::uint64_t end = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
    std::optional<std::uint64_t> newest;
    perf_event_header header{};
    for (std::uint64_t position = control.data_tail; position < end; position += std::max<unsigned>(header.size, 8)) {
        copyOut(position, &header, sizeof header);
        if (header.type == PERF_RECORD_SAMPLE && header.size == sizeof(SampleHead) + copiedStackBytes + 8)
            newest = position;
    }

    std::optional<ThreadSnapshot> snapshot;
    if (newest) {
        SampleHead head{};
        std::uint64_t validBytes = 0;
        copyOut(*newest, &head, sizeof head);
        copyOut(*newest + sizeof head + copiedStackBytes, &validBytes, sizeof validBytes);
        m_stack.resize(std::clamp<std::uint64_t>(validBytes, 1, copiedStackBytes));
        copyOut(*newest + sizeof head, m_stack.data(), m_stack.size());
        // The unwinder looks one byte back, as for a return address.
        snapshot = {{.pc = head.pc + 1, .sp = head.sp, .fp = head.fp}, m_stack};
    }
    std::atomic_ref(control.data_tail).store(end, std::memory_order_release);
    return snapshot;
}

} // namespace wg
