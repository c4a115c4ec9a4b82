#include "ui/ranks/rank_list.h"

#include "core/analysis/time/summary.h"
#include "core/base/system/install.h"
#include "core/base/units.h"
#include "core/tables/rank_tables.h"
#include "ui/document/document.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/timeline/rank_jump.h"

#include <QDir>
#include <QFileInfo>
#include <QPainter>
#include <QProcess>

namespace wg::ui {
namespace {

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
    if (!time.device.valid() && !time.span.empty())
        return {{"Outside MPI", time.span.length() - time.mpiNs, t.kernels}, {"In MPI", time.mpiNs, t.memsets}};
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
    QSize minimumSizeHint() const override { return sizeHint(); }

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
        if (!time.device.valid())
            return {.text = toQt(row.host), .muted = true};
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

void showRank(Document& document, const RankRow& row)
{
    if (document.run()->digests.empty() || !lanesByProcess(*document.run())[row.time.process.index()].empty())
        return RankJump::of(document).reveal(row.time.process, row.time.device);
    // The recordings may have been moved along with their digests.
    const QFileInfo stored(toQt(row.recording));
    for (const QFileInfo& file : {stored, QFileInfo(QFileInfo(document.path()).dir(), stored.fileName())}) {
        if (file.isFile() && QProcess::startDetached(toQt(siblingProgram("warpglass-gui")), {file.absoluteFilePath()}))
            return;
    }
    Q_EMIT document.problem(row.recording.empty()
                                ? "The digest of " + toQt(row.label) + " does not name its recording."
                                : "The recording of " + toQt(row.label) + " is not on this machine. Copy " +
                                      toQt(row.recording) + (row.host.empty() ? "" : " from " + toQt(row.host)) +
                                      " to the folder of its digest.");
}

RankList::RankList(Document& document) : TableView("ranks", rankColumns())
{
    viewport()->setCursor(Qt::PointingHandCursor);
    const auto showRow = [this, &document](int row) {
        if (row >= 0)
            showRank(document, m_ranks->rows.at(static_cast<std::size_t>(row)));
    };
    connect(this, &TableView::rowActivated, this, showRow);
    // A new window takes a double click.
    connect(this, &TableView::clicked, this, [this, showRow, &document](const QModelIndex& index) {
        showRow(document.run()->digests.empty() ? table().rowAt(index) : -1);
    });
}

QWidget* RankList::makeLegend()
{
    return new Legend;
}

void RankList::fill(const RunPtr& run, std::shared_ptr<const RankTable> table)
{
    const bool wasNamed = m_ranks && m_ranks->straggler() != nullptr;
    m_ranks = std::move(table);
    DurationNs longestNs = 1;
    for (const RankRow& row : m_ranks->rows)
        longestNs = std::max(longestNs, row.time.span.length());
    setRows(m_ranks->rows.size(), [run, shown = m_ranks, longestNs](int row, int column) {
        return rankCell(*run, *shown, shown->rows[row], column, longestNs);
    });
    if (const bool named = m_ranks->straggler() != nullptr; named != wasNamed) {
        setCurrentRow(named ? static_cast<int>(m_ranks->verdict.rank) : -1);
        scrollTo(currentIndex(), PositionAtTop); // The list's height is not settled yet.
    }
}

} // namespace wg::ui
