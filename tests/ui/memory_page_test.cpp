#include "tests/support/test_files.h"
#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "tests/ui/widget_lookup.h"
#include "ui/advice/advice_page.h"
#include "ui/flame/flame_view.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/memory/memory_page.h"

#include <QAbstractItemModelTester>
#include <gmock/gmock.h>

namespace wg::ui::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

RunPtr leaking()
{
    return wg::test::runFromText(R"(
        range step 0 10ms repeat=40 every=10ms
        call cudaLaunchKernel 0 5us corr=1 repeat=40 every=10ms
        kernel gemm 10us 9ms corr=1 repeat=40 every=10ms
        alloc 1024 0 kept stack=train.py/<b>weights.py
        alloc 512 1ms 7ms stack=train.py/scratch.py repeat=40 every=10ms
        alloc 100 2ms kept stack=train.py/leak.py repeat=40 every=10ms)");
}

std::vector<std::string> rowsOf(const TableView& view)
{
    std::vector<std::string> rows;
    rows.reserve(static_cast<std::size_t>(view.table().rowCount()));
    for (int row = 0; row < view.table().rowCount(); ++row)
        rows.push_back(
            (view.table().index(row, 0).data().toString() + ' ' + view.table().index(row, 3).data().toString())
                .toStdString());
    return rows;
}

TEST(MemoryPage, ShowsThePeakItsOwnersAndWhatGrows)
{
    ShownPage<MemoryPage> shown(leaking());
    auto& owners = named<TableView>(shown.page, "memory-owners");
    const QAbstractItemModelTester tester(&owners.table(), QAbstractItemModelTester::FailureReportingMode::Fatal);
    EXPECT_THAT(rowsOf(owners), ElementsAre("leak.py:1 3.91 GiB", "<b>weights.py:1 1.00 GiB", "scratch.py:1 512 MiB"));
    EXPECT_THAT(
        visibleText(shown.page).toStdString(),
        AllOf(HasSubstr("Peak of 5.41 GiB allocated"), HasSubstr("grows by 100 MiB a step"), HasSubstr("(leak.py:1)")));
    clickButton(shown.page, "Growth");
    EXPECT_THAT(rowsOf(named<TableView>(shown.page, "memory-growth")), ElementsAre("leak.py:1 100 MiB"));
    clickButton(shown.page, "Flame graph");
    const auto* flame = dynamic_cast<FlameView*>(shown.page.findChild<QWidget*>("memory-flame"));
    EXPECT_EQ(flame->boxes().size(), 6U);
}

TEST(MemoryPage, AClickChoosesAMomentAndADragARange)
{
    ShownPage<MemoryPage> shown(leaking());
    const auto& owners = named<TableView>(shown.page, "memory-owners");
    const auto& chart = named<Chart>(shown.page, "memory");
    QTest::mouseClick(chart.canvas(), Qt::LeftButton, {}, chart.positionOf({14.5e6, 1e9}));
    waitUntilFilled(shown.page);
    EXPECT_THAT(rowsOf(owners), ElementsAre("<b>weights.py:1 1.00 GiB", "scratch.py:1 512 MiB", "leak.py:1 200 MiB"));

    QTest::mousePress(chart.canvas(), Qt::LeftButton, {}, chart.positionOf({50e6, 1e9}));
    QTest::mouseMove(chart.canvas(), chart.positionOf({97e6, 1e9}));
    QTest::mouseRelease(chart.canvas(), Qt::LeftButton, {}, chart.positionOf({97e6, 1e9}));
    waitUntilFilled(shown.page);
    EXPECT_NEAR(chart.plot().x.max, static_cast<double>(shown.document.selection().rangeOrAll().end), 1);
    EXPECT_EQ(rowsOf(owners).at(1), "leak.py:1 1000 MiB");

    clickButton(shown.page, "Back to the peak");
    waitUntilFilled(shown.page);
    EXPECT_FALSE(shown.document.selection().range);
    EXPECT_EQ(rowsOf(owners).front(), "leak.py:1 3.91 GiB");
}

TEST(MemoryPage, AFindingLeadsToIt)
{
    ShownPage<AdvicePage> advice(leaking());
    EXPECT_THAT(visibleText(advice.page).toStdString(), HasSubstr("1. GPU memory grows by 100 MiB a step"));
    clickButton(advice.page, "Memory");
    EXPECT_EQ(advice.document.page(), "memory");
}

TEST(MemoryPage, SaysWhyARunHasNone)
{
    const ShownPage<MemoryPage> shown(wg::test::runFromText("kernel k 0 1ms"));
    EXPECT_EQ(shown.page.emptyTitle(), "No allocations in this run");
}

TEST(MemoryPage, NamesWhatTheChartHasBeyondPyTorchsPeak)
{
    const ShownPage<MemoryPage> shown(wg::test::openRecording("tests/fixtures/memory/growing_bank.wgp"));
    EXPECT_THAT(visibleText(shown.page).toStdString(),
                AllOf(HasSubstr("Peak of 143 MiB allocated by PyTorch"), HasSubstr("128 MiB more outside PyTorch")));
}

} // namespace
} // namespace wg::ui::test
