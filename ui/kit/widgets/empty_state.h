#pragma once

#include <QWidget>

#include <functional>

class QLabel;
class QPushButton;

namespace wg::ui {

/// Stands in for content that is not there: says why, and offers what to do.
class EmptyState : public QWidget {
public:
    explicit EmptyState(QWidget* parent = nullptr);

    void setText(const QString& title, const QString& explanation);
    QString title() const;

    /// An empty caption removes the button.
    void setAction(const QString& caption, std::function<void()> action);

private:
    QLabel* m_title;
    QLabel* m_explanation;
    QPushButton* m_button;
    std::function<void()> m_action;
};

} // namespace wg::ui
