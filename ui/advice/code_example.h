#pragma once

#include <QWidget>
#include <array>

class QLabel;

namespace wg::ui {

/// A few lines of code before a fix and after it, one above the other. Its text can be selected.
class CodeExample : public QWidget {
public:
    CodeExample();

    /// It hides itself without code.
    void setCode(std::string_view before, std::string_view after);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::array<QLabel*, 2> m_code{};
};

} // namespace wg::ui
