#pragma once

#include <QWidget>

#include <functional>
#include <vector>

class QButtonGroup;

namespace wg::ui {

/// A few choices side by side, of which one is on. The arrow keys move between them.
class SegmentedControl : public QWidget {
public:
    struct Choice {
        QString text;
        QString toolTip; ///< Plain text.
    };

    /// The first is on. `chosen` is called when the user picks another.
    SegmentedControl(const std::vector<Choice>& choices, const std::function<void(int)>& chosen);

    void setCurrent(int index);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QButtonGroup* m_group;
};

} // namespace wg::ui
