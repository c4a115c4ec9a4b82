#pragma once

#include <QWidget>

class QHBoxLayout;
class QLabel;
class QVBoxLayout;

namespace wg::ui {

/// A rounded panel, with a heading if it is given one.
class Card : public QWidget {
public:
    enum class Padding : std::uint8_t {
        Normal,
        Flush, ///< The body reaches the edges, for a table or a canvas.
    };

    explicit Card(const QString& title = {}, Padding padding = Padding::Normal);

    void setTitle(const QString& title);
    /// Muted text after the title.
    void setNote(const QString& note);
    /// Adds a control at the right of the heading.
    void addTool(QWidget* tool);

    QVBoxLayout& body() { return *m_body; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QWidget* m_header;
    QHBoxLayout* m_tools;
    QLabel* m_title;
    QLabel* m_note;
    QVBoxLayout* m_body;
};

} // namespace wg::ui
