#include "core/record/unrecorded_processes.h"

#include "core/base/system/file.h"
#include "core/base/system/process.h"
#include "core/base/text.h"
#include "core/format/capture_settings.h"

#include <algorithm>
#include <unistd.h>

namespace wg {
namespace {

constexpr DurationNs scanIntervalNs = 50 * millisecond;
constexpr DurationNs restFactor = 50;

std::optional<UnrecordedProcesses::Process> inspect(int pid)
{
    const std::optional<ProcessStatus> status = processStatus(pid);
    if (!status || status->threads < 2)
        return std::nullopt;
    const bool isOtherUser = status->user != geteuid();
    const std::string folder = "/proc/" + std::to_string(pid);
    const auto variables = readFile(folder + "/environ");
    const auto has = [&](const std::string& name) { return contains(*variables, name + '='); };
    // One that is exiting has no variables left, and no command line either.
    const auto isExiting = [&] {
        const auto command = readFile(folder + "/cmdline");
        return !command || command->empty();
    };
    if (!isOtherUser &&
        (!variables || (variables->empty() && isExiting()) || (has(captureFolderVariable) && has(injectionVariable))))
        return std::nullopt;
    const std::map<int, std::string> threads = threadNames(pid);
    const auto runs = [&](std::string_view prefix) {
        return std::ranges::any_of(threads, [&](const auto& thread) { return thread.second.starts_with(prefix); });
    };
    if (!runs(driverThreadName) || runs("warpglass-"))
        return std::nullopt;
    return UnrecordedProcesses::Process{static_cast<std::uint32_t>(pid), status->name,
                                        isOtherUser ? std::optional(status->user) : std::nullopt};
}

} // namespace

UnrecordedProcesses::UnrecordedProcesses(int programPid, std::function<void(std::size_t)> onCount)
    : m_onCount(std::move(onCount)), m_descendants(programPid)
{
    m_thread.emplace("warpglass-procs", scanIntervalNs, [this] { scan(); });
}

void UnrecordedProcesses::scan()
{
    const TimeNs beginNs = steadyClockNs();
    if (beginNs < m_nextScanNs)
        return;
    const bool isFirst = m_nextScanNs == 0;
    std::size_t running = 0;
    for (const int pid : m_descendants.update()) {
        if (std::optional<Process> process = inspect(pid)) {
            const TimeNs now = wallClockNs();
            process->seen = {now - scanIntervalNs, now + scanIntervalNs};
            m_found.try_emplace(pid, *process).first->second.seen.end = process->seen.end;
            ++running;
        }
    }
    m_onCount(running);
    m_nextScanNs = isFirst ? beginNs : beginNs + std::min(restFactor * (steadyClockNs() - beginNs), 5 * second);
}

std::vector<UnrecordedProcesses::Process> UnrecordedProcesses::finish()
{
    m_thread.reset();
    std::vector<Process> found;
    for (const auto& entry : m_found)
        found.push_back(entry.second);
    return found;
}

std::string explainOtherUser(std::uint32_t user)
{
    return "it ran as another user (uid " + std::to_string(user) +
           "), and a recording is private to the user who starts it. Change user first: put `warpglass record` after "
           "setpriv, gosu or sudo";
}

} // namespace wg
