// Measures how long the real memory page takes to open a file of many allocations.
//
// Usage: memory-speed FILE [MILLIONS]
//
// With MILLIONS it first writes a made-up training run of that many tensors to FILE.

#include "core/format/memory_records.h"
#include "core/format/recording_writer.h"
#include "core/format/source_writer.h"
#include "tests/bench/stage.h"
#include "ui/kit/theme/theme.h"
#include "ui/memory/memory_page.h"

#include <QApplication>
#include <fmt/format.h>
#include <random>

namespace wg::bench {
namespace {

constexpr std::uint32_t tensorsInStep = 400;
constexpr DurationNs tensorIntervalNs = 15 * microsecond;

/// Each step allocates its tensors with a kernel for each, and frees them in reverse.
void writeSteps(SourceWriter& out, std::uint64_t steps)
{
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): runs must repeat
    std::vector<AllocationRecord> tensors;
    std::vector<std::uint32_t> shapes;
    for (std::uint32_t i = 0; i < tensorsInStep; ++i) {
        const std::uint32_t frame = out.define(FrameRecord{FrameKind::Python, "forward", "model.py", 1 + i});
        tensors.push_back({0, static_cast<std::int64_t>(512 * (1 + random() % 8192)), 0, Allocator::Tensor,
                           0x7F00'0000'0000 + (std::uint64_t{i} << 22), out.define(StackRecord{0, frame})});
        shapes.push_back(out.define(ShapeRecord{out.string("kernel" + std::to_string(i % 37))}));
    }
    TimeNs now = 0;
    for (std::uint64_t step = 0; step < steps; step += 4) {
        std::vector<AllocationRecord> records;
        std::vector<TensorTotalsRecord> totals;
        std::vector<KernelRecord> kernels;
        std::int64_t bytes = 0;
        for (std::uint32_t i = 0; i < 8 * tensorsInStep; ++i) {
            const std::uint32_t place = i % (2 * tensorsInStep);
            const bool isTaken = place < tensorsInStep;
            AllocationRecord& record = records.emplace_back(tensors[isTaken ? place : 2 * tensorsInStep - 1 - place]);
            record.startNs = now += tensorIntervalNs + static_cast<DurationNs>(random() % 1000);
            record.bytes *= isTaken ? 1 : -1;
            bytes += record.bytes;
            if (isTaken)
                kernels.push_back({.startNs = now, .durationNs = tensorIntervalNs / 2, .shape = shapes[place]});
            if (i % 50 == 49)
                totals.push_back({now, 0, bytes, std::int64_t{tensorsInStep} << 22});
        }
        out.write(records);
        out.write(totals);
        out.write(kernels);
    }
}

Status generate(const std::string& path, std::uint64_t tensors)
{
    const auto file = RecordingWriter::create(path, true);
    WG_TRY(file);
    (*file)->write(encodeOne(RunStartRecord{.producer = "memory-speed", .collectors = {"trace", "memory"}}));
    SourceWriter out(**file, 1);
    writeSteps(out, tensors / tensorsInStep);
    (*file)->write(encodeOne(RunEndRecord{static_cast<TimeNs>(2 * tensors) * (tensorIntervalNs + 1000)}));
    return (*file)->status();
}

Status measure(const std::string& path)
{
    ui::Document document;
    ui::MemoryPage page(document);
    page.setFixedSize(1920, 1080);
    page.show();
    const TimeNs beginNs = steadyClockNs();
    WG_TRY(document.open(QString::fromStdString(path)));
    runUntil([&] { return document.state() != ui::Document::State::Loading; });
    const TimeNs readNs = steadyClockNs();
    const DurationNs stalledNs = runUntil([&] { return page.isFilled(); });
    page.repaint();
    if (!document.run() || document.run()->memory.empty())
        return Error{"the file has no allocations"};
    fmt::print("{} allocations and {} events: read in {} ms, all on the page in {} ms; longest stall {} ms\n",
               document.run()->memory.front().allocations.size(), document.run()->eventCount,
               (readNs - beginNs) / millisecond, (steadyClockNs() - beginNs) / millisecond, stalledNs / millisecond);
    return {};
}

} // namespace
} // namespace wg::bench

int main(int argc, char** argv)
{
    try {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        const QApplication application(argc, argv);
        wg::ui::applyTheme(wg::ui::ThemeChoice::Light);
        wg::Status status = argc == 3   ? wg::bench::generate(argv[1], std::stoull(argv[2]) * 1'000'000)
                            : argc == 2 ? wg::Status()
                                        : wg::Error{"usage: memory-speed FILE [MILLIONS]"};
        if (status)
            status = wg::bench::measure(argv[1]);
        if (status)
            return 0;
        qWarning("%s", status.error().message.c_str());
    } catch (const std::exception& error) {
        qWarning("%s", error.what());
    }
    return 2;
}
