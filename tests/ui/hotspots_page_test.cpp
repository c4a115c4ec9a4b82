#include "tests/support/test_files.h"
#include "tests/support/text_run.h"
#include "tests/support/tiny_code.h"
#include "tests/ui/harness.h"
#include "ui/hotspots/hotspots_page.h"
#include "ui/hotspots/sass_view.h"
#include "ui/hotspots/source_view.h"
#include "ui/hotspots/stall_chart.h"
#include "ui/kit/widgets/editor.h"
#include "ui/kit/widgets/table_view.h"

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QScrollBar>
#include <QSignalSpy>
#include <QTest>

#include <QLineEdit>
#include <QSettings>
#include <QTemporaryDir>
#include <gmock/gmock.h>

namespace wg::ui::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using wg::test::kernelNamed;
using wg::test::runFromText;

const RunPtr& planted()
{
    static const RunPtr run = wg::test::openRecording("tests/fixtures/planted.wgp");
    return run;
}

RunPtr changed(const std::function<void(wg::Run&)>& change)
{
    const auto run = std::make_shared<wg::Run>(*planted());
    change(*run);
    return run;
}

std::string rowText(const CodeView& view, int index)
{
    std::string text;
    for (const Token& token : index < 0 ? std::vector<Token>() : view.row(index).tokens)
        text += token.text;
    return text;
}

struct Shown : ShownPage<HotspotsPage> {
    using ShownPage::ShownPage;

    template <class Widget>
    Widget& child(const char* name)
    {
        return dynamic_cast<Widget&>(*page.findChild<QWidget*>(name));
    }
    SourceView& source() { return child<SourceView>("source"); }
    SassView& sass() { return child<SassView>("sass"); }
    std::string text() const { return visibleText(page).toStdString(); }
    std::string currentLine() { return rowText(source(), source().currentRow()); }

    void select(const char* kernel)
    {
        document.selectKernel(kernelNamed(*document.run(), kernel));
        waitUntilFilled(page);
    }

    void press(const QString& start)
    {
        QCoreApplication::processEvents();
        for (QAbstractButton* button : page.findChildren<QAbstractButton*>()) {
            if (button->isVisible() && button->text().startsWith(start)) {
                QTest::mouseClick(button, Qt::LeftButton);
                waitUntilFilled(page);
                return;
            }
        }
        ADD_FAILURE() << "no button " << start.toStdString();
    }

    void clickRow(const char* table, int row)
    {
        auto& view = child<TableView>(table);
        QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(view.model()->index(row, 0)).center());
        waitUntilFilled(page);
    }
};

TEST(HotspotsPage, SaysWhatAnAccessWastesAndLeadsFromTheCountsToTheCode)
{
    WG_NEEDS_NVDISASM();
    Shown shown(wg::test::openRecording("resources/examples/planted-counters.wgp"));
    shown.select("stridedCopy");
    EXPECT_THAT(shown.text(), HasSubstr("This load touches 32 sectors where 4 would do."));
    EXPECT_EQ(shown.source().row(shown.source().currentRow()).tag, "8× ideal");

    shown.select("bankConflict");
    shown.press("Accesses");
    shown.clickRow("wasteful-accesses", 1);
    EXPECT_THAT(rowText(shown.sass(), shown.sass().currentRow()), HasSubstr("LDS"));
    shown.press("Loops");
    shown.clickRow("loop-counts", 1);
    EXPECT_EQ(shown.sass().row(shown.sass().currentRow()).tag, "loop");
    shown.press("Opcodes");
    const QString opcode = shown.child<TableView>("opcode-mix").model()->index(0, 0).data().toString();
    shown.clickRow("opcode-mix", 0);
    EXPECT_THAT(rowText(shown.sass(), shown.sass().currentRow()), HasSubstr(opcode.toStdString()));
}

TEST(HotspotsPage, OpensOnTheLineToBlameAndLinksToTheOneThatWaits)
{
    WG_NEEDS_NVDISASM();
    Shown shown(planted());
    shown.select("stridedCopy");
    EXPECT_THAT(shown.currentLine(), HasSubstr("planted: stridedCopy"));
    EXPECT_TRUE(std::ranges::any_of(shown.sass().marks().linked,
                                    [&](int row) { return rowText(shown.sass(), row).starts_with("LDG"); }));
    EXPECT_THAT(shown.text(), HasSubstr("Holds up"));
    EXPECT_THAT(shown.text(), HasSubstr("Global memory (long_scoreboard): The warp waits for a global"));

    shown.press(QString("planted.cu:%1").arg(shown.source().currentRow() + 2));
    EXPECT_THAT(shown.currentLine(), HasSubstr("value * 2.0F"));
    EXPECT_THAT(rowText(shown.source(), shown.source().marks().causes.at(0)), HasSubstr("planted: stridedCopy"));
    QTest::keyClick(&shown.source(), Qt::Key_Return);
    EXPECT_THAT(shown.currentLine(), HasSubstr("planted: stridedCopy"));
}

TEST(HotspotsPage, OffersToIsolateAKernelWhoseSharesAreRough)
{
    Shown shown(planted());
    const QSignalSpy asked(&shown.document, &Document::runAgainRequested);
    shown.press("Run isolated");
    ASSERT_EQ(asked.size(), 1);
    EXPECT_EQ(asked[0][0].toString(), "isolated");

    const Shown isolated(changed([](wg::Run& run) { run.start.collectors.emplace_back("isolated"); }));
    EXPECT_THAT(isolated.text(), Not(HasSubstr("Run isolated")));
}

TEST(HotspotsPage, AnInstructionIsSelectedEverywhereAndBackReturnsToIt)
{
    WG_NEEDS_NVDISASM();
    Shown shown(planted());
    shown.document.showPage("hotspots");
    shown.select("inlinedGather");
    SassView& sass = shown.sass();
    int load = sass.firstVisibleRow();
    while (!rowText(sass, load).starts_with("LDG"))
        ++load;
    QTest::mouseClick(sass.viewport(), Qt::LeftButton, {}, sass.rowRect(load).center());
    EXPECT_EQ(shown.document.selection().pcOffset, load * instructionBytes);
    EXPECT_THAT(rowText(shown.source(), shown.source().marks().linked.at(0)), HasSubstr("planted: inlinedGather"));
    EXPECT_THAT(shown.text(), HasSubstr("lookUp:"));
    EXPECT_THAT(shown.text(), HasSubstr("score:"));

    shown.clickRow("hot-kernels", 0);
    EXPECT_NE(shown.document.selection().kernel, kernelNamed(*planted(), "inlinedGather"));
    shown.document.goBack();
    waitUntilFilled(shown.page);
    EXPECT_EQ(sass.currentRow(), load);
}

TEST(HotspotsPage, KeysWalkTheHottestPlaces)
{
    Shown shown(planted());
    SourceView& source = shown.source();
    const auto samplesHere = [&] { return source.row(source.currentRow()).cost->caused.samples; };
    const int first = source.currentRow();
    const std::uint64_t most = samplesHere();
    QTest::keyClick(&source, Qt::Key_F8);
    EXPECT_LT(samplesHere(), most);
    QTest::keyClick(&source, Qt::Key_F8, Qt::ShiftModifier);
    EXPECT_EQ(source.currentRow(), first);
}

TEST(HotspotsPage, RanksLinesAndInstructionsOfAllKernels)
{
    WG_NEEDS_NVDISASM();
    Shown shown(planted());
    auto& lines = shown.child<TableView>("hot-lines");
    const QAbstractItemModelTester tester(lines.model());
    shown.press("Lines");
    const std::string source = lines.model()->index(2, 1).data().toString().toStdString();
    shown.clickRow("hot-lines", 2);
    EXPECT_THAT(shown.currentLine(), HasSubstr(source));
    EXPECT_EQ(lines.currentRow(), 2);

    auto& instructions = shown.child<TableView>("hot-instructions");
    const auto top = [&] { return instructions.model()->index(0, 1).data().toString().toStdString(); };
    shown.press("Instructions");
    const std::string cause = top();
    shown.press("Waits");
    EXPECT_NE(top(), cause);
    shown.clickRow("hot-instructions", 0);
    EXPECT_EQ(rowText(shown.sass(), shown.sass().currentRow()), top());
}

TEST(HotspotsPage, WithoutPermissionShowsCodeWithSpillsAndSaysWhy)
{
    WG_NEEDS_NVDISASM();
    Shown shown(changed([](wg::Run& run) {
        run.sampleIntervals = {};
        run.notices.push_back({"hotspots-unavailable", "Only the host's owner can allow it."});
    }));
    shown.select("spilling");
    EXPECT_THAT(shown.text(), HasSubstr("Only the host's owner can allow it."));
    EXPECT_THAT(shown.text(), HasSubstr("Not measured"));
    int marked = 0;
    for (int i = 0; i < shown.sass().rowCount(); ++i)
        marked += shown.sass().row(i).tag == "spill" ? 1 : 0;
    EXPECT_GT(marked, 0);
    EXPECT_GT(shown.source().rowCount(), 100);
}

TEST(HotspotsPage, SaysWhatIsWrongWithTheSourceOrTheCode)
{
    Shown shown(changed([](wg::Run& run) {
        auto& file = run.sourceFiles.begin()->second;
        file = std::make_shared<SourceFileRecord>(SourceFileRecord{file->path, "<b>one line</b>", true});
    }));
    EXPECT_THAT(shown.text(), HasSubstr("was modified after the build"));
    EXPECT_EQ(rowText(shown.source(), 0), "<b>one line</b>");
    EXPECT_GT(shown.source().currentRow(), 0);

    const auto reopen = [&](const std::function<void(wg::Run&)>& change) {
        shown.document.setRun(changed(change));
        waitUntilFilled(shown.page);
        return shown.text();
    };
    EXPECT_THAT(reopen([](wg::Run& run) { run.sourceFiles.clear(); }), HasSubstr("so this is its PTX"));
    EXPECT_THAT(shown.currentLine(), testing::ContainsRegex("ld|st|atom"));
    shown.press("Source");
    EXPECT_THAT(shown.text(), HasSubstr("planted.cu is not in the recording"));
    EXPECT_THAT(reopen([](wg::Run& run) { run.cubins.clear(); }), HasSubstr("does not hold this kernel's code"));
    EXPECT_FALSE(shown.source().isVisible());
    EXPECT_THAT(reopen([](wg::Run& run) { run.cubins.begin()->second = std::make_shared<std::string>("junk"); }),
                HasSubstr("There is no SASS, because"));
    EXPECT_GT(shown.sass().rowCount(), 0);
}

TEST(HotspotsPage, ALongListingShowsItsHottestPartFirst)
{
    WG_NEEDS_NVDISASM();
    constexpr int hottest = 10'000;
    const auto run = std::make_shared<wg::Run>(*runFromText(
        "kernel long 0 1ms cubin=5\nsamples long 160000 wait 500 cubin=5\nsamples long 16 wait 9 cubin=5"));
    run->cubins[5] = std::make_shared<std::string>(
        wg::test::tinyCubin("long", std::vector<wg::test::TinyFile>(17'000, {"/src", "long.cu"})));
    Shown shown(runFromText("end 1s"));
    std::optional<std::array<std::string, 2>> atFirst;
    QObject::connect(shown.sass().verticalScrollBar(), &QScrollBar::rangeChanged, &shown.page, [&] {
        if (!atFirst && shown.sass().rowCount() > hottest)
            atFirst = {rowText(shown.sass(), 0), rowText(shown.sass(), hottest)};
    });
    shown.document.setRun(run);
    waitUntilFilled(shown.page);
    ASSERT_TRUE(atFirst);
    EXPECT_EQ(atFirst->at(0), "");
    EXPECT_THAT(atFirst->at(1), HasSubstr("NOP"));
    EXPECT_THAT(rowText(shown.sass(), 0), HasSubstr("NOP"));
    EXPECT_THAT(shown.text(), Not(HasSubstr("disassembling")));
}

constexpr std::string_view firstInterval = "kernel a 10ms 9ms\nsamples a 32 wait 50 begin=0 end=100ms\n";
constexpr std::string_view secondInterval =
    "kernel b 150ms 1ms\nsamples b 0 barrier 600 begin=100ms end=200ms\nsamples a 16 wait 1 begin=100ms end=200ms";

TEST(HotspotsPage, FillsWhileTheRunGrowsAndKeepsThePlace)
{
    Shown shown(runFromText(firstInterval));
    EXPECT_THAT(shown.text(), HasSubstr("With only 50 samples"));
    EXPECT_EQ(shown.sass().row(shown.sass().currentRow()).label, "0020");
    shown.document.growRun(runFromText(std::string(firstInterval) + std::string(secondInterval)));
    waitUntilFilled(shown.page);
    EXPECT_EQ(shown.child<TableView>("hot-kernels").model()->rowCount(), 2);
    EXPECT_EQ(shown.sass().rowCount(), 2);
    EXPECT_EQ(shown.sass().row(shown.sass().currentRow()).label, "0020");
}

TEST(HotspotsPage, FollowsTheRangeAndSaysWhenItIsCoarser)
{
    Shown shown(runFromText(std::string(firstInterval) + std::string(secondInterval)));
    EXPECT_THAT(shown.text(), Not(HasSubstr("cannot be told apart")));
    shown.document.selectRange(TimeRange{140 * millisecond, 160 * millisecond});
    waitUntilFilled(shown.page);
    EXPECT_EQ(shown.child<StallChart>("stalls").bars().at(0).reason, "barrier");
    EXPECT_THAT(shown.text(), HasSubstr("cannot be told apart"));
}

TEST(HotspotsPage, AnEmptyPageSaysWhy)
{
    const auto traced = std::make_shared<wg::Run>(*runFromText("kernel a 0 1ms"));
    traced->start.command = {"program"};
    traced->start.collectors = {"trace"};
    Shown shown(traced);
    EXPECT_EQ(shown.page.emptyTitle(), "This run has no PC samples");
    EXPECT_THAT(shown.text(), HasSubstr("Run again with this on"));
    shown.select("a");
    shown.document.setRun(runFromText("end 1s"));
    waitUntilFilled(shown.page);
    EXPECT_EQ(shown.page.emptyTitle(), "No kernels ran");
}

TEST(HotspotsPage, FindsTextInTheSourceAndTheSass)
{
    WG_NEEDS_NVDISASM();
    Shown shown(planted());
    shown.select("bankConflict");
    shown.source().setFocus();
    shown.page.find();
    auto& inSource = shown.child<QLineEdit>("find-source");
    ASSERT_TRUE(inSource.hasFocus());
    QTest::keyClicks(&inSource, "TABLE[");
    const int first = shown.source().currentRow();
    EXPECT_THAT(shown.currentLine(), HasSubstr("table["));
    QTest::keyClick(&inSource, Qt::Key_Return);
    EXPECT_THAT(shown.currentLine(), HasSubstr("table["));
    EXPECT_NE(shown.source().currentRow(), first);
    QTest::keyClick(&inSource, Qt::Key_Return, Qt::ShiftModifier);
    EXPECT_EQ(shown.source().currentRow(), first);

    QTest::keyClicks(&shown.child<QLineEdit>("find-sass"), "bar.sync");
    EXPECT_THAT(rowText(shown.sass(), shown.sass().currentRow()), HasSubstr("BAR.SYNC"));
    EXPECT_GT(shown.sass().row(shown.sass().currentRow()).liveRegisters, 0);
}

TEST(Editor, GetsThePathAsOneArgumentAndTheLine)
{
    const QTemporaryDir folder;
    const QString path = folder.filePath("a b; %l $(x).cu");
    QFile source(path);
    ASSERT_TRUE(source.open(QIODevice::WriteOnly));
    source.close();
    EXPECT_EQ(editorWords("code --goto %f:%l", path, 7), (QStringList{"code", "--goto", path + ":7"}));
    EXPECT_FALSE(canEdit("-rf"));
    EXPECT_FALSE(canEdit(folder.path()));

    QSettings().setValue("editor", "cp %f \"" + folder.filePath("opened at %l") + '"');
    openInEditor(nullptr, path, 7);
    EXPECT_TRUE(waitUntil([&] { return QFile::exists(folder.filePath("opened at 7")); }));
    QSettings().remove("editor");
}

} // namespace
} // namespace wg::ui::test
