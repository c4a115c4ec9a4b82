#include "ui/compare/verdict_card.h"

#include "core/compare/wording.h"
#include "ui/document/baseline.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/saving.h"

#include <QBoxLayout>
#include <QFileInfo>
#include <QLabel>
#include <QMenu>
#include <QPainter>
#include <QToolButton>

namespace wg::ui {
namespace {

QToolButton* makeMoreButton(Baseline& baseline)
{
    QToolButton* button = makeIconButton("plus", "Add recordings, to measure the noise between runs");
    button->setFixedSize(26, 22);
    auto* menu = new QMenu(button);
    menu->addAction("Run once more, and add it to the new side", &baseline, &Baseline::repeat);
    menu->addAction("Add recordings to the new side…", button, [&baseline, button] { baseline.chooseMore(1, button); });
    menu->addAction("Add recordings to the base…", button, [&baseline, button] { baseline.chooseMore(0, button); });
    QObject::connect(button, &QToolButton::clicked, menu,
                     [menu, button] { menu->popup(button->mapToGlobal(button->rect().bottomLeft())); });
    return button;
}

QString noiseText(RunNoise noise)
{
    if (noise == RunNoise::Measured)
        return "Noise between runs is measured.";
    return noise == RunNoise::Checked ? "Noise between runs is partly assumed."
                                      : "Noise between runs is assumed, not measured.";
}

} // namespace

/// A bar for each side on one scale, over a legend that gives each part's change.
class VerdictCard::SplitBars : public QWidget {
public:
    SplitBars()
    {
        setFixedHeight(2 * rowHeight + legendHeight);
        offerImageMenu(this, "time-split");
    }

    void setSplit(const BothSides<TimeSplit>& split, const QString& period)
    {
        m_split = split;
        QStringList lines;
        for (const Part& part : parts())
            lines << QString("%1: %2 → %3")
                         .arg(part.name, durationText(split.base.*part.field), durationText(split.next.*part.field));
        setToolTip(plainToolTip(lines.join('\n'), "The time of " + period));
        setAccessibleName(lines.join(". "));
        update();
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        constexpr double labelWidth = 40;
        constexpr double valueWidth = 68;
        QPainter painter(this);
        const double scale =
            (width() - labelWidth - valueWidth) / std::max({m_split.base.totalNs(), m_split.next.totalNs(), 1.0});
        for (std::size_t side = 0; side < 2; ++side) {
            const QRectF row(0, static_cast<double>(side) * rowHeight, width(), rowHeight);
            painter.setPen(theme().mutedText);
            painter.drawText(row, Qt::AlignVCenter, sideCaption(side));
            painter.setPen(theme().text);
            painter.drawText(row, Qt::AlignVCenter | Qt::AlignRight, durationText(m_split[side].totalNs()));
            double x = labelWidth;
            for (const Part& part : parts()) {
                const double length = m_split[side].*part.field * scale;
                painter.fillRect(QRectF(x, row.top() + 3, length, rowHeight - 6), part.color);
                x += length;
            }
        }
        painter.setFont(ui::font(Font::Small));
        QRectF entry(labelWidth, 2 * rowHeight, width(), legendHeight);
        for (const Part& part : parts()) {
            const QString text =
                QString(part.name) + ' ' + changeCell(m_split.next.*part.field - m_split.base.*part.field).text;
            painter.fillRect(QRectF(entry.left(), entry.center().y() - 4, 8, 8), part.color);
            painter.drawText(entry.translated(12, 0), Qt::AlignVCenter, text);
            entry.translate(painter.fontMetrics().horizontalAdvance(text) + 26, 0);
        }
    }

private:
    static constexpr int rowHeight = 19;
    static constexpr int legendHeight = 18;

    struct Part {
        const char* name;
        double TimeSplit::* field;
        QColor color;
    };

    static std::array<Part, 3> parts()
    {
        return {{{"Kernels", &TimeSplit::kernelNs, theme().kernels},
                 {"Copies", &TimeSplit::copyNs, theme().copies},
                 {"Idle", &TimeSplit::idleNs, theme().idle}}};
    }

    BothSides<TimeSplit> m_split;
};

VerdictCard::VerdictCard(Baseline& baseline)
    : m_baseline(baseline), m_headline(makeElidedLabel({}, Font::Title)), m_evidence(makeParagraph({})),
      m_basis(makeElidedLabel({}, Font::Small, Tone::Muted)), m_against(makeElidedLabel({}, Font::Body, Tone::Muted)),
      m_split(new SplitBars)
{
    auto* words = new QVBoxLayout;
    words->setSpacing(2);
    for (QLabel* label : {m_headline, m_evidence, m_basis})
        words->addWidget(label);

    auto* against = new QHBoxLayout;
    against->setSpacing(0);
    against->addWidget(m_against, 1);
    const auto addButton = [&](std::string_view icon, const QString& description, auto action) {
        QToolButton* button = makeIconButton(icon, description);
        button->setFixedSize(26, 22);
        connect(button, &QToolButton::clicked, &baseline, action);
        against->addWidget(button);
    };
    against->addWidget(makeMoreButton(baseline));
    addButton("pin", "Make the new side the baseline (Ctrl+D)", &Baseline::mark);
    addButton("compare", "Swap the two sides", &Baseline::swap);
    addButton("folder", "Open another baseline", [this] { m_baseline.choose(this); });
    addButton("close", "Forget the baseline", &Baseline::clear);
    auto* figures = new QWidget;
    figures->setFixedWidth(400);
    auto* column = new QVBoxLayout(figures);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(against);
    column->addWidget(m_split);

    auto* row = new QHBoxLayout;
    row->setSpacing(2 * spacing::medium);
    row->addLayout(words, 1);
    row->addWidget(figures);
    body().addLayout(row);
    layout()->setContentsMargins(spacing::large, spacing::small + 2, spacing::large, spacing::small + 2);
}

void VerdictCard::present(const Comparison& comparison)
{
    const Verdict verdict = comparison.change.verdict;
    QPalette colors = m_headline->palette();
    colors.setColor(m_headline->foregroundRole(),
                    verdict == Verdict::Faster || verdict == Verdict::Slower ? verdictColor(verdict) : theme().text);
    m_headline->setPalette(colors);
    m_headline->setText(toQt(headline(comparison)));
    m_evidence->setText(toQt(headlineEvidence(comparison)));
    const QString basis = noiseText(comparison.noise) + ' ' + toQt(describeBasis(comparison));
    m_basis->setText(basis);
    m_basis->setToolTip(plainToolTip(basis + (comparison.noise == RunNoise::Measured
                                                  ? ""
                                                  : " Three recordings a side measure the noise: add them with +.")));
    const auto [base, next] = m_baseline.paths();
    const QString first = base.value(0).isEmpty() ? "the baseline" : QFileInfo(base.front()).fileName();
    m_against->setText("Against " + first + (base.size() > 1 ? QString(" and %1 more").arg(base.size() - 1) : ""));
    m_against->setToolTip(plainToolTip("Base:\n" + base.join('\n') + "\n\nNew:\n" + next.join('\n')));
    m_split->setSplit(comparison.split, periodName(comparison));
}

} // namespace wg::ui
