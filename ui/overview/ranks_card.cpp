#include "ui/overview/ranks_card.h"

#include "core/analysis/time/summary.h"
#include "core/base/units.h"
#include "core/tables/rank_tables.h"
#include "ui/document/document.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/timeline/rank_jump.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QPainter>
#include <QPushButton>

namespace wg::ui {
namespace {

constexpr int mostRowsShown = 8;

/// The report's own columns follow these three.
enum RankColumn : std::uint8_t { Name, Place, Time, FirstFigure };

const FieldColumns<RankRow>& figureColumns()
{
    static const RankTable none;
    static const FieldColumns<RankRow> columns(rankFields(none), {{"compute_ns", 88},
                                                                  {"communication_ns", 80},
                                                                  {"overlap_share", 80},
                                                                  {"exposed_communication_ns", 84},
                                                                  {"idle_ns", 78},
                                                                  {"waited_ns", 78},
                                                                  {"caused_wait_ns", 90}});
    return columns;
}

std::vector<TableColumn> rankColumns()
{
    std::vector<TableColumn> columns{
        {"Rank", "A process on a GPU. Click one to see its lanes on the timeline.", false, 160},
        {"Where", "The host and the GPU."},
        {"Time", "From the rank's first GPU work to its last."}};
    std::ranges::copy(figureColumns().columns(), std::back_inserter(columns));
    return columns;
}

struct Part {
    const char* label;
    DurationNs timeNs;
    QColor color;
};

std::vector<Part> partsOf(const RankTime& time)
{
    const Theme& t = theme();
    return {{"Compute", time.computeNs - time.overlapNs, t.kernels},
            {"Overlap", time.overlapNs, mix(t.kernels, t.surface, 0.5)},
            {"Exposed", time.exposedNs(), t.memsets},
            {"Copies", time.copyNs, t.copies},
            {"Idle", time.idleNs, t.idle},
            {"Profiler", time.pausedNs, t.paused}};
}

/// The colours of the bars.
class Legend : public QWidget {
public:
    QSize sizeHint() const override
    {
        int width = 0;
        for (const Part& part : shown())
            width += widthOf(part);
        return {width, 22};
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(theme().mutedText);
        for (int x = 0; const Part& part : shown()) {
            painter.save();
            painter.setPen(Qt::NoPen);
            painter.setBrush(part.color);
            painter.drawRoundedRect(QRectF(x, height() / 2.0 - 5, 10, 10), 3, 3);
            painter.restore();
            painter.drawText(QRect(x + 16, 0, widthOf(part), height()), Qt::AlignVCenter, part.label);
            x += widthOf(part);
        }
    }

private:
    static std::vector<Part> shown()
    {
        std::vector<Part> parts = partsOf({});
        parts.pop_back();
        return parts;
    }
    int widthOf(const Part& part) const { return fontMetrics().horizontalAdvance(part.label) + 28; }
};

TableCell timeCell(const RankTime& time, DurationNs longestNs)
{
    TableCell cell;
    QStringList lines;
    for (const Part& part : partsOf(time)) {
        cell.bar.push_back({static_cast<double>(part.timeNs) / static_cast<double>(longestNs), part.color});
        if (part.timeNs > 0)
            lines << QString(part.label) + ' ' + durationText(part.timeNs);
    }
    cell.fullText = lines.join(", ");
    return cell;
}

TableCell rankCell(const Run& run, const RankTable& table, const RankRow& row, int column, DurationNs longestNs)
{
    const RankTime& time = row.time;
    switch (column) {
    case Name:
        return {.text = toQt(row.label) + (&row == table.straggler() ? " · straggler" : ""),
                .toolTip = toQt(processLabel(run, time.process))};
    case Place: {
        const QString host = row.host.empty() ? "" : toQt(row.host) + " · ";
        const QString gpu = toQt(row.gpu);
        const QString inJob = toQt(deviceLabel(run, time.device));
        return {.text = host + (host.isEmpty() ? gpu : gpu.section(':', 0, 0)),
                .fullText = host + gpu,
                .toolTip =
                    host + gpu + (inJob == gpu ? "" : "\nThe other views call it " + inJob.section(':', 0, 0) + '.'),
                .muted = true};
    }
    case Time:
        return timeCell(time, longestNs);
    default:
        return figureColumns().cell(run, row, column - FirstFigure);
    }
}

} // namespace

class RanksCard::Mark : public QWidget {
public:
    Mark() { setFixedSize(20, 20); }

    void setBalance(Balance balance)
    {
        m_balance = balance;
        update();
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        if (m_balance == Balance::Straggler)
            paintIcon(painter, "warning", rect(), theme().warning);
        else if (m_balance == Balance::Even)
            paintIcon(painter, "ok", rect(), theme().good);
        else
            paintIcon(painter, "info", rect(), theme().mutedText);
    }

private:
    Balance m_balance{};
};

RanksCard::RanksCard(Document& document)
    : Card("Ranks", Padding::Flush), m_document(document), m_mark(new Mark), m_headline(makeParagraph({})),
      m_evidence(makeParagraph({}, Tone::Muted)), m_show(new QPushButton("Show the longest wait")),
      m_view(new TableView("ranks", rankColumns()))
{
    hide();
    addTool(new Legend);
    m_headline->setFont(ui::font(Font::Strong));
    auto* words = new QVBoxLayout;
    words->setSpacing(2);
    words->addWidget(m_headline);
    words->addWidget(m_evidence);
    auto* verdict = new QHBoxLayout;
    verdict->setContentsMargins(spacing::large - 1, 2, spacing::medium, spacing::medium);
    verdict->setSpacing(10);
    verdict->addWidget(m_mark, 0, Qt::AlignTop);
    verdict->addLayout(words, 1);
    verdict->addWidget(m_show, 0, Qt::AlignTop);
    body().addLayout(verdict);
    body().addWidget(m_view);
    m_view->viewport()->setCursor(Qt::PointingHandCursor);

    const auto showRow = [this](int row) {
        if (row >= 0)
            showLanes(m_table->rows.at(static_cast<std::size_t>(row)));
    };
    connect(m_view, &TableView::rowActivated, this, showRow);
    connect(m_view, &TableView::clicked, this,
            [this, showRow](const QModelIndex& index) { showRow(m_view->table().rowAt(index)); });
    connect(m_show, &QPushButton::clicked, this, [this] {
        if (const auto table = m_table; const RankRow* late = table->straggler()) {
            showLanes(*late);
            m_document.revealRange(table->verdict.worst);
        }
    });
}

void RanksCard::showLanes(const RankRow& row)
{
    RankJump::of(m_document).reveal(row.time.process, row.time.device);
}

void RanksCard::fill(const RunPtr& run, RankTable table)
{
    const bool wasNamed = m_table && m_table->straggler() != nullptr;
    m_table = std::make_shared<const RankTable>(std::move(table));
    const std::vector<RankRow>& rows = m_table->rows;
    setVisible(!rows.empty());
    setNote(toQt(formatCount(rows.size()) + " in all; click one for its lanes"));
    m_mark->setBalance(m_table->verdict.balance);
    m_headline->setText(toQt(m_table->headline));
    m_evidence->setText(toQt(m_table->evidence));
    m_evidence->setVisible(!m_table->evidence.empty());
    m_show->setVisible(m_table->straggler() != nullptr);

    DurationNs longestNs = 1;
    for (const RankRow& row : rows)
        longestNs = std::max(longestNs, row.time.span.length());
    m_view->setRows(rows.size(), [run, shown = m_table, longestNs](int row, int column) {
        return rankCell(*run, *shown, shown->rows[row], column, longestNs);
    });
    const int rowsShown = std::min(static_cast<int>(rows.size()), mostRowsShown);
    m_view->setFixedHeight(m_view->horizontalHeader()->sizeHint().height() + rowsShown * spacing::rowHeight);
    if (const bool named = m_table->straggler() != nullptr; named != wasNamed)
        m_view->setCurrentRow(named ? static_cast<int>(m_table->verdict.rank) : -1);
}

} // namespace wg::ui
