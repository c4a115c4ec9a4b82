// Measures how long listings take to open on the real hotspots page, with nothing cached, and to scroll.
//
// Usage: listing-speed FILE
//
// Of a recording it opens the longest function, and the one in the largest cubin. Of a bare cubin it opens the longest
// function, with generated samples on every other instruction.

#include "core/analysis/hotspots/hot_places.h"
#include "core/base/system/file.h"
#include "core/format/source_writer.h"
#include "core/load/run_loader.h"
#include "tests/bench/stage.h"
#include "ui/hotspots/hotspots_page.h"
#include "ui/hotspots/sass_view.h"

#include <QApplication>
#include <QFile>
#include <QScrollBar>

#include <fmt/format.h>

#include <random>

namespace wg::bench {
namespace {

class BuildingSink : public ChunkSink {
public:
    void write(Chunk chunk) override
    {
        if (const Status added = builder.add(chunk); !added)
            throw std::runtime_error(added.error().message);
    }

    RunBuilder builder;
};

Result<RunPtr> runOfCubin(const std::string& image)
{
    const auto cubin = Cubin::open(image);
    WG_TRY(cubin);
    if (cubin->functions().empty())
        return Error{"the cubin has no functions"};
    const Cubin::Function& longest = *std::ranges::max_element(cubin->functions(), {}, &Cubin::Function::size);
    BuildingSink sink;
    sink.write(encodeOne(RunStartRecord{.producer = "listing-speed", .collectors = {"trace", "hotspots"}}));
    SourceWriter out(sink, 1);
    out.writeOne(CubinRecord{1, image});
    const std::uint32_t name = out.string(longest.symbol);
    out.writeOne(KernelRecord{.durationNs = second, .shape = out.define(ShapeRecord{.name = name, .cubin = 1})});

    const std::uint32_t function = out.define(FunctionRecord{name, 1});
    SampleIntervalRecord interval{.endNs = second, .periodLog2 = 12};
    std::mt19937 random(static_cast<std::uint32_t>(longest.size));
    for (std::uint32_t offset = 0; offset < longest.size; offset += 2 * instructionBytes) {
        for (const char* reason : {"selected", "wait", "long_scoreboard", "short_scoreboard"}) {
            interval.functions.push_back(function);
            interval.pcOffsets.push_back(offset);
            interval.reasons.push_back(out.string(reason));
            interval.samples.push_back(1 + random() % 1000);
            interval.notIssued.push_back(0);
        }
    }
    out.writeOne(interval);
    sink.write(encodeOne(RunEndRecord{.endNs = second}));
    return sink.builder.snapshot();
}

Result<RunPtr> open(const std::string& path)
{
    QFile file(QFile::decodeName(path.c_str()));
    return file.open(QIODevice::ReadOnly) && file.peek(4) == "\177ELF" ? runOfCubin(file.readAll().toStdString())
                                                                       : loadRun(path);
}

void scroll(ui::SassView& view)
{
    std::vector<DurationNs> frames;
    for (int row = 0; row < view.rowCount(); row += view.rowCount() / 500 + 1) {
        const TimeNs beginNs = steadyClockNs();
        view.verticalScrollBar()->setValue(row);
        view.repaint();
        frames.push_back(steadyClockNs() - beginNs);
    }
    fmt::print("  a frame of {} rows: median {:.1f} ms, 99th percentile {:.1f} ms\n", view.visibleRowCount(),
               percentileMs(frames, 0.5), percentileMs(frames, 0.99));
}

Status openOnPage(const RunPtr& run, const Listing& outline, const char* title)
{
    ui::Document document;
    ui::HotspotsPage page(document);
    page.setFixedSize(1920, 1080);
    auto& view = dynamic_cast<ui::SassView&>(*page.findChild<QWidget*>("sass"));
    document.setRun(run);
    const HotFunction& function = outline.function;
    document.select({.kernel = function.profile.kernels.empty() ? KernelId() : function.profile.kernels.front(),
                     .function = function.profile.function});

    const auto hasText = [&](int row) { return row < view.rowCount() && !view.row(row).tokens.empty(); };
    const auto fillsTheView = [&] {
        const int last = std::min(view.firstVisibleRow() + view.visibleRowCount(), view.rowCount()) - 1;
        return last >= 0 && hasText(view.firstVisibleRow()) && hasText(last);
    };
    const auto isWhole = [&] { return hasText(0) && hasText(static_cast<int>(outline.code->instructions.size()) - 1); };
    const TimeNs beginNs = steadyClockNs();
    const auto millisecondsUntil = [&](const auto& shown) {
        runUntil([&] { return shown() || page.isFilled(); });
        view.repaint();
        return (steadyClockNs() - beginNs) / millisecond;
    };
    page.show();
    const DurationNs firstMs = millisecondsUntil(fillsTheView);
    const DurationNs wholeMs = millisecondsUntil(isWhole);
    if (!isWhole())
        return Error{"the code could not be disassembled, or nvdisasm is missing"};
    fmt::print(
        "{}: {} instructions in a cubin of {} bytes\n  SASS on screen in {} ms; all of it, with blame, in {} ms\n",
        title, outline.code->instructions.size(), outline.code->cubin->image->size(), firstMs, wholeMs);
    runUntil([&] { return page.isFilled(); });
    scroll(view);
    return {};
}

Status measure(const std::string& path)
{
    const auto run = open(path);
    WG_TRY(run);
    const Hotspots all = hotspots(**run);
    CodeLibrary withoutSass(std::nullopt);
    std::vector<ListingPtr> outlines = listingsOf(**run, functionsMatching(**run, all, ""), withoutSass);
    std::erase_if(outlines, [](const ListingPtr& listing) { return listing->code->instructions.empty(); });
    if (outlines.empty())
        return Error{"the recording has no code"};
    const auto largestBy = [&](const auto& size) { return *std::ranges::max_element(outlines, {}, size); };
    const ListingPtr longest = largestBy([](const ListingPtr& l) { return l->code->instructions.size(); });
    const ListingPtr inLargest = largestBy([](const ListingPtr& l) { return l->code->cubin->image->size(); });
    WG_TRY(openOnPage(*run, *longest, "longest function"));
    return inLargest->code->cubin == longest->code->cubin ? Status() : openOnPage(*run, *inLargest, "largest cubin");
}

} // namespace
} // namespace wg::bench

int main(int argc, char** argv)
{
    try {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        const QApplication application(argc, argv);
        wg::ui::applyTheme(wg::ui::ThemeChoice::Light);
        const wg::Status status = argc == 2 ? wg::bench::measure(argv[1]) : wg::Error{"usage: listing-speed FILE"};
        if (status)
            return 0;
        qWarning("%s", status.error().message.c_str());
    } catch (const std::exception& error) {
        qWarning("%s", error.what());
    }
    return 2;
}
