#include "ui/window/main_window.h"

#include "core/base/units.h"
#include "ui/document/baseline.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/launch/launch_page.h"
#include "ui/launch/recent_runs.h"
#include "ui/window/menus.h"
#include "ui/window/page_list.h"
#include "ui/window/side_bar.h"
#include "ui/window/top_bar.h"

#include <QApplication>
#include <QBoxLayout>
#include <QDropEvent>
#include <QFileInfo>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>

namespace wg::ui {
namespace {

QStringList droppedFiles(const QDropEvent& event)
{
    QStringList files;
    for (const QUrl& url : event.mimeData()->urls()) {
        if (url.isLocalFile())
            files << url.toLocalFile();
    }
    return files;
}

} // namespace

MainWindow::MainWindow(Document& document)
    : m_document(document), m_stack(new QStackedWidget), m_launchPage(static_cast<LaunchPage*>(pageNamed("launch"))),
      m_sideBar(new SideBar(document)), m_banner(new Banner)
{
    if (document.page().isEmpty())
        document.showPage(document.state() == Document::State::Empty ? "launch" : "overview");
    m_banner->setObjectName("problemBanner");
    m_banner->setClosable(true);
    auto* pageArea = new QVBoxLayout;
    pageArea->setSpacing(spacing::medium);
    pageArea->addWidget(m_banner);
    pageArea->addWidget(m_stack, 1);
    auto* column = new QVBoxLayout;
    column->setContentsMargins(spacing::large, 0, spacing::large, spacing::large);
    column->addWidget(new TopBar(document, m_launchPage->session(), m_launchPage->pauseSwitch()));
    column->addLayout(pageArea, 1);
    setCentralWidget(new QWidget);
    auto* row = new QHBoxLayout(centralWidget());
    row->setContentsMargins({});
    row->setSpacing(0);
    row->addWidget(m_sideBar);
    row->addLayout(column, 1);
    addMenus(*this);
    setAcceptDrops(true);
    setMinimumSize(900, 480); // A 1080p screen at 200% has 540, less its panel and the title bar.
    resize(QSize(1440, 900).boundedTo(screen()->availableSize().expandedTo(minimumSize())));

    connect(&document, &Document::pageChanged, this, &MainWindow::showCurrentPage);
    connect(&document, &Document::runReplaced, this, &MainWindow::showRun);
    connect(&m_document, &Document::stateChanged, this, &MainWindow::showMissingFiles);
    connect(&document, &Document::problem, this, &MainWindow::showProblem);
    connect(&document, &Document::refused, this, &MainWindow::showRefusal);
    connect(m_launchPage, &LaunchPage::openRequested, this, [this](const QString& path) { (void)openFile(path); });
    connect(&m_launchPage->session(), &RecordSession::finished, this, &MainWindow::showEnding);
    showCurrentPage();
    showRun();
}

Page* MainWindow::currentPage() const
{
    return static_cast<Page*>(m_stack->currentWidget());
}

Page* MainWindow::pageNamed(const QString& name)
{
    for (const PageEntry& entry : pageList()) {
        if (name == entry.name && !m_pages.contains(name)) {
            m_pages[name] = entry.create(m_document);
            m_stack->addWidget(m_pages[name]);
        }
    }
    return m_pages.contains(name) ? m_pages[name] : nullptr;
}

void MainWindow::showCurrentPage()
{
    Page* page = pageNamed(m_document.page());
    if (page == nullptr)
        return m_document.showPage("overview", Document::Step::Amend);
    // Someone who walks the side bar with the arrow keys keeps the focus there.
    const bool inSideBar = m_sideBar->isAncestorOf(QApplication::focusWidget());
    m_stack->setCurrentWidget(page);
    // The stack gives the focus to a page's first control, which is often a search field that would swallow its keys.
    const bool placed = page->isAncestorOf(focusWidget()) && !focusWidget()->inherits("QLineEdit");
    if (!inSideBar && (page->focusProxy() != nullptr || !placed))
        page->setFocus();
}

void MainWindow::showRun()
{
    const QString& path = m_document.path();
    setWindowTitle(path.isEmpty() ? "Warpglass" : QFileInfo(path).fileName() + " – Warpglass");
    if (m_document.run())
        return;
    m_banner->setMessage(Severity::Info, {});
    if (m_remembers && m_document.paths().size() == 1)
        addRecentFile(path);
}

void MainWindow::showMissingFiles()
{
    const RunPtr run = m_document.run();
    if (m_document.state() != Document::State::Ready || !run)
        return;
    const bool isJob = m_document.paths().size() > 1 || QFileInfo(m_document.path()).isDir();
    const auto missing = std::ranges::find_if(run->notices, [&](const NoticeRecord& notice) {
        return notice.code == "file-skipped" || (isJob && notice.code == recordingCutCode);
    });
    if (missing != run->notices.end())
        m_banner->setMessage(Severity::Warning, toQt(missing->message));
}

void MainWindow::showEnding()
{
    const RecordSession& session = m_launchPage->session();
    if (session.failure().isEmpty() && m_document.path() == session.recordingPath())
        Baseline::of(m_document).runEnded();
    if (!session.failure().isEmpty() || session.exitStatus() == 0 || session.wasStopped() ||
        currentPage() == m_launchPage)
        return;
    m_banner->setMessage(Severity::Warning, QString("The program ended with status %1.").arg(session.exitStatus()));
    m_banner->setAction("Show its output", [this] {
        m_banner->setMessage(Severity::Info, {});
        m_document.showPage("launch");
    });
}

void MainWindow::showRefusal(const QString& message, TimeRange fitting)
{
    showProblem(message);
    if (!fitting.empty())
        m_banner->setAction(toQt("Open those " + formatDuration(static_cast<double>(fitting.length()))),
                            [this, fitting] { (void)openJob(QStringList(m_document.paths()), {.range = fitting}); });
}

Status MainWindow::openJob(const QStringList& paths, const LoadOptions& options)
{
    Status status = m_document.openJob(paths, options);
    if (!status)
        showProblem(toQt(status.error().message));
    else if (m_document.page() == "launch")
        m_document.showPage("overview", isVisible() ? Document::Step::New : Document::Step::Amend);
    return status;
}

void MainWindow::showProblem(const QString& message)
{
    m_banner->setAction({}, {});
    m_banner->setMessage(Severity::Error, message);
}

void MainWindow::rememberState()
{
    m_remembers = true;
    restoreGeometry(QSettings().value("geometry").toByteArray());
}

void MainWindow::resizeEvent(QResizeEvent* event)
{
    constexpr int narrowestWithFullSideBar = 1200;
    m_sideBar->setShortOfRoom(width() < narrowestWithFullSideBar);
    QMainWindow::resizeEvent(event);
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    if (RecordSession& session = m_launchPage->session(); m_remembers && session.isRunning() && !session.isStopping()) {
        QMessageBox question(QMessageBox::NoIcon, "Warpglass",
                             "The program is still running. Whether you stop it or not, its recording is kept in\n" +
                                 session.recordingPath(),
                             QMessageBox::Cancel, this);
        question.setTextFormat(Qt::PlainText);
        const QAbstractButton* stop = question.addButton("Stop it", QMessageBox::AcceptRole);
        const QAbstractButton* leave = question.addButton("Leave it running", QMessageBox::AcceptRole);
        question.exec();
        if (question.clickedButton() == stop)
            session.stop();
        else if (question.clickedButton() != leave)
            return event->ignore();
    }
    if (m_remembers)
        QSettings().setValue("geometry", saveGeometry());
    event->accept();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    if (!droppedFiles(*event).isEmpty())
        event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event)
{
    const QFileInfo file(droppedFiles(*event).value(0));
    if (file.isFile() && !QStringList{"wgp", "json", "gz", "sqlite"}.contains(file.suffix()) &&
        (file.isExecutable() || file.suffix() == "py"))
        m_launchPage->setProgram(file.filePath());
    else
        (void)openJob(droppedFiles(*event));
    event->acceptProposedAction();
}

void MainWindow::mousePressEvent(QMouseEvent* event)
{
    if (event->button() == Qt::BackButton)
        m_document.goBack();
    else if (event->button() == Qt::ForwardButton)
        m_document.goForward();
}

} // namespace wg::ui
