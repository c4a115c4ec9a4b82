#include "core/record/target_process.h"

#include "core/base/system/process.h"

#include <cerrno>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

namespace wg {
namespace {

/// Raised by our own writes, to a closed pipe or past a file size limit. Blocked, they become errors.
bool isOurOwn(std::uint32_t signal)
{
    return signal == SIGPIPE || signal == SIGXFSZ || signal == SIGCHLD;
}

std::vector<std::string> environmentWith(const std::map<std::string, std::string>& variables)
{
    std::vector<std::string> environment;
    for (char** entry = environ; *entry; ++entry) {
        const std::string text = *entry;
        if (!variables.contains(text.substr(0, text.find('='))))
            environment.push_back(text);
    }
    for (const auto& [name, value] : variables)
        environment.push_back(std::string(name).append("=").append(value));
    return environment;
}

} // namespace

TargetProcess::TargetProcess()
{
    sigset_t handled;
    sigemptyset(&handled);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD, SIGPIPE, SIGXFSZ})
        sigaddset(&handled, signal);
    pthread_sigmask(SIG_BLOCK, &handled, &m_originalMask);
    m_signals = UniqueFd(signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK));

    // If our parent left SIGCHLD ignored, the kernel would discard the program's exit status.
    struct sigaction byDefault{};
    sigaction(SIGCHLD, &byDefault, nullptr);
}

TargetProcess::~TargetProcess()
{
    signalfd_siginfo pending{};
    while (read(m_signals.get(), &pending, sizeof pending) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &m_originalMask, nullptr);
}

Status TargetProcess::start(const std::string& path, const std::vector<std::string>& command,
                            const std::map<std::string, std::string>& variables)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &m_originalMask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const std::vector<std::string> environment = environmentWith(variables);
    const auto spawn = [&](const std::string& file, const std::vector<std::string>& words) {
        return posix_spawn(&m_pid, file.c_str(), nullptr, &attributes, toArgv(words).data(),
                           toArgv(environment).data());
    };
    int failure = spawn(path, command);
    if (failure == ENOEXEC) { // A script without "#!", which a shell would run too.
        std::vector<std::string> script{"sh", path};
        script.insert(script.end(), command.begin() + 1, command.end());
        failure = spawn("/bin/sh", script);
    }
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    return failure == 0 ? Status() : systemError("cannot run " + command[0]);
}

std::optional<RunEndRecord> TargetProcess::update()
{
    signalfd_siginfo signal{};
    while (read(m_signals.get(), &signal, sizeof signal) == sizeof signal) {
        // The terminal's signals go to the whole process group, so the program has those already.
        const bool fromTerminal = signal.ssi_code == SI_KERNEL && (signal.ssi_signo != SIGHUP || getsid(0) != getpid());
        if (!isOurOwn(signal.ssi_signo) && !fromTerminal && static_cast<pid_t>(signal.ssi_pid) != m_pid)
            kill(m_pid, static_cast<int>(signal.ssi_signo));
    }
    siginfo_t ended{};
    if (waitid(P_PID, static_cast<id_t>(m_pid), &ended, WEXITED | WNOHANG) != 0 || ended.si_pid != m_pid)
        return std::nullopt;
    if (ended.si_uid != getuid())
        m_otherUser = ended.si_uid;
    const bool exited = ended.si_code == CLD_EXITED;
    return RunEndRecord{wallClockNs(), exited ? ended.si_status : 0, exited ? 0 : ended.si_status};
}

} // namespace wg
