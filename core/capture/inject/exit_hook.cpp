#include "core/capture/inject/exit_hook.h"

#include "core/base/system/file.h"
#include "core/base/system/symbol_hooks.h"

#include <atomic>
#include <csignal>
#include <sys/syscall.h>
#include <unistd.h>

namespace wg {
namespace {

std::atomic<void (*)()> theHook = nullptr;

/// It makes the system call itself: in a program that is not relocatable, our own `_exit` may lead back here.
[[noreturn]] void exitAfterHook(int status)
{
    theHook.load()();
    while (true)
        syscall(SYS_exit_group, status);
}

} // namespace

void callBeforeBareExit(void (*hook)())
{
    theHook = hook;
    const auto isWanted = [](std::string_view path) { return path.empty() || fileName(path).starts_with("libpython"); };
    for (const char* name : {"_exit", "_Exit"})
        redirectImports(isWanted, name, reinterpret_cast<void*>(exitAfterHook));
}

bool seemsInSignalHandler()
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (int signal = 1; signal <= SIGSYS; ++signal) {
        struct sigaction action{};
        if (sigismember(&blocked, signal) == 1 && sigaction(signal, nullptr, &action) == 0 &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            return true;
    }
    return false;
}

} // namespace wg
