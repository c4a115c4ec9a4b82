#include "tests/support/test_files.h"
#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "ui/advice/advice_page.h"
#include "ui/kit/widgets/table_view.h"

#include <QCheckBox>
#include <QPushButton>
#include <QSlider>
#include <QTest>
#include <QToolButton>
#include <gmock/gmock.h>

namespace wg::ui {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* loop = "kernel narrow 0 1ms grid=4 repeat=100 every=4ms\n"
                             "kernel wide 1ms 2980us repeat=100 every=4ms\n"
                             "kernel brief 3980us 20us grid=4 repeat=100 every=4ms\n"
                             "measure wide 1ms launch=1 sm__throughput.avg.pct_of_peak_sustained_elapsed=91 "
                             "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed=20\n";

struct AdviceExtras : testing::Test, test::ShownPage<AdvicePage> {
    AdviceExtras() : ShownPage(wg::test::runFromText(loop)) {}

    std::string text() const { return test::visibleText(page).toStdString(); }
};

TEST_F(AdviceExtras, TheSliderAnswersWhatIf)
{
    auto* slider = page.findChild<QSlider*>();
    QTest::keyClick(slider, Qt::Key_End);
    EXPECT_THAT(text(), HasSubstr("the run would take 300 ms, not 400 ms,\nand a step 3.00 ms, not 4.00 ms"));
    QTest::keyClick(slider, Qt::Key_Home);
    EXPECT_THAT(text(), HasSubstr("the run would take 400 ms, as now"));
    for (int i = 0; i < 5; ++i)
        QTest::keyClick(slider, Qt::Key_Right);
    EXPECT_THAT(text(), HasSubstr("If this were 2× faster"));
    EXPECT_THAT(text(), HasSubstr("the run would take 350 ms"));
}

TEST_F(AdviceExtras, MinorFindingsAreFoldedUntilAskedFor)
{
    EXPECT_THAT(text(), Not(HasSubstr("brief runs on")));
    for (QPushButton* button : page.findChildren<QPushButton*>()) {
        if (button->text().contains("1 minor finding"))
            QTest::mouseClick(button, Qt::LeftButton);
    }
    EXPECT_THAT(text(), HasSubstr("brief runs on"));
}

TEST_F(AdviceExtras, ACardHasTheSavingOfAStepItsRangeAndAnExample)
{
    EXPECT_THAT(text(), testing::AllOf(HasSubstr("of a step\nlikely "), HasSubstr("The kernel would take"),
                                       HasSubstr("sumRows<<<")));
}

TEST_F(AdviceExtras, ARuleCanBeIgnoredAndRestored)
{
    const auto press = [&](const char* words) {
        for (QToolButton* button : page.findChildren<QToolButton*>()) {
            if (button->isVisible() && button->text().contains(words))
                return QTest::mouseClick(button, Qt::LeftButton);
        }
        FAIL() << words;
    };
    press("Ignore this rule");
    ASSERT_TRUE(QTest::qWaitFor([&] { return text().find("left out: small-grid") != std::string::npos; }));
    EXPECT_THAT(text(), Not(HasSubstr("narrow runs on")));
    press("Restore 1 ignored rule");
    EXPECT_TRUE(QTest::qWaitFor([&] { return text().find("narrow runs on") != std::string::npos; }));
}

TEST_F(AdviceExtras, TheSelectedKernelsFindingsCanBeShownAlone)
{
    auto* only = page.findChild<QCheckBox*>();
    EXPECT_FALSE(only->isEnabled());
    document.select({.kernel = wg::test::kernelNamed(*document.run(), "brief")});
    ASSERT_TRUE(QTest::qWaitFor([&] { return only->isEnabled(); }));
    QTest::keyClick(only, Qt::Key_Space);
    EXPECT_THAT(text(), testing::AllOf(HasSubstr("brief runs on"), Not(HasSubstr("narrow runs on"))));
}

TEST(HealthyAdvice, SaysThatThereIsNothingToGain)
{
    const test::ShownPage<AdvicePage> shown(wg::test::openRecording("tests/fixtures/pairs/vector-copy.wgp"));
    EXPECT_THAT(test::visibleText(shown.page).toStdString(), HasSubstr("run near its limits"));
}

TEST_F(AdviceExtras, ShowsTheStepAndEachMeasuredKernelsClass)
{
    EXPECT_THAT(text(), HasSubstr("99 steps of 4.00 ms"));
    const TableModel& table = page.findChild<TableView*>()->table();
    ASSERT_EQ(table.rowCount(), 1);
    EXPECT_EQ(table.cell(table.index(0, 2)).text, "near the compute limit");
}

} // namespace
} // namespace wg::ui
