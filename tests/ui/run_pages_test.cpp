#include "tests/support/test_files.h"
#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "tests/ui/widget_lookup.h"
#include "ui/advice/advice_page.h"
#include "ui/advice/finding_views.h"
#include "ui/kernels/kernels_page.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/figure_list.h"
#include "ui/kit/widgets/stacked_bar.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/metrics/metrics_page.h"
#include "ui/overview/overview_page.h"
#include "ui/window/page_list.h"

#include <QApplication>
#include <QLabel>
#include <QSignalSpy>
#include <QSpinBox>
#include <QTabWidget>
#include <gmock/gmock.h>

namespace wg::ui::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using wg::test::kernelNamed;
using wg::test::runFromText;

constexpr const char* twoPhases = R"(
    kernel lonely 0 1ms grid=1 block=32 repeat=60 every=1ms
    kernel wide 60ms 2ms grid=4096 repeat=10 every=2ms
    end 100ms)";

std::string cellText(const TableView& view, int place, int column)
{
    return view.table().index(place, column).data().toString().toStdString();
}

std::string figuresOf(const QWidget& page, const QString& name)
{
    return named<QWidget>(page, name).accessibleDescription().toStdString();
}

TEST(OverviewPage, SetsUtilisationBesideTheRealLoad)
{
    const ShownPage<OverviewPage> shown(runFromText("kernel lonely 0 1ms grid=1 block=32 repeat=50 every=1ms"));
    EXPECT_THAT(figuresOf(shown.page, "real-load"), HasSubstr("“Utilisation”: 100%\nReal load: 0.76%"));
}

TEST(OverviewPage, LeadsWithTheStepAndLeavesOutWarmUpUntilAsked)
{
    const ShownPage<OverviewPage> shown(runFromText("kernel a 0 9ms\nkernel a 9ms 1ms repeat=49 every=1ms"));
    EXPECT_THAT(visibleText(shown.page).toStdString(),
                AllOf(testing::StartsWith("The step"), HasSubstr("1.00 ms\non average"), HasSubstr("49 launches")));
    clickButton(shown.page, "Whole run");
    waitUntilFilled(shown.page);
    EXPECT_THAT(visibleText(shown.page).toStdString(), HasSubstr("50 launches"));
}

TEST(OverviewPage, DraggingAcrossItsChartSelectsThatTime)
{
    ShownPage<OverviewPage> shown(runFromText(twoPhases));
    clickButton(shown.page, "Whole run");
    waitUntilFilled(shown.page);
    const auto& chart = named<Chart>(shown.page, "gpu-activity");
    QTest::mousePress(chart.canvas(), Qt::LeftButton, {}, chart.positionOf({65e6, 50}));
    QTest::mouseMove(chart.canvas(), chart.positionOf({90e6, 50}));
    QTest::mouseRelease(chart.canvas(), Qt::LeftButton, {}, chart.positionOf({90e6, 50}));
    waitUntilFilled(shown.page);
    EXPECT_NEAR(shown.document.selection().rangeOrAll().begin, 65e6, 0.5e6);
    const auto& top = named<TableView>(shown.page, "top-kernels");
    EXPECT_EQ(top.table().rowCount(), 1);
    EXPECT_EQ(cellText(top, 0, 0), "wide");
}

TEST(OverviewPage, AFindingLeadsToItsKernel)
{
    const ShownPage<OverviewPage> shown(runFromText(twoPhases));
    clickButton(shown.page, "lonely");
    EXPECT_EQ(shown.document.page(), "kernels");
    EXPECT_EQ(shown.document.selection().kernel, kernelNamed(*shown.document.run(), "lonely"));
}

TEST(OverviewPage, AFindingCutsTheKernelsNameAndWrapsTheDiagnosis)
{
    ShownPage<OverviewPage> shown(runFromText("kernel " + std::string(300, 'x') + " 0 1ms grid=1 repeat=60 every=1ms"));
    shown.page.resize(860, 700);
    QTest::qWait(20);
    const QLabel* title = nullptr;
    for (const QAbstractButton* button : shown.page.findChildren<QAbstractButton*>()) {
        if (title == nullptr && dynamic_cast<const FindingRow*>(button) != nullptr)
            title = button->findChild<QLabel*>();
    }
    ASSERT_NE(title, nullptr);
    EXPECT_THAT(title->text().toStdString(), testing::MatchesRegex("x+…x+ runs on 1 of 132 SMs"));
    EXPECT_LE(title->fontMetrics().horizontalAdvance(title->text().section(' ', 0, 0)), title->width());
    EXPECT_GE(title->height(), title->heightForWidth(title->width()));
    EXPECT_LT(named<Chart>(shown.page, "gpu-activity").height(), 200) << "wrapping must not stretch the page";
}

TEST(OverviewPage, GivesOneTimeForCopiesAndNoStartUpInSteadySteps)
{
    const ShownPage<OverviewPage> shown(runFromText(R"(
        range step 0 10ms repeat=21 every=10ms
        copy h2d 1ms 1ms bytes=1048576 repeat=21 every=10ms
        copy memset 2ms 2ms repeat=21 every=10ms
        kernel a 4ms 3ms repeat=21 every=10ms)"));
    EXPECT_THAT(visibleText(shown.page).toStdString(), testing::ContainsRegex("Copied\n2[01].0 MiB\nin 2[01] copies"));
    QString parts;
    for (const QWidget* widget : shown.page.findChildren<QWidget*>())
        parts += dynamic_cast<const StackedBar*>(widget) != nullptr ? widget->accessibleDescription() : QString();
    EXPECT_THAT(parts.toStdString(), AllOf(HasSubstr("Copies and memsets: 6"), Not(HasSubstr("Start-up"))));
}

TEST(OverviewPage, SaysWhyItIsEmpty)
{
    const ShownPage<OverviewPage> shown(runFromText("end 1s"));
    EXPECT_EQ(shown.page.emptyTitle(), "No GPU work was recorded");
}

TEST(KernelsPage, ShowsTheKernelThatIsClickedAndTheOneBeforeOnBack)
{
    ShownPage<KernelsPage> shown(runFromText(twoPhases));
    shown.document.showPage("kernels");
    const auto& view = named<TableView>(shown.page, "kernels");
    EXPECT_EQ(cellText(view, 0, 1), "75.0%");
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, {40, view.rowViewportPosition(1) + 5});
    waitUntilFilled(shown.page);
    EXPECT_THAT(figuresOf(shown.page, "launch-shape"), HasSubstr("Grid: 4096\n"));
    EXPECT_EQ(named<Chart>(shown.page, "duration-over-time").plot().dots.size(), 10);
    EXPECT_EQ(named<Chart>(shown.page, "duration-histogram").plot().describe(2e6).left(11), "10 launches");

    shown.document.goBack();
    waitUntilFilled(shown.page);
    EXPECT_EQ(view.currentRow(), -1);
    EXPECT_THAT(figuresOf(shown.page, "launch-shape"), HasSubstr("Grid: 1\n"));
}

TEST(KernelsPage, ListsNamesWithTheirVariantsInside)
{
    ShownPage<KernelsPage> shown(
        runFromText("kernel gemm 0 3ms grid=8\nkernel gemm 3ms 1ms grid=4\nkernel relu 4ms 1ms"));
    const auto& names = named<TableView>(shown.page, "kernels");
    const auto& variants = named<TableView>(shown.page, "kernel-variants");
    EXPECT_EQ(names.table().rowCount(), 2);
    EXPECT_EQ(cellText(names, 0, 1), "80.0%");
    ASSERT_TRUE(variants.isVisible());
    QTest::mouseClick(variants.viewport(), Qt::LeftButton, {}, {40, variants.rowViewportPosition(1) + 5});
    waitUntilFilled(shown.page);
    EXPECT_THAT(figuresOf(shown.page, "launch-shape"), HasSubstr("Grid: 4\n"));

    QTest::mouseClick(names.viewport(), Qt::LeftButton, {}, {40, names.rowViewportPosition(1) + 5});
    waitUntilFilled(shown.page);
    EXPECT_FALSE(variants.isVisible());
}

TEST(KernelsPage, HasTabsForCallsRangesAndCopies)
{
    ShownPage<KernelsPage> shown(runFromText(R"(
        range forward 0 50us
        call cudaLaunchKernel 10us 5us corr=1
        kernel a 20us 2ms corr=1
        copy h2d 3ms 1ms bytes=4194304)"));
    const auto rowIn = [&](const QString& tab) {
        clickButton(shown.page, tab);
        waitUntilFilled(shown.page);
        const auto& table = named<TableView>(shown.page, "totals");
        return cellText(table, 0, 0) + ", " + cellText(table, 0, 1) + ", " + cellText(table, 0, 2);
    };
    EXPECT_EQ(rowIn("CUDA calls"), "cudaLaunchKernel, 5.00 µs, 1");
    EXPECT_EQ(rowIn("NVTX ranges"), "forward, 50.0 µs, 2.00 ms");
    EXPECT_EQ(rowIn("Copies"), "Copy to GPU, 1.00 ms, 4.00 MiB");
}

TEST(KernelsPage, FollowsARunThatGrows)
{
    ShownPage<KernelsPage> shown(runFromText("kernel lonely 0 1ms grid=1 block=32"));
    shown.document.growRun(runFromText(twoPhases));
    waitUntilFilled(shown.page);
    EXPECT_EQ(cellText(named<TableView>(shown.page, "kernels"), 0, 3), "60");
}

TEST(KernelsPage, ALongNameDoesNotWidenThePage)
{
    const ShownPage<KernelsPage> shown(runFromText("kernel " + std::string(5000, 'x') + " 0 1ms"));
    EXPECT_LT(neededWidth(shown.page), 1000);
    EXPECT_TRUE(named<TableView>(shown.page, "kernels").toCsv().contains(QByteArray(5000, 'x')));
}

TEST(AdvicePage, IsSearchedAndLeadsToTheTimeline)
{
    ShownPage<AdvicePage> shown(runFromText(twoPhases));
    EXPECT_THAT(visibleText(shown.page).toStdString(), HasSubstr("1. lonely"));
    const QSignalSpy revealed(&shown.document, &Document::kernelRevealRequested);
    clickButton(shown.page, "Timeline");
    EXPECT_EQ(shown.document.page(), "timeline");
    EXPECT_EQ(revealed.size(), 1);

    shown.page.find();
    QTest::keyClicks(QApplication::focusWidget(), "nothing like it");
    EXPECT_THAT(visibleText(shown.page).toStdString(), Not(HasSubstr("1. lonely")));
}

std::string measured(const std::string& kernel, int launch, int memoryPercent, const std::string& multiplyAdds)
{
    return "\nmeasure " + kernel + " 0 launch=" + std::to_string(launch) +
           " gpu__time_duration.sum=1e6 sm__throughput.avg.pct_of_peak_sustained_elapsed=10"
           " sm__cycles_elapsed.avg.per_second=1e9 dram__cycles_elapsed.avg.per_second=1e9 dram__bytes_read.sum=1e9"
           " dram__bytes.sum.peak_sustained=2000 sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained=16000"
           " gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed=" +
           std::to_string(memoryPercent) + " sm__sass_thread_inst_executed_op_ffma_pred_on.sum=" + multiplyAdds;
}

RunPtr runWithCounters()
{
    return runFromText("kernel copy 0 5ms\nkernel gemm 5ms 3ms\nkernel skipped 9ms 1ms" +
                       measured("copy", 1, 80, "1e8") + measured("copy", 2, 90, "1e8") +
                       measured("copy", 3, 100, "1e8") + measured("gemm", 1, 20, "1e10"));
}

TEST(MetricsPage, ShowsAMetricAcrossKernelsAndADashForTheUnmeasured)
{
    const ShownPage<MetricsPage> shown(runWithCounters());
    const auto& kernels = named<TableView>(shown.page, "metric-by-kernel");
    EXPECT_EQ(cellText(kernels, 0, 2), "90.0%");
    EXPECT_EQ(cellText(kernels, 0, 3), "near the memory limit");
    EXPECT_EQ(cellText(kernels, 2, 2), "–");
    EXPECT_THAT(figuresOf(shown.page, "memory"), HasSubstr("DRAM: 954 MiB read, – written"));
}

TEST(MetricsPage, AClickOnTheRooflineSelectsTheKernel)
{
    const ShownPage<MetricsPage> shown(runWithCounters());
    const auto& chart = named<Chart>(shown.page, "roofline");
    QTest::mouseClick(chart.canvas(), Qt::LeftButton, {}, chart.positionOf({20, 2e13}));
    EXPECT_EQ(shown.document.selection().kernel, kernelNamed(*shown.document.run(), "gemm"));
    EXPECT_THAT(figuresOf(shown.page, "speed-of-light"), HasSubstr("Memory: 20.0%"));
}

TEST(MetricsPage, FollowsTheChosenMetricOverLaunches)
{
    const ShownPage<MetricsPage> shown(runWithCounters());
    auto& values = named<TableView>(shown.page, "metric-values");
    QTest::keyClick(&values, Qt::Key_Return);
    EXPECT_THAT(visibleText(shown.page).toStdString(), HasSubstr("mean 90.0%, variance 100, drift +22.2%"));
    QTest::keyClick(&values, Qt::Key_Up);
    waitUntilFilled(shown.page);
    EXPECT_EQ(cellText(named<TableView>(shown.page, "metric-by-kernel"), 0, 2), "10.0%");
}

TEST(MetricsPage, NamesTheMemoryThatLimitsAKernelAndItsBusiestPipe)
{
    const ShownPage<MetricsPage> shown(wg::test::openRecording("tests/fixtures/planted-replays.wgp"));
    const auto& kernels = named<TableView>(shown.page, "metric-by-kernel");
    EXPECT_EQ(cellText(kernels, 0, 3), "near the shared memory limit");
    EXPECT_EQ(cellText(kernels, 4, 3), "near the L2 limit");
    EXPECT_THAT(figuresOf(shown.page, "speed-of-light"), HasSubstr("Load, store: 3.33%"));
    EXPECT_THAT(figuresOf(shown.page, "memory"), HasSubstr("Shared memory: 134 M wavefronts, 96.7% from bank"));
}

TEST(MetricsPage, ReadsTensorCoresAndSwitchesTheRoof)
{
    ShownPage<MetricsPage> shown(wg::test::openRecording("tests/fixtures/library-kernels.wgp"));
    shown.document.selectKernel(wg::test::kernelNamed(*shown.document.run(), "tiled_product"));
    waitUntilFilled(shown.page);
    shown.page.findChild<QTabWidget*>()->setCurrentIndex(3);
    EXPECT_THAT(visibleText(shown.page).toStdString(), HasSubstr("waits for its operands: L2"));
    EXPECT_THAT(visibleText(shown.page).toStdString(), testing::ContainsRegex("at 3[0-9.]+% of the Tensor FP16 roof"));
    clickButton(shown.page, "L2");
    EXPECT_THAT(visibleText(shown.page).toStdString(), testing::ContainsRegex("at 7[0-9.]+% of the Tensor FP16 roof"));
}

TEST(MetricsPage, CalculatesOccupancyForOtherRegisters)
{
    const ShownPage<MetricsPage> shown(runWithCounters());
    shown.page.findChild<QTabWidget*>()->setCurrentIndex(2);
    EXPECT_THAT(visibleText(shown.page).toStdString(), HasSubstr("100%: 8 blocks on an SM"));
    shown.page.findChildren<QSpinBox*>().at(1)->setValue(56);
    EXPECT_THAT(visibleText(shown.page).toStdString(), HasSubstr("For 62.5%, 8 registers must go"));
}

TEST(Banner, SetsCodeAsCodeAndTakesNothingElseForMarkup)
{
    Banner banner;
    banner.setMessage(Severity::Info, "Record <b>it</b> with `--collect <memory>`.");
    showActive(banner);
    EXPECT_THAT(visibleText(banner).toStdString(), HasSubstr("Record <b>it</b> with --collect <memory>."));
    banner.setMessage(Severity::Info, "One ` and <i>");
    EXPECT_THAT(visibleText(banner).toStdString(), HasSubstr("One ` and <i>"));
}

TEST(SideBar, DimsThePagesThatHaveNothingToShow)
{
    const auto dimmed = [](const wg::Run* run) {
        std::string names;
        for (const PageEntry& entry : pageList())
            names += isDimmed(entry, run) ? std::string(entry.name) + ' ' : "";
        return names;
    };
    EXPECT_EQ(dimmed(runFromText("kernel k 0 1ms").get()), "operators ranks hotspots metrics memory flame ");
    EXPECT_EQ(dimmed(runFromText("alloc 1 0 kept stack=a.py\nsamples k 0 wait 1").get()), "operators ranks metrics ");
    EXPECT_THAT(dimmed(nullptr), testing::StartsWith("overview "));
}

TEST(MetricsPage, OffersToRunAgainWithCounters)
{
    const ShownPage<MetricsPage> shown(runFromText(twoPhases));
    const QSignalSpy asked(&shown.document, &Document::runAgainRequested);
    clickButton(shown.page, "Run again with this on");
    EXPECT_EQ(asked.value(0).value(0).toString(), "counters");
}

TEST(Plot, TicksTellNearDurationsApart)
{
    QStringList labels;
    for (const Tick& tick : ticksOf({1'030'000, 1'035'000, "ns"}, 3))
        labels << tick.label;
    EXPECT_EQ(labels.join(", ").toStdString(), "1.030 ms, 1.032 ms, 1.034 ms");
    EXPECT_EQ(ticksOf({5e11, 2e13, "FLOP/s", true}, 5).back().label, "10 TFLOP/s");
    EXPECT_TRUE(ticksOf({0, 1, "", true}, 5).empty());
}

TEST(AdvicePage, CountsTheCardsThatAreForLater)
{
    const ShownPage<AdvicePage> shown(wg::test::openRecording("tests/fixtures/train-stacks.wgp"));
    const QString text = visibleText(shown.page);
    ASSERT_GT(text.count("Later saves about"), 0);
    EXPECT_THAT(text.toStdString(),
                HasSubstr("now and " + std::to_string(text.count("Later saves about")) + " for later"));
}

} // namespace
} // namespace wg::ui::test
