#pragma once

#include "core/analysis/hotspots/listing.h"
#include "ui/hotspots/syntax.h"

#include <QAbstractScrollArea>

#include <functional>

class QMenu;

namespace wg::ui {

class HeatBar;

/// Rows of code, each with its share of the kernel on both sides of blame, a stacked stall bar and its count. Only the
/// rows in view are made and painted, so the length of a listing does not matter.
class CodeView : public QAbstractScrollArea {
public:
    static constexpr int rowHeight = 20;
    static constexpr int headerHeight = 22;

    struct Row {
        QString label; ///< The line number or the offset.
        std::vector<Token> tokens;
        const Cost* cost = nullptr; ///< Null for a row with no code in this kernel.
        QString tag;                ///< A word at the right.
        bool tagWarns = false;
        int liveRegisters = 0;
    };

    /// How rows stand to what is selected, in this view or the other.
    struct Marks {
        std::vector<int> linked;  ///< The same code. In order, as are the others.
        std::vector<int> causes;  ///< What it waits for.
        std::vector<int> waiters; ///< What waits for it.
    };

    virtual int rowCount() const = 0;
    virtual Row row(int index) const = 0;

    int currentRow() const { return m_currentRow; }
    /// Without a call to `chosen`. -1 for none.
    void setCurrentRow(int index);
    void reveal(int index);

    /// Chooses the next row that holds the text, in any case: from the current one with a `step` of 0, or else from its
    /// neighbour in that direction, and around the end. Returns whether there is one.
    bool findText(const QString& text, int step);

    int firstVisibleRow() const;
    int visibleRowCount() const;
    /// In the viewport's coordinates.
    QRect rowRect(int index) const;

    const Marks& marks() const { return m_marks; }
    void setMarks(Marks marks);
    /// The side that the bars and the heat strip show.
    void setSide(Side side);
    void setPlaceholder(const QString& text);
    const HeatBar& heatBar() const { return *m_heat; }

    std::function<void(int row)> chosen;
    std::function<void(int row)> activated; ///< A double click or Enter.
    std::function<void(Side)> sideChosen;
    std::function<void(QMenu&)> menuOpening = [](QMenu&) {};

protected:
    CodeView(const QString& name, const QString& labelTitle);

    /// To be called once the rows are ready. A null listing has none. The scroll position stays.
    void present(RunPtr run, ListingPtr listing, int widestRow);
    const Run& run() const { return *m_run; }
    const ListingPtr& listing() const { return m_listing; }

    virtual const Cost* costOf(int index) const = 0;
    virtual QString toolTipOf(int index) const = 0;
    virtual std::string_view plainText(int index) const = 0;
    /// 0 leaves their column out.
    virtual int mostLiveRegisters() const { return 0; }
    virtual int gutterWidth() const { return 8; }
    virtual void paintGutter(QPainter& /*painter*/, const QRect& /*area*/) const {}

    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    bool viewportEvent(QEvent* event) override;

private:
    /// The left edge of each column. One that is not shown has no width.
    struct Columns {
        int waits = 0;
        int caused = 0;
        int bar = 0;
        int executed = 0;
        int registers = 0;
        int gutter = 0;
        int text = 0;
    };

    Columns columns() const;
    int rowAt(QPoint position) const;
    std::optional<Side> sideAt(QPoint position) const;
    QString textOf(int index) const;
    void choose(int index);
    void updateHeat();
    void updateScrollBars();
    void paintHeader(QPainter& painter, const Columns& x) const;
    void paintFigures(QPainter& painter, const Cost& cost, const QRect& area, const Columns& x) const;
    void paintRow(QPainter& painter, int index, const Columns& x) const;

    QString m_labelTitle;
    QString m_placeholder;
    HeatBar* m_heat;
    RunPtr m_run;
    ListingPtr m_listing;
    Marks m_marks;
    Side m_side = Side::Caused;
    std::uint64_t m_hottestSamples = 0;
    int m_currentRow = -1;
    int m_labelLength = 0;
    int m_widestRow = 0; ///< In characters.
};

} // namespace wg::ui
