#include "core/base/system/process.h"

#include "core/base/system/file.h"
#include "core/base/system/pipe.h"
#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace wg {
namespace {

/// Reads both pipes to their ends.
Status readOutput(int out, int err, const std::function<Status()>& check, CommandOutput& output)
{
    constexpr int pollMs = 20;
    std::array<pollfd, 2> pipes{{{out, POLLIN, 0}, {err, POLLIN, 0}}};
    std::array<char, 65536> buffer{};
    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
        WG_TRY(check());
        if (poll(pipes.data(), pipes.size(), pollMs) <= 0)
            continue;
        for (pollfd& pipe : pipes) {
            if (pipe.revents == 0)
                continue;
            const ssize_t count = read(pipe.fd, buffer.data(), buffer.size());
            if (count > 0)
                (pipe.fd == out ? output.out : output.err).append(buffer.data(), static_cast<std::size_t>(count));
            else if (count == 0 || errno != EINTR)
                pipe.fd = -1;
        }
    }
    return {};
}

int numberIn(std::string_view path)
{
    return static_cast<int>(std::strtol(std::string(fileName(path)).c_str(), nullptr, 10));
}

} // namespace

std::string environmentValue(const char* name)
{
    const char* value = std::getenv(name);
    return value ? value : "";
}

std::optional<std::string> findProgram(const std::string& name)
{
    if (name.find('/') != std::string::npos)
        return fileExists(name) ? std::optional(name) : std::nullopt;
    const std::string searchPath = environmentValue("PATH");
    for (const std::string& folder : split(searchPath.empty() ? "/usr/local/bin:/usr/bin:/bin" : searchPath, ':')) {
        std::string path = (folder.empty() ? "." : folder) + '/' + name;
        struct stat status{};
        if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0)
            return path;
    }
    return std::nullopt;
}

std::vector<char*> toArgv(const std::vector<std::string>& words)
{
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (const std::string& word : words)
        argv.push_back(const_cast<char*>(word.c_str()));
    argv.push_back(nullptr);
    return argv;
}

std::set<int> processIds()
{
    std::set<int> pids;
    for (const std::string& path : matchPaths("/proc/[0-9]*"))
        pids.insert(numberIn(path));
    return pids;
}

std::optional<ProcessStatus> processStatus(int pid)
{
    const auto text = readFile("/proc/" + std::to_string(pid) + "/status");
    if (!text)
        return std::nullopt;
    ProcessStatus status;
    for (const std::string& line : split(*text, '\n')) {
        const std::vector<std::string> fields = split(line, '\t');
        if (line.starts_with("Name:") && fields.size() > 1)
            status.name = fields[1];
        else if (line.starts_with("PPid:"))
            status.parent = numberIn(fields.back());
        else if (line.starts_with("Uid:") && fields.size() > 2)
            status.user = static_cast<std::uint32_t>(numberIn(fields[2]));
        else if (line.starts_with("Threads:"))
            status.threads = numberIn(fields.back());
    }
    return status;
}

std::uint32_t currentThreadId()
{
    return static_cast<std::uint32_t>(syscall(SYS_gettid));
}

std::set<int> threadIds(int pid)
{
    std::set<int> ids;
    for (const std::string& path : matchPaths("/proc/" + std::to_string(pid) + "/task/[0-9]*"))
        ids.insert(numberIn(path));
    return ids;
}

std::map<int, std::string> threadNames(int pid)
{
    std::map<int, std::string> names;
    for (const int id : threadIds(pid)) {
        if (const auto name = readFile("/proc/" + std::to_string(pid) + "/task/" + std::to_string(id) + "/comm"))
            names[id] = trim(*name);
    }
    return names;
}

bool signalDescendants(int leader, int signal)
{
    std::multimap<pid_t, pid_t> children;
    std::set<pid_t> chosen;
    for (const pid_t pid : processIds()) {
        const std::optional<ProcessStatus> status = processStatus(pid);
        if (pid == leader || !status)
            continue;
        children.emplace(status->parent, pid);
        if (status->parent == leader || getsid(pid) == leader)
            chosen.insert(pid);
    }
    for (std::vector<pid_t> open(chosen.begin(), chosen.end()); signal == SIGKILL && !open.empty();) {
        const auto [first, last] = children.equal_range(open.back());
        open.pop_back();
        for (auto child = first; child != last; ++child) {
            if (chosen.insert(child->second).second)
                open.push_back(child->second);
        }
    }
    return std::ranges::count_if(chosen, [signal](pid_t pid) { return kill(pid, signal) == 0; }) > 0;
}

Result<CommandOutput> runCommand(const std::vector<std::string>& command, DurationNs timeoutNs)
{
    return runCommand(command, [&, deadline = steadyClockNs() + timeoutNs]() -> Status {
        if (steadyClockNs() < deadline)
            return {};
        return Error{command[0] + " did not finish in " + std::to_string(timeoutNs / second) + " s"};
    });
}

Result<CommandOutput> runCommand(const std::vector<std::string>& command, const std::function<Status()>& check)
{
    auto out = Pipe::open();
    WG_TRY(out);
    auto err = Pipe::open();
    WG_TRY(err);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, out->writeEnd.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err->writeEnd.get(), STDERR_FILENO);
    pid_t pid = 0;
    const int failure = posix_spawnp(&pid, command.at(0).c_str(), &actions, nullptr, toArgv(command).data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) {
        errno = failure;
        return systemError("cannot run " + command[0]);
    }
    out->writeEnd = {};
    err->writeEnd = {};

    CommandOutput output;
    const Status finished = readOutput(out->readEnd.get(), err->readEnd.get(), check, output);
    if (!finished)
        kill(pid, SIGKILL);
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    WG_TRY(finished);
    output.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return output;
}

} // namespace wg
