#include "ui/page/page.h"

#include "ui/kit/theme/theme.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/empty_state.h"

#include <QStackedLayout>
#include <QTimer>

namespace wg::ui {
namespace {

/// A page keeps the focus when its content comes or goes. Left to Qt, it would pass to the side bar.
void showIn(QWidget& page, QStackedLayout& stack, QWidget* shown, bool isContent)
{
    if (stack.currentWidget() == shown)
        return;
    const bool hadFocus = page.isAncestorOf(page.window()->focusWidget());
    stack.setCurrentWidget(shown);
    if (hadFocus)
        (isContent ? &page : shown)->setFocus();
}

} // namespace

class Page::Content : public QWidget {
public:
    void setLeastHeight(int height) { m_leastHeight = height; }

    QSize minimumSizeHint() const override { return QWidget::minimumSizeHint().expandedTo({0, m_leastHeight}); }

    /// With wrapped text in it, a scroll area would otherwise scroll as soon as the preferred height does not fit.
    int heightForWidth(int width) const override
    {
        return m_leastHeight > 0 || layout() == nullptr ? minimumSizeHint().height()
                                                        : layout()->totalMinimumHeightForWidth(width);
    }

private:
    int m_leastHeight = 0;
};

Page::Page(Document& document)
    : m_document(document), m_stack(new QStackedLayout(this)), m_content(new Content),
      m_contentArea(makeScrollable(m_content)), m_empty(new EmptyState), m_pace(new QTimer(this))
{
    m_contentArea->setFocusPolicy(Qt::NoFocus);
    m_stack->addWidget(m_contentArea);
    m_stack->addWidget(m_empty);
    m_pace->setSingleShot(true);
    m_pace->setInterval(250);
    connect(m_pace, &QTimer::timeout, this, &Page::flush);
    connect(&document, &Document::selectionChanged, this, &Page::flush);
    connect(&document, &Document::runReplaced, this, [this] {
        clear();
        m_changes.newRun = true;
        m_refreshedWithKernels = m_shownKernels = false;
        flush();
    });
    connect(&document, &Document::runGrew, this, [this] {
        m_changes.grew = true;
        if (!m_pace->isActive() || m_document.state() == Document::State::Ready)
            flush();
    });
    connect(&document, &Document::busyChanged, this,
            [this] { m_shownKernels = m_shownKernels || (m_refreshedWithKernels && !m_document.isBusy()); });
    onThemeChange(this, [this] {
        m_changes.theme = true;
        flush();
    });
}

bool Page::isFilled() const
{
    return !m_document.isBusy() && (!run() || !pending().any());
}

QString Page::emptyTitle() const
{
    return m_stack->currentWidget() == m_empty ? m_empty->title() : QString();
}

QWidget* Page::content() const
{
    return m_content;
}

void Page::showContent()
{
    showIn(*this, *m_stack, m_contentArea, true);
}

void Page::showEmpty(const QString& title, const QString& explanation, const QString& collector)
{
    m_empty->setText(title, explanation);
    m_empty->setAction(collector.isEmpty() ? "" : "Run again with this on",
                       [this, collector] { m_document.requestRunAgain(collector); });
    showIn(*this, *m_stack, m_empty, false);
}

void Page::setLiveInterval(int milliseconds)
{
    m_pace->setInterval(milliseconds);
}

void Page::scrollWhenShort()
{
    m_content->setLeastHeight(600); // What a maximised window leaves on a screen of 1366×768.
}

void Page::setNeedsRun(bool needsRun)
{
    m_needsRun = needsRun;
}

void Page::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    flush();
}

void Page::startOver()
{
    if (run() || !m_needsRun) {
        showContent();
    } else if (m_document.state() == Document::State::Loading) {
        showEmpty("Opening…", {});
    } else {
        showEmpty("No recording is open", "Run a program, open a recording, or drop one on this window.");
        m_empty->setAction("Profile a program", [this] { m_document.showPage("launch"); });
    }
}

Changes Page::pending() const
{
    Changes changes = m_changes;
    changes.kernel =
        selection().kernel != m_shownSelection.kernel || selection().operation != m_shownSelection.operation;
    changes.range = selection().range != m_shownSelection.range;
    changes.steps = m_document.stepChoice() != m_shownSteps;
    changes.code =
        selection().function != m_shownSelection.function || selection().pcOffset != m_shownSelection.pcOffset;
    return changes;
}

void Page::flush()
{
    if (!isVisible() || m_refreshing)
        return;
    if (m_changes.newRun)
        startOver();
    m_refreshing = true;
    // A refresh may itself change the selection.
    for (Changes changes = pending(); run() && changes.any(); changes = pending()) {
        m_changes = {};
        m_shownSelection = selection();
        m_shownSteps = m_document.stepChoice();
        if (changes.grew && m_pace->interval() > 0)
            m_pace->start();
        refresh(changes);
        m_refreshedWithKernels = !run()->kernels.empty();
        m_shownKernels = m_shownKernels || (m_refreshedWithKernels && !m_document.isBusy());
    }
    m_refreshing = false;
}

} // namespace wg::ui
