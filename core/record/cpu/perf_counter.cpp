#include "core/record/cpu/perf_counter.h"

#include <cerrno>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace wg {

Result<PerfCounter> PerfCounter::open(int thread, std::uint32_t type, std::uint64_t config)
{
    perf_event_attr attributes{.type = type, .size = sizeof attributes, .config = config};
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    UniqueFd file(static_cast<int>(syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    if (file)
        return PerfCounter(std::move(file));
    if (errno == EACCES || errno == EPERM)
        return Error{"the kernel refuses them. Run `sudo sysctl kernel.perf_event_paranoid=2`, or start the container "
                     "with `--cap-add PERFMON`"};
    if (errno == EMFILE)
        return Error{"the recorder may open no more files, and takes three for each thread. Raise `ulimit -n`"};
    if (errno == ENOENT || errno == ENODEV || errno == ENOSYS || errno == EOPNOTSUPP)
        return Error{"this machine does not have them, as most virtual machines do not"};
    return systemError("perf_event_open failed");
}

std::optional<std::uint64_t> PerfCounter::read() const
{
    struct {
        std::uint64_t count, enabledNs, runningNs;
    } value{};
    if (::read(m_file.get(), &value, sizeof value) != sizeof value)
        return std::nullopt;
    if (value.runningNs == 0 || value.runningNs == value.enabledNs)
        return value.count;
    return static_cast<std::uint64_t>(static_cast<double>(value.count) * static_cast<double>(value.enabledNs) /
                                      static_cast<double>(value.runningNs));
}

} // namespace wg
