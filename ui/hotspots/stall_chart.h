#pragma once

#include "core/analysis/hotspots/hotspots.h"

#include <QAbstractScrollArea>

#include <functional>

namespace wg::ui {

/// A bar for each stall reason of one function. The solid part of a bar is the samples in which nothing issued.
class StallChart : public QAbstractScrollArea {
public:
    static constexpr int rowHeight = 21;

    struct Bar {
        std::string reason;
        Estimate all;
        Estimate notIssued; ///< A part of `all`.
    };

    StallChart();

    /// With `keepChoice`, the chosen reason stays if it is still there; otherwise the largest is chosen.
    void setFunction(const Run& run, const HotFunction& function, bool keepChoice);
    void clear();

    const std::vector<Bar>& bars() const { return m_bars; }

    /// Called with the reason to explain, or with "" for none.
    std::function<void(const std::string& reason)> chosen;

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool viewportEvent(QEvent* event) override;

private:
    int barAt(QPoint position) const;
    void choose(int index);
    void updateScrollBar();

    std::vector<Bar> m_bars;
    int m_current = -1;
};

} // namespace wg::ui
