#include "core/capture/stacks/thread_probe.h"

#include "core/base/text.h"

#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace wg {
namespace {

UniqueFd openTaskFile(std::uint32_t thread, const char* name)
{
    return UniqueFd(open(("/proc/self/task/" + std::to_string(thread) + '/' + name).c_str(), O_RDONLY | O_CLOEXEC));
}

std::pair<std::uint64_t, std::uint64_t> identityOf(int file)
{
    struct stat status{};
    fstat(file, &status);
    return {status.st_dev, status.st_ino};
}

/// "running", or a system call's number and arguments, the sp and the pc.
ThreadStatus parseSyscall(std::string_view text)
{
    const std::vector<std::string> words = split(trim(text), ' ');
    if (words.size() < 3)
        return {};
    const auto fromEnd = [&](std::size_t n) { return std::strtoul(words[words.size() - n].c_str(), nullptr, 16); };
    return {true, Registers{.pc = fromEnd(1), .sp = fromEnd(2)}};
}

/// "id (name) state ...", where the name may hold anything.
ThreadStatus parseStat(std::string_view text)
{
    const std::size_t nameEnd = text.rfind(") ");
    return {.waiting = nameEnd != std::string_view::npos && !text.substr(nameEnd).starts_with(") R")};
}

} // namespace

ThreadProbe::ThreadProbe(std::uint32_t thread) : m_thread(thread), m_file(openTaskFile(thread, "syscall"))
{
    if (!m_file) { // As in gVisor.
        m_file = openTaskFile(thread, "stat");
        m_tellsRegisters = false;
    }
    m_fileIdentity = identityOf(m_file.get());
}

ThreadProbe::~ThreadProbe()
{
    if (!ownsFile())
        m_file.release();
}

bool ThreadProbe::ownsFile() const
{
    return identityOf(m_file.get()) == m_fileIdentity;
}

std::optional<ThreadStatus> ThreadProbe::status() const
{
    std::array<char, 256> buffer{};
    const ssize_t size = ownsFile() ? pread(m_file.get(), buffer.data(), buffer.size(), 0) : 0;
    if (size > 0) {
        const std::string_view text(buffer.data(), static_cast<std::size_t>(size));
        return m_tellsRegisters ? parseSyscall(text) : parseStat(text);
    }
    if (syscall(SYS_tgkill, getpid(), m_thread, 0) != 0 && errno == ESRCH) // Signal 0 only asks.
        return std::nullopt;
    return ThreadStatus{};
}

} // namespace wg
