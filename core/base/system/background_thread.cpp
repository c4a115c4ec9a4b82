#include "core/base/system/background_thread.h"

#include "core/base/caught_exceptions.h"

#include <csignal>
#include <pthread.h>

namespace wg {
namespace {

/// A new thread inherits its creator's signal mask.
class BlockedSignals {
public:
    BlockedSignals()
    {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &m_previous);
    }
    BlockedSignals(const BlockedSignals&) = delete;
    BlockedSignals& operator=(const BlockedSignals&) = delete;
    ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &m_previous, nullptr); }

private:
    sigset_t m_previous{};
};

} // namespace

BackgroundThread::BackgroundThread(const char* name, DurationNs intervalNs, std::function<void()> step)
{
    const BlockedSignals blocked;
    m_thread = std::thread([this, name, intervalNs, step = std::move(step)] { run(name, intervalNs, step); });
    pthread_setname_np(m_thread.native_handle(), name);
}

BackgroundThread::~BackgroundThread()
{
    {
        const std::scoped_lock lock(m_mutex);
        m_stopping = true;
    }
    m_changed.notify_one();
    m_thread.join();
}

void BackgroundThread::wake()
{
    {
        const std::scoped_lock lock(m_mutex);
        m_woken = true;
    }
    m_changed.notify_one();
}

void BackgroundThread::run(const char* name, DurationNs intervalNs, const std::function<void()>& step)
{
    while (true) {
        {
            std::unique_lock lock(m_mutex);
            m_changed.wait_for(lock, std::chrono::nanoseconds(intervalNs), [this] { return m_woken || m_stopping; });
            if (m_stopping)
                return;
            m_woken = false;
        }
        try {
            step();
        } catch (...) {
            noteCaughtException(name);
        }
    }
}

} // namespace wg
