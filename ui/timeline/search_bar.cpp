#include "ui/timeline/search_bar.h"

#include "core/base/units.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"

#include <QAction>
#include <QHBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QShortcut>
#include <QToolButton>

namespace wg::ui {

TypeFilter SearchBar::Query::filter(const Run& run) const
{
    return kernel.valid() ? TypeFilter::ofKernel(run, kernel) : TypeFilter::named(run, text);
}

SearchBar::SearchBar(Document& document, TimelineWidget& timeline)
    : m_document(document), m_timeline(timeline), m_field(makeSearchField(tr("Find a kernel, call or range"))),
      m_previous(makeIconButton("up", tr("Previous match (Shift+Enter)"))),
      m_next(makeIconButton("down", tr("Next match (Enter)"))), m_count(makeElidedLabel({}, Font::Small, Tone::Muted)),
      m_searchJob(document), m_stepJob(document)
{
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(2);
    m_field->setFixedWidth(280);
    layout->addWidget(m_field);
    layout->addWidget(m_previous);
    layout->addWidget(m_next);
    layout->addSpacing(spacing::small);
    layout->addWidget(m_count, 1);

    const auto bind = [this](QWidget* scope, const QList<QKeySequence>& keys, Direction direction) {
        auto* shortcut = new QShortcut(scope);
        shortcut->setKeys(keys);
        shortcut->setContext(Qt::WidgetWithChildrenShortcut);
        connect(shortcut, &QShortcut::activated, this, [this, direction] { step(direction); });
    };
    for (QWidget* scope : std::initializer_list<QWidget*>{m_field, &timeline}) {
        bind(scope, {Qt::Key_Return, Qt::Key_Enter, Qt::Key_F3}, Direction::Forward);
        bind(scope, {Qt::SHIFT | Qt::Key_Return, Qt::SHIFT | Qt::Key_Enter, Qt::SHIFT | Qt::Key_F3},
             Direction::Backward);
    }
    // Escape clears the field. The keys then belong to the timeline again, to work on the match that was found.
    for (const QAction* action : m_field->actions()) {
        if (action->shortcut() == Qt::Key_Escape)
            connect(action, &QAction::triggered, this, [this] { m_timeline.view().setFocus(); });
    }
    connect(m_previous, &QToolButton::clicked, this, [this] { step(Direction::Backward); });
    connect(m_next, &QToolButton::clicked, this, [this] { step(Direction::Forward); });
    connect(m_field, &QLineEdit::textChanged, this,
            [this](const QString& text) { setQuery({text.trimmed().toStdString()}); });
    connect(&timeline.view(), &TimelineView::pickChanged, this, [this] {
        m_position.reset();
        showCount();
    });
    connect(&document, &Document::kernelRevealRequested, this, &SearchBar::findKernel);
    showCount();
}

void SearchBar::refresh(Changes changes)
{
    if (changes.grew && !m_query.empty())
        search({.grew = true});
}

void SearchBar::clear()
{
    m_field->clear();
    setQuery({});
}

void SearchBar::findKernel(KernelId kernel)
{
    if (!m_document.run() || !kernel.valid())
        return;
    const Run& run = *m_document.run();
    m_field->setText(toQt(run[run[kernel].shortName]));
    m_field->setCursorPosition(0);
    setQuery({.kernel = kernel});
    m_timeline.view().pick(std::nullopt);
    step(Direction::Forward);
}

void SearchBar::setQuery(Query query)
{
    m_query = std::move(query);
    m_matches.reset();
    m_position.reset();
    m_stepJob.cancel();
    showCount();
    if (!m_query.empty()) {
        search({});
        return;
    }
    m_searchJob.cancel();
    m_timeline.view().setFilter(nullptr);
    m_timeline.overview().setMatches({});
}

void SearchBar::search(Changes changes)
{
    using Found = std::pair<std::shared_ptr<const TypeFilter>, MatchProfile>;
    m_searchJob.start(
        changes,
        [query = m_query](const Run& run) {
            const auto filter = std::make_shared<const TypeFilter>(query.filter(run));
            return Found(filter, matchProfile(run, *filter, OverviewStrip::parts));
        },
        [this](const RunPtr&, Found found) {
            m_timeline.view().setFilter(std::move(found.first));
            m_timeline.overview().setMatches(found.second);
            m_matches = std::move(found.second);
            showCount();
        });
}

void SearchBar::step(Direction direction)
{
    TimelineView& view = m_timeline.view();
    if (m_query.empty() || !view.scene().run())
        return;
    const TimeRange shown = view.viewport().range();
    const std::optional<Pick>& picked = view.picked();
    const Event from = picked && !picked->gap && !picked->projected()
                           ? picked->event
                           : Event{.startNs = direction == Direction::Forward ? shown.begin : shown.end};
    using Found = std::pair<std::optional<Event>, std::uint64_t>;
    m_stepJob.start(
        // The view's own snapshot, so that it has whatever is found.
        [query = m_query, run = view.scene().run(), from, direction](const Run&) {
            const TypeFilter filter = query.filter(*run);
            const auto event = nextMatch(*run, filter, from, direction);
            return Found(event, event ? matchesBefore(*run, filter, *event) : 0);
        },
        [this](const RunPtr& run, const Found& found) {
            if (!found.first)
                return;
            m_timeline.view().reveal(Pick::of(*run, *found.first));
            m_position = found.second;
            showCount();
        });
}

void SearchBar::showCount()
{
    const bool any = m_matches && m_matches->count > 0;
    m_previous->setEnabled(any);
    m_next->setEnabled(any);
    if (!any) {
        m_count->setText(m_matches ? tr("No matches") : QString());
        return;
    }
    m_count->setText(toQt((m_position ? formatCount(*m_position + 1) + " of " : "") +
                          formatCounted(m_matches->count, "match", "matches") + " · " +
                          formatDuration(static_cast<double>(m_matches->totalNs)) + " in all"));
}

} // namespace wg::ui
