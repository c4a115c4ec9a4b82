#include "core/record/cpu/cpu_watcher.h"

#include "core/base/system/process.h"
#include "core/base/text.h"

#include <charconv>
#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/resource.h>

namespace wg {
namespace {

constexpr DurationNs scanIntervalNs = 20 * millisecond;
constexpr DurationNs restFactor = 20;
constexpr std::size_t mostThreads = 8192;

enum Count : std::uint8_t { Time, Switches, Faults, FirstOfHardware };
constexpr std::array hardwareEvents{PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CACHE_MISSES};

std::uint64_t numberIn(std::string_view text)
{
    std::uint64_t number = 0;
    text = trim(text);
    std::from_chars(text.begin(), text.end(), number);
    return number;
}

std::uint64_t numberAfter(std::string_view text, std::string_view label)
{
    const std::size_t at = text.find(label);
    return at == std::string_view::npos ? 0 : numberIn(text.substr(at + label.size()));
}

} // namespace

CpuWatcher::CpuWatcher(int programPid, SourceWriter& out) : m_out(out), m_descendants(programPid)
{
    // The program has been started, so it keeps the limit that it was meant to have.
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    m_thread.emplace("warpglass-cpu", scanIntervalNs, [this] { scan(); });
}

void CpuWatcher::openHardware(int id, Thread& thread)
{
    for (const perf_hw_id event : hardwareEvents) {
        auto counter = PerfCounter::open(id, PERF_TYPE_HARDWARE, event);
        if (counter) {
            thread.hardware.push_back(std::move(*counter));
            continue;
        }
        if (fileExists(fmt::format("/proc/{}", id))) {
            m_hasHardware = !thread.hardware.empty();
            m_out.notice("cpu-counters-unavailable",
                         "Cycles, instructions or cache misses are missing, because " + counter.error().message +
                             ". CPU time, context switches and page faults are whole.",
                         Severity::Info);
        }
        return;
    }
}

/// Nothing once the thread is gone.
std::optional<CpuWatcher::Counts> CpuWatcher::read(int pid, int id, Thread& thread)
{
    const std::string folder = fmt::format("/proc/{}/task/{}/", pid, id);
    const auto schedule = readFile(folder + "schedstat");
    Counts counts = thread.counts;
    if (schedule && numberIn(*schedule) == counts[Time])
        return counts; // It has not run, as most have not.
    const auto line = readFile(folder + "stat");
    const auto status = readFile(folder + "status");
    const std::size_t nameEnd = line ? line->rfind(')') : std::string::npos;
    const std::vector<std::string> fields =
        nameEnd != std::string::npos ? split(line->substr(nameEnd + 1), ' ') : std::vector<std::string>();
    if (!status || fields.size() < 14)
        return std::nullopt;
    thread.name = line->substr(line->find('(') + 1, nameEnd - line->find('(') - 1);
    // Without the scheduler's statistics there are only ticks of 10 ms.
    counts[Time] = schedule ? numberIn(*schedule) : (numberIn(fields[12]) + numberIn(fields[13])) * 10 * millisecond;
    counts[Switches] =
        numberAfter(*status, "\nvoluntary_ctxt_switches:") + numberAfter(*status, "\nnonvoluntary_ctxt_switches:");
    counts[Faults] = numberIn(fields[8]) + numberIn(fields[10]);
    if (!std::exchange(thread.hasRun, true) && m_hasHardware)
        openHardware(id, thread);
    for (std::size_t i = 0; i < thread.hardware.size(); ++i)
        counts[FirstOfHardware + i] = thread.hardware[i].read().value_or(counts[FirstOfHardware + i]);
    return counts;
}

void CpuWatcher::addPoints(std::pair<int, int> id, Thread& thread, const Counts& counts, TimeRange time)
{
    for (std::size_t i = 0; i < counts.size(); ++i) {
        const auto added = static_cast<double>(counts[i] - std::min(counts[i], thread.counts[i]));
        const auto value =
            static_cast<float>(added * (i == Time ? 100.0 : second) / static_cast<double>(time.length()));
        if (value == thread.values[i])
            continue;
        if (thread.tracks[i] == 0) {
            if (i == Time && ++m_threadsWithTracks > mostThreads)
                m_out.notice("cpu-threads-limit",
                             fmt::format("Only the first {} threads have CPU counters.", mostThreads));
            if (i == Time ? m_threadsWithTracks > mostThreads : thread.tracks[Time] == 0)
                return;
            thread.tracks[i] = m_out.define(TrackRecord{.name = std::string(track::ofThread[i]),
                                                        .pid = static_cast<std::uint32_t>(id.first),
                                                        .thread = static_cast<std::uint32_t>(id.second),
                                                        .processName = thread.processName,
                                                        .threadName = thread.name});
        }
        m_points.push_back({time.begin, thread.tracks[i], thread.values[i] = value});
    }
    thread.counts = counts;
}

void CpuWatcher::scan()
{
    const TimeRange time{m_lastScanNs, wallClockNs()};
    if (time.end < m_nextScanNs || time.empty())
        return;
    for (const int pid : m_descendants.update()) {
        for (const int id : threadIds(pid))
            m_threads.try_emplace({pid, id});
    }
    for (auto at = m_threads.begin(); at != m_threads.end();) {
        auto& [id, thread] = *at;
        const std::optional<Counts> counts = read(id.first, id.second, thread);
        if (thread.processName.empty())
            thread.processName = processStatus(id.first).value_or(ProcessStatus()).name;
        if (id.first == id.second && counts && thread.name != thread.processName) { // As after an exec.
            addPoints(id, thread, thread.counts, time);
            thread.tracks = {};
            thread.processName = thread.name;
        }
        // What we ourselves run in the program is not the program's.
        if (!thread.name.starts_with("warpglass-"))
            addPoints(id, thread, counts.value_or(thread.counts), time);
        at = counts ? std::next(at) : m_threads.erase(at);
    }
    m_out.write(std::exchange(m_points, {}));
    m_lastScanNs = time.end;
    m_nextScanNs = time.end + restFactor * (wallClockNs() - time.end);
}

CpuWatcher::~CpuWatcher()
{
    m_thread.reset();
    for (auto& [id, thread] : m_threads)
        addPoints(id, thread, thread.counts, {m_lastScanNs, m_lastScanNs + 1});
    m_out.write(m_points);
}

} // namespace wg
