#include "ui/window/main_window.h"

#include "ui/widgets/page.h"
#include "ui/window/page_list.h"

#include <QStackedWidget>
#include <QToolBar>

namespace wg::ui {

MainWindow::MainWindow(Document& document) : m_document(document), m_pages(new QStackedWidget)
{
    m_pages->setContentsMargins(16, 16, 16, 16);
    setCentralWidget(m_pages);
    auto* bar = new QToolBar;
    bar->setFixedWidth(168);
    addToolBar(Qt::LeftToolBarArea, bar);
    for (const PageEntry& entry : pageList()) {
        m_pages->addWidget(entry.create(document));
        bar->addAction(entry.title, this, [this, &entry] { m_document.showPage(entry.name); });
    }
    addAction("Find", QKeySequence::Find, this, [this] { currentPage()->find(); });
    connect(&document, &Document::pageChanged, this, &MainWindow::showCurrentPage);
    showCurrentPage();
}

Page* MainWindow::currentPage() const
{
    return static_cast<Page*>(m_pages->currentWidget());
}

void MainWindow::showCurrentPage()
{
    for (int i = 0; i < m_pages->count(); ++i) {
        if (m_document.page() == pageList()[i].name)
            m_pages->setCurrentIndex(i);
    }
}

} // namespace wg::ui
