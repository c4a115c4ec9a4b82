#include "core/record/remote/ssh_process.h"

#include "core/base/system/pipe.h"
#include "core/base/system/process.h"

#include <cerrno>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

namespace wg {

SshProcess::SshProcess()
{
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ})
        sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &m_originalMask);
    m_signals = UniqueFd(signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK));
}

SshProcess::~SshProcess()
{
    finish();
    while (nextSignal()) {
    }
    pthread_sigmask(SIG_SETMASK, &m_originalMask, nullptr);
}

Status SshProcess::start(const std::string& destination, const std::string& command)
{
    auto input = Pipe::open();
    WG_TRY(input);
    auto output = Pipe::open();
    WG_TRY(output);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input->readEnd.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output->writeEnd.get(), STDOUT_FILENO);
    // No terminal, which would change the bytes; none of the config's forwarded ports; and a dead link is noticed.
    const std::vector<std::string> words{
        "ssh", "-T", "-oClearAllForwardings=yes", "-oServerAliveInterval=15", "--", destination, command};
    errno = posix_spawnp(&m_pid, "ssh", &actions, nullptr, toArgv(words).data(), environ);
    Status started = errno == 0 ? Status() : systemError("cannot run ssh (install openssh-client)");
    posix_spawn_file_actions_destroy(&actions);
    m_input = std::move(input->writeEnd);
    m_output = std::move(output->readEnd);
    return started;
}

std::optional<SshProcess::Signal> SshProcess::nextSignal()
{
    signalfd_siginfo signal{};
    while (read(m_signals.get(), &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_code == SI_QUEUE && signal.ssi_int > 0 && signal.ssi_int < NSIG)
            return Signal{signal.ssi_int, true};
        if (signal.ssi_signo != SIGPIPE && signal.ssi_signo != SIGXFSZ) // Those come from our own writes.
            return Signal{static_cast<int>(signal.ssi_signo), signal.ssi_code == SI_KERNEL};
    }
    return std::nullopt;
}

int SshProcess::finish()
{
    int status = 0;
    const TimeNs deadline = steadyClockNs() + 2 * second;
    while (m_pid > 0 && waitpid(m_pid, &status, WNOHANG) == 0) {
        if (steadyClockNs() > deadline)
            kill(m_pid, SIGKILL);
        usleep(2000);
    }
    m_pid = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 255;
}

} // namespace wg
