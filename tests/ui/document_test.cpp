#include "core/base/system/file.h"
#include "core/format/recording_writer.h"
#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "ui/document/job.h"

#include <QSemaphore>
#include <QSignalSpy>
#include <gtest/gtest.h>

namespace wg::ui::test {
namespace {

using wg::test::runFromText;
using State = Document::State;

constexpr const char* twoKernels = "kernel a 0 1ms\nkernel b 2ms 1ms";

TEST(Document, FollowsAFileWhileItGrows)
{
    const auto folder = TemporaryFolder::create();
    const auto writer = RecordingWriter::create(folder->file("live.wgp"), false);
    std::vector<Chunk> chunks = wg::test::chunksFromText(twoKernels);
    (*writer)->write(chunks.front());
    Document document;
    ASSERT_TRUE(document.open(QString::fromStdString(folder->file("live.wgp"))));
    ASSERT_TRUE(waitUntil([&] { return document.state() == State::Live; }));
    EXPECT_EQ(document.run()->eventCount, 0);

    const QSignalSpy replaced(&document, &Document::runReplaced);
    const QSignalSpy grew(&document, &Document::runGrew);
    for (std::size_t i = 1; i < chunks.size(); ++i)
        (*writer)->write(chunks[i]);
    ASSERT_TRUE(waitUntil([&] { return document.state() == State::Ready; }));
    EXPECT_EQ(document.run()->state, RunState::Complete);
    EXPECT_EQ(document.run()->eventCount, 2);
    EXPECT_TRUE(replaced.isEmpty());
    EXPECT_FALSE(grew.isEmpty());
}

TEST(Document, CancellingKeepsWhatWasRead)
{
    const auto folder = TemporaryFolder::create();
    const auto writer = RecordingWriter::create(folder->file("live.wgp"), false);
    (*writer)->write(wg::test::chunksFromText(twoKernels).front());
    Document document;
    ASSERT_TRUE(document.open(QString::fromStdString(folder->file("live.wgp"))));
    document.cancelLoading();
    ASSERT_TRUE(waitUntil([&] { return document.state() == State::Ready; }));
    EXPECT_EQ(document.run()->state, RunState::Cut);
}

TEST(Document, ARefusedFileLeavesTheOpenRun)
{
    Document document;
    document.setRun(runFromText(twoKernels));
    EXPECT_FALSE(document.open("/no/such.wgp"));
    EXPECT_EQ(document.run()->eventCount, 2);
}

TEST(Document, BackAndForwardRestoreThePageAndTheSelection)
{
    Document document;
    document.setRun(runFromText(twoKernels));
    document.showPage("overview");
    EXPECT_FALSE(document.canGoBack());
    document.goTo("kernels", {KernelId(0)});
    document.selectRange(TimeRange{0, 5});
    document.selectRange(TimeRange{0, 9}, Document::Step::Amend);
    document.goBack();
    EXPECT_EQ(document.selection(), Selection{KernelId(0)});
    document.goBack();
    EXPECT_EQ(document.page(), "overview");
    document.goForward();
    document.goForward();
    EXPECT_EQ(document.selection().range, (TimeRange{0, 9}));

    document.setRun(runFromText(twoKernels));
    EXPECT_EQ(document.selection(), Selection());
    EXPECT_EQ(document.page(), "kernels");
    EXPECT_FALSE(document.canGoBack());
}

/// Requests that each wait at a gate, so that the test decides what overlaps.
class JobTest : public testing::Test {
protected:
    void SetUp() override { document.setRun(runFromText(twoKernels)); }

    void request(int number, Changes changes = {})
    {
        job->start(
            changes,
            [number, opened = gate](const wg::Run&) {
                opened->acquire();
                return number;
            },
            [this](const RunPtr&, int result) { delivered.push_back(result); });
    }

    /// Lets all work through, and waits for one more job that was started after it.
    void drain()
    {
        gate->release(10);
        Job last(document);
        last.start([](const wg::Run&) { return 0; }, [](const RunPtr&, int) {});
        ASSERT_TRUE(waitUntil([&] { return !document.isBusy() && gate.use_count() == 1; }));
        QCoreApplication::processEvents();
    }

    Document document;
    std::unique_ptr<Job> job = std::make_unique<Job>(document);
    std::shared_ptr<QSemaphore> gate = std::make_shared<QSemaphore>();
    std::vector<int> delivered;
};

TEST_F(JobTest, TheLatestRequestWins)
{
    for (const int number : {1, 2, 3})
        request(number);
    EXPECT_TRUE(document.isBusy());
    drain();
    EXPECT_EQ(delivered, std::vector{3});
}

TEST_F(JobTest, GrowthDoesNotStarveResults)
{
    for (const int number : {1, 2, 3})
        request(number, {.grew = true});
    drain();
    EXPECT_EQ(delivered, (std::vector{1, 3}));
}

TEST_F(JobTest, NothingArrivesForAnotherRun)
{
    request(1);
    document.setRun(runFromText(twoKernels));
    drain();
    EXPECT_TRUE(delivered.empty());
}

TEST_F(JobTest, NothingArrivesOnceItIsDestroyed)
{
    request(1);
    job.reset();
    EXPECT_FALSE(document.isBusy());
    drain();
    EXPECT_TRUE(delivered.empty());
}

TEST_F(JobTest, AFailureIsReported)
{
    const QSignalSpy problems(&document, &Document::problem);
    job->start([](const wg::Run&) -> int { throw std::bad_alloc(); }, [this](const RunPtr&, int) { delivered = {1}; });
    drain();
    EXPECT_EQ(problems.size(), 1);
    EXPECT_TRUE(delivered.empty());
}

class CountingPage : public Page {
public:
    using Page::Page;
    std::vector<Changes> refreshes;

protected:
    void refresh(Changes changes) override { refreshes.push_back(changes); }
};

TEST(Page, GathersChangesWhileHidden)
{
    ShownPage<CountingPage> shown(runFromText(twoKernels));
    shown.page.hide();
    shown.document.selectKernel(KernelId(1));
    shown.document.growRun(shown.document.run());
    EXPECT_EQ(shown.page.refreshes.size(), 1);
    shown.page.show();
    EXPECT_EQ(shown.page.refreshes, (std::vector<Changes>{{.newRun = true}, {.grew = true, .kernel = true}}));
    shown.document.close();
    EXPECT_EQ(shown.page.emptyTitle(), "No recording is open");
}

} // namespace
} // namespace wg::ui::test
