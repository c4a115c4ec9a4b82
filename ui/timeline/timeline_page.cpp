#include "ui/timeline/timeline_page.h"

#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/saving.h"
#include "ui/timeline/details_panel.h"
#include "ui/timeline/search_bar.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QLineEdit>
#include <QPushButton>
#include <QSplitter>
#include <QToolButton>

namespace wg::ui {

TimelinePage::TimelinePage(Document& document)
    : Page(document), m_timeline(new TimelineWidget(document)), m_search(new SearchBar(document, *m_timeline)),
      m_details(new DetailsPanel(document, m_timeline->view())), m_follow(new QPushButton(icon("follow"), {}))
{
    setLiveInterval(0);
    auto* card = new Card({}, Card::Padding::Flush);
    card->body().setSpacing(0);
    card->body().addWidget(makeToolBar());
    card->body().addWidget(m_timeline, 1);
    card->body().addSpacing(spacing::small);

    QSplitter* splitter = makeSplitter(Qt::Vertical, "timeline");
    splitter->addWidget(card);
    splitter->addWidget(m_details);
    splitter->setStretchFactor(0, 1);
    splitter->setStretchFactor(1, 0);
    splitter->setSizes({400, 128});
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(splitter);

    setFocusProxy(m_timeline);
    m_follow->setCheckable(true);
    connect(&m_timeline->view(), &TimelineView::followingChanged, this, &TimelinePage::showFollowing);
    showFollowing();
}

QWidget* TimelinePage::makeToolBar()
{
    auto* bar = new QWidget;
    auto* layout = new QHBoxLayout(bar);
    layout->setContentsMargins(8, spacing::small, 8, spacing::small);
    layout->setSpacing(2);
    layout->addWidget(m_search, 1);
    auto* path = new QCheckBox(tr("Critical path"));
    path->setChecked(true);
    path->setToolTip(
        plainToolTip(tr("Underline what the step's time depends on. It shows when a few steps fill the view.")));
    connect(path, &QCheckBox::toggled, m_timeline, &TimelineWidget::showCriticalPath);
    layout->addWidget(path);
    layout->addSpacing(spacing::small);
    layout->addWidget(m_follow);
    layout->addSpacing(spacing::small);

    TimelineView* view = &m_timeline->view();
    m_follow->setToolTip(tr("Keep the newest events in view (L)"));
    connect(m_follow, &QPushButton::clicked, view, [view] {
        view->setFollowing(!view->isFollowing());
        view->setFocus();
    });
    const auto add = [&](std::string_view iconName, const QString& description, auto action) {
        QToolButton* button = makeIconButton(iconName, description);
        connect(button, &QToolButton::clicked, view, action);
        layout->addWidget(button);
    };
    add("zoom-in", tr("Zoom in (W)"), [view] { view->setViewport(view->viewport().zoomed(0.5, 0.5)); });
    add("zoom-out", tr("Zoom out (S)"), [view] { view->setViewport(view->viewport().zoomed(2, 0.5)); });
    add("fit", tr("Show the whole run (Home)"), [view] { view->showAll(); });
    add("save", tr("Save as PNG"), [this] { savePng(m_timeline, "timeline"); });
    return bar;
}

void TimelinePage::showFollowing()
{
    const TimelineView& view = m_timeline->view();
    m_follow->setVisible(view.isLive());
    m_follow->setText(view.isFollowing() ? tr("Following live") : tr("Follow live (L)"));
    m_follow->setChecked(view.isFollowing());
}

void TimelinePage::find()
{
    m_search->field().setFocus(Qt::ShortcutFocusReason);
    m_search->field().selectAll();
}

void TimelinePage::refresh(Changes changes)
{
    m_timeline->refresh(changes);
    m_search->refresh(changes);
    m_details->refresh(changes);
    if (run()->eventCount == 0 && document().state() == Document::State::Ready)
        showEmpty(tr("Nothing happened on a GPU"), tr("This recording has no kernels, transfers, CUDA calls or NVTX "
                                                      "ranges. The overview's notices may say why."));
}

void TimelinePage::clear()
{
    m_timeline->clear();
    m_search->clear();
}

} // namespace wg::ui
