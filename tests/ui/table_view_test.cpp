#include "tests/ui/harness.h"
#include "ui/kit/widgets/table_view.h"

#include <QAbstractItemModelTester>
#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QSignalSpy>
#include <QTest>
#include <gtest/gtest.h>

namespace wg::ui::test {
namespace {

class TableViewTest : public testing::Test {
protected:
    void SetUp() override
    {
        fill(3);
        showActive(view);
    }

    void fill(std::size_t count)
    {
        view.setRows(count, [](int row, int column) {
            const QStringList names{"<b>x</b>", "=SUM(1,2)", "short", "late"};
            if (column == 0)
                return TableCell{.text = names[row], .fullText = row == 2 ? "ns::short(int)" : ""};
            return row == 1 ? absentCell() : durationCell(1234.5 * (row + 1));
        });
    }

    std::vector<int> order() const
    {
        std::vector<int> rows;
        for (int i = 0; i < view.table().rowCount(); ++i)
            rows.push_back(view.table().rowAt(view.table().index(i, 0)));
        return rows;
    }

    void clickTimeHeading()
    {
        QTest::mouseClick(view.horizontalHeader()->viewport(), Qt::LeftButton, {},
                          {view.columnViewportPosition(1) + 40, 10});
    }

    TableView view{"test", {{"Name"}, {"Time", {}, true, 100, "ns"}}};
    QAbstractItemModelTester tester{&view.table(), QAbstractItemModelTester::FailureReportingMode::Fatal};
};

TEST_F(TableViewTest, SortsLargestFirstWithTheUnmeasuredLast)
{
    clickTimeHeading();
    EXPECT_EQ(order(), (std::vector{2, 0, 1}));
    clickTimeHeading();
    EXPECT_EQ(order(), (std::vector{0, 2, 1}));
}

TEST_F(TableViewTest, KeepsItsCurrentRowThroughSortingAndGrowth)
{
    const QSignalSpy chosen(&view, &TableView::rowChosen);
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, {20, view.rowViewportPosition(2) + 5});
    clickTimeHeading();
    fill(4);
    EXPECT_EQ(order(), (std::vector{3, 2, 0, 1}));
    EXPECT_EQ(view.table().rowAt(view.currentIndex()), 2);
    EXPECT_EQ(chosen.size(), 1);
    fill(1);
    EXPECT_EQ(view.currentRow(), -1);
}

TEST_F(TableViewTest, SearchesAndCopiesFullNames)
{
    view.setFilter("NS::");
    EXPECT_EQ(order(), std::vector{2});
    QTest::keyClick(&view, Qt::Key_C, Qt::ControlModifier);
    EXPECT_EQ(QGuiApplication::clipboard()->text().toStdString(), "Name,Time (ns)\r\nns::short(int),3703.5\r\n");
}

TEST_F(TableViewTest, TextIsNeitherMarkupNorAFormula)
{
    EXPECT_TRUE(view.table().index(0, 0).data(Qt::ToolTipRole).toString().contains("&lt;b&gt;x"));
    EXPECT_TRUE(view.toCsv().contains("\"'=SUM(1,2)\",\r\n")) << view.toCsv().toStdString();
}

TEST_F(TableViewTest, ANarrowTableGivesUpBarsAndSpareWidthForItsNames)
{
    view.setColumns({{"Name"}, {"Kind", {}, false, 200}, {"Share", {}, true, 160}, {"Time", {}, true, 100}});
    view.setRows(1, [](int, int column) {
        return std::array{TableCell{.text = QString(80, 'x')}, TableCell{.text = "own"}, shareCell(0.5),
                          durationCell(1000)}
            .at(static_cast<std::size_t>(column));
    });
    view.resize(520, 200);
    QCoreApplication::processEvents();
    EXPECT_GE(view.columnWidth(0), 240);
    EXPECT_EQ(view.columnWidth(3), 100);
    EXPECT_LE(view.horizontalHeader()->length(), view.viewport()->width());

    view.setColumnWidth(1, 150);
    view.resize(1000, 200);
    QCoreApplication::processEvents();
    EXPECT_EQ(view.columnWidth(1), 150);
    EXPECT_EQ(view.columnWidth(2), 160);
}

} // namespace
} // namespace wg::ui::test
