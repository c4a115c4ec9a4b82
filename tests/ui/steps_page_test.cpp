#include "tests/support/simulated_program.h"
#include "tests/ui/timeline_fixture.h"
#include "tests/ui/widget_lookup.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/steps/step_bars.h"
#include "ui/steps/steps_page.h"
#include "ui/timeline/step_strip.h"

#include <QComboBox>
#include <QLineEdit>

namespace wg::ui::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using wg::test::SimulatedProgram;

/// Twenty steps, in each of which four layers run beside a shorter branch. Step 12 also saves a checkpoint.
RunPtr forkAndJoin(bool hasDependencies = true)
{
    SimulatedProgram p(hasDependencies);
    for (int step = 0; step < 20; ++step) {
        p.inRange("step", [&] {
            p.launch("first", 100);
            p.record(1, 7);
            p.wait(8, 1);
            p.launch("side", 700, 8);
            for (int layer = 0; layer < 4; ++layer)
                p.launch("layer", 250);
            p.record(2, 8);
            p.wait(7, 2);
            p.launch("last", 100);
            if (step == 12)
                p.launch("checkpoint", 600);
        });
    }
    return p.run();
}

std::string firstCell(const QWidget& page, const QString& table)
{
    return named<TableView>(page, table).table().index(0, 0).data().toString().toStdString();
}

std::string textOf(Page& page)
{
    waitUntilFilled(page);
    return visibleText(page).toStdString();
}

TEST(StepsPage, SetsTheSlowestStepBesideATypicalOne)
{
    ShownPage<StepsPage> shown(forkAndJoin());
    EXPECT_EQ(shown.page.findChild<StepBars*>()->barCount(), 20U);
    EXPECT_THAT(textOf(shown.page), AllOf(HasSubstr("Step 12, the slowest: 1.81 ms"), HasSubstr("typical: 1.21 ms")));
    EXPECT_EQ(firstCell(shown.page, "step-differences"), "checkpoint");
}

TEST(StepsPage, AStepChosenByMouseOrKeyIsSelectedEverywhere)
{
    ShownPage<StepsPage> shown(forkAndJoin());
    const Steps& steps = Model::of(*shown.document.run()).steps();
    auto* bars = shown.page.findChild<StepBars*>();
    QTest::mouseClick(bars, Qt::LeftButton, {}, bars->slotOf(5).center().toPoint());
    EXPECT_THAT(textOf(shown.page), HasSubstr("Step 5, selected"));
    EXPECT_EQ(shown.document.selection().range, steps.bounds[5]);
    QTest::keyClick(bars, Qt::Key_Right);
    QTest::keyClick(bars, Qt::Key_Return);
    EXPECT_EQ(shown.document.selection().range, steps.bounds[6]);
    EXPECT_EQ(shown.document.page(), "timeline");
}

TEST(StepsPage, AWhatIfMovesTheCriticalPathToTheOtherBranch)
{
    ShownPage<StepsPage> shown(forkAndJoin());
    EXPECT_EQ(firstCell(shown.page, "critical-path"), "layer");
    QLineEdit* field = nullptr;
    for (QLineEdit* each : shown.page.findChildren<QLineEdit*>())
        field = each->accessibleName() == "What runs faster" ? each : field;
    ASSERT_TRUE(field);
    QTest::keyClicks(field, "layer");
    EXPECT_THAT(textOf(shown.page), HasSubstr("after the change"));
    EXPECT_EQ(firstCell(shown.page, "critical-path"), "side");
    QTest::keyClicks(field, "(<b>");
    EXPECT_THAT(textOf(shown.page), HasSubstr("No kernel, copy or range has such a name."));
}

TEST(StepsPage, AnotherLevelCanBeChosen)
{
    std::string text = "range step 0 1ms repeat=10 every=1ms\nkernel head 0 200us repeat=10 every=1ms\n";
    for (int step = 0; step < 10; ++step)
        text += fmt::format("kernel layer {}.2ms 100us repeat=8 every=100us\n", step);
    ShownPage<StepsPage> shown(wg::test::runFromText(text));
    EXPECT_THAT(textOf(shown.page), HasSubstr("10 steps"));
    QTest::keyClick(shown.page.findChild<QComboBox*>(), Qt::Key_End);
    EXPECT_THAT(textOf(shown.page), HasSubstr("80 steps"));
    EXPECT_TRUE(shown.document.stepChoice().level);
}

TEST(StepsPage, SaysWhatItLacks)
{
    ShownPage<StepsPage> old(forkAndJoin(false));
    EXPECT_THAT(textOf(old.page), HasSubstr("keeps the order that was observed"));
    ShownPage<StepsPage> loopless(wg::test::runFromText("kernel a 0 1ms\nkernel b 1ms 2ms"));
    EXPECT_THAT(textOf(loopless.page), HasSubstr("No loop"));
    EXPECT_EQ(firstCell(loopless.page, "critical-path"), "b");
}

TEST(TimelineSteps, OpensOnATypicalStepWithItsPathAndWaits)
{
    const ShownTimeline shown(forkAndJoin());
    const Steps& steps = Model::of(*shown.document.run()).steps();
    const TimeRange typical = steps.bounds[steps.typical];
    EXPECT_NEAR(shown.view().viewport().lengthNs, 1.15 * typical.length(), 0.1 * typical.length());
    ASSERT_TRUE(QTest::qWaitFor([&] { return shown.view().marks().path != nullptr; }));
    std::set<std::string> critical;
    for (const Event& event : shown.view().marks().path->critical)
        critical.insert(typical.contains(event.startNs) ? shown.name(event.type) : "first");
    EXPECT_THAT(critical, testing::ElementsAre("first", "last", "layer"));
    std::set<std::string> waits;
    for (const PathMarks::Wait& wait : shown.view().marks().path->waits)
        waits.insert(shown.name(wait.from.type) + " → " + shown.name(wait.to.type));
    EXPECT_THAT(waits, testing::ElementsAre("first → side", "side → last"));

    const QPoint middle(static_cast<int>(shown.view().area().x(typical.begin + typical.length() / 2)), 10);
    QTest::mouseClick(&named<StepStrip>(shown.page, {}), Qt::LeftButton, {}, middle);
    EXPECT_EQ(shown.document.selection().range, typical);
}

} // namespace
} // namespace wg::ui::test
