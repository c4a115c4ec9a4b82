#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "tests/ui/widget_lookup.h"
#include "ui/flame/flame_page.h"
#include "ui/kernels/kernels_page.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/operators/operators_page.h"
#include "ui/overview/overview_page.h"

#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QLineEdit>
#include <gmock/gmock.h>

namespace wg::ui::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// The products have 1.1 TFLOP in a step of 10 ms.
RunPtr model()
{
    return wg::test::runFromText(R"(
        range step 0 10ms repeat=8 every=10ms
        call cudaLaunchKernel 0 5us corr=1 repeat=8 every=10ms
        kernel gemm 10us 1ms corr=1 stack=train.py/#/#layers.0/aten::mm@4096x4096@4096x4096 repeat=8 every=10ms
        kernel relu 2ms 2ms stack=train.py/#/#layers.0/aten::relu@4096x4096 repeat=8 every=10ms
        kernel gemm_align1 5ms 4ms stack=train.py/#/#<b>head/aten::mm@4096x4096@4096x28672 repeat=8 every=10ms
        host train.py/load 0 1ms repeat=8 every=10ms
        host train.py/log 4ms 2ms repeat=8 every=10ms)");
}

std::vector<std::string> rowsOf(const TableView& view)
{
    std::vector<std::string> names;
    for (int row = 0; row < view.table().rowCount(); ++row)
        names.push_back(view.table().index(row, 0).data().toString().toStdString());
    return names;
}

void click(TableView& view, int row, int x = 100)
{
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {},
                      {x, view.visualRect(view.table().index(row, 0)).center().y()});
}

TEST(OperatorsPage, LeadsWithTheLongestShapeItsModuleAndItsLine)
{
    ShownPage<OperatorsPage> shown(model());
    auto& table = named<TableView>(shown.page, "operators");
    EXPECT_EQ(rowsOf(table).front(), "aten::mm  bf16[4096, 4096], bf16[4096, 28672]");
    EXPECT_THAT(visibleText(shown.page).toStdString(), AllOf(HasSubstr("MFU 10."), HasSubstr("110 TFLOP/s"),
                                                             HasSubstr("in <b>head (Layer)"), HasSubstr("train.py:1")));
    EXPECT_EQ(named<Chart>(shown.page, "operator-roofline").plot().dots.size(), 2U);

    click(table, 1);
    const wg::Run& run = *shown.document.run();
    EXPECT_EQ(run[run[shown.document.selection().kernel].name], "relu");
    shown.document.selectKernel(KernelId(0));
    EXPECT_EQ(table.currentRow(), 2);
}

TEST(OperatorsPage, TheTreeOpensByMouseKeyAndSearch)
{
    ShownPage<OperatorsPage> shown(model());
    auto& table = named<TableView>(shown.page, "operators");
    const QAbstractItemModelTester tester(&table.table(), QAbstractItemModelTester::FailureReportingMode::Fatal);
    clickButton(shown.page, "Tree");
    EXPECT_THAT(rowsOf(table), ElementsAre("Matrix product", "aten::mm", HasSubstr("28672"),
                                           "bf16[4096, 4096], bf16[4096, 4096]", "Elementwise"));
    click(table, 0, 14);
    EXPECT_THAT(rowsOf(table), ElementsAre("Matrix product", "Elementwise"));
    click(table, 1);
    QTest::keyClick(&table, Qt::Key_Right);
    EXPECT_THAT(rowsOf(table), ElementsAre("Matrix product", "Elementwise", "aten::relu"));
    table.sortByColumn(0, Qt::AscendingOrder);
    EXPECT_THAT(rowsOf(table), ElementsAre("Elementwise", "aten::relu", "Matrix product"));
    shown.page.findChild<QLineEdit*>()->setText("28672");
    EXPECT_THAT(rowsOf(table), ElementsAre("Matrix product", "aten::mm", HasSubstr("28672")));
}

TEST(OperatorsPage, ModulesAreATreeByTheirNames)
{
    ShownPage<OperatorsPage> shown(model());
    clickButton(shown.page, "Modules");
    auto& table = named<TableView>(shown.page, "operators");
    EXPECT_THAT(rowsOf(table), ElementsAre("Model", "<b>head", "layers", "layers.0"));
    click(table, 3);
    EXPECT_THAT(visibleText(shown.page).toStdString(), HasSubstr("Its largest part: aten::relu"));
}

TEST(OperatorsPage, SaysWhyARunHasNone)
{
    const ShownPage<OperatorsPage> shown(wg::test::runFromText("kernel k 0 1ms"));
    EXPECT_EQ(shown.page.emptyTitle(), "No operators in this run");
    EXPECT_THAT(visibleText(shown.page).toStdString(), HasSubstr("Run again"));
}

TEST(OperatorsPage, TheOverviewAndAKernelLeadToIt)
{
    ShownPage<OverviewPage> overview(model());
    auto& top = named<TableView>(overview.page, "top-operators");
    EXPECT_THAT(rowsOf(top).front(), HasSubstr("28672"));
    click(top, 0);
    QTest::keyClick(&top, Qt::Key_Return);
    EXPECT_EQ(overview.document.page(), "operators");
    EXPECT_THAT(overview.document.selection().operation, HasSubstr("28672"));

    const ShownPage<KernelsPage> kernels(model());
    EXPECT_THAT(visibleText(kernels.page).toStdString(), HasSubstr("in <b>head (train.py:1)"));
    clickButton(kernels.page, "Operator");
    EXPECT_EQ(kernels.document.page(), "operators");
}

TEST(FlamePage, ShowsHostTimeAndThePartInWhichTheGpuWasIdle)
{
    const ShownPage<FlamePage> shown(model());
    const auto timeOf = [&](int choice, const std::string& name) {
        named<QComboBox>(shown.page, "Time").setCurrentIndex(choice);
        waitUntilFilled(shown.page);
        const auto& totals = named<TableView>(shown.page, "callers");
        const std::vector<std::string> names = rowsOf(totals);
        return totals.table()
            .cell(totals.table().index(static_cast<int>(std::ranges::find(names, name) - names.begin()), 3))
            .value;
    };
    EXPECT_EQ(timeOf(1, "log"), 16e6);
    EXPECT_EQ(timeOf(2, "log"), 8e6);
    EXPECT_EQ(timeOf(2, "load"), 7 * 10e3);
}

} // namespace
} // namespace wg::ui::test
