#include "ui/window/menus.h"

#include "core/base/system/install.h"
#include "ui/document/baseline.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/editor.h"
#include "ui/kit/widgets/saving.h"
#include "ui/launch/launch_page.h"
#include "ui/launch/recent_runs.h"
#include "ui/window/file_copy.h"
#include "ui/window/main_window.h"
#include "ui/window/page_list.h"
#include "ui/window/side_bar.h"

#include <QActionGroup>
#include <QApplication>
#include <QFileDialog>
#include <QInputDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QSettings>

#include <array>

namespace wg::ui {
namespace {

constexpr std::array themeNames{"System", "Light", "Dark"};

/// Keeps an action enabled exactly while `condition` holds.
void enableWhile(QAction* action, MainWindow& window, const std::function<bool()>& condition)
{
    const auto update = [action, condition] { action->setEnabled(condition()); };
    for (const auto signal : {&Document::stateChanged, &Document::selectionChanged, &Document::pageChanged})
        QObject::connect(&window.document(), signal, action, update);
    for (const auto signal : {&RecordSession::started, &RecordSession::finished})
        QObject::connect(&window.launchPage().session(), signal, action, update);
    update();
}

void addFileList(QMenu& menu, MainWindow& window, const QStringList& paths)
{
    for (const QString& path : paths) {
        menu.addAction(plainCaption(QFileInfo(path).fileName()), &window,
                       [&window, path] { (void)window.openFile(path); })
            ->setToolTip(plainToolTip(path));
    }
    menu.setToolTipsVisible(true);
}

/// Opens another part of the open recording, or all of it again.
void askForRange(MainWindow& window)
{
    const Document& document = window.document();
    const TimeRange range = document.selection().range.value_or(document.run()->span);
    const auto seconds = [](TimeNs time) {
        return QString::number(static_cast<double>(std::max<TimeNs>(time, 0)) / second, 'g', 10);
    };
    const QStringList paths = document.paths();
    const QString text =
        QInputDialog::getText(&window, "Open a Time Range", "BEGIN:END, in seconds. Either may be left out.",
                              QLineEdit::Normal, seconds(range.begin) + ':' + seconds(range.end));
    if (text.isEmpty())
        return;
    if (const auto chosen = parseTimeRange(text.trimmed().toStdString()))
        (void)window.openJob(paths, {.range = *chosen});
    else
        window.showProblem(QString::fromStdString(chosen.error().message));
}

void addFileMenu(QMenu& menu, MainWindow& window)
{
    Document& document = window.document();
    menu.addAction("&New Run…", QKeySequence::New, &window, [&document] { document.showPage("launch"); });
    menu.addAction("&Open…", QKeySequence::Open, &window, [&window] {
        const QStringList paths =
            QFileDialog::getOpenFileNames(&window, "Open", QFileInfo(recentFiles().value(0)).path(),
                                          "Recordings and traces (*.wgp *.json *.json.gz *.sqlite *.nsys-rep *.zip "
                                          "*.tar *.tar.* *.tgz);;All files (*)");
        if (!paths.isEmpty())
            (void)window.openJob(paths);
    });
    QMenu* recent = menu.addMenu("Open &Recent");
    QObject::connect(recent, &QMenu::aboutToShow, recent, [recent, &window] {
        recent->clear();
        addFileList(*recent, window, recentFiles());
        recent->addSeparator();
        recent->addAction("Clear List", clearRecentFiles)->setEnabled(!recentFiles().isEmpty());
    });
    QMenu* examples = menu.addMenu("Open &Example");
    addFileList(*examples, window, exampleFiles());
    examples->setEnabled(!examples->isEmpty());
    enableWhile(menu.addAction("Open a &Time Range…", &window, [&window] { askForRange(window); }), window,
                [&document] { return document.paths().size() == 1 && document.state() == Document::State::Ready; });
    menu.addSeparator();
    QAction* save = menu.addAction("Save &As…", QKeySequence("Ctrl+Shift+S"), &window, [&window, &document] {
        const QString from = document.path();
        if (const QString to = askSavePath(&window, QFileInfo(from).fileName()); !to.isEmpty())
            copyInBackground(&window, from, to);
    });
    enableWhile(save, window,
                [&document] { return document.paths().size() == 1 && document.state() == Document::State::Ready; });
    menu.addAction("Save &Page as PNG…", &window,
                   [&window] { savePng(window.currentPage(), window.document().page()); });
    menu.addSeparator();
    QAction* close = menu.addAction("&Close Recording", QKeySequence("Ctrl+W"), &window, [&document] {
        document.close();
        document.showPage("launch");
    });
    enableWhile(close, window, [&document] { return document.state() != Document::State::Empty; });
    menu.addAction("&Quit", QKeySequence("Ctrl+Q"), QApplication::closeAllWindows);
}

void addEditMenu(QMenu& menu, MainWindow& window)
{
    Document& document = window.document();
    menu.addAction("&Find", QKeySequence::Find, &window, [&window, &document] {
        // The overview has nothing of its own to search.
        if (document.page() == "overview")
            document.showPage("kernels");
        window.currentPage()->find();
    });
    menu.addSeparator();
    enableWhile(menu.addAction("Show Kernel on the &Timeline", QKeySequence("Ctrl+T"), &window,
                               [&document] { document.revealKernel(document.selection().kernel); }),
                window, [&document] { return document.selection().kernel.valid(); });
    enableWhile(
        menu.addAction("Clear &Selection", QKeySequence("Ctrl+Shift+A"), &window, [&document] { document.select({}); }),
        window, [&document] { return document.selection() != Selection(); });
    menu.addSeparator();
    menu.addAction("Choose &Editor…", &window, [&window] { chooseEditor(&window); });
}

void addViewMenu(QMenu& menu, MainWindow& window)
{
    Document& document = window.document();
    enableWhile(menu.addAction("&Back", QKeySequence("Alt+Left"), &document, &Document::goBack), window,
                [&document] { return document.canGoBack(); });
    enableWhile(menu.addAction("&Forward", QKeySequence("Alt+Right"), &document, &Document::goForward), window,
                [&document] { return document.canGoForward(); });
    menu.addSeparator();
    for (const PageEntry& entry : pageList()) {
        menu.addAction(entry.title, QKeySequence(entry.shortcut), &window,
                       [&document, &entry] { document.showPage(entry.name); });
    }
    menu.addSeparator();
    QMenu* themes = menu.addMenu("&Theme");
    auto* group = new QActionGroup(themes);
    for (std::size_t i = 0; i < themeNames.size(); ++i) {
        QAction* action = themes->addAction(themeNames.at(i), [i] {
            QSettings().setValue("theme", themeNames.at(i));
            applyTheme(rememberedTheme());
        });
        action->setCheckable(true);
        action->setChecked(rememberedTheme() == static_cast<ThemeChoice>(i));
        group->addAction(action);
    }
    SideBar& sideBar = window.sideBar();
    QAction* compact = menu.addAction("&Narrow Side Bar", QKeySequence("Ctrl+B"), &window,
                                      [&sideBar] { sideBar.chooseCompact(!sideBar.isCompact()); });
    compact->setCheckable(true);
    QObject::connect(&menu, &QMenu::aboutToShow, compact,
                     [compact, &sideBar] { compact->setChecked(sideBar.isCompact()); });
    menu.addAction("Full &Screen", QKeySequence("F11"), &window,
                   [&window] { window.setWindowState(window.windowState() ^ Qt::WindowFullScreen); });
}

void addRunMenu(QMenu& menu, MainWindow& window)
{
    RecordSession& session = window.launchPage().session();
    QAction* run = menu.addAction("&Run Again", QKeySequence("Ctrl+R"), &window, [&window] {
        if (window.currentPage() == &window.launchPage())
            window.launchPage().launchFromForm();
        else
            window.launchPage().runAgain({});
    });
    run->setAutoRepeat(false); // A held key must not run a command that the first press put up for reading.
    enableWhile(run, window, [&session] { return !session.isRunning(); });
    PauseSwitch& pauseSwitch = window.launchPage().pauseSwitch();
    QAction* pause = menu.addAction(QString(), QKeySequence("Ctrl+P"), &pauseSwitch, &PauseSwitch::toggle);
    const auto showPause = [pause, &pauseSwitch] {
        pause->setText(pauseSwitch.caption() + " the &Capture");
        pause->setEnabled(pauseSwitch.isAvailable());
    };
    showPause();
    pause->setAutoRepeat(false);
    QObject::connect(&pauseSwitch, &PauseSwitch::changed, pause, showPause);
    enableWhile(menu.addAction("&Stop", QKeySequence("Ctrl+."), &session, &RecordSession::stop), window,
                [&session] { return session.isRunning(); });
    menu.addSeparator();
    Baseline& baseline = Baseline::of(window.document());
    QAction* mark = menu.addAction("&Mark as Baseline", QKeySequence("Ctrl+D"), &window, [&window, &baseline] {
        baseline.mark();
        window.document().showPage("compare");
    });
    enableWhile(mark, window, [&baseline] { return baseline.canMark(); });
    menu.addAction("Open &Baseline…", &window, [&window, &baseline] { baseline.choose(&window); });
    menu.addAction("&Forget the Baseline", &baseline, &Baseline::clear);
}

} // namespace

void addMenus(MainWindow& window)
{
    QMenuBar& bar = *window.menuBar();
    addFileMenu(*bar.addMenu("&File"), window);
    addEditMenu(*bar.addMenu("&Edit"), window);
    addViewMenu(*bar.addMenu("&View"), window);
    addRunMenu(*bar.addMenu("&Run"), window);
    QMenu* help = bar.addMenu("&Help");
    help->addAction("&About Warpglass", &window, [&window] {
        QMessageBox::about(
            &window, "About Warpglass",
            QString("Warpglass %1\n\nA GPU profiler for CUDA programs.\n\nThe source is under the Apache "
                    "License 2.0. This window uses Qt Charts, so as a binary it is under the GNU GPL 3.")
                .arg(productVersion()));
    });
    help->addAction("About &Qt", QApplication::aboutQt);
}

ThemeChoice rememberedTheme()
{
    const auto* found = std::ranges::find(themeNames, QSettings().value("theme").toString());
    return found == themeNames.end() ? ThemeChoice::System : static_cast<ThemeChoice>(found - themeNames.begin());
}

} // namespace wg::ui
