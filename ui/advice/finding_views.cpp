#include "ui/advice/finding_views.h"

#include "core/base/system/file.h"
#include "ui/advice/code_example.h"
#include "ui/advice/what_if_control.h"
#include "ui/document/document.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/figure_list.h"

#include <QGridLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>
#include <QToolButton>

namespace wg::ui {
namespace {

/// Findings are about the whole run, so a selected time range could hide what they point at.
Selection selectionOf(const Finding& finding)
{
    return {.kernel = finding.kernels.empty() ? KernelId() : finding.kernels.front(),
            .function = finding.function,
            .pcOffset = finding.function.valid() ? std::optional(finding.pcOffset) : std::nullopt};
}

void showOnTimeline(Document& document, const Finding& finding)
{
    document.goTo("timeline", selectionOf(finding));
    if (finding.range)
        document.revealRange(*finding.range);
    else if (!finding.kernels.empty())
        document.revealKernel(finding.kernels.front());
}

} // namespace

void goToFinding(Document& document, const Finding& finding)
{
    if (finding.function.valid())
        document.goTo("hotspots", selectionOf(finding));
    else if (finding.range || finding.kernels.empty())
        showOnTimeline(document, finding);
    else
        document.goTo("kernels", selectionOf(finding));
}

FindingCard::FindingCard(Document& document, std::function<void(const std::string&)> ignoreRule)
    : m_caption(makeLabel({}, Font::Body, Tone::Muted)), m_saving(makeLabel({}, Font::Figure)),
      m_share(makeLabel({}, Font::Body, Tone::Muted)), m_headline(makeParagraph({})),
      m_evidence(makeParagraph({}, Tone::Muted)), m_fix(makeParagraph({})), m_note(makeParagraph({}, Tone::Muted)),
      m_example(new CodeExample), m_bars(new FigureList("evidence")), m_whatIf(new WhatIfControl),
      m_code(new QPushButton(icon("hotspots"), {})), m_timeline(new QPushButton(icon("timeline"), "Timeline")),
      m_kernel(new QPushButton(icon("kernels"), "Kernel")), m_operator(new QPushButton(icon("operators"), "Operator")),
      m_memory(new QPushButton(icon("memory"), "Memory")), m_measure(new QPushButton(icon("metrics"), "Measure")),
      m_document(document)
{
    m_headline->setFont(ui::font(Font::Heading));
    m_bars->setLeastWidths(fontMetrics().horizontalAdvance("Memory bandwidth in use") + 4,
                           fontMetrics().horizontalAdvance("00.0 GB/s") + 2);
    m_saving->setForegroundRole(QPalette::Link);
    auto* gain = new QVBoxLayout;
    gain->setSpacing(0);
    gain->addWidget(m_caption);
    gain->addWidget(m_saving);
    gain->addWidget(m_share);
    gain->addStretch();
    QToolButton* ignore = makeLinkButton("Ignore this rule");
    ignore->setToolTip(plainToolTip("Work out the advice again without this kind of finding"));
    connect(ignore, &QToolButton::clicked, this,
            [this, ignoreRule = std::move(ignoreRule)] { ignoreRule(m_finding.rule); });

    auto* fix = new QHBoxLayout;
    fix->addWidget(makeLabel("Fix", Font::Strong), 0, Qt::AlignTop);
    fix->addWidget(m_fix, 1);
    auto* words = new QVBoxLayout;
    words->addWidget(m_headline);
    words->addWidget(m_evidence);
    words->addLayout(fix);
    words->addWidget(m_example);
    words->addWidget(m_note);
    words->addStretch();

    auto* places = new QHBoxLayout;
    for (QPushButton* button : {m_code, m_operator, m_memory, m_kernel, m_timeline, m_measure})
        places->addWidget(button);
    places->addStretch();
    places->addWidget(ignore, 0, Qt::AlignBottom);
    auto* side = new QVBoxLayout;
    side->addWidget(m_bars);
    side->addWidget(m_whatIf);
    side->addStretch();

    auto* grid = new QGridLayout;
    grid->setContentsMargins(4, 4, 4, 2);
    grid->setHorizontalSpacing(24);
    grid->setVerticalSpacing(spacing::small + 2);
    grid->addLayout(gain, 0, 0);
    grid->addLayout(words, 0, 1);
    grid->addLayout(side, 0, 2);
    grid->addLayout(places, 1, 1, 1, 2);
    grid->setColumnMinimumWidth(0, 128);
    grid->setColumnMinimumWidth(2, 270);
    grid->setColumnStretch(1, 8);
    grid->setColumnStretch(2, 5);
    for (QLayout* column : std::initializer_list<QLayout*>{words, side, places, fix})
        column->setSpacing(spacing::small + 2);
    body().addLayout(grid);

    connect(m_code, &QPushButton::clicked, this,
            [this, &document] { document.goTo("hotspots", selectionOf(m_finding)); });
    connect(m_kernel, &QPushButton::clicked, this,
            [this, &document] { document.goTo("kernels", selectionOf(m_finding)); });
    connect(m_operator, &QPushButton::clicked, this,
            [this, &document] { document.goTo("operators", selectionOf(m_finding)); });
    connect(m_memory, &QPushButton::clicked, this, [&document] { document.goTo("memory", {}); });
    m_measure->setToolTip(plainToolTip("Run the program again with counters for this kernel alone, and show its code"));
    connect(m_measure, &QPushButton::clicked, this,
            [this] { m_document.requestMeasurement(m_finding.kernels.front()); });
    connect(m_timeline, &QPushButton::clicked, this, [this, &document] { showOnTimeline(document, m_finding); });
}

void FindingCard::setFinding(const Advice& advice, const Finding& finding, std::size_t rank)
{
    m_finding = finding;
    m_caption->setText(finding.isForLater ? "Later saves about" : "Saves about");
    const bool isByStep = advice.steps > 0 && finding.steadyShare > 0 && !finding.isForLater;
    const auto wholeNs = static_cast<double>(finding.isForLater ? finding.laterNs : finding.savingNs.value_or(0));
    m_saving->setText(finding.savingNs ? durationText(isByStep ? finding.steadyShare * advice.stepNs() : wholeNs)
                                       : "–");
    QString shares = "in the run, after\nthe fixes above";
    if (!finding.isForLater)
        shares = finding.steadyShare == 0
                     ? "outside the loop"
                     : percentText(finding.steadyShare) + (isByStep ? " of a step" : " after start-up") + "\nlikely " +
                           toQt(describeRange(finding));
    m_share->setText(finding.savingNs ? shares : "not estimated");
    m_example->setCode(finding.before, finding.after);
    m_memory->setVisible(finding.isAboutMemory);
    if (finding.isAboutMemory) {
        m_caption->setText("Saves");
        m_saving->setText("Memory");
        m_share->setText("not time");
    }
    const QString line = toQt(fileName(finding.file)) + ':' + QString::number(finding.line);
    QString origin = finding.file.empty() || finding.function.valid() ? "" : "It happens at " + line + '.';
    if (!finding.operation.empty())
        origin = "It comes from " + toQt(finding.operation).left(300) + '.';
    const std::string basis = finding.savingNs ? describeBasis(finding) : "";
    const std::string remarks = describeOverlap(finding) + ' ' + finding.toConfirm + ' ' + finding.instead;
    setMessageText(*m_note, (origin + toQt(' ' + basis + ' ' + remarks)).simplified());
    m_note->setHidden(m_note->text().isEmpty());
    m_whatIf->setFinding(advice, finding);
    m_headline->setText(QString::number(rank) + ". " + withShortWords(toQt(finding.title), 44));
    m_headline->setToolTip(plainToolTip("Rule: " + toQt(finding.rule), toQt(finding.title)));
    setMessageText(*m_evidence, toQt(finding.evidence));
    setMessageText(
        *m_fix,
        toQt(finding.fix + (finding.changesResults ? " This changes numerical results. " + finding.alternative : "")));
    std::vector<Figure> figures;
    for (const EvidenceBar& bar : finding.bars)
        figures.push_back(
            {toQt(bar.label), toQt(bar.value), bar.fraction, bar.highlighted ? theme().copies : theme().calls});
    m_bars->setFigures(std::move(figures));

    m_code->setText(finding.file.empty() ? "Code" : plainCaption(fontMetrics().elidedText(line, Qt::ElideLeft, 170)));
    m_code->setVisible(finding.function.valid());
    m_operator->setVisible(!finding.operation.empty());
    m_measure->setVisible(!finding.kernels.empty() && m_document.canRunAgain() && !m_document.run()->asked("counters"));
    m_kernel->setVisible(!finding.kernels.empty());
    m_timeline->setVisible(finding.range || !finding.kernels.empty());
}

FindingRow::FindingRow(Document& document) : m_title(makeParagraph({})), m_saving(makeParagraph({}, Tone::Muted))
{
    setAttribute(Qt::WA_Hover);
    setCursor(Qt::PointingHandCursor);
    setFocusPolicy(Qt::TabFocus);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Preferred); // A fixed height would not follow the wrapping.
    m_title->setFont(ui::font(Font::Strong));
    auto* lines = new QVBoxLayout(this);
    lines->setContentsMargins(44, 8, 30, 8);
    lines->setSpacing(2);
    for (QLabel* label : {m_title, m_saving}) {
        label->setTextInteractionFlags(Qt::NoTextInteraction);
        label->setAttribute(Qt::WA_TransparentForMouseEvents);
        lines->addWidget(label);
    }
    connect(this, &QAbstractButton::clicked, this, [this, &document] { goToFinding(document, m_finding); });
}

void FindingRow::setFinding(const Advice& advice, const Finding& finding, std::size_t rank)
{
    m_title->setText(withShortWords(toQt(finding.title), 26));
    const QString saving = finding.savingNs || finding.isAboutMemory ? "Saves " + toQt(describeSaving(advice, finding))
                                                                     : "The saving is not estimated";
    m_saving->setText(saving.section(" (", 0, 0)); // Its range is in the tooltip.
    m_finding = finding;
    m_rank = rank;
    setText(plainCaption(toQt(finding.title)));
    setToolTip(plainToolTip(saving + ".\n\n" + toQt(finding.evidence + "\n\nFix: " + finding.fix).remove('`'),
                            toQt(finding.title)));
    update();
}

void FindingRow::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(hasFocus() ? theme().accent : Qt::transparent);
    painter.setBrush(underMouse() ? mix(theme().raised, theme().accent, 0.1) : withAlpha(theme().raised, 0.75));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 7, 7);
    const QRect badge(10, height() / 2 - 12, 24, 24);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme().selection);
    painter.drawEllipse(badge);
    painter.setFont(ui::font(Font::Strong));
    painter.setPen(theme().accent);
    painter.drawText(badge, Qt::AlignCenter, QString::number(m_rank));
    paintIcon(painter, "forward", QRectF(width() - 26, 0, 16, height()), theme().mutedText);
}

} // namespace wg::ui
