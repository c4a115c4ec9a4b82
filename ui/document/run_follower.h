#pragma once

#include "core/load/run_loader.h"

#include <condition_variable>
#include <functional>
#include <thread>

namespace wg::ui {

/// Reads a recording on its own thread until it ends. Only the newest snapshot is kept, so a slow reader skips some
/// and never falls behind.
class RunFollower {
public:
    struct Update {
        RunPtr run;
        RunLoader::Progress progress{};
        double fractionRead = 0;
        std::optional<RunLoader::Refusal> refusal;
    };

    /// `notify` is called on the reading thread when take() has something new.
    RunFollower(RunLoader loader, std::function<void()> notify);
    ~RunFollower();

    std::optional<Update> take();

    /// Ends the run where it is; one last update follows.
    void cancel();

private:
    void follow();
    void publish(Update update);

    RunLoader m_loader;
    std::function<void()> m_notify;
    std::mutex m_mutex;
    std::condition_variable m_wake;
    std::optional<Update> m_update;
    bool m_cancelled = false;
    std::thread m_thread;
};

} // namespace wg::ui
