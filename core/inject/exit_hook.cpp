#include "core/inject/exit_hook.h"

#include "core/base/file.h"
#include "core/inject/symbol_hooks.h"

#include <atomic>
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

} // namespace wg
