#include "core/base/system/file.h"
#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "ui/kit/widgets/banner.h"
#include "ui/window/main_window.h"

#include <QPushButton>
#include <gmock/gmock.h>

namespace wg::ui {
namespace {

TEST(PartOfRun, ARunTooLargeForMemoryOffersARangeThatFits)
{
    const TemporaryFolder folder = *TemporaryFolder::create();
    wg::test::writeRunFromText("kernel k 0 4us repeat=300000 every=10us", folder.file("large.wgp"));
    Document document;
    MainWindow window(document);
    test::showActive(window);
    ASSERT_TRUE(window.openFile(QString::fromStdString(folder.file("large.wgp")), {.memoryBytes = 4 << 20}));
    const auto* banner = static_cast<Banner*>(window.findChild<QWidget*>("problemBanner"));
    ASSERT_TRUE(test::waitUntil([&] { return banner->isVisible(); }));
    EXPECT_THAT(banner->message().toStdString(), testing::HasSubstr("large.wgp is too large"));
    EXPECT_EQ(document.run()->state, RunState::Cut);

    banner->findChild<QPushButton*>()->click();
    ASSERT_TRUE(test::waitUntil([&] { return document.state() == Document::State::Ready; }));
    EXPECT_FALSE(banner->isVisible());
    EXPECT_EQ(document.run()->state, RunState::Complete);
    EXPECT_THAT(document.run()->eventCount, testing::AllOf(testing::Gt(50'000U), testing::Lt(150'000U)));
}

} // namespace
} // namespace wg::ui
