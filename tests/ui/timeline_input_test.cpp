#include "core/store/intake/run_builder.h"
#include "tests/support/test_files.h"
#include "tests/ui/timeline_fixture.h"
#include "ui/timeline/search_bar.h"

#include <QLineEdit>

namespace wg::ui {
namespace {

using test::ShownTimeline;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view twoSteps = R"(
    range step 0 4ms
    range inner 0 1ms depth=1
    call cudaLaunchKernel 100us 200us corr=1
    kernel gemm 1ms 2ms corr=1 grid=640
    range load_batch 4ms 3ms
    call cudaGraphLaunch 7ms 200us corr=2
    kernel gemm 7500us 1ms corr=2 grid=640
    kernel relu 9ms 1ms corr=2 stream=8
    end 12ms)";

void turnWheel(QWidget& widget, QPoint point, int notches)
{
    QWheelEvent event(point, widget.mapToGlobal(point), {}, {0, 120 * notches}, {}, {}, Qt::NoScrollPhase, false);
    QCoreApplication::sendEvent(&widget, &event);
}

TEST(TimelineInput, WheelDragAndKeysMoveTheView)
{
    const ShownTimeline shown(twoSteps);
    shown.showAllWork();
    TimelineView& view = shown.view();
    const QPoint point = shown.at("Stream 7", 5 * millisecond);
    const double wholeNs = view.viewport().lengthNs;
    turnWheel(view, point, 5);
    EXPECT_LT(view.viewport().lengthNs, wholeNs / 3);
    EXPECT_NEAR(view.area().x(5 * millisecond), point.x(), 5);

    const TimeNs grabbed = view.area().timeAt(point.x());
    ShownTimeline::drag(view, point, point + QPoint(120, 0));
    EXPECT_NEAR(view.area().x(grabbed), point.x() + 120, 1);
    EXPECT_FALSE(view.picked());

    const auto after = [&](Qt::Key key) {
        const Viewport before = view.viewport();
        shown.key(key);
        return Viewport{view.viewport().beginNs - before.beginNs, view.viewport().lengthNs - before.lengthNs};
    };
    EXPECT_LT(after(Qt::Key_W).lengthNs, 0);
    EXPECT_GT(after(Qt::Key_S).lengthNs, 0);
    EXPECT_LT(after(Qt::Key_A).beginNs, 0);
    EXPECT_GT(after(Qt::Key_D).beginNs, 0);
    shown.key(Qt::Key_Home);
    EXPECT_TRUE(view.viewport().range().contains(shown.document.run()->span));
}

TEST(TimelineInput, AHeldKeyKeepsZooming)
{
    const ShownTimeline shown(twoSteps);
    QTest::keyPress(&shown.view(), Qt::Key_W);
    EXPECT_TRUE(test::waitUntil([&] { return shown.view().viewport().lengthNs < 4 * millisecond; }));
    QTest::keyRelease(&shown.view(), Qt::Key_W);
    const Viewport released = shown.view().viewport();
    QTest::qWait(50);
    EXPECT_EQ(shown.view().viewport(), released);
}

TEST(TimelineInput, AClickedKernelIsSelectedEverywhereAndLeadsToItsLaunch)
{
    const ShownTimeline shown(twoSteps);
    shown.click(shown.at("Stream 7", 2 * millisecond));
    EXPECT_EQ(shown.document.selection().kernel, wg::test::kernelNamed(*shown.document.run(), "gemm"));
    EXPECT_THAT(shown.text(), AllOf(HasSubstr("2.00 ms"), HasSubstr("640"), HasSubstr("900 µs"), HasSubstr("inner")));
    shown.key(Qt::Key_Right);
    EXPECT_EQ(shown.view().picked()->event.startNs, 7500 * microsecond);
    shown.key(Qt::Key_G);
    EXPECT_EQ(shown.pickedName(), "cudaGraphLaunch");
    EXPECT_EQ(shown.view().link().value().work.size(), 2U);
    shown.key(Qt::Key_Escape);
    EXPECT_FALSE(shown.view().picked());
}

TEST(TimelineInput, AClickedGapSaysWhatTheHostWasDoing)
{
    const ShownTimeline shown(twoSteps);
    EXPECT_EQ(shown.drawing("GPU 0").gaps.at(0).label, "idle 4.50 ms · host code in load_batch");
    shown.click(shown.at("Stream 7", 5 * millisecond));
    EXPECT_EQ(shown.view().picked().value().gap, (TimeRange{3 * millisecond, 7500 * microsecond}));
    EXPECT_THAT(shown.text(), HasSubstr("host code in load_batch"));
}

TEST(TimelineInput, ADraggedRangeSnapsToEventsAndGoesBothWays)
{
    ShownTimeline shown(twoSteps);
    shown.document.showPage("timeline");
    ShownTimeline::drag(shown.view(), shown.at("Stream 7", 3 * millisecond) - QPoint(3, 0),
                        shown.at("Stream 7", millisecond) + QPoint(3, 0), Qt::ShiftModifier);
    EXPECT_EQ(shown.document.selection().range, (TimeRange{millisecond, 3 * millisecond}));
    EXPECT_THAT(shown.text(), HasSubstr("2.00 ms (100%)"));

    shown.click({600, 10});
    EXPECT_FALSE(shown.document.selection().range);
    shown.document.goBack();
    EXPECT_EQ(shown.view().range(), (TimeRange{millisecond, 3 * millisecond}));
    shown.document.revealRange({5 * millisecond, 6 * millisecond});
    EXPECT_NEAR(shown.view().viewport().lengthNs, 1.5e6, 1);
}

TEST(TimelineInput, LanesFoldAndReorderByMouseAndKeyboard)
{
    const ShownTimeline shown(twoSteps);
    shown.showAllWork();
    shown.click(shown.header("NVTX"));
    EXPECT_EQ(shown.drawing("NVTX").rows.size(), 1U);

    ShownTimeline::drag(shown.view(), shown.header("Stream 8"), shown.header("NVTX on GPU"));
    const std::string process = shown.titles().at(4);
    ShownTimeline::drag(shown.view(), shown.header("GPU 0"), shown.header("CUDA calls"));
    EXPECT_THAT(shown.titles(),
                ElementsAre(process, "NVTX", "CUDA calls", "GPU 0", "Stream 8", "NVTX on GPU", "Stream 7"));

    shown.click(shown.header("GPU 0"));
    EXPECT_EQ(shown.titles().back(), "GPU 0");
    EXPECT_EQ(shown.drawing("GPU 0").rows.at(0).columns.at(100).busy, 1);

    shown.key(Qt::Key_Down);
    shown.key(Qt::Key_Down);
    shown.key(Qt::Key_Down, Qt::ControlModifier);
    EXPECT_THAT(shown.titles(), ElementsAre(process, "CUDA calls", "NVTX", "GPU 0"));
    shown.key(Qt::Key_P);
    EXPECT_EQ(shown.titles().front(), "NVTX");
}

TEST(TimelineInput, SearchCountsAndStepsAndOpensFoldedGroups)
{
    ShownTimeline shown(twoSteps);
    shown.click(shown.header("GPU 0"));
    QLineEdit& field = shown.page.search().field();
    shown.page.find();
    QTest::keyClicks(&field, "GEM");
    EXPECT_THAT(shown.text(), HasSubstr("2 matches · 3.00 ms in all"));
    QTest::keyClick(&field, Qt::Key_Return);
    EXPECT_THAT(shown.text(), HasSubstr("1 of 2"));
    QTest::keyClick(&field, Qt::Key_Return, Qt::ShiftModifier);
    EXPECT_THAT(shown.text(), HasSubstr("2 of 2"));
    EXPECT_EQ(shown.view().picked().value().event.startNs, 7500 * microsecond);
    EXPECT_NE(shown.view().grab().toImage().pixel(shown.at("Stream 8", 9100 * microsecond)), kernelColor("relu").rgb());
    QTest::keyClicks(&field, "x");
    EXPECT_THAT(shown.text(), HasSubstr("No matches"));

    shown.document.revealKernel(wg::test::kernelNamed(*shown.document.run(), "relu"));
    EXPECT_THAT(shown.text(), HasSubstr("1 of 1"));
    EXPECT_EQ(shown.pickedName(), "relu");
}

TEST(TimelineInput, EscapeLeavesTheSearchAndKeepsItsMatch)
{
    ShownTimeline shown(twoSteps);
    QLineEdit& field = shown.page.search().field();
    shown.page.find();
    QTest::keyClicks(&field, "relu");
    QTest::keyClick(&field, Qt::Key_Return);
    EXPECT_THAT(shown.text(), HasSubstr("1 of 1"));
    QTest::keyClick(&field, Qt::Key_Escape);
    EXPECT_TRUE(field.text().isEmpty());
    EXPECT_TRUE(shown.view().hasFocus());
    EXPECT_EQ(shown.pickedName(), "relu");
}

TEST(TimelineInput, TheOverviewMovesTheView)
{
    const ShownTimeline shown(twoSteps);
    shown.view().setViewport(Viewport::of({0, millisecond}));
    const QRect plot = shown.view().area().plot();
    const auto at = [&](int twelfths) { return QPoint(plot.left() + plot.width() * twelfths / 12, 20); };
    ShownTimeline::drag(shown.page.timeline().overview(), at(6), at(9));
    EXPECT_NEAR(shown.view().viewport().beginNs, 6e6, 3e4);
    EXPECT_NEAR(shown.view().viewport().endNs(), 9e6, 3e4);
    ShownTimeline::drag(shown.page.timeline().overview(), at(7), at(3));
    EXPECT_NEAR(shown.view().viewport().beginNs, 2e6, 5e4);
}

TEST(TimelineInput, FollowsALiveRunUntilTheUserMovesAndResumesOnAKey)
{
    const auto growing = [](int seconds) {
        std::vector<Chunk> chunks =
            wg::test::chunksFromText("kernel a 0 1s every=1s repeat=" + std::to_string(seconds));
        RunBuilder builder;
        for (const Chunk& chunk : chunks)
            EXPECT_TRUE(chunk.type == ChunkType::RunEnd || builder.add(chunk));
        return builder.snapshot();
    };
    ShownTimeline shown(growing(10));
    shown.document.growRun(growing(20));
    EXPECT_NEAR(shown.view().viewport().endNs(), 20e9, 2e8);
    EXPECT_THAT(shown.text(), HasSubstr("Following"));

    shown.key(Qt::Key_A);
    const Viewport held = shown.view().viewport();
    shown.document.growRun(growing(30));
    EXPECT_EQ(shown.view().viewport(), held);
    shown.key(Qt::Key_L);
    EXPECT_NEAR(shown.view().viewport().endNs(), 30e9, 2e8);
}

TEST(TimelineInput, TwoViewsCanShareTheirZoom)
{
    const ShownTimeline longer(twoSteps);
    const ShownTimeline shorter("kernel a 0 2ms");
    QObject::connect(&longer.view(), &TimelineView::viewMoved, &shorter.view(), &TimelineView::setViewport);
    QObject::connect(&shorter.view(), &TimelineView::viewMoved, &longer.view(), &TimelineView::setViewport);
    shorter.view().setViewport({1e6, 5e5});
    EXPECT_EQ(longer.view().viewport(), (Viewport{1e6, 5e5}));
    longer.view().setViewport({8e6, 1e6});
    EXPECT_EQ(longer.view().viewport(), (Viewport{8e6, 1e6}));
    EXPECT_EQ(shorter.view().viewport().lengthNs, 1e6);
}

TEST(TimelineInput, AnotherRunForgetsThePickAndTheSearch)
{
    ShownTimeline shown(twoSteps);
    shown.click(shown.at("Stream 8", 9500 * microsecond));
    shown.page.search().field().setText("relu");
    shown.document.setRun(wg::test::runFromText("kernel only 0 1ms"));
    EXPECT_THAT(shown.text(), HasSubstr("Click an event"));
    EXPECT_THAT(shown.titles(), ElementsAre("GPU 0", "Stream 7"));
    EXPECT_TRUE(shown.page.search().field().text().isEmpty());
}

} // namespace
} // namespace wg::ui
