#include "tests/support/test_files.h"
#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "ui/flame/flame_page.h"
#include "ui/flame/flame_view.h"
#include "ui/kit/widgets/table_view.h"

#include <QComboBox>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QTest>
#include <gtest/gtest.h>

namespace wg::ui::test {
namespace {

using wg::test::runFromText;

const std::string stacks = R"(
    range step 0 10us
    call cudaLaunchKernel 1us 1us corr=1
    kernel gemm 1ms 6ms corr=1 stack=main/backward
    kernel gemm 10ms 3ms stack=main/forward
    kernel relu 20ms 1ms stack=main/forward
    kernel tiny 30ms 1us stack=main/log
)";

struct ShownFlame : ShownPage<FlamePage> {
    explicit ShownFlame(const std::string& text = stacks) : ShownPage(runFromText(text)) {}

    /// The boxes of a row, from the left.
    std::vector<FlameBox> row(int depth) const
    {
        std::vector<FlameBox> boxes = view.boxes();
        std::erase_if(boxes, [&](const FlameBox& box) { return box.rect.top() != depth * flameRowHeight; });
        return boxes;
    }
    double widthShare(int depth, std::size_t index) const
    {
        return row(depth).at(index).rect.width() / view.viewport()->width();
    }
    QPoint centre(int depth, std::size_t index) const { return row(depth).at(index).rect.center().toPoint(); }
    bool says(const QString& text) const { return visibleText(page).contains(text); }
    void choose(const char* box, int index)
    {
        page.findChild<QComboBox*>(box)->setCurrentIndex(index);
        waitUntilFilled(page);
    }
    void press(const QString& caption)
    {
        for (QPushButton* button : page.findChildren<QPushButton*>()) {
            if (button->isVisible() && button->text().contains(caption))
                return QTest::mouseClick(button, Qt::LeftButton);
        }
        FAIL() << "no such button";
    }

    FlameView& view = *page.findChild<FlameView*>();
};

TEST(FlamePage, WidthsAreSharesOfGpuTimeAndSliversAreMerged)
{
    const ShownFlame shown;
    ASSERT_EQ(shown.row(2).size(), 3U);
    EXPECT_NEAR(shown.widthShare(2, 0), 0.6, 0.001);
    EXPECT_NEAR(shown.widthShare(2, 1), 0.4, 0.001);
    EXPECT_EQ(shown.row(2)[2].role, FlameBox::Role::Rest);
    EXPECT_NEAR(shown.row(2)[2].rect.right(), shown.view.viewport()->width(), 0.01);
}

TEST(FlamePage, ADoubleClickZoomsAndEscapeUndoesIt)
{
    const ShownFlame shown;
    QTest::mouseDClick(shown.view.viewport(), Qt::LeftButton, {}, shown.centre(2, 1));
    EXPECT_EQ(shown.row(1).at(0).role, FlameBox::Role::Ancestor);
    EXPECT_NEAR(shown.widthShare(3, 0), 0.75, 0.001);
    QTest::keyClick(&shown.view, Qt::Key_Escape);
    EXPECT_NEAR(shown.widthShare(3, 0), 0.6, 0.001);
}

TEST(FlamePage, KeysReachEveryNodeAndAKernelIsSelectedEverywhere)
{
    const ShownFlame shown;
    for (const Qt::Key key : {Qt::Key_Down, Qt::Key_Down, Qt::Key_Right, Qt::Key_Right, Qt::Key_Down})
        QTest::keyClick(&shown.view, key);
    EXPECT_EQ(shown.document.selection().kernel, wg::test::kernelNamed(*shown.document.run(), "tiny"));
    EXPECT_NEAR(shown.widthShare(3, 0), 1, 0.001);
}

TEST(FlamePage, AKernelSelectedElsewhereBecomesCurrent)
{
    ShownFlame shown;
    shown.document.selectKernel(wg::test::kernelNamed(*shown.document.run(), "relu"));
    EXPECT_TRUE(shown.says("1.00 ms, 10.0% of GPU time, in 1 launch"));
}

TEST(FlamePage, SearchCountsMatchesFiltersTheTableAndStepsThrough)
{
    ShownFlame shown;
    shown.page.find();
    auto* field = shown.page.findChild<QLineEdit*>();
    QTest::keyClicks(field, "GEMM");
    EXPECT_TRUE(shown.says("2 matches, 90.0%"));
    EXPECT_EQ(shown.page.findChild<TableView*>()->model()->rowCount(), 1);
    for (const char* figures : {"6.00 ms,", "3.00 ms,", "6.00 ms,"}) {
        QTest::keyClick(field, Qt::Key_Return);
        EXPECT_TRUE(shown.says(figures));
    }
}

TEST(FlamePage, JumpsToALaunchOfTheChosenNode)
{
    ShownFlame shown;
    TimeRange revealed;
    QObject::connect(&shown.document, &Document::rangeRevealRequested, [&](TimeRange range) { revealed = range; });
    QTest::mouseClick(shown.view.viewport(), Qt::LeftButton, {}, shown.centre(2, 1));
    shown.press("Timeline");
    EXPECT_EQ(revealed, (TimeRange{10 * millisecond, 13 * millisecond}));
}

TEST(FlamePage, BottomUpAndRangesReshapeTheGraph)
{
    ShownFlame shown;
    shown.choose("Direction", 1);
    EXPECT_NEAR(shown.widthShare(1, 0), 0.9, 0.001);
    shown.choose("Direction", 0);
    shown.choose("Group by", 1);
    EXPECT_NEAR(shown.widthShare(1, 0), 0.6, 0.001);
    EXPECT_TRUE(shown.says("60.0% is in a range"));
}

TEST(FlamePage, FollowsTheSelectedRange)
{
    ShownFlame shown;
    shown.document.selectRange(TimeRange{9 * millisecond, 25 * millisecond});
    waitUntilFilled(shown.page);
    EXPECT_EQ(shown.row(2).size(), 1U);
    shown.document.selectRange(TimeRange{25 * millisecond, 26 * millisecond});
    waitUntilFilled(shown.page);
    EXPECT_EQ(shown.page.emptyTitle(), "No GPU work in this range");
}

TEST(FlamePage, TheZoomStaysOnItsNodeWhileTheRunGrows)
{
    ShownFlame shown;
    QTest::mouseDClick(shown.view.viewport(), Qt::LeftButton, {}, shown.centre(2, 1));
    shown.document.growRun(runFromText(stacks + "kernel relu 40ms 8ms stack=main/forward"));
    waitUntilFilled(shown.page);
    ASSERT_EQ(shown.row(2).size(), 1U);
    EXPECT_NEAR(shown.widthShare(3, 0), 0.75, 0.001);
    EXPECT_TRUE(shown.says("12.0 ms,"));
}

TEST(FlamePage, ScrollsToADeepNode)
{
    std::string path = "main";
    for (int i = 0; i < 80; ++i)
        path += "/f" + std::to_string(i);
    ShownFlame shown("kernel deep 0 10 stack=" + path);
    shown.document.selectKernel(KernelId(0));
    EXPECT_EQ(shown.view.verticalScrollBar()->value() + shown.view.viewport()->height(), 83 * flameRowHeight);
}

TEST(FlamePage, WithoutStacksItOffersToRunAgain)
{
    for (const bool hasRanges : {false, true}) {
        ShownFlame shown(hasRanges ? "kernel k 0 10\nrange step 0 10" : "kernel k 0 10");
        EXPECT_EQ(shown.page.emptyTitle(), hasRanges ? "" : "No call stacks in this run");
        QString collector;
        QObject::connect(&shown.document, &Document::runAgainRequested, [&](const QString& name) { collector = name; });
        shown.press("Run again");
        EXPECT_EQ(collector, "stacks");
    }
}

} // namespace
} // namespace wg::ui::test
