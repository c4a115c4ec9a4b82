#include "tests/support/test_files.h"
#include "tests/ui/harness.h"
#include "tests/ui/widget_lookup.h"
#include "ui/document/baseline.h"
#include "ui/hotspots/stall_chart.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/metrics/memory_diagram.h"
#include "ui/window/main_window.h"
#include "ui/window/page_list.h"
#include "ui/window/side_bar.h"

#include <QCheckBox>
#include <QLabel>
#include <QLayout>
#include <QRadioButton>
#include <QScrollArea>
#include <QScrollBar>
#include <QSettings>
#include <gtest/gtest.h>

namespace wg::ui::test {
namespace {

/// What a 1080p screen at 200% leaves of its 960×540.
constexpr QSize smallWindowSize(960, 490);

class SmallWindow : public testing::Test {
protected:
    void SetUp() override
    {
        showActive(window);
        window.resize(smallWindowSize);
    }
    void TearDown() override { QSettings().clear(); }

    Page& open(const char* page, const char* recording = nullptr)
    {
        if (recording != nullptr)
            document.setRun(wg::test::openRecording(recording));
        document.showPage(page);
        waitUntilFilled(*window.currentPage());
        QTest::qWait(20); // Nested layouts settle one after the other.
        return *window.currentPage();
    }

    QRect placeOf(const QWidget& widget) const { return {widget.mapTo(&window, QPoint()), widget.size()}; }

    Document document;
    MainWindow window{document};
};

TEST_F(SmallWindow, NoPageScrollsSideways)
{
    for (const char* recording : {"resources/examples/planted-counters.wgp", "tests/fixtures/jobs/ddp-slow.wgp"}) {
        open("overview", recording);
        Baseline::of(document).mark();
        document.setRun(wg::test::openRecording(recording));
        for (const PageEntry& entry : pageList()) {
            const Page& page = open(entry.name);
            EXPECT_EQ(window.size(), smallWindowSize);
            for (const QScrollArea* area : page.findChildren<QScrollArea*>())
                EXPECT_FALSE(area->horizontalScrollBar()->isVisible()) << recording << ' ' << entry.name;
        }
    }
}

TEST_F(SmallWindow, TheSideBarTurnsNarrowUntilThereIsRoomOrTheUserSaysOtherwise)
{
    open("launch");
    EXPECT_TRUE(window.sideBar().isCompact());
    EXPECT_TRUE(window.rect().contains(placeOf(named<QWidget>(window, "show-compare"))));
    QTest::keyClick(&window, Qt::Key_B, Qt::ControlModifier);
    window.resize(1000, 500);
    EXPECT_FALSE(window.sideBar().isCompact());
    window.resize(1366, 768);
    window.resize(smallWindowSize);
    EXPECT_TRUE(window.sideBar().isCompact());
    window.resize(1366, 768);
    EXPECT_FALSE(window.sideBar().isCompact());
}

TEST_F(SmallWindow, APageScrollsInsteadOfSqueezingItsTable)
{
    const Page& page = open("kernels", "tests/fixtures/train-stacks.wgp");
    const QScrollBar& bar = *page.findChild<QScrollArea*>()->verticalScrollBar();
    EXPECT_GE(named<TableView>(page, "kernels").viewport()->height(), 3 * 28);
    EXPECT_GT(bar.maximum(), 0);
    window.resize(1366, 768);
    open("kernels");
    EXPECT_EQ(bar.maximum(), 0);
}

TEST_F(SmallWindow, APageGrowsByTheLinesOfItsWrappedText)
{
    const QWidget& content = *open("ranks", "tests/fixtures/jobs/ddp-slow.wgp").findChild<QScrollArea*>()->widget();
    const int neededHeight = content.layout()->totalMinimumHeightForWidth(content.width());
    ASSERT_GT(neededHeight, content.parentWidget()->height());
    EXPECT_GE(content.height(), neededHeight);
}

TEST_F(SmallWindow, TheHelpForAStallLeavesRoomForTheBars)
{
    const Page& page = open("hotspots", "resources/examples/tour.wgp");
    const auto& chart = named<StallChart>(page, "stalls");
    const auto& help = named<QLabel>(page, "stall-explanation");
    EXPECT_GE(chart.height(), 4 * StallChart::rowHeight);
    EXPECT_GE(help.height(), help.heightForWidth(help.width()));
    EXPECT_FALSE(placeOf(chart).intersects(placeOf(help)));
}

TEST_F(SmallWindow, TheMemoryDiagramAndTheLaunchFormKeepTheirWidth)
{
    EXPECT_GE(named<MemoryDiagram>(open("metrics", "resources/examples/planted-counters.wgp"), "memory").width(), 380);
    const QList<QRadioButton*> presets = open("launch").findChildren<QRadioButton*>();
    ASSERT_FALSE(presets.isEmpty());
    for (const QRadioButton* preset : presets)
        EXPECT_GE(preset->width(), 300);
    for (const QCheckBox* box : window.currentPage()->findChildren<QCheckBox*>())
        EXPECT_GE(box->width(), box->sizeHint().width()) << box->text().toStdString();
}

} // namespace
} // namespace wg::ui::test
