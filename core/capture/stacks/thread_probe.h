#pragma once

#include "core/base/system/file.h"
#include "core/capture/stacks/native_unwinder.h"

#include <optional>

namespace wg {

struct ThreadStatus {
    bool waiting = false;
    std::optional<Registers> registers; ///< Linux tells them only for a waiting thread.
};

/// Asks the kernel what a thread of this process is doing, without disturbing the thread.
class ThreadProbe {
public:
    explicit ThreadProbe(std::uint32_t thread);
    ThreadProbe(const ThreadProbe&) = delete;
    ThreadProbe& operator=(const ThreadProbe&) = delete;
    ~ThreadProbe();

    /// Nothing once the thread has ended.
    std::optional<ThreadStatus> status() const;

private:
    /// False if the program has closed our descriptor, whose number may now be one of its own files.
    bool ownsFile() const;

    std::uint32_t m_thread;
    UniqueFd m_file;
    std::pair<std::uint64_t, std::uint64_t> m_fileIdentity;
    bool m_tellsRegisters = true;
};

} // namespace wg
