#pragma once

#include <QAbstractButton>
#include <QTest>

namespace wg::ui::test {

/// The widget with this object name. Throws if there is none of that type.
template <class Widget>
Widget& named(const QWidget& root, const QString& name)
{
    for (QWidget* widget : root.findChildren<QWidget*>(name)) {
        if (auto* found = dynamic_cast<Widget*>(widget))
            return *found;
    }
    throw std::runtime_error("no widget is named " + name.toStdString());
}

/// Clicks the first visible button whose text begins so. Throws if there is none.
inline void clickButton(const QWidget& root, const QString& text)
{
    for (QAbstractButton* button : root.findChildren<QAbstractButton*>()) {
        if (button->isVisible() && button->text().startsWith(text))
            return QTest::mouseClick(button, Qt::LeftButton, {}, {10, button->height() / 2});
    }
    throw std::runtime_error("no button reads " + text.toStdString());
}

} // namespace wg::ui::test
