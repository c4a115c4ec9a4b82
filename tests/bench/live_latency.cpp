// From a kernel's end to the screen. It records a program as the window does, follows the file with the real document
// and timeline page, and prints, over all kernels, the time from each one's end to the end of the first frame with it.
//
//   live-latency [OPTIONS OF warpglass record] -- PROGRAM [ARG...]

#include "core/base/system/file.h"
#include "core/base/system/install.h"
#include "tests/bench/stage.h"

#include <QApplication>
#include <QProcess>
#include <fmt/format.h>

#include <set>

namespace wg::bench {
namespace {

struct Frame {
    RunPtr run;
    TimeNs wallNs = 0;
};

std::vector<DurationNs> latencies(const std::vector<Frame>& frames)
{
    std::vector<DurationNs> times;
    std::set<const Block*> seenBlocks;
    std::set<std::tuple<TimeNs, TypeId, std::uint32_t>> seen;
    for (const auto& [run, wallNs] : frames) {
        for (const Lane& lane : run->lanes) {
            for (const Row& row : lane.isGpu() ? lane.rows : std::span<const Row>()) {
                for (const Row::Part& part : row.parts()) {
                    for (std::size_t i = seenBlocks.insert(part.block.get()).second ? 0 : part.size; i < part.size;
                         ++i) {
                        const Event event = part.block->event(i);
                        if ((*run)[event.type].kind == EventKind::Kernel &&
                            seen.emplace(event.startNs, event.type, event.correlation).second)
                            times.push_back(wallNs - run->start.startNs - event.endNs());
                    }
                }
            }
        }
    }
    return times;
}

int fail(const std::string& message)
{
    fmt::print(stderr, "live-latency: {}\n", message);
    return 2;
}

int measure(const QStringList& arguments)
{
    const auto folder = TemporaryFolder::create();
    if (!folder)
        return fail(folder.error().message);
    const QString path = QString::fromStdString(folder->file("live.wgp"));
    Stage stage;
    std::vector<Frame> frames;
    QObject::connect(&stage.view(), &ui::TimelineView::painted, &stage.page, [&] {
        if (stage.shown)
            frames.push_back({stage.shown, wallClockNs()});
    });

    QProcess recorder;
    recorder.setProcessChannelMode(QProcess::ForwardedChannels);
    recorder.start(QString::fromStdString(siblingProgram("warpglass")),
                   QStringList{"record", "--quiet", "-o", path} + arguments);
    runUntil([&] { return recorder.state() == QProcess::NotRunning || stage.document.open(path); });
    if (stage.document.state() == ui::Document::State::Empty)
        return fail("warpglass record ended before there was anything to follow");
    const DurationNs stallNs = runUntil([&] { return stage.showsAll(); });
    recorder.waitForFinished();

    const std::vector<DurationNs> times = latencies(frames);
    if (times.empty())
        return fail("the program ran no kernels");
    fmt::print(
        "{} kernels in {} frames. From a kernel's end to the screen: p50 {:.0f} ms, p95 {:.0f} ms, p99 {:.0f} ms, "
        "max {:.0f} ms. Longest stall of the window: {} ms\n",
        times.size(), frames.size(), percentileMs(times, 0.5), percentileMs(times, 0.95), percentileMs(times, 0.99),
        percentileMs(times, 1), stallNs / millisecond);
    return 0;
}

} // namespace
} // namespace wg::bench

int main(int argc, char** argv)
try {
    QStringList arguments;
    for (int i = 1; i < argc; ++i)
        arguments += QString::fromLocal8Bit(argv[i]);
    if (arguments.isEmpty())
        return wg::bench::fail("usage: live-latency [OPTIONS OF warpglass record] -- PROGRAM [ARG...]");
    qputenv("QT_QPA_PLATFORM", "offscreen");
    int count = 1; // The program's arguments are not Qt's.
    const QApplication application(count, argv);
    wg::ui::applyTheme(wg::ui::ThemeChoice::Light);
    return wg::bench::measure(arguments);
} catch (const std::exception& error) {
    std::fprintf(stderr, "live-latency: %s\n", error.what());
    return 2;
}
