#include "app/cli/open_run.h"

#include "core/analysis/time/notices.h"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <unistd.h>

namespace wg::cli {
namespace {

/// Holds back a signal that would end the program, so that the temporary files of a pipe or an archive are removed.
class DeferredSignals {
public:
    DeferredSignals()
    {
        for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
            const auto before = std::signal(number, [](int caught) { received = caught; });
            m_before.emplace_back(number, before);
            if (before == SIG_IGN)
                std::signal(number, SIG_IGN);
        }
    }
    DeferredSignals(const DeferredSignals&) = delete;
    DeferredSignals& operator=(const DeferredSignals&) = delete;
    ~DeferredSignals()
    {
        for (const auto& [number, handler] : m_before)
            std::signal(number, handler);
        if (received != 0)
            std::raise(received);
    }

    static inline std::atomic<int> received = 0;

private:
    std::vector<std::pair<int, void (*)(int)>> m_before;
};

} // namespace

Result<RunPtr> openRun(const std::vector<std::string>& files, const LoadOptions& options)
{
    const TimeNs showFromNs = isatty(STDERR_FILENO) != 0 ? steadyClockNs() + second / 2 : INT64_MAX;
    int width = 0;
    const DeferredSignals signals;
    auto run = loadRun(files, options, [&](double fraction) {
        if (steadyClockNs() >= showFromNs)
            width = std::fprintf(stderr, "\rwarpglass: reading, %3.0f%%", fraction * 100);
        return DeferredSignals::received == 0;
    });
    if (width > 0)
        std::fprintf(stderr, "\r%*s\r", width, "");
    return run;
}

void warnAboutFiles(std::span<const NoticeRecord> notices, bool withCuts)
{
    for (const NoticeRecord& notice : notices) {
        if (isAboutFiles(notice) || (withCuts && notice.code == recordingCutCode))
            say(notice.message);
    }
}

StepChoice stepChoiceOf(const StepArguments& arguments)
{
    return {arguments.range, arguments.level > 0 ? std::optional(arguments.level - 1) : std::nullopt};
}

} // namespace wg::cli
