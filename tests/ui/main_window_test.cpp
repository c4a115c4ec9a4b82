#include "core/base/system/install.h"
#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "tests/ui/widget_lookup.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/launch/launch_form.h"
#include "ui/launch/launch_page.h"
#include "ui/launch/metric_picker.h"
#include "ui/launch/output_view.h"
#include "ui/launch/own_recordings.h"
#include "ui/launch/recent_runs.h"
#include "ui/timeline/timeline_page.h"
#include "ui/timeline/timeline_widget.h"
#include "ui/window/file_copy.h"
#include "ui/window/main_window.h"
#include "ui/window/page_list.h"

#include <QApplication>
#include <QDateTime>
#include <QDir>
#include <QDropEvent>
#include <QLineEdit>
#include <QMenu>
#include <QMimeData>
#include <QProcess>
#include <QSettings>
#include <QTemporaryDir>
#include <gmock/gmock.h>

#include <QComboBox>
#include <csignal>

namespace wg::ui::test {
namespace {

using testing::HasSubstr;

/// The window with the real recorder on the stand-in GPU.
class MainWindowTest : public testing::Test {
protected:
    static QString standin()
    {
        return QString::fromStdString(parentFolder(parentFolder(siblingProgram("x"))) + "/standin");
    }

    void SetUp() override
    {
        qputenv("LD_LIBRARY_PATH", standin().toLocal8Bit());
        qunsetenv("CUDA_HOME");
        showActive(window);
    }

    void TearDown() override
    {
        session().stop();
        EXPECT_TRUE(waitUntil([this] { return !session().isRunning(); }));
        qunsetenv("LD_LIBRARY_PATH");
        QSettings().clear();
    }

    RecordSession& session() const { return window.launchPage().session(); }
    std::string text() const { return visibleText(window).toStdString(); }
    std::string output() const { return window.findChild<QPlainTextEdit*>()->toPlainText().toStdString(); }
    void press(Qt::Key key, Qt::KeyboardModifier modifier = Qt::ControlModifier)
    {
        QTest::keyClick(&window, key, modifier);
    }

    void type(const QString& program, const QString& arguments)
    {
        named<QLineEdit>(window, "program").setText(program);
        named<QLineEdit>(window, "arguments").setText(arguments);
        QTest::keyClick(&named<QLineEdit>(window, "arguments"), Qt::Key_Return);
    }

    void waitForTheEnd()
    {
        ASSERT_TRUE(waitUntil([this] { return !session().isRunning() && document.state() == Document::State::Ready; }));
    }

    QString written(const char* run)
    {
        QString path = folder.filePath("run.wgp");
        wg::test::writeRunFromText(run, path.toStdString());
        return path;
    }

    void drop(const QString& path)
    {
        QMimeData files;
        files.setUrls({QUrl::fromLocalFile(path)});
        QDragEnterEvent enter({5, 5}, Qt::CopyAction, &files, Qt::LeftButton, {});
        QDropEvent event({5, 5}, Qt::CopyAction, &files, Qt::LeftButton, {});
        QApplication::sendEvent(&window, &enter);
        QApplication::sendEvent(&window, &event);
    }

    QTemporaryDir folder;
    Document document;
    MainWindow window{document};
};

TEST_F(MainWindowTest, ShowsKernelsWhileTheProgramRunsAndStopCompletesTheRecording)
{
    type(standin() + "/standin-program", "'print hello; repeat 100000; launch saxpy us=500; sync; sleep 5; end'");
    ASSERT_TRUE(waitUntil([this] { return document.page() == "timeline" && window.currentPage()->hasShownKernels(); }));
    EXPECT_TRUE(session().isRunning());
    clickButton(window, "Stop");
    waitForTheEnd();
    EXPECT_EQ(document.run()->state, RunState::Complete);
    EXPECT_EQ(document.run()->end->signal, SIGINT);
    EXPECT_EQ(output(), "hello\n");
    EXPECT_TRUE(document.path().startsWith(recordingsFolder()));
    EXPECT_EQ(LaunchSettings::remembered().programName(), "standin-program");
}

TEST_F(MainWindowTest, StopAndKillReachARemoteProgramWhoseEnvironmentIsNotRecorded)
{
    // This ssh runs the command here, out of the window's reach.
    const QString ssh = folder.filePath("ssh");
    ASSERT_TRUE(writeFile(ssh.toStdString(),
                          "#!/bin/sh\nfor last; do :; done\nexec setsid -w env --default-signal sh -c \"$last\"\n"));
    ASSERT_TRUE(QFile::setPermissions(ssh, QFile::ReadOwner | QFile::ExeOwner));
    const QByteArray path = qgetenv("PATH");
    const auto restore = qScopeGuard([&] { qputenv("PATH", path); });
    qputenv("PATH", (folder.path() + ':' + QCoreApplication::applicationDirPath() + ':').toLocal8Bit() + path);

    named<QLineEdit>(window, "host").setText("box");
    named<QLineEdit>(window, "environment").setText("TOKEN=hidden");
    type("sh", "-c 'trap \"echo interrupted\" INT; echo $TOKEN; while :; do sleep 1; done'");
    ASSERT_TRUE(waitUntil([this] { return output() == "hidden\n" && document.run(); }));
    session().stop();
    ASSERT_TRUE(waitUntil([this] { return output() == "hidden\ninterrupted\n"; }));
    session().stop();
    waitForTheEnd();
    ASSERT_EQ(document.run()->state, RunState::Complete);
    EXPECT_EQ(document.run()->end->signal, SIGKILL);
    EXPECT_THAT(document.run()->start.command, testing::ElementsAre("sh", "-c", testing::_));
}

TEST_F(MainWindowTest, PausesAndResumesByKeyButtonAndScript)
{
    type(standin() + "/standin-program", "'repeat 100000; launch saxpy us=500; sync; sleep 5; end'");
    const PauseSwitch& pause = window.launchPage().pauseSwitch();
    const auto shows = [this](const char* status) {
        return waitUntil([&] { return visibleText(window).contains(QString(status) + " · "); });
    };
    ASSERT_TRUE(waitUntil([&] { return pause.isAvailable() && window.currentPage()->hasShownKernels(); }));
    press(Qt::Key_P);
    ASSERT_TRUE(shows("Paused"));
    ASSERT_TRUE(waitUntil([this] { return !document.run()->pauses.empty(); }));

    clickButton(window, "Resume");
    ASSERT_TRUE(shows("Live"));
    EXPECT_TRUE(waitUntil([this] {
        const wg::Run& run = *document.run();
        return run.gpuRows(DeviceId(0)).front()->range().end > run.pauses.front().range.end;
    }));

    ASSERT_EQ(QProcess::execute(QString::fromStdString(siblingProgram("warpglass")), {"pause", document.path()}), 0);
    EXPECT_TRUE(shows("Paused"));
    EXPECT_FALSE(trashRecording(document.path()));
    clickButton(window, "Stop");
    waitForTheEnd();
    EXPECT_FALSE(pause.isAvailable());
    EXPECT_EQ(document.run()->end->signal, SIGINT);
}

TEST_F(MainWindowTest, RecordsThatCuptiDroppedAreDrawn)
{
    named<QLineEdit>(window, "environment").setText("STANDIN_DROP=4");
    type(standin() + "/standin-program", "'launch saxpy count=10 us=500; sync'");
    waitForTheEnd();
    waitUntilFilled(*window.currentPage());
    TimelineView& view = dynamic_cast<TimelinePage&>(*window.currentPage()).timeline().view();
    view.showAll();
    EXPECT_EQ(std::ranges::count(view.drawList().bands, Band::Kind::Loss, &Band::kind), 1);
}

TEST_F(MainWindowTest, OldRecordingsStayListedUntilTheyAreMovedToTheTrash)
{
    for (const char* earlier : {"/../../Trash", ""})
        QDir(QDir::cleanPath(recordingsFolder() + earlier)).removeRecursively();
    QDir().mkpath(recordingsFolder());
    const auto make = [](const QString& name, int daysOld) {
        QString path = recordingsFolder() + '/' + name + ".wgp";
        wg::test::writeRunFromText("kernel a 0 1ms", path.toStdString());
        EXPECT_TRUE(writeFile(logPathOf(path).toStdString(), "output"));
        QFile file(path);
        EXPECT_TRUE(file.open(QIODevice::Append) &&
                    file.setFileTime(QDateTime::currentDateTime().addDays(-daysOld), QFile::FileModificationTime));
        return path;
    };
    const QStringList paths{make("fresh", 2), make("open", 40), make("old", 50)};
    ASSERT_TRUE(document.open(paths[1]));
    waitForTheEnd();
    auto& list = named<TableView>(window, "recordings");
    ASSERT_TRUE(waitUntil([&] { return list.table().rowCount() == 3 + exampleFiles().size(); }));

    clickButton(window, "Clean up");
    auto& menu = named<QMenu>(window, "cleanUp");
    EXPECT_THAT(menu.actions()[0]->text().toStdString(), HasSubstr("a month to the trash (1 recording, "));
    menu.actions()[0]->trigger();
    menu.close();
    EXPECT_EQ(QDir(recordingsFolder()).entryList(QDir::Files).join(' '), "fresh.log fresh.wgp open.log open.wgp");
    const QDir trash(recordingsFolder() + "/../../Trash/files");
    EXPECT_EQ(trash.entryList(QDir::Files).join(' '), "old.log old.wgp");

    showActive(window);
    list.setFocus();
    for (const int row : {2, 0}) { // An example, and then "fresh".
        list.setCurrentRow(row);
        QTest::keyClick(&list, Qt::Key_Delete);
    }
    EXPECT_EQ(trash.entryList({"*.wgp"}).join(' '), "fresh.wgp old.wgp");
}

TEST_F(MainWindowTest, APageKeepsTheFocusWhenItsRunArrives)
{
    for (const PageEntry& entry : pageList()) {
        Document other;
        MainWindow fresh(other);
        other.showPage(entry.name);
        showActive(fresh);
        other.setRun(wg::test::runFromText("kernel a 0 1ms"));
        waitUntilFilled(*fresh.currentPage());
        EXPECT_TRUE(fresh.currentPage()->isAncestorOf(QApplication::focusWidget())) << entry.name;
    }
}

TEST_F(MainWindowTest, ASecondStopKillsAProgramThatIgnoresTheFirst)
{
    type("sh", R"(-c 'trap "" INT; echo ready; sleep 100')");
    ASSERT_TRUE(waitUntil([this] { return output() == "ready\n"; }));
    clickButton(window, "Stop");
    clickButton(window, "Kill");
    waitForTheEnd();
    EXPECT_EQ(document.run()->end->signal, SIGKILL);
}

TEST_F(MainWindowTest, PassesTheFolderAndEnvironmentAndRunsAgainWithACollector)
{
    named<QLineEdit>(window, "folder").setText(folder.path());
    named<QLineEdit>(window, "environment").setText("WORD='a b'");

    type("sh", "-c 'echo $WORD $PWD; exit 3'");
    waitForTheEnd();
    EXPECT_THAT(text(), HasSubstr("The program ended with status 3."));
    EXPECT_TRUE(document.run()->isPlanned("stacks"));

    const QString first = document.path();
    document.requestRunAgain("stacks");
    waitForTheEnd();
    EXPECT_NE(document.path(), first);
    EXPECT_TRUE(document.run()->asked("stacks") && !document.run()->isPlanned("stacks"));
    EXPECT_EQ(output(), "a b " + realPath(folder.path().toStdString()) + '\n');
    EXPECT_FALSE(QSettings().allKeys().join(' ').contains("environment"));
}

TEST_F(MainWindowTest, MeasuresTheChosenKernelAloneAndOpensItsCode)
{
    type(standin() + "/standin-program", "'launch gather; launch scatter; sync'");
    waitForTheEnd();
    const auto nameOf = [this](KernelId kernel) { return (*document.run())[(*document.run())[kernel].name]; };
    for (const KernelId chosen : {KernelId(1), KernelId(0)}) {
        const std::string name(nameOf(chosen));
        document.goTo("kernels", {.kernel = chosen});
        ASSERT_TRUE(waitUntil([this] { return !document.isBusy() && visibleText(window).contains("Measure"); }));
        clickButton(*window.currentPage(), "Measure");
        waitForTheEnd();
        ASSERT_TRUE(waitUntil([this] { return document.selection().kernel.valid(); }));
        EXPECT_EQ(document.page(), "hotspots");
        EXPECT_EQ(nameOf(document.selection().kernel), name);
        ASSERT_FALSE(document.run()->measurements.empty()) << text();
        for (const Measurement& measurement : document.run()->measurements)
            EXPECT_EQ(nameOf(measurement.kernel), name);
    }
}

TEST_F(MainWindowTest, SaysWhyAProgramCannotRun)
{
    type("no-such-program", "'open");
    EXPECT_THAT(text(), HasSubstr("Arguments: a quote is not closed"));
    type("no-such-program", "");
    ASSERT_TRUE(waitUntil([this] { return !session().isRunning(); }));
    EXPECT_THAT(text(), HasSubstr("no-such-program: program not found"));
    EXPECT_EQ(document.page(), "launch");
}

TEST_F(MainWindowTest, NeverRunsACommandOutOfARecordingUnread)
{
    auto run = std::make_shared<wg::Run>(*wg::test::runFromText("kernel a 0 1ms"));
    run->start.command = {"touch", "a file"};
    document.setRun(run);
    document.showPage("overview");
    press(Qt::Key_R);
    EXPECT_FALSE(session().isRunning());
    EXPECT_EQ(document.page(), "launch");
    EXPECT_EQ(named<QLineEdit>(window, "arguments").text(), "'a file'");
}

TEST_F(MainWindowTest, OpensWhatIsDroppedAndReachesEveryPageByKeyboard)
{
    window.rememberState();
    drop(written("kernel a 0 1ms"));
    waitForTheEnd();
    EXPECT_EQ(document.page(), "overview");
    EXPECT_EQ(recentFiles(), QStringList(document.path()));
    for (const PageEntry& entry : pageList()) {
        press(QKeySequence(entry.shortcut)[0].key());
        EXPECT_EQ(document.page(), entry.name);
        waitUntilFilled(*window.currentPage());
        EXPECT_LE(neededWidth(*window.currentPage()), 1160) << entry.name;
    }
    press(Qt::Key_Left, Qt::AltModifier);
    EXPECT_EQ(document.page(), pageList()[pageList().size() - 2].name);

    drop(folder.filePath("missing.wgp"));
    EXPECT_THAT(named<Banner>(window, "problemBanner").message().toStdString(), HasSubstr("missing.wgp"));
    EXPECT_TRUE(document.run());
}

TEST_F(MainWindowTest, NamesAFileThatIsLeftOutOfAJob)
{
    const QString broken = folder.filePath("broken.wgp");
    ASSERT_TRUE(writeFile(broken.toStdString(), "not a recording"));
    ASSERT_TRUE(window.openJob({written("kernel a 0 1ms"), broken}));
    EXPECT_TRUE(waitUntil([this] { return named<Banner>(window, "problemBanner").message().contains("broken.wgp"); }));
}

TEST_F(MainWindowTest, SavesACopyOrSaysWhyNot)
{
    const QString from = written("kernel a 0 1ms");
    copyInBackground(&window, from, folder.filePath("copy.wgp"));
    ASSERT_TRUE(waitUntil([] { return !recentFiles().isEmpty(); }));
    EXPECT_EQ(*readFile(recentFiles().front().toStdString()), *readFile(from.toStdString()));
    copyInBackground(&window, from, folder.filePath("no/copy.wgp"));
    EXPECT_TRUE(
        waitUntil([this] { return named<Banner>(window, "problemBanner").message().startsWith("Cannot save"); }));
}

TEST_F(MainWindowTest, ThePickerFindsAMetricAndCountsItsPasses)
{
    MetricPicker picker(nullptr, {});
    showActive(picker);
    ASSERT_TRUE(waitUntil([&] { return !picker.isBusy(); }));
    auto& view = named<TableView>(picker, "metrics");
    QTest::keyClicks(picker.findChild<QLineEdit*>(), "dram_read_bytes");
    ASSERT_GT(view.table().rowCount(), 0) << visibleText(picker).toStdString();
    EXPECT_EQ(view.table().index(0, 2).data(), "set");
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, {60, 5});
    ASSERT_TRUE(waitUntil([&] { return !picker.isBusy(); }));
    EXPECT_EQ(picker.chosen(), QStringList("memory"));
    EXPECT_THAT(visibleText(picker).toStdString(), testing::ContainsRegex("[0-9]+ pass(es)? on G"));
}

TEST(LaunchSettings, WordsSurviveBeingShownAndTypedBack)
{
    const QStringList words{"a b", "", "it's", R"(x\"y)", "$HOME"};
    EXPECT_EQ(*splitWords(joinWords(words)), words);
    EXPECT_EQ(*splitWords(R"(a\ b "c\"d\n")"), (QStringList{"a b", R"(c"d\n)"}));
}

TEST(LaunchSettings, IsolationAndCountersReplaceEachOther)
{
    LaunchSettings settings{.collectors = {"trace", "counters"}};
    settings.addCollector("isolated");
    EXPECT_EQ(settings.collectors, (QStringList{"trace", "hotspots", "isolated"}));
    settings.addCollector("counters");
    EXPECT_EQ(settings.collectors, (QStringList{"trace", "hotspots", "counters"}));
}

TEST(LaunchForm, IsolatesKernelsOnlyUnderTheHotspotsPreset)
{
    LaunchForm form([] {});
    form.show();
    form.setSettings({.command = {"p"}, .collectors = {"isolated"}});
    EXPECT_EQ(form.settings()->collectors, (QStringList{"trace", "hotspots", "isolated"}));
    clickButton(form, "Deep counters");
    EXPECT_EQ(form.settings()->collectors, (QStringList{"trace", "hotspots", "counters"}));
}

TEST(LaunchForm, ChoosesTheCapturePlanAndAPartOfTheRun)
{
    LaunchForm form([] {});
    form.show();
    form.setSettings({.command = {"p"}});
    clickButton(form, "Automatic");
    auto* choice = form.findChild<QComboBox*>("capture");
    choice->setCurrentText("A time window");
    EXPECT_FALSE(form.settings());
    QTest::keyClicks(form.findChild<QLineEdit*>("duration"), "2");
    QTest::keyClicks(form.findChild<QLineEdit*>("every"), "60");
    EXPECT_EQ(form.settings()->recordArguments("x").join(' '),
              "record -q -o x --collect trace,auto --duration=2 --every=60 -- p");

    for (const QString word : {"--capture-nvtx=a = b", "--steps=3:9", "--start-paused"}) {
        const LaunchSettings settings{.command = {"p"}, .collectors = {"trace", "auto"}, .capture = {word}};
        form.setSettings(settings);
        EXPECT_EQ(*form.settings(), settings);
        EXPECT_FALSE(form.findChild<QLineEdit*>("every")->isVisible());
    }
}

TEST(LaunchSettings, ThroughputReplacesWhatItExcludes)
{
    LaunchSettings settings{
        .command = {"p"}, .collectors = {"trace", "hotspots", "counters", "stacks"}, .metrics = {"ipc"}};
    EXPECT_TRUE(settings.recordArguments("x").join(' ').endsWith("--metrics ipc -- p"));
    settings.addCollector("throughput");
    EXPECT_EQ(settings.recordArguments("x").join(' '), "record -q -o x --collect trace,stacks,throughput -- p");

    const LaunchSettings remote{
        .command = {"p"}, .folder = "~/a b", .environment = {"A=1"}, .collectors = {"trace"}, .host = "box"};
    EXPECT_EQ(remote.recordArguments("50%p").join('|'), "record|-q|-o|50%%p|--collect|trace|--ssh=box|--ssh-env="
                                                        "PYTHONUNBUFFERED=1|--ssh-folder=~/a b|--ssh-env=A|--|p");
    EXPECT_STREQ(presets()[settings.preset()].title, "Throughput");
}

TEST(OutputView, ReadsLikeATerminal)
{
    OutputView view;
    for (const char* text : {"\x1b[31m<b>one\x1b[0m\r\n10%\r", "50%\r100", "%\n"})
        view.write(text);
    EXPECT_EQ(view.toPlainText().toStdString(), "<b>one\n100%\n");
}

} // namespace
} // namespace wg::ui::test
