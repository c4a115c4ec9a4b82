#pragma once

#include <QMainWindow>

class QStackedWidget;

namespace wg::ui {

class Document;
class Page;

class MainWindow : public QMainWindow {
public:
    /// The document must outlive the window.
    explicit MainWindow(Document& document);

    Page* currentPage() const;

private:
    void showCurrentPage();

    Document& m_document;
    QStackedWidget* m_pages;
};

} // namespace wg::ui
