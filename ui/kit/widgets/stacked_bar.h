#pragma once

#include <QWidget>

namespace wg::ui {

/// One bar divided into parts, with a legend under it.
class StackedBar : public QWidget {
public:
    struct Part {
        QString label;
        double size = 0; ///< In any unit; the parts fill the bar.
        QString value;
        QColor color;
        QString meaning;
    };

    StackedBar();

    /// Empty parts are left out. They fill the bar, unless `fullSize` is more than their sum.
    void setParts(std::vector<Part> parts, double fullSize = 0);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    QRectF barOf(std::size_t part) const;
    std::vector<double> legendWidths(bool withShares) const;
    bool hasRoomForShares() const;
    QRectF legendOf(std::size_t part) const;

    std::vector<Part> m_parts;
    double m_total = 0;
    double m_fullSize = 0;
};

} // namespace wg::ui
