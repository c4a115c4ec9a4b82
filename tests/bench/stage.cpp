#include "tests/bench/stage.h"

#include <QCoreApplication>
#include <QTimer>

namespace wg::bench {

Stage::Stage()
{
    QObject::connect(&view(), &ui::TimelineView::painted, &page, [this] {
        shown = view().scene().run();
        ++frames;
    });
    page.setFixedSize(1920, 1080);
    page.show();
    QCoreApplication::processEvents();
}

DurationNs runUntil(const std::function<bool()>& done)
{
    DurationNs longestNs = 0;
    TimeNs lastNs = steadyClockNs();
    const auto note = [&] {
        const TimeNs nowNs = steadyClockNs();
        longestNs = std::max(longestNs, nowNs - std::exchange(lastNs, nowNs));
    };
    QTimer beat;
    beat.setTimerType(Qt::PreciseTimer);
    QObject::connect(&beat, &QTimer::timeout, &beat, note);
    beat.start(4);
    while (!done())
        QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
    note();
    return longestNs;
}

double percentileMs(std::vector<DurationNs> times, double share)
{
    const auto rank = static_cast<std::ptrdiff_t>(std::ceil(share * static_cast<double>(times.size())));
    const auto at = times.begin() + std::max<std::ptrdiff_t>(rank - 1, 0);
    std::nth_element(times.begin(), at, times.end());
    return static_cast<double>(*at) / millisecond;
}

} // namespace wg::bench
