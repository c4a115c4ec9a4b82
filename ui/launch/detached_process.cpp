#include "ui/launch/detached_process.h"

#include "core/base/system/file.h"
#include "core/base/system/process.h"

#include <QFile>

#include <csignal>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace wg::ui {
namespace {

std::vector<std::string> encoded(const QStringList& words)
{
    std::vector<std::string> result;
    for (const QString& word : words)
        result.push_back(QFile::encodeName(word).toStdString());
    return result;
}

} // namespace

Result<DetachedProcess> DetachedProcess::start(const Request& request)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, request.output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, request.output, STDERR_FILENO);
    if (!request.inheritInput)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    const QByteArray folder = QFile::encodeName(request.folder);
    if (!folder.isEmpty())
        posix_spawn_file_actions_addchdir_np(&actions, folder.constData());

    // A signal that this process ignores would stay ignored in the program, and Stop would do nothing.
    sigset_t signalSet;
    sigfillset(&signalSet);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &signalSet);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    const std::vector<std::string> command = encoded(request.command);
    const std::vector<std::string> environment = encoded(request.environment);
    pid_t pid = 0;
    const int failure = posix_spawn(&pid, command.front().c_str(), &actions, &attributes, toArgv(command).data(),
                                    toArgv(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    if (failure != 0)
        return systemError("cannot run " + command.front());
    return DetachedProcess(pid);
}

std::optional<int> DetachedProcess::poll() const
{
    int status = 0;
    if (waitpid(m_pid, &status, WNOHANG) == 0)
        return std::nullopt;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

bool DetachedProcess::signalDescendants(int signal) const
{
    // Not the process group: the recorder is in it, and would pass the signal on a second time.
    return wg::signalDescendants(m_pid, signal);
}

bool DetachedProcess::signalRemoteProgram(int signal) const
{
    return sigqueue(m_pid, SIGINT, {.sival_int = signal}) == 0;
}

} // namespace wg::ui
