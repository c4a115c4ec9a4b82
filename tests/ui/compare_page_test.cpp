#include "core/export/recording_copy.h"
#include "core/format/recording_writer.h"
#include "tests/support/test_files.h"
#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "ui/compare/compare_page.h"
#include "ui/document/baseline.h"
#include "ui/flame/flame_view.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/launch/launch_page.h"
#include "ui/timeline/timeline_view.h"
#include "ui/window/main_window.h"

#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QMenu>
#include <QProcess>
#include <QPushButton>
#include <QSettings>
#include <QTemporaryDir>
#include <QTest>
#include <fmt/format.h>
#include <gtest/gtest.h>

namespace wg::ui::test {
namespace {

using wg::test::kernelNamed;
using wg::test::openRecording;
using wg::test::runFromText;

/// Steps of two kernels, from `startMs` on.
std::string loop(int startMs, int secondUs, const std::string& second = "second")
{
    return fmt::format("kernel first {0}ms 800us repeat=30 every={1}us stack=main/forward\n"
                       "kernel {3} {0}.8ms {2}us repeat=30 every={1}us stack=main/backward\n",
                       startMs, 810 + secondUs, secondUs, second);
}

/// With two new kernels in place of one, neither is paired by its position.
const std::string secondNewKernel = "kernel extra 1905us 4us repeat=30 every=910us stack=main/backward\n";

struct ShownComparison : ShownPage<ComparePage> {
    ShownComparison(RunPtr base, RunPtr next) : ShownPage(std::move(base))
    {
        Baseline::of(document).mark();
        document.setRun(std::move(next));
        waitUntilFilled(page);
    }
    ShownComparison(const std::string& base, const std::string& next)
        : ShownComparison(runFromText(base), runFromText(next))
    {}

    bool says(const QString& text) const { return visibleText(page).contains(text); }
    TableView& table(const char* name) const { return *page.findChild<TableView*>(name); }
    QString cell(const char* name, int row, int column) const
    {
        return table(name).table().index(row, column).data().toString();
    }
    void press(const QString& caption)
    {
        for (QAbstractButton* button : page.findChildren<QAbstractButton*>()) {
            if (button->isVisible() && (button->text() == caption || button->accessibleName() == caption))
                QTest::mouseClick(button, Qt::LeftButton);
        }
        waitUntilFilled(page);
    }
    void clickRow(int row)
    {
        TableView& ranking = table("comparison");
        QTest::mouseClick(ranking.viewport(), Qt::LeftButton, {},
                          ranking.visualRect(ranking.table().index(row, 0)).center());
        waitUntilFilled(page);
    }
};

TEST(ComparePage, SaysHowToGetAComparison)
{
    ShownPage<ComparePage> shown(runFromText(loop(1, 100)));
    EXPECT_TRUE(visibleText(shown.page).contains("There is no baseline yet"));
    Baseline::of(shown.document).mark();
    EXPECT_TRUE(visibleText(shown.page).contains("This run is the baseline"));
    EXPECT_FALSE(Baseline::of(shown.document).open({"/no/such/file.wgp"}));
    EXPECT_EQ(Baseline::of(shown.document).runs().base, Recordings{shown.document.run()});
}

TEST(ComparePage, RanksKernelsAndSharesTheSelection)
{
    ShownComparison shown(loop(1, 100), loop(1, 200));
    const QAbstractItemModelTester tester(&shown.table("comparison").table());
    EXPECT_TRUE(shown.says("Slower by 11.0%"));
    EXPECT_EQ(shown.cell("comparison", 0, 0), "second");
    EXPECT_EQ(shown.cell("comparison", 0, 2), "+100 µs");
    EXPECT_EQ(shown.page.findChild<Chart*>("durations")->plot().areas.size(), 2U);

    shown.clickRow(1);
    EXPECT_EQ(shown.document.selection().kernel, kernelNamed(*shown.document.run(), "first"));
    shown.document.selectKernel(kernelNamed(*shown.document.run(), "second"));
    EXPECT_EQ(shown.table("comparison").currentRow(), 0);

    shown.press("Swap the two sides");
    EXPECT_TRUE(shown.says("Faster by 9.9%"));
    shown.press("Forget the baseline");
    EXPECT_TRUE(shown.says("There is no baseline yet"));
}

TEST(ComparePage, AStrippedCopyIsNotTakenForAnotherCard)
{
    const QTemporaryDir folder;
    const QString original = folder.filePath("original.wgp");
    const QString stripped = folder.filePath("stripped.wgp");
    wg::test::writeRunFromText(loop(1, 100), original.toStdString());
    ASSERT_TRUE(copyRecording({original.toStdString()}, **RecordingWriter::create(stripped.toStdString(), false),
                              Stripping::All));
    ShownPage<ComparePage> shown(runFromText(loop(1, 100)));
    ASSERT_FALSE(shown.document.run()->devices.front().uuid.empty());
    ASSERT_TRUE(Baseline::of(shown.document).open({stripped}));
    ASSERT_TRUE(waitUntil([&] { return visibleText(shown.page).contains("Against stripped.wgp"); }));
    EXPECT_FALSE(visibleText(shown.page).contains("different cards"));
}

TEST(ComparePage, TakesSeveralRecordingsASide)
{
    const QTemporaryDir folder;
    const auto recordings = [&](std::initializer_list<int> secondsUs) {
        QStringList paths;
        for (const int secondUs : secondsUs) {
            paths << folder.filePath(QString::number(secondUs) + ".wgp");
            wg::test::writeRunFromText(loop(1, secondUs), paths.back().toStdString());
        }
        return paths;
    };
    ShownComparison shown(loop(1, 100), loop(1, 200));
    Baseline& baseline = Baseline::of(shown.document);
    ASSERT_TRUE(baseline.add(0, recordings({99, 101})));
    ASSERT_TRUE(baseline.add(1, recordings({198, 199, 203})));
    EXPECT_FALSE(baseline.add(1, recordings({204}) << "/no/such/file.wgp"));
    waitUntilFilled(shown.page);
    EXPECT_TRUE(shown.says("Slower by 11.0%"));
    EXPECT_TRUE(shown.says("3 recordings against 4"));
    EXPECT_TRUE(shown.says("Noise between runs is measured"));

    shown.press("Swap the two sides");
    EXPECT_TRUE(shown.says("4 recordings against 3"));
    EXPECT_TRUE(shown.says("Faster by 9.9%"));
    shown.press("Make the new side the baseline (Ctrl+D)");
    EXPECT_TRUE(shown.says("These 3 runs are the baseline"));

    ASSERT_TRUE(shown.document.open(recordings({300}).front()));
    ASSERT_TRUE(baseline.add(1, recordings({301})));
    ASSERT_TRUE(waitUntil([&] { return shown.says("3 recordings against 2"); }));
    shown.document.setRun(runFromText(loop(1, 400)));
    waitUntilFilled(shown.page);
    EXPECT_TRUE(shown.says("3 recordings against 1"));
}

TEST(ComparePage, TimelinesZoomTogetherAroundTheAlignedMoments)
{
    ShownComparison shown(loop(1, 100), loop(500, 100));
    const QList<TimelineView*> views = shown.page.findChildren<TimelineView*>();
    ASSERT_EQ(views.size(), 2);
    const auto shiftNs = [&] { return views[1]->viewport().beginNs - views[0]->viewport().beginNs; };
    EXPECT_NEAR(shiftNs(), 499e6, 1);
    views[1]->showAll();
    EXPECT_NEAR(shiftNs(), 499e6, 1);
    EXPECT_NEAR(views[0]->viewport().lengthNs, views[1]->viewport().lengthNs, 1);

    for (QComboBox* box : shown.page.findChildren<QComboBox*>()) {
        if (box->accessibleName() == "Align on")
            box->setCurrentText("the program's start");
    }
    EXPECT_NEAR(shiftNs(), 0, 1);
}

TEST(ComparePage, PairsARemovedKernelWithAnAddedOne)
{
    ShownComparison shown(loop(1, 300, "old"), loop(1, 100, "fresh") + secondNewKernel);
    const auto chooseFromMenu = [&](const QString& caption) {
        QMenu menu;
        Q_EMIT shown.table("comparison").menuOpening(&menu, 0);
        ASSERT_FALSE(menu.actions().empty());
        EXPECT_EQ(menu.actions()[0]->text(), caption);
        menu.actions()[0]->trigger();
        waitUntilFilled(shown.page);
    };
    EXPECT_EQ(shown.cell("comparison", 0, 1), "removed");
    chooseFromMenu("Pair with fresh");
    EXPECT_EQ(shown.cell("comparison", 0, 0), "old → fresh");
    EXPECT_EQ(shown.cell("comparison", 0, 1), "faster");
    chooseFromMenu("Unpair");
    EXPECT_EQ(shown.table("comparison").table().rowCount(), 4);

    chooseFromMenu("Pair with fresh");
    shown.document.setRun(runFromText(loop(1, 100, "third") + secondNewKernel));
    waitUntilFilled(shown.page);
    EXPECT_TRUE(shown.says("2 added, 1 removed"));
}

TEST(ComparePage, WhatOneSideLacksIsNotMeasured)
{
    ShownComparison shown(loop(1, 100) + "samples second 0 wait 500", loop(1, 200));
    shown.press("Stalls");
    EXPECT_EQ(shown.cell("stall-comparison", 0, 1), "100%");
    EXPECT_EQ(shown.cell("stall-comparison", 0, 2), "–");
    shown.press("Roofline");
    EXPECT_TRUE(shown.page.findChild<Chart*>("roofline-comparison")->message().startsWith("Not measured"));
}

TEST(ComparePage, TheRooflineHasAnArrowFromOldToNew)
{
    const auto counters = [](double durationNs) {
        return fmt::format("measure second 1ms gpu__time_duration.sum={} dram__bytes.sum.peak_sustained=1000 "
                           "dram__cycles_elapsed.avg.per_second=2e9 sm__cycles_elapsed.avg.per_second=2e9 "
                           "sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained=16000 "
                           "sm__sass_thread_inst_executed_op_ffma_pred_on.sum=1e8 dram__bytes_read.sum=1e8",
                           durationNs);
    };
    ShownComparison shown(loop(1, 400) + counters(4e5), loop(1, 100) + counters(1e5));
    shown.press("Roofline");
    const Plot& plot = shown.page.findChild<Chart*>("roofline-comparison")->plot();
    ASSERT_FALSE(plot.lines.empty());
    EXPECT_TRUE(plot.lines.back().arrow);
    EXPECT_EQ(plot.lines.back().points, (QList<QPointF>{{2, 5e11}, {2, 2e12}}));
}

TEST(ComparePage, TheFlameGraphHoldsBothRuns)
{
    ShownComparison shown(loop(1, 100, "old"), loop(1, 100, "fresh") + secondNewKernel);
    shown.press("Flame graph");
    // The root, main, forward, backward and four kernels.
    EXPECT_EQ(shown.page.findChild<FlameView*>()->boxes().size(), 8U);
}

TEST(ComparePage, ShowsRealHotspotsSideBySide)
{
    ShownComparison shown(openRecording("resources/examples/tour.wgp"),
                          openRecording("resources/examples/tour-fixed.wgp"));
    EXPECT_EQ(shown.cell("comparison", 0, 0), "histogram");
    shown.press("Findings");
    EXPECT_TRUE(shown.table("findings-comparison").toCsv().contains("resolved"));
    shown.press("Lines");
    EXPECT_TRUE(shown.cell("lines-comparison", 0, 0).startsWith("tour.cu:"));
    EXPECT_TRUE(shown.cell("lines-comparison", 0, 1).startsWith("atomicAdd"));
    EXPECT_EQ(shown.cell("lines-comparison", 0, 1), shown.cell("lines-comparison", 0, 4));
}

TEST(ComparePage, ShowsHowTheCountsOfEachLineChanged)
{
    ShownComparison shown(openRecording("tests/fixtures/tour-counts.wgp"),
                          openRecording("tests/fixtures/tour-fixed-counts.wgp"));
    shown.press("Lines");
    EXPECT_TRUE(shown.cell("lines-comparison", 0, 6).startsWith("−"));
    EXPECT_TRUE(shown.table("lines-comparison").toCsv().contains("sectors 128 → 32.8 k"));
}

TEST(ComparePage, RunAgainLandsOnTheComparison)
{
    const QTemporaryDir folder;
    const QString standin = QCoreApplication::applicationDirPath() + "/../standin";
    const auto rebuild = [&](int kernelUs) {
        QFile script(folder.filePath("program.sh"));
        ASSERT_TRUE(script.open(QIODevice::WriteOnly));
        script.write(QString("exec '%1/standin-program' 'launch work count=40 us=%2; sync'")
                         .arg(standin)
                         .arg(kernelUs)
                         .toUtf8());
    };
    Document document;
    MainWindow window(document);
    showActive(window);
    const auto hasEnded = [&] {
        return !window.launchPage().session().isRunning() && document.state() == Document::State::Ready;
    };
    rebuild(4000);
    ASSERT_TRUE(window.launchPage().launch(
        {{"sh", "program.sh"}, folder.path(), {"LD_LIBRARY_PATH=" + standin, "CUDA_HOME="}}));
    ASSERT_TRUE(waitUntil(hasEnded));
    QTest::keyClick(&window, Qt::Key_D, Qt::ControlModifier);
    EXPECT_TRUE(visibleText(window).contains("This run is the baseline"));

    rebuild(1000);
    document.showPage("kernels");
    QTest::keyClick(&window, Qt::Key_R, Qt::ControlModifier);
    QSettings().clear(); // The command was remembered, and its folder will be gone.
    ASSERT_TRUE(window.launchPage().session().isRunning());
    ASSERT_TRUE(waitUntil(hasEnded));
    EXPECT_EQ(document.page(), "compare");
    waitUntilFilled(*window.currentPage());
    EXPECT_TRUE(visibleText(window).contains("1 faster")) << visibleText(window).toStdString();

    Baseline::of(document).repeat();
    QSettings().clear();
    ASSERT_TRUE(window.launchPage().session().isRunning());
    ASSERT_TRUE(waitUntil(hasEnded));
    waitUntilFilled(*window.currentPage());
    EXPECT_TRUE(visibleText(window).contains("1 recording against 2")) << visibleText(window).toStdString();
}

TEST(ComparePage, TwoFilesOnTheCommandLineAreCompared)
{
    const QTemporaryDir folder;
    wg::test::writeRunFromText(loop(1, 100), folder.filePath("a.wgp").toStdString());
    wg::test::writeRunFromText(loop(1, 200), folder.filePath("b.wgp").toStdString());
    const auto statusWith = [&](const char* base) {
        return QProcess::execute(QCoreApplication::applicationDirPath() + "/warpglass-gui",
                                 {folder.filePath(base), folder.filePath("b.wgp"), "--page", "compare", "--screenshot",
                                  folder.filePath("page.png")});
    };
    EXPECT_EQ(statusWith("missing.wgp"), 2);
    EXPECT_EQ(statusWith("a.wgp"), 0);
    EXPECT_FALSE(QImage(folder.filePath("page.png")).isNull());

    const auto statusOf = [&](const QString& words) {
        QProcess window;
        window.setWorkingDirectory(folder.path());
        window.start(QCoreApplication::applicationDirPath() + "/warpglass-gui",
                     (words + " --screenshot page.png").split(' '));
        return window.waitForFinished(-1) ? window.exitCode() : -1;
    };
    EXPECT_EQ(statusOf("--base a.wgp b.wgp --new b.wgp --new a.wgp"), 0);
    EXPECT_EQ(statusOf("--base a.wgp --new b.wgp missing.wgp"), 2);
    EXPECT_EQ(statusOf("--base a.wgp b.wgp"), 2);
    EXPECT_EQ(statusOf("--base --new a.wgp"), 2);
}

} // namespace
} // namespace wg::ui::test
