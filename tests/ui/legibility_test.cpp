#include "ui/kit/charts/plot.h"
#include "ui/kit/theme/text.h"

#include <QFontMetrics>
#include <gmock/gmock.h>

namespace wg::ui::test {
namespace {

TEST(CutText, KeepsTheLineNumber)
{
    const QFontMetrics metrics(font(Font::Body));
    const auto cut = [&](const QString& text, int width) {
        const QString shown = elidedKeepingLine(metrics, text, width);
        EXPECT_LE(metrics.horizontalAdvance(shown), width);
        return shown.toStdString();
    };
    EXPECT_EQ(cut("a.cu:7", 100), "a.cu:7");
    EXPECT_THAT(cut("unpadded_transpose.cu:1234", 100), testing::MatchesRegex("unp.*…:1234"));
    EXPECT_THAT(cut("train_step (finetune.py:46)", 100), testing::EndsWith("…:46)"));
    EXPECT_THAT(cut("gpt2_finetune.py:20 in attention", 100), testing::EndsWith("…:20…"));
    EXPECT_THAT(cut("a.py:20 in transformer.attention", 100), testing::MatchesRegex("a.py:20 in .*…"));
}

TEST(ChartTicks, AreAtLeastTwoOnANarrowAxis)
{
    EXPECT_GE(ticksOf({5.6e9, 7.7e9, "ns"}, 2).size(), 2U);
}

TEST(KernelColor, IsNeverAShadeOfTheColourOfCopies)
{
    for (int i = 0; i < 200; ++i)
        EXPECT_GT(std::abs(kernelColor("kernel" + std::to_string(i)).hue() - theme().copies.hue()), 4) << i;
}

} // namespace
} // namespace wg::ui::test
