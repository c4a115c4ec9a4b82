#include "tests/support/text_run.h"
#include "tests/support/tiny_code.h"
#include "tests/ui/harness.h"
#include "ui/hotspots/heat_bar.h"
#include "ui/hotspots/sass_view.h"

#include <QTest>

#include <gmock/gmock.h>

namespace wg::ui::test {
namespace {

using testing::ElementsAre;
using wg::test::codeFromText;

std::vector<std::string_view> wordsOf(const std::vector<Token>& tokens, TokenKind kind)
{
    std::vector<std::string_view> words;
    for (const Token& token : tokens) {
        if (token.kind == kind)
            words.push_back(token.text);
    }
    return words;
}

TEST(Syntax, CarriesBlocksFromLineToLine)
{
    OpenBlock open;
    const auto first = tokenizeSource(R"(__global__ void f("//") /* a)", Language::Cuda, open);
    EXPECT_THAT(wordsOf(first, TokenKind::Keyword), ElementsAre("__global__"));
    EXPECT_THAT(wordsOf(first, TokenKind::String), ElementsAre(R"("//")"));
    const auto next = tokenizeSource("for */ 1.5F", Language::Cuda, open);
    EXPECT_THAT(wordsOf(next, TokenKind::Comment), ElementsAre("for */"));
    EXPECT_THAT(wordsOf(next, TokenKind::Number), ElementsAre("1.5F"));
    EXPECT_THAT(wordsOf(tokenizeSource("a // b # c", Language::Python, open), TokenKind::Comment), ElementsAre("# c"));
}

TEST(Syntax, ColoursSass)
{
    const auto tokens = tokenizeSass("@!P1 LDG.E R7, desc[UR6][R2.64+0x10]");
    EXPECT_THAT(wordsOf(tokens, TokenKind::Predicate), ElementsAre("@!P1 "));
    EXPECT_THAT(wordsOf(tokens, TokenKind::Memory), ElementsAre("LDG"));
    EXPECT_THAT(wordsOf(tokens, TokenKind::Plain), ElementsAre("R7", "UR6", "R2"));
    EXPECT_THAT(wordsOf(tokens, TokenKind::Number), ElementsAre("0x10"));
}

TEST(Syntax, TokensCoverAnyLine)
{
    std::mt19937 random(5); // NOLINT(bugprone-random-generator-seed): the test must repeat
    OpenBlock open;
    for (int round = 0; round < 3000; ++round) {
        const std::string line = wg::test::mutated(R"(@P0 A.B 'c\'' """ /* d */ #e 1.0f(\)", random);
        for (const auto& tokens : {tokenizeSass(line), tokenizeSource(line, static_cast<Language>(round % 2), open)}) {
            std::string joined;
            for (const Token& token : tokens)
                joined += token.text;
            ASSERT_EQ(joined, line);
        }
    }
}

TEST(BranchArrows, NeverOverlapInALane)
{
    std::mt19937 random(6); // NOLINT(bugprone-random-generator-seed): the test must repeat
    std::string text;
    for (int i = 0; i < 400; ++i)
        text += i % 5 == 0 ? "@P0 BRA #" + std::to_string(std::max(i + static_cast<int>(random() % 60) - 30, 1)) + '\n'
                           : "NOP\n";
    const std::vector<BranchArrow> arrows = layOutArrows(*codeFromText(text));
    EXPECT_GT(arrows.size(), 60U);
    for (const BranchArrow& a : arrows) {
        for (const BranchArrow& b : arrows) {
            const bool share = &a != &b && a.lane == b.lane && a.lane < arrowLanes;
            ASSERT_TRUE(!share || a.bottom() < b.top() || b.bottom() < a.top());
        }
    }
}

TEST(SassView, TheHeatStripLeadsToTheHotRowOfALongListing)
{
    constexpr int length = 50'000;
    constexpr int hot = 40'000;
    std::string text;
    for (int i = 1; i < length; ++i)
        text += "NOP\n";
    const RunPtr run = wg::test::runFromText("kernel k 0 1ms\nsamples k " + std::to_string(hot * 16) + " misc 9");
    SassView view;
    view.setListing(run, makeListing(*run, hotspots(*run).functions.at(0), codeFromText(text + "@P0 BRA #0")));
    showActive(view);
    EXPECT_TRUE(view.arrows().at(0).closesLoop);
    EXPECT_EQ(view.row(0).tag, "loop");
    ASSERT_EQ(view.heatBar().spots().size(), 1U);
    EXPECT_EQ(view.heatBar().spots()[0].row, hot);

    QScrollBar* strip = view.verticalScrollBar();
    QTest::mouseClick(strip, Qt::LeftButton, {}, {8, strip->height() * hot / length});
    EXPECT_LE(view.firstVisibleRow(), hot);
    EXPECT_GT(view.firstVisibleRow() + view.visibleRowCount(), hot);
    QTest::keyClick(&view, Qt::Key_End);
    EXPECT_EQ(view.currentRow(), length - 1);
    EXPECT_EQ(view.firstVisibleRow() + view.visibleRowCount(), length);
}

} // namespace
} // namespace wg::ui::test
