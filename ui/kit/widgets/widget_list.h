#pragma once

#include <QBoxLayout>
#include <QWidget>

namespace wg::ui {

/// Widgets of one kind in a layout, reused from one update to the next so that nothing flickers.
template <class Widget>
class WidgetList {
public:
    explicit WidgetList(int spacing) : m_layout(new QVBoxLayout) { m_layout->setSpacing(spacing); }

    /// For the owner to add to its own, before the first resize().
    QLayout* layout() const { return m_layout; }

    /// Shows exactly `count` of them, making any that are missing from `arguments`.
    void resize(std::size_t count, auto&... arguments)
    {
        while (m_widgets.size() < count)
            m_layout->addWidget(m_widgets.emplace_back(new Widget(arguments...)));
        for (std::size_t i = 0; i < m_widgets.size(); ++i)
            m_widgets[i]->setVisible(i < count);
    }

    Widget& operator[](std::size_t index) const { return *m_widgets[index]; }

private:
    QVBoxLayout* m_layout;
    std::vector<Widget*> m_widgets;
};

} // namespace wg::ui
