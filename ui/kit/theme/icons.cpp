#include "ui/kit/theme/icons.h"

#include "ui/kit/theme/theme.h"

#include <QIconEngine>
#include <QPainter>
#include <QPainterPath>
#include <QTextStream>

#include <array>

namespace wg::ui {
namespace {

struct Drawing {
    std::string_view name;
    const char* path; ///< On a 24×24 grid: SVG's M, L, C and Z, with "O x y radius" and "R x y width height".
};

constexpr auto drawings = std::to_array<Drawing>({
    {"launch", "M 7 4.5 L 19.5 12 L 7 19.5 Z"},
    {"overview", "R 4 4 7 9 R 14 4 6 5 R 14 12 6 8 R 4 16 7 4"},
    {"timeline", "M 4 6 L 13 6 M 17 6 L 20 6 M 8 12 L 20 12 M 4 18 L 7 18 M 11 18 L 16 18"},
    {"kernels", "R 6 6 12 12 R 10 10 4 4 M 9 3 L 9 6 M 15 3 L 15 6 M 9 18 L 9 21 M 15 18 L 15 21 M 3 9 L 6 9 "
                "M 3 15 L 6 15 M 18 9 L 21 9 M 18 15 L 21 15"},
    {"hotspots", "O 12 12 7 O 12 12 2 M 12 2.5 L 12 5 M 12 19 L 12 21.5 M 2.5 12 L 5 12 M 19 12 L 21.5 12"},
    {"metrics", "M 5 19 C 0 13 4 5 12 5 C 20 5 24 13 19 19 M 13 13 L 16 9.5 O 12 14.5 1.6"},
    {"operators", "M 7 4 L 4 4 L 4 20 L 7 20 M 17 4 L 20 4 L 20 20 L 17 20 M 9 9 L 15 15 M 15 9 L 9 15"},
    {"memory", "R 3 6 18 10 M 7.5 9.5 L 7.5 12.5 M 12 9.5 L 12 12.5 M 16.5 9.5 L 16.5 12.5 M 6 16 L 6 19 M 10 16 L 10 "
               "19 M 14 16 L 14 19 M 18 16 L 18 19"},
    {"ranks", "O 12 5.5 2.5 O 5.5 17.5 2.5 O 18.5 17.5 2.5 M 10.7 8 L 6.8 15 M 13.3 8 L 17.2 15 M 8 17.5 L 16 17.5"},
    {"steps", "M 5 20 L 5 11 M 9.7 20 L 9.7 12 M 14.3 20 L 14.3 5 M 19 20 L 19 11"},
    {"flame", "M 12 3 C 13 8 19 10 19 15 C 19 23 5 23 5 15 C 5 12 7 10.5 8 9 C 8.5 11 9 12 10 12 C 11 9 10 6 12 3 Z"},
    {"advice", "M 9 17 C 9 14 6 13 6 9 C 6 1.5 18 1.5 18 9 C 18 13 15 14 15 17 Z M 10 21 L 14 21"},
    {"compare", "M 4 8 L 19 8 M 15 4 L 19 8 L 15 12 M 20 16 L 5 16 M 9 12 L 5 16 L 9 20"},
    {"edit", "M 5 19 L 6 14.5 L 16 4.5 L 19.5 8 L 9.5 18 Z M 13.5 7 L 17 10.5"},
    {"back", "M 14.5 6 L 8.5 12 L 14.5 18"},
    {"forward", "M 9.5 6 L 15.5 12 L 9.5 18"},
    {"up", "M 6 14.5 L 12 8.5 L 18 14.5"},
    {"down", "M 6 9.5 L 12 15.5 L 18 9.5"},
    {"close", "M 6.5 6.5 L 17.5 17.5 M 17.5 6.5 L 6.5 17.5"},
    {"plus", "M 12 5 L 12 19 M 5 12 L 19 12"},
    {"check", "M 5.5 12.5 L 10 17 L 18.5 7.5"},
    {"search", "O 10.5 10.5 6 M 15 15 L 20 20"},
    {"zoom-in", "O 10.5 10.5 6.5 M 15.5 15.5 L 20 20 M 8 10.5 L 13 10.5 M 10.5 8 L 10.5 13"},
    {"zoom-out", "O 10.5 10.5 6.5 M 15.5 15.5 L 20 20 M 8 10.5 L 13 10.5"},
    {"fit", "M 4 9 L 4 4 L 9 4 M 15 4 L 20 4 L 20 9 M 20 15 L 20 20 L 15 20 M 9 20 L 4 20 L 4 15"},
    {"follow", "M 4 12 L 15 12 M 10 7 L 15 12 L 10 17 M 20 5 L 20 19"},
    {"pin", "M 8 4 L 16 4 M 9.5 4 L 9.5 10 L 6.5 15 L 17.5 15 L 14.5 10 L 14.5 4 M 12 15 L 12 21"},
    {"pause", "M 8.5 5.5 L 8.5 18.5 M 15.5 5.5 L 15.5 18.5"},
    {"stop", "R 6 6 12 12"},
    {"again", "M 19.5 14 C 17 23 4 21 4 12 C 4 4 15 1 19.5 9 M 20 4 L 20 9.5 L 14.5 9.5"},
    {"folder", "M 3.5 5.5 L 9.5 5.5 L 11.5 8 L 20.5 8 L 20.5 19 L 3.5 19 Z"},
    {"file", "M 6 3.5 L 14 3.5 L 19 8.5 L 19 20.5 L 6 20.5 Z M 13.5 4 L 13.5 9 L 18.5 9"},
    {"save", "M 12 4 L 12 15 M 7.5 11 L 12 15.5 L 16.5 11 M 5 20 L 19 20"},
    {"copy", "R 9 9 11 11 M 5 15 L 4 15 L 4 4 L 15 4 L 15 5"},
    {"clock", "O 12 12 8.5 M 12 7.5 L 12 12 L 15 14"},
    {"info", "O 12 12 8.5 M 12 11.5 L 12 16 M 12 8 L 12 8.1"},
    {"warning", "M 12 4 L 21.5 20 L 2.5 20 Z M 12 10 L 12 14 M 12 17 L 12 17.1"},
    {"error", "O 12 12 8.5 M 9 9 L 15 15 M 15 9 L 9 15"},
    {"ok", "O 12 12 8.5 M 8.5 12.3 L 11 14.8 L 15.7 9.5"},
    {"skipped", "O 12 12 8.5 M 8.5 12 L 15.5 12"},
});

QPainterPath parsePath(const char* text)
{
    QTextStream words{QByteArray(text)};
    const auto point = [&words] {
        QPointF result;
        words >> result.rx() >> result.ry();
        return result;
    };
    QPainterPath path;
    for (QString command; !(words >> command, command.isEmpty());) {
        if (command == "Z") {
            path.closeSubpath();
            continue;
        }
        const QPointF first = point();
        if (command == "M") {
            path.moveTo(first);
        } else if (command == "L") {
            path.lineTo(first);
        } else if (command == "C") {
            const QPointF control = point();
            path.cubicTo(first, control, point());
        } else if (command == "R") {
            path.addRoundedRect(QRectF(first, first + point()), 1.5, 1.5);
        } else {
            double radius = 0;
            words >> radius;
            path.addEllipse(first, radius, radius);
        }
    }
    return path;
}

class LineIconEngine : public QIconEngine {
public:
    explicit LineIconEngine(std::string_view name) : m_name(name) {}

    QIconEngine* clone() const override { return new LineIconEngine(m_name); }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State state) override
    {
        const QColor& enabled = state == QIcon::On ? theme().accent : theme().mutedText;
        paintIcon(*painter, m_name, rect, mode == QIcon::Disabled ? withAlpha(theme().faintText, 0.6) : enabled);
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override
    {
        QPixmap result(size);
        result.fill(Qt::transparent);
        QPainter painter(&result);
        paint(&painter, result.rect(), mode, state);
        return result;
    }

private:
    std::string m_name;
};

} // namespace

QIcon icon(std::string_view name)
{
    return QIcon(new LineIconEngine(name));
}

void paintIcon(QPainter& painter, std::string_view name, const QRectF& rect, const QColor& color)
{
    const auto* drawing = std::ranges::find(drawings, name, &Drawing::name);
    if (drawing == drawings.end())
        return;
    const double scale = std::min(rect.width(), rect.height()) / 24;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(rect.center());
    painter.scale(scale, scale);
    painter.translate(-12, -12);
    painter.strokePath(parsePath(drawing->path), QPen(color, 1.9, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.restore();
}

} // namespace wg::ui
