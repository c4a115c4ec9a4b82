#include "ui/timeline/details_panel.h"

#include "core/base/text.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"

#include <QGridLayout>
#include <QLabel>
#include <QPushButton>

namespace wg::ui {
namespace {

constexpr int mostFactColumns = 4;
constexpr int factColumnWidth = 270;
constexpr std::size_t maxStackLines = 64;

Facts hints()
{
    return {"",
            "Click an event or a gap to see its details",
            "",
            {{"Zoom", "wheel, W and S"},
             {"Pan", "drag, A and D"},
             {"Scroll", "drag, Shift+wheel"},
             {"Select a range", "Shift+drag, drag the ruler"},
             {"Zoom to selection", "F, double click"},
             {"Whole run", "Home"},
             {"Fold, pin, reorder", "click or drag a header"},
             {"Launch or its work", "G"}}};
}

} // namespace

DetailsPanel::DetailsPanel(Document& document, TimelineView& view)
    : Card({}, Padding::Flush), m_document(document), m_view(view), m_kind(makeLabel({}, Font::Body, Tone::Muted)),
      m_title(makeElidedLabel({}, Font::Heading)), m_text(makeElidedLabel({}, Font::Small, Tone::Muted)),
      m_stack(makeLabel({}, Font::Code, Tone::Muted)), m_facts(new QGridLayout),
      m_zoom(new QPushButton(tr("Zoom to it"))), m_link(new QPushButton), m_kernel(new QPushButton(tr("All launches"))),
      m_hotspots(new QPushButton(tr("Hotspots"))), m_job(document)
{
    auto* heading = new QHBoxLayout;
    heading->setSpacing(spacing::small);
    heading->addWidget(m_kind);
    heading->addWidget(m_title, 1);
    for (QPushButton* button : {m_zoom, m_link, m_kernel, m_hotspots})
        heading->addWidget(button);
    heading->addStrut(m_zoom->sizeHint().height());

    m_facts->setHorizontalSpacing(spacing::medium);
    m_facts->setVerticalSpacing(3);
    m_stack->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_stack->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);

    auto* content = new QWidget;
    auto* layout = new QVBoxLayout(content);
    layout->setContentsMargins(spacing::large, spacing::small, spacing::medium, spacing::small);
    layout->setSpacing(4);
    layout->addLayout(heading);
    layout->addWidget(m_text);
    layout->addLayout(m_facts);
    layout->addWidget(m_stack);
    layout->addStretch();
    body().addWidget(makeScrollable(content));

    connect(m_zoom, &QPushButton::clicked, &view, &TimelineView::zoomToSelection);
    connect(m_link, &QPushButton::clicked, &view, &TimelineView::followLink);
    for (const auto& [button, page] : {std::pair{m_kernel, "kernels"}, std::pair{m_hotspots, "hotspots"}}) {
        connect(button, &QPushButton::clicked, this, [this, name = page] {
            const KernelId kernel = (*m_view.scene().run())[m_view.picked()->event.type].kernel;
            m_document.goTo(name, {.kernel = kernel, .range = m_document.selection().range});
        });
    }
    connect(&view, &TimelineView::pickChanged, this, [this] { describe({}); });
    describe({});
}

void DetailsPanel::resizeEvent(QResizeEvent*)
{
    const int columns = std::clamp(width() / factColumnWidth, 1, mostFactColumns);
    for (int column = 0; column < mostFactColumns; ++column)
        m_facts->setColumnStretch(2 * column + 1, column < columns ? 1 : 0);
    if (std::exchange(m_factColumns, columns) == columns)
        return;
    std::vector<QWidget*> labels;
    while (const std::unique_ptr<QLayoutItem> item{m_facts->takeAt(0)})
        labels.push_back(item->widget());
    for (QWidget* label : labels)
        addFactLabel(label);
}

void DetailsPanel::addFactLabel(QWidget* label)
{
    m_facts->addWidget(label, m_facts->count() / (2 * m_factColumns), m_facts->count() % (2 * m_factColumns));
}

void DetailsPanel::refresh(Changes changes)
{
    if (changes.newRun || changes.range)
        describe({});
    else if (changes.grew && (m_view.picked() || m_view.range()))
        describe({.grew = true});
}

void DetailsPanel::describe(Changes changes)
{
    showButtons();
    if (!m_view.picked() && !m_view.range()) {
        m_job.cancel();
        show(hints(), {});
        return;
    }
    m_job.start(
        changes,
        [picked = m_view.picked(), range = m_view.range()](const Run& run) {
            if (!picked)
                return rangeFacts(run, *range);
            return picked->gap ? gapFacts(run, {*picked->gap, picked->event})
                               : eventFacts(run, picked->event, picked->projected());
        },
        [this](const RunPtr& run, const Facts& facts) { show(facts, stackLines(*run, facts.stack, maxStackLines)); });
}

void DetailsPanel::showButtons()
{
    const std::optional<Pick>& picked = m_view.picked();
    const bool kernel = picked && !picked->gap && (*m_view.scene().run())[picked->event.type].kernel.valid();
    m_zoom->setVisible(picked || m_view.range());
    m_link->setVisible(m_view.link().has_value());
    m_link->setText(m_view.link() && m_view.link()->launch == picked ? tr("Go to its work") : tr("Go to the launch"));
    m_kernel->setVisible(kernel);
    m_hotspots->setVisible(kernel && !m_view.scene().run()->functions.empty());
}

void DetailsPanel::show(const Facts& facts, const std::vector<std::string>& stack)
{
    m_kind->setText(toQt(facts.kind));
    m_kind->setVisible(!facts.kind.empty());
    m_title->setText(toQt(facts.title).simplified());
    m_text->setText(toQt(facts.text).simplified());
    m_text->setToolTip(plainToolTip(toQt(facts.text)));
    m_text->setVisible(!facts.text.empty() && facts.text != facts.title);
    m_stack->setText(toQt(join(stack, "\n")));
    m_stack->setVisible(!stack.empty());

    // The labels are kept, so that a live run's updates do not flicker.
    const int count = static_cast<int>(facts.facts.size());
    while (m_facts->count() < 2 * count) {
        addFactLabel(makeLabel({}, Font::Body, Tone::Muted));
        addFactLabel(makeElidedLabel({}));
    }
    for (int i = 0; i < m_facts->count(); ++i) {
        auto* label = static_cast<QLabel*>(m_facts->itemAt(i)->widget());
        const Fact fact = i / 2 < count ? facts.facts[static_cast<std::size_t>(i / 2)] : Fact();
        label->setText(toQt(i % 2 == 0 ? fact.name : fact.value).simplified());
        label->setVisible(i / 2 < count);
    }
}

} // namespace wg::ui
