#include "core/format/codec.h"
#include "core/store/intake/run_builder.h"
#include "tests/ui/timeline_fixture.h"

namespace wg::ui {
namespace {

using test::ShownTimeline;
using testing::ElementsAre;
using testing::HasSubstr;

std::size_t columnAt(const ShownTimeline& shown, TimeNs time)
{
    return static_cast<std::size_t>(shown.view().area().x(time) - ScreenArea::headerWidth);
}

TEST(TimelineDrawing, LanesAreByGpuThenThreadThenMetric)
{
    const ShownTimeline shown(R"(
        point nvml.power 0 100
        host main.py/wait 0 1ms waiting
        call cudaLaunchKernel 10us 5us corr=1
        range step 0 1ms
        kernel b 20us 5us stream=40 graph
        kernel c 30us 5us stream=41 graph
        kernel a 20us 500us corr=1)");
    EXPECT_EQ(shown.titles().back(), "GPU 0 metrics");
    shown.click(shown.header("GPU 0 metrics"));
    EXPECT_THAT(shown.titles(),
                ElementsAre("GPU 0", "NVTX on GPU", "Stream 7", "Graphs, other streams", HasSubstr("pid 100"), "NVTX",
                            "CUDA calls", "Host samples", "GPU 0 metrics", "Power"));
    EXPECT_EQ(shown.drawing("Graphs, other streams").rows.size(), 1U);
    EXPECT_EQ(shown.name(shown.drawing("NVTX on GPU").rows.at(0).bars.at(0).type), "step");
}

TEST(TimelineDrawing, OverlappingKernelsOfOneStreamAllShow)
{
    const ShownTimeline shown("kernel a 0 100us\nkernel b 50us 100us\nkernel c 60us 10us");
    std::vector<std::string> names;
    for (const RowDrawing& row : shown.drawing("Stream 7").rows)
        names.push_back(shown.name(row.bars.at(0).type));
    EXPECT_THAT(names, ElementsAre("a", "b", "c"));
}

TEST(TimelineDrawing, ZoomedOutItShowsDensityAndLosesNoLongKernelOrGap)
{
    const ShownTimeline shown(R"(
        kernel dense 0 9us repeat=40000 every=10us
        kernel long 400ms 20ms
        kernel sparse 420ms 2us repeat=10000 every=10us
        kernel longish 520ms 100us
        kernel sparse 520100us 2us repeat=10000 every=10us
        kernel dense 800ms 9us repeat=20000 every=10us)");
    shown.showAllWork();
    const RowDrawing row = shown.drawing("Stream 7").rows.at(0);
    ASSERT_EQ(row.bars.size(), 1U);
    EXPECT_EQ(shown.name(row.bars[0].type), "long");
    EXPECT_NEAR(row.columns[columnAt(shown, 200 * millisecond)].busy, 0.9, 0.02);
    EXPECT_NEAR(row.columns[columnAt(shown, 470 * millisecond)].busy, 0.2, 0.02);
    EXPECT_EQ(shown.name(row.columns[columnAt(shown, 520050 * microsecond)].longest), "longish");
    EXPECT_FALSE(row.columns[columnAt(shown, 700 * millisecond)].longest.valid());
    EXPECT_THAT(shown.drawing("GPU 0").gaps.at(0).label, HasSubstr("180 ms"));

    shown.click(shown.at("Stream 7", 520050 * microsecond));
    EXPECT_EQ(shown.pickedName(), "longish");
}

TEST(TimelineDrawing, PixelsHaveTheKernelsColourInEitherTheme)
{
    const ShownTimeline shown("kernel a 0 1ms\nkernel b 2ms 1ms");
    for (const ThemeChoice choice : {ThemeChoice::Dark, ThemeChoice::Light}) {
        applyTheme(choice);
        const QImage image = shown.view().grab().toImage();
        EXPECT_EQ(image.pixel(shown.at("Stream 7", 100 * microsecond)), kernelColor("a").rgb());
        EXPECT_EQ(image.pixel(shown.at("Stream 7", 2100 * microsecond)), kernelColor("b").rgb());
        EXPECT_EQ(image.pixel(shown.at("Stream 7", 1530 * microsecond)), theme().surface.rgb());
    }
}

TEST(TimelineDrawing, PausesAndLossesAreMarkedAndExplained)
{
    std::vector<Chunk> chunks = wg::test::chunksFromText("kernel a 0 1ms\npause replay 2ms 1ms\nkernel a 9ms 1ms");
    const TimeNs zero = decode<RunStartRecord>(chunks.front())->front().startNs;
    const SourceNumber source = std::ranges::find(chunks, ChunkType::Kernels, &Chunk::type)->source;
    chunks.insert(chunks.end() - 1,
                  encodeOne(LossRecord{zero + 6 * millisecond, zero + 7 * millisecond, 1234}, source));
    RunBuilder builder;
    for (const Chunk& chunk : chunks)
        ASSERT_TRUE(builder.add(chunk));
    const ShownTimeline shown(builder.snapshot());

    const std::vector<Band> bands = shown.view().drawList().bands;
    ASSERT_EQ(bands.size(), 2U);
    EXPECT_EQ(bands[1].kind, Band::Kind::Loss);
    EXPECT_NEAR(bands[1].extent.left, static_cast<double>(columnAt(shown, 6 * millisecond)), 1);
    EXPECT_EQ(shown.drawing("GPU 0").gaps.size(), 3U); // Before, between and after.
    const auto hover = [&](TimeNs time) {
        return hoverFacts(shown.view().scene(), shown.view().area(), shown.at("Stream 7", time), {}).value().title;
    };
    EXPECT_EQ(hover(2500 * microsecond), "replay");
    EXPECT_EQ(hover(6500 * microsecond), "1,234 records");
}

TEST(TimelineDrawing, OnlyTheTimeOutsideAPauseIsMarkedIdle)
{
    const ShownTimeline shown(R"(
        kernel a 0 1ms
        pause off 1ms 4ms
        kernel a 5ms 1ms
        pause off 6ms 2ms
        kernel a 9ms 1ms)");
    const std::vector<GapDrawing> gaps = shown.drawing("GPU 0").gaps;
    ASSERT_EQ(gaps.size(), 1U);
    EXPECT_NEAR(gaps[0].extent.left, static_cast<double>(columnAt(shown, 8 * millisecond)), 1);
    EXPECT_THAT(gaps[0].label, HasSubstr("1.00 ms"));
}

TEST(TimelineDrawing, ATrackIsBlankBeforeItsFirstPoint)
{
    const ShownTimeline shown("kernel a 0 10ms\npoint nvml.power 5ms 350");
    shown.click(shown.header("GPU 0 metrics"));
    const TrackDrawing track = shown.drawing("Power").track.value();
    EXPECT_TRUE(track.columns[columnAt(shown, 2 * millisecond)].empty());
    EXPECT_EQ(track.columns[columnAt(shown, 7 * millisecond)].high, 350);
    const auto hover = [&](TimeNs time) {
        return hoverFacts(shown.view().scene(), shown.view().area(), shown.at("Power", time), {}).value().title;
    };
    EXPECT_EQ(hover(2 * millisecond), "not measured");
    EXPECT_EQ(hover(7 * millisecond), "350 W");
}

TEST(TimelineDrawing, OnlyWhatIsOnScreenIsPreparedAndPinnedLanesStay)
{
    std::string text;
    for (int stream = 1; stream <= 48; ++stream)
        text += "kernel a 0 1ms stream=" + std::to_string(stream) + '\n';
    const ShownTimeline shown(text);
    EXPECT_LT(shown.view().drawList().lanes.size(), 35U);
    shown.click({ScreenArea::headerWidth - 10, shown.header("Stream 3").y()});
    shown.view().scrollBy(10'000);
    EXPECT_EQ(shown.drawing("Stream 3").top, ScreenArea::rulerHeight);
    EXPECT_NO_THROW(shown.drawing("Stream 48"));
    EXPECT_ANY_THROW(shown.drawing("Stream 2"));
}

TEST(TimelineDrawing, HostSamplesInOnePlaceAreOneBar)
{
    const ShownTimeline shown(R"(
        kernel a 0 1s
        host train.py/memcpy 0 200us repeat=1000 every=400us
        host train.py/memset 200us 200us repeat=1000 every=400us
        host other.py 400ms 100ms repeat=6 every=100ms)");
    const RowDrawing row = shown.drawing("Host samples").rows.at(0);
    ASSERT_EQ(row.bars.size(), 2U);
    EXPECT_THAT(shown.view().scene().label(row.bars[0].type), HasSubstr("train.py"));
    EXPECT_NEAR(row.bars[1].extent.left, static_cast<double>(columnAt(shown, 400 * millisecond)), 2);
}

TEST(TimelineDrawing, ANumberedLabelTakesTheRoomOfPlainText)
{
    Raster raster;
    raster.resize({200, 20}, 1);
    const auto inkOf = [&](std::string_view text) {
        raster.fill({0, 0, 200, 20}, qRgb(255, 255, 255));
        raster.text({0, 0, 200, 20}, text, Font::Small, qRgb(0, 0, 0));
        return raster.image().copy();
    };
    EXPECT_NE(inkOf("step 12345"), inkOf("step 12346"));
    EXPECT_NEAR(raster.textWidth("step 12345", Font::Small),
                QFontMetrics(font(Font::Small)).horizontalAdvance("step 12345"), 5);
}

TEST(TimelineDrawing, RangesThatPileUpOnTheGpuShareALastRow)
{
    const ShownTimeline shown(R"(
        range layer 0 8us repeat=20 every=10us
        call cudaGraphLaunch 1us 2us corr=1 repeat=20 every=10us
        kernel early 1ms 5us corr=1 repeat=20 every=10us
        kernel late 5ms 50us corr=1 repeat=20 every=100us stream=8)");
    EXPECT_EQ(shown.drawing("NVTX on GPU").rows.size(), 3U);
    shown.click(shown.at("NVTX on GPU", 6900 * microsecond) + QPoint(0, 40));
    EXPECT_EQ(shown.view().picked().value().event.endNs(), 6950 * microsecond);
}

TEST(TimelineDrawing, ARunWithoutEventsSaysSo)
{
    EXPECT_EQ(ShownTimeline("end 1s").page.emptyTitle(), "Nothing happened on a GPU");
}

} // namespace
} // namespace wg::ui
