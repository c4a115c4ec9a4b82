#pragma once

#include <QWidget>

namespace wg::ui {

struct Figure {
    QString label;
    QString value;
    std::optional<double> fraction; ///< The length of its bar, if it has one.
    QColor color;                   ///< The accent colour unless set.
    QString meaning;                ///< Plain text for its tooltip.
};

/// "62.0%" with a bar, or a dash and no bar for what was not measured.
Figure shareFigure(const QString& label, std::optional<double> fraction, const QString& meaning,
                   const QColor& color = {});

/// Rows of a label, perhaps a bar, and a value.
class FigureList : public QWidget {
public:
    /// `name` is suggested for a saved picture.
    explicit FigureList(const QString& name);

    void setFigures(std::vector<Figure> figures);
    const std::vector<Figure>& figures() const { return m_figures; }

    /// Lines its bars up with those of other lists.
    void setLeastWidths(int label, int value);

    QSize sizeHint() const override;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    std::vector<Figure> m_figures;
    int m_leastLabelWidth = 0;
    int m_leastValueWidth = 0;
};

} // namespace wg::ui
