#include "tests/support/text_job.h"
#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "tests/ui/widget_lookup.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/timeline/timeline_page.h"
#include "ui/timeline/timeline_widget.h"
#include "ui/window/main_window.h"

#include <gmock/gmock.h>

namespace wg::ui::test {
namespace {

using testing::HasSubstr;

class RanksCardTest : public testing::Test {
protected:
    void SetUp() override
    {
        const wg::test::TextJob job{.ranks = 24, .extraNs = [](int rank, int step) {
                                        return rank != 13 ? 0 : (step == 30 ? 9 : 3) * millisecond;
                                    }};
        showActive(window);
        show(job.text());
    }

    void show(const std::string& text)
    {
        document.setRun(wg::test::runFromText(text));
        document.showPage("overview");
        waitUntilFilled(*window.currentPage());
    }

    /// The process of the timeline's current lane, which must be on screen.
    std::uint32_t pidOnScreen() const
    {
        waitUntilFilled(*window.currentPage());
        for (const LaneDrawing& lane : timeline().drawList().lanes) {
            if (lane.entry == timeline().currentLane())
                return (*document.run())[lane.entry->process].pid;
        }
        return 0;
    }

    TimelineView& timeline() const { return dynamic_cast<TimelinePage&>(*window.currentPage()).timeline().view(); }
    TableView& ranks() const { return named<TableView>(window, "ranks"); }

    Document document;
    MainWindow window{document};
};

TEST_F(RanksCardTest, NamesTheStragglerAndShowsItsLongestWait)
{
    EXPECT_THAT(visibleText(window).toStdString(), HasSubstr("The straggler is pid 213: the others wait 126 ms"));
    EXPECT_EQ(ranks().currentRow(), 13);
    EXPECT_THAT(visibleText(window).toStdString(), HasSubstr("24 in all, over the whole run"));
    EXPECT_THAT(visibleText(window).toStdString(), HasSubstr("the mean of 24 GPUs"));
    EXPECT_LE(neededWidth(*window.currentPage()), 1160);
    clickButton(window, "Show the longest wait");
    EXPECT_EQ(pidOnScreen(), 213U);
    const Viewport& view = timeline().viewport();
    EXPECT_NEAR(view.beginNs + view.lengthNs / 2, 430.3e6, 1e5); // 30 steps of 14.01 ms, and half of 20 ms.
    EXPECT_LT(view.lengthNs, 40e6);
}

TEST_F(RanksCardTest, ARowLeadsToItsLanes)
{
    ranks().setFocus();
    QTest::keyClick(&ranks(), Qt::Key_Down);
    QTest::keyClick(&ranks(), Qt::Key_Return);
    EXPECT_EQ(pidOnScreen(), 214U);
}

TEST_F(RanksCardTest, FollowsTheSelectedRangeAndHidesForOneRank)
{
    document.selectRange(TimeRange{0, 50 * millisecond});
    waitUntilFilled(*window.currentPage());
    EXPECT_THAT(visibleText(window).toStdString(), HasSubstr("the data is too thin"));
    EXPECT_TRUE(ranks().isVisible());
    show("kernel a 0 1ms");
    EXPECT_FALSE(ranks().isVisible());
}

} // namespace
} // namespace wg::ui::test
