#include "core/base/system/file.h"
#include "core/export/digest_export.h"
#include "core/load/run_loader.h"
#include "tests/support/made_job.h"
#include "tests/support/test_files.h"
#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "tests/ui/widget_lookup.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/ranks/heat_map.h"
#include "ui/timeline/timeline_page.h"
#include "ui/timeline/timeline_widget.h"
#include "ui/window/main_window.h"

#include <QSignalSpy>
#include <gmock/gmock.h>
#include <unistd.h>

namespace wg::ui::test {
namespace {

using testing::HasSubstr;

class RanksPageTest : public testing::Test {
protected:
    void show(RunPtr run)
    {
        showActive(window);
        document.setRun(std::move(run));
        document.showPage("ranks");
        waitUntilFilled(*window.currentPage());
    }

    HeatMap& map() const { return *dynamic_cast<HeatMap*>(window.currentPage()->findChild<QWidget*>("heat-map")); }
    QColor colorAt(std::size_t rank, std::size_t step) const
    {
        return map().grab().toImage().pixelColor(map().rectOf(rank, step).center().toPoint());
    }
    std::string text() { return visibleText(window).toStdString(); }

    Result<TemporaryFolder> folder = TemporaryFolder::create();
    const std::vector<std::string> paths = wg::test::MadeJob{.ranks = 6, .slowRank = 4}.write(folder->path());
    Document document;
    MainWindow window{document};
};

TEST_F(RanksPageTest, TheHeatMapShowsWhoHoldsUpAndWhoWaits)
{
    show(*loadRun(paths));
    EXPECT_THAT(text(), HasSubstr("The straggler is rank 4"));
    const QColor blank = colorAt(1, 20);
    EXPECT_EQ(colorAt(2, 20), blank);
    EXPECT_NE(colorAt(4, 20), blank);
    clickButton(window, "Waits");
    EXPECT_NE(colorAt(2, 20), blank);
    EXPECT_EQ(colorAt(4, 20), blank);
    clickButton(window, "Collectives");
    EXPECT_THAT(named<TableView>(*window.currentPage(), "collectives").toCsv().toStdString(),
                HasSubstr("AllReduce,6,40,"));
    EXPECT_LE(neededWidth(*window.currentPage()), 1160);
}

TEST_F(RanksPageTest, ACellLeadsToItsRankAndStepWithArrowsFromTheStraggler)
{
    show(*loadRun(paths));
    QTest::mouseClick(&map(), Qt::LeftButton, {}, map().rectOf(4, 20).center().toPoint());
    ASSERT_EQ(document.page(), "timeline");
    waitUntilFilled(*window.currentPage());
    const TimelineView& view = dynamic_cast<TimelinePage&>(*window.currentPage()).timeline().view();
    const wg::Run& run = *document.run();
    EXPECT_EQ(run[view.currentLane()->process].rank, 4);
    EXPECT_TRUE(view.viewport().columns(1).range().contains(JobModel::of(run).steps.at(20)));
    ASSERT_FALSE(view.rankArrows().empty());
    for (const RankArrow& arrow : view.rankArrows())
        EXPECT_EQ(run[run[run[arrow.from.type].lane].process].rank, 4);
}

TEST_F(RanksPageTest, ADigestWhoseRecordingIsElsewhereSaysWhere)
{
    std::vector<std::string> digests;
    for (const std::string& path : paths) {
        ASSERT_TRUE(exportDigest(**loadRun(path), path, digests.emplace_back(path + ".digest")));
        unlink(path.c_str());
    }
    show(*loadRun(digests));
    QSignalSpy problems(&document, &Document::problem);
    clickButton(window, "Open its recording");
    ASSERT_EQ(problems.size(), 1);
    EXPECT_THAT(problems[0][0].toString().toStdString(), HasSubstr("rank-4.wgp from node0"));
    EXPECT_EQ(document.page(), "ranks");
}

TEST_F(RanksPageTest, AHungJobOpensOnWhereItsRanksWere)
{
    show(wg::test::openRecording("tests/fixtures/jobs/nccl-skip.wgp"));
    EXPECT_THAT(text(), HasSubstr("waited in vain for rank 2"));
    EXPECT_TRUE(named<TableView>(*window.currentPage(), "progress").isVisible());
}

TEST_F(RanksPageTest, ARunOfOneRankSaysSo)
{
    show(wg::test::runFromText("kernel a 0 1ms"));
    EXPECT_EQ(window.currentPage()->emptyTitle(), "This run is not a parallel job");
}

} // namespace
} // namespace wg::ui::test
