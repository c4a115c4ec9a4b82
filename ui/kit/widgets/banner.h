#pragma once

#include "core/format/run_records.h"

#include <QWidget>

#include <functional>

class QLabel;
class QPushButton;
class QToolButton;

namespace wg::ui {

/// A message in place, instead of a modal box. It is hidden until it has one.
class Banner : public QWidget {
public:
    explicit Banner(QWidget* parent = nullptr);

    /// An empty text hides it.
    void setMessage(Severity severity, const QString& text);
    QString message() const;

    /// A button at the right; an empty caption removes it.
    void setAction(const QString& caption, std::function<void()> action);
    void setClosable(bool closable);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Severity m_severity = Severity::Info;
    QString m_message;
    QLabel* m_text;
    QPushButton* m_button;
    QToolButton* m_close;
    std::function<void()> m_action;
};

} // namespace wg::ui
