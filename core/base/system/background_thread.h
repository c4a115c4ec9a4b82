#pragma once

#include "core/base/time.h"

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace wg {

/// A named thread that calls `step` at an interval and whenever it is woken. It takes no signals and lets no
/// exception out, so it can live inside a program that knows nothing of it. `name` must be a literal.
class BackgroundThread {
public:
    BackgroundThread(const char* name, DurationNs intervalNs, std::function<void()> step);
    BackgroundThread(const BackgroundThread&) = delete;
    BackgroundThread& operator=(const BackgroundThread&) = delete;

    /// Waits for a step in progress, and runs no further one.
    ~BackgroundThread();

    void wake();

private:
    void run(const char* name, DurationNs intervalNs, const std::function<void()>& step);

    std::mutex m_mutex;
    std::condition_variable m_changed;
    bool m_woken = false;
    bool m_stopping = false;
    std::thread m_thread;
};

} // namespace wg
