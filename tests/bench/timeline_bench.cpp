// The timeline's targets, through the real writer, loader, document and page. The argument of each benchmark is
// millions of events.

#include "core/analysis/kernels/kernel_table.h"
#include "core/format/codec.h"
#include "core/format/recording_reader.h"
#include "core/format/recording_writer.h"
#include "tests/bench/generated_run.h"
#include "tests/bench/stage.h"

#include <QApplication>
#include <QFile>
#include <QThreadPool>
#include <benchmark/benchmark.h>

#include <fstream>
#include <malloc.h>
#include <random>
#include <thread>
#include <unistd.h>

namespace wg::bench {
namespace {

constexpr std::uint64_t seed = 1;
constexpr int framesPerZoom = 40;

template <class T>
T orThrow(Result<T> result)
{
    if (!result)
        throw std::runtime_error(result.error().message);
    return *std::move(result);
}

/// In the folder that WARPGLASS_BENCH_DIR names, where it is kept for next time, or else in a temporary one.
std::string recordingOf(std::int64_t millions)
{
    static const TemporaryFolder temporary = orThrow(TemporaryFolder::create());
    const std::string path =
        qEnvironmentVariable("WARPGLASS_BENCH_DIR", QString::fromStdString(temporary.path())).toStdString() +
        "/generated-" + std::to_string(millions) + "M.wgp";
    if (!fileExists(path))
        generateRun(*orThrow(RecordingWriter::create(path, false)), static_cast<std::uint64_t>(millions) * 1'000'000,
                    seed);
    return path;
}

double residentBytes()
{
    double size = 0;
    double resident = 0;
    std::ifstream("/proc/self/statm") >> size >> resident;
    return resident * static_cast<double>(sysconf(_SC_PAGESIZE));
}

double secondsSince(TimeNs beginNs)
{
    return static_cast<double>(steadyClockNs() - beginNs) / second;
}

/// Unlike the time on the clock, it says something on a busy machine too.
DurationNs processorNs(clockid_t clock)
{
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * second + time.tv_nsec;
}

void open(Stage& stage, const std::string& path)
{
    if (const Status opened = stage.document.open(QString::fromStdString(path)); !opened)
        throw std::runtime_error(opened.error().message);
}

/// At each zoom from the whole run down to a microsecond, halving, it jumps to random times and lanes with the pointer
/// over the events, so no frame finds its data in a cache.
void measureFrames(benchmark::State& state, Stage& stage)
{
    std::mt19937_64 random(stage.shown->eventCount);
    const auto chance = [&] { return std::generate_canonical<double, 53>(random); };
    const ui::Viewport whole = ui::Viewport::of(stage.shown->span);
    std::vector<DurationNs> all;
    double worstMs = 0;
    double worstProcessorMs = 0;
    for (int halvings = 0; std::ldexp(whole.lengthNs, -halvings) > microsecond; ++halvings) {
        std::vector<DurationNs> times;
        std::vector<DurationNs> processorTimes;
        for (int frame = 0; frame < framesPerZoom; ++frame) {
            const std::size_t before = stage.frames;
            const TimeNs beginNs = steadyClockNs();
            const DurationNs usedNs = processorNs(CLOCK_THREAD_CPUTIME_ID);
            stage.view().setViewport(whole.zoomed(std::ldexp(1 - 0.01 * chance(), -halvings), chance()));
            stage.view().scrollBy(static_cast<int>(chance() * stage.view().scene().layout().height) -
                                  stage.view().area().scrollY - 400);
            stage.view().setPointer({QPointF(300 + 1500 * chance(), 50 + 700 * chance())});
            while (stage.frames == before)
                QCoreApplication::processEvents();
            times.push_back(steadyClockNs() - beginNs);
            processorTimes.push_back(processorNs(CLOCK_THREAD_CPUTIME_ID) - usedNs);
        }
        worstProcessorMs = std::max(worstProcessorMs, percentileMs(processorTimes, 0.95));
        worstMs = std::max(worstMs, percentileMs(times, 0.95));
        all.insert(all.end(), times.begin(), times.end());
    }
    state.counters["frame_p50_ms"] = percentileMs(all, 0.5);
    state.counters["frame_p95_ms"] = percentileMs(all, 0.95);
    state.counters["frame_p95_worst_zoom_ms"] = worstMs;
    state.counters["frame_p95_worst_zoom_cpu_ms"] = worstProcessorMs;
}

/// Its time is from opening to the first frame that shows the whole run.
void openAndBrowse(benchmark::State& state)
{
    const std::string path = recordingOf(state.range(0));
    for ([[maybe_unused]] const auto once : state) {
        Stage stage;
        QThreadPool::globalInstance()->waitForDone();
        malloc_trim(0);
        const double emptyBytes = residentBytes();
        const TimeNs beginNs = steadyClockNs();
        const DurationNs usedNs = processorNs(CLOCK_PROCESS_CPUTIME_ID);
        open(stage, path);
        DurationNs stallNs = runUntil([&] { return stage.shown && stage.shown->eventCount > 0; });
        state.counters["first_events_s"] = secondsSince(beginNs);
        stallNs = std::max(stallNs, runUntil([&] { return stage.showsAll(); }));
        state.SetIterationTime(secondsSince(beginNs));
        state.counters["open_cpu_s"] = static_cast<double>(processorNs(CLOCK_PROCESS_CPUTIME_ID) - usedNs) / second;
        stallNs = std::max(stallNs, runUntil([&] { return stage.page.isFilled(); }));
        state.counters["nvtx_projected_s"] = secondsSince(beginNs);
        state.counters["longest_stall_ms"] = static_cast<double>(stallNs) / millisecond;
        if (stage.shown->state != RunState::Complete) {
            state.SkipWithError(stage.shown->notices.back().message.c_str());
            break;
        }
        measureFrames(state, stage);
        // The other pages leave each block's totals behind, and those count too.
        benchmark::DoNotOptimize(kernelTable(*stage.shown, TimeRange::all()));
        state.counters["bytes_per_event"] =
            (residentBytes() - emptyBytes) / static_cast<double>(stage.shown->eventCount);
    }
}

bool holdsEvents(const Chunk& chunk)
{
    return chunk.type >= ChunkType::Kernels && chunk.type <= ChunkType::Ranges;
}

/// A second thread compresses and writes a run at the second argument's thousands of events a second, as a recorder
/// would, while the page follows. The lag is from the writing of a chunk to the first frame that has it.
void followLive(benchmark::State& state)
{
    std::vector<Chunk> chunks;
    RecordingReader reader = orThrow(RecordingReader::open(recordingOf(state.range(0))));
    while (std::optional<Chunk> chunk = orThrow(reader.next()))
        chunks.push_back(std::move(*chunk));
    const DurationNs nsPerThousand = second / state.range(1);

    for ([[maybe_unused]] const auto once : state) {
        Stage stage;
        const TemporaryFolder folder = orThrow(TemporaryFolder::create());
        const auto writer = orThrow(RecordingWriter::create(folder.file("live.wgp"), false));
        using Progress = std::vector<std::pair<std::uint64_t, TimeNs>>;
        Progress written;
        Progress painted;
        QObject::connect(&stage.view(), &ui::TimelineView::painted, &stage.page,
                         [&] { painted.emplace_back(stage.shown ? stage.shown->eventCount : 0, steadyClockNs()); });
        open(stage, folder.file("live.wgp"));
        const TimeNs beginNs = steadyClockNs();
        std::jthread recorder([&] {
            std::uint64_t events = 0;
            for (const Chunk& chunk : chunks) {
                std::this_thread::sleep_for(std::chrono::nanoseconds(
                    beginNs + static_cast<DurationNs>(events / 1000) * nsPerThousand - steadyClockNs()));
                writer->write(chunk);
                if (holdsEvents(chunk))
                    written.emplace_back(events += recordCount(chunk), steadyClockNs());
            }
        });
        const DurationNs stallNs = runUntil([&] { return stage.showsAll(); });
        const double seconds = secondsSince(beginNs);
        recorder.join();

        std::vector<DurationNs> lags;
        for (const auto& chunk : written) {
            if (const auto frame = std::lower_bound(painted.begin(), painted.end(), std::pair(chunk.first, TimeNs{0}));
                frame != painted.end())
                lags.push_back(frame->second - chunk.second);
        }
        state.SetIterationTime(seconds);
        state.counters["events_per_s"] = static_cast<double>(stage.shown->eventCount) / seconds;
        state.counters["frames_per_s"] = static_cast<double>(painted.size()) / seconds;
        state.counters["lag_p95_ms"] = percentileMs(lags, 0.95);
        state.counters["longest_stall_ms"] = static_cast<double>(stallNs) / millisecond;
    }
}

} // namespace
} // namespace wg::bench

int main(int argc, char** argv)
{
    using namespace wg;
    qputenv("QT_QPA_PLATFORM", "offscreen");
    benchmark::Initialize(&argc, argv);
    const QApplication application(argc, argv);
    ui::applyTheme(ui::ThemeChoice::Light);
    const auto add = [](const char* name, void (*function)(benchmark::State&)) {
        return benchmark::RegisterBenchmark(name, function)
            ->Iterations(1)
            ->UseManualTime()
            ->Unit(benchmark::kMillisecond);
    };
    add("open", bench::openAndBrowse)->Arg(1)->Arg(10)->Arg(100);
    add("live", bench::followLive)->Args({1, 100})->Args({20, 2000})->Args({20, 5000});
    try {
        benchmark::RunSpecifiedBenchmarks();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "timeline-bench: %s\n", error.what());
        return 2;
    }
    return 0;
}
