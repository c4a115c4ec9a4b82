#include "ui/timeline/viewport.h"

#include <gmock/gmock.h>

namespace wg::ui {
namespace {

using testing::ElementsAre;

constexpr DurationNs hour = 3600 * second;

std::vector<std::string> labels(const Ruler& ruler)
{
    std::vector<std::string> texts;
    for (const Ruler::Tick& tick : ruler.ticks) {
        if (!tick.label.empty())
            texts.push_back(tick.label);
    }
    return texts;
}

TEST(Viewport, ZoomsFromHoursToNanosecondsAboutOneMoment)
{
    const TimeRange run{0, 10 * hour};
    Viewport view = Viewport::of(run);
    for (int step = 0; step < 200; ++step)
        view = view.zoomed(0.8, 0.75).within(run);
    EXPECT_EQ(view.lengthNs, Viewport::minLengthNs);
    EXPECT_NEAR(view.beginNs + 0.75 * view.lengthNs, 7.5 * hour, 1);
}

TEST(Viewport, StaysOnTheRun)
{
    const TimeRange run{0, second};
    EXPECT_NEAR((Viewport{-5e9, 1e6}.within(run).beginNs), 0, 1e5);
    EXPECT_NEAR((Viewport{5e9, 1e6}.within(run).endNs()), 1e9, 1e5);
    EXPECT_TRUE((Viewport{5e9, 1e12}.within(run).range().contains(run)));
    EXPECT_LT((Viewport{5e9, 1e12}.within(run).lengthNs), 1.1e9);
}

TEST(Viewport, RevealsByMovingAsLittleAsItCan)
{
    const Viewport view{0, 1000};
    EXPECT_EQ(view.revealing({100, 200}), view);
    EXPECT_EQ(view.revealing({5000, 5100}), (Viewport{4550, 1000}));
    EXPECT_TRUE(view.revealing({0, 9000}).range().contains(TimeRange{0, 9000}));
    EXPECT_EQ(view.revealing({500, 502}).lengthNs, 40);
}

TEST(Ruler, LabelsStayShortAtEveryZoom)
{
    EXPECT_THAT(labels(Ruler::of(Viewport::of({0, 2 * hour}), 4)),
                ElementsAre("0", "30 min", "1 h", "1 h 30 min", "2 h"));
    EXPECT_THAT(labels(Ruler::of(Viewport::of({0, second}), 2)), ElementsAre("0.0 s", "0.5 s", "1.0 s"));

    const TimeNs deep = 2 * hour + 345 * millisecond + 678 * microsecond;
    const Ruler ruler = Ruler::of(Viewport::of({deep + 20, deep + 60}), 2);
    EXPECT_EQ(ruler.base, "7200.345 678 s");
    EXPECT_THAT(labels(ruler), ElementsAre("+20 ns", "+40 ns", "+60 ns"));
}

} // namespace
} // namespace wg::ui
