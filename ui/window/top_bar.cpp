#include "ui/window/top_bar.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "ui/document/document.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"
#include "ui/launch/pause_switch.h"
#include "ui/launch/record_session.h"
#include "ui/window/page_list.h"

#include <QBoxLayout>
#include <QFileInfo>
#include <QLabel>
#include <QPainter>
#include <QProgressBar>
#include <QPushButton>
#include <QToolButton>

namespace wg::ui {

/// A part of the selection. A click clears it.
class TopBar::Chip : public QAbstractButton {
public:
    explicit Chip(const QString& name)
    {
        setObjectName(name);
        setAttribute(Qt::WA_Hover);
        setFocusPolicy(Qt::TabFocus);
        setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    }

    /// Without a colour it shows a clock.
    void present(const QString& text, const QString& detail, const QColor& color)
    {
        m_color = color;
        setText(plainCaption(text));
        m_text = text;
        setToolTip(plainToolTip(detail + "\nClick to clear."));
        updateGeometry();
        update();
    }

    QSize sizeHint() const override { return {std::min(fontMetrics().horizontalAdvance(m_text), 220) + 58, 28}; }
    QSize minimumSizeHint() const override { return {90, 28}; }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(hasFocus() || underMouse() ? theme().accent : Qt::transparent);
        painter.setBrush(theme().selection);
        painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 13.5, 13.5);
        if (m_color.isValid()) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(m_color);
            painter.drawRoundedRect(QRectF(12, 9, 10, 10), 3, 3);
        } else {
            paintIcon(painter, "clock", QRectF(9, 0, 15, height()), theme().accent);
        }
        paintIcon(painter, "close", QRectF(width() - 23, 0, 14, height()), theme().mutedText);
        painter.setPen(theme().text);
        painter.drawText(rect().adjusted(29, 0, -26, 0), Qt::AlignVCenter | Qt::TextSingleLine,
                         fontMetrics().elidedText(m_text, Qt::ElideRight, width() - 55));
    }

private:
    QString m_text;
    QColor m_color;
};

TopBar::TopBar(Document& document, RecordSession& session, PauseSwitch& pauseSwitch)
    : m_document(document), m_session(session), m_pauseSwitch(pauseSwitch),
      m_back(makeIconButton("back", "Back (Alt+Left)")), m_forward(makeIconButton("forward", "Forward (Alt+Right)")),
      m_title(makeLabel({}, Font::Title)), m_subject(makeElidedLabel({}, Font::Body, Tone::Muted)),
      m_kernel(new Chip("kernelChip")), m_range(new Chip("rangeChip")),
      m_status(makeLabel({}, Font::Code, Tone::Muted)), m_progress(new QProgressBar),
      m_cancel(new QPushButton("Cancel")), m_pause(pauseSwitch.makeButton()),
      m_stop(new QPushButton(icon("stop"), "Stop")), m_again(new QPushButton(icon("again"), "Run again"))
{
    setFixedHeight(56);
    m_progress->setFixedWidth(120);
    m_subject->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_subject->setContentsMargins(0, 3, 0, 0);
    m_back->setFocusPolicy(Qt::NoFocus);
    m_forward->setFocusPolicy(Qt::NoFocus);
    m_again->setToolTip(plainToolTip("Record this program again (Ctrl+R)"));
    auto* arrows = new QHBoxLayout;
    arrows->setSpacing(0);
    arrows->addWidget(m_back);
    arrows->addWidget(m_forward);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(10);
    layout->addLayout(arrows);
    layout->addWidget(m_title);
    layout->addWidget(m_subject, 1);
    for (QWidget* widget :
         std::initializer_list<QWidget*>{m_kernel, m_range, m_status, m_progress, m_cancel, m_pause, m_stop, m_again})
        layout->addWidget(widget);

    connect(m_back, &QToolButton::clicked, &document, &Document::goBack);
    connect(m_forward, &QToolButton::clicked, &document, &Document::goForward);
    connect(m_kernel, &Chip::clicked, this, [this] { m_document.select({.range = m_document.selection().range}); });
    connect(m_range, &Chip::clicked, this, [this] { m_document.selectRange(std::nullopt); });
    connect(m_cancel, &QPushButton::clicked, &document, &Document::cancelLoading);
    connect(m_stop, &QPushButton::clicked, &session, &RecordSession::stop);
    connect(m_again, &QPushButton::clicked, this, [this] { m_document.requestRunAgain({}); });
    for (const auto signal : {&Document::pageChanged, &Document::selectionChanged, &Document::runReplaced})
        connect(&document, signal, this, &TopBar::showPlace);
    connect(&document, &Document::stateChanged, this, &TopBar::showState);
    for (const auto signal : {&RecordSession::started, &RecordSession::ticked, &RecordSession::finished})
        connect(&session, signal, this, &TopBar::showState);
    connect(&pauseSwitch, &PauseSwitch::changed, this, &TopBar::showState);
    showPlace();
}

void TopBar::showPlace()
{
    m_back->setEnabled(m_document.canGoBack());
    m_forward->setEnabled(m_document.canGoForward());
    for (const PageEntry& entry : pageList()) {
        if (m_document.page() == entry.name)
            m_title->setText(entry.title);
    }
    const Run* run = m_document.run().get();
    const Selection& selection = m_document.selection();
    const bool hasKernel = run != nullptr && selection.kernel.valid();
    m_kernel->setVisible(hasKernel);
    if (hasKernel) {
        const TableCell kernel = kernelCell(*run, selection.kernel);
        m_kernel->present(kernel.text, kernel.fullText, kernel.swatch);
    }
    m_range->setVisible(selection.range.has_value());
    if (const auto& range = selection.range) {
        m_range->present(durationText(range->length()) + " at " + durationText(range->begin),
                         "The pages show only this time range.", {});
    }
    showState();
}

void TopBar::showState()
{
    const Run* run = m_document.run().get();
    const bool loading = m_document.state() == Document::State::Loading && !m_session.isRunning();
    const bool live = m_document.state() == Document::State::Live || m_session.isRunning();
    const bool onLaunchPage = m_document.page() == "launch";
    const QString command = run != nullptr ? toQt(printable(shellQuote(run->start.command))).left(1000) : QString();
    const qsizetype others = m_document.paths().size() - 1;
    const QString more = others > 0 ? QString(" and %1 more").arg(others) : QString();
    m_subject->setText(onLaunchPage ? QString() : QFileInfo(m_document.path()).fileName() + more);
    m_subject->setToolTip(onLaunchPage ? QString() : plainToolTip(m_document.path(), command));

    QStringList status{loading ? "Loading" : m_session.isStopping() ? "Stopping" : m_pauseSwitch.status("Live")};
    if (m_session.isRunning() || (live && run != nullptr))
        status << durationText(m_session.isRunning() ? m_session.elapsedNs() : run->span.length());
    if (run != nullptr && (!m_session.isRunning() || m_document.path() == m_session.recordingPath()))
        status << toQt(formatCounted(run->eventCount, "event"));
    m_status->setText(status.join(" · "));
    m_status->setVisible(loading || (live && !onLaunchPage));
    m_progress->setValue(static_cast<int>(m_document.progress() * 100));
    m_progress->setVisible(loading);
    m_cancel->setVisible(loading);
    m_pause->setVisible(m_pauseSwitch.isAvailable() && !onLaunchPage);
    m_stop->setVisible(m_session.isRunning() && !onLaunchPage);
    m_stop->setText(m_session.isStopping() ? "Kill" : "Stop");
    m_again->setVisible(run != nullptr && !run->start.command.empty() && !loading && !live && !onLaunchPage);
}

} // namespace wg::ui
