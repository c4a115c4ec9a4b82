#pragma once

#include "core/load/load_options.h"

#include <QMainWindow>

#include <map>

class QStackedWidget;

namespace wg::ui {

class Banner;
class Document;
class LaunchPage;
class Page;
class SideBar;

/// The frame around one document's pages. A page is made when it is first shown.
class MainWindow : public QMainWindow {
public:
    /// The document must outlive the window.
    explicit MainWindow(Document& document);

    Document& document() const { return m_document; }
    Page* currentPage() const;
    LaunchPage& launchPage() const { return *m_launchPage; }

    /// Opens a recording, and leaves the launch page for it. A refusal is shown in a banner too.
    Status openFile(const QString& path, const LoadOptions& options = {}) { return openJob({path}, options); }
    Status openJob(const QStringList& paths, const LoadOptions& options = {});
    void showProblem(const QString& message);

    /// Takes up the size and recent files of the last time, and keeps them for the next.
    void rememberState();
    SideBar& sideBar() const { return *m_sideBar; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    Page* pageNamed(const QString& name);
    void showCurrentPage();
    void showRun();
    void showMissingFiles();
    void showEnding();
    void showRefusal(const QString& message, TimeRange fitting);

    Document& m_document;
    QStackedWidget* m_stack;
    std::map<QString, Page*> m_pages;
    LaunchPage* m_launchPage;
    SideBar* m_sideBar;
    Banner* m_banner;
    bool m_remembers = false;
};

} // namespace wg::ui
