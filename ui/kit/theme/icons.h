#pragma once

#include <QIcon>

#include <string_view>

class QPainter;

namespace wg::ui {

/// A line icon by its name in icons.cpp, such as "search". It is drawn at any size, in the theme's colours.
QIcon icon(std::string_view name);

void paintIcon(QPainter& painter, std::string_view name, const QRectF& rect, const QColor& color);

} // namespace wg::ui
