#include "ui/timeline/drawing/raster.h"

#include "ui/kit/theme/icons.h"

#include <QFontMetricsF>
#include <QPainter>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace wg::ui {
namespace {

constexpr std::size_t maxLabelBytes = 160;
constexpr std::size_t maxMasksPerFont = 4096;
constexpr std::size_t minCounterDigits = 3;
constexpr int iconSize = 13;
constexpr int fadeWidth = 10;

/// Four pixels at once, on any processor that GCC and Clang know.
using Four = int __attribute__((vector_size(16)));
constexpr int four = 4;

Four load(const void* from)
{
    Four value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

/// `weight` is from 0 to 256.
QRgb mixed(QRgb from, QRgb to, unsigned weight)
{
    const unsigned redBlue = ((from & 0xFF00FF) * (256 - weight) + (to & 0xFF00FF) * weight) >> 8 & 0xFF00FF;
    const unsigned green = ((from & 0xFF00) * (256 - weight) + (to & 0xFF00) * weight) >> 8 & 0xFF00;
    return 0xFF000000 | redBlue | green;
}

} // namespace

void Raster::Strip::clear(int width)
{
    for (std::vector<QRgb>* colors : {&above, &band, &below})
        colors->assign(static_cast<std::size_t>(width), 0);
    bandTop.assign(static_cast<std::size_t>(width), 0);
    bandBottom.assign(static_cast<std::size_t>(width), 0);
}

void Raster::resize(QSize size, double scale)
{
    if (scale != m_image.devicePixelRatio()) {
        m_texts.clear();
        m_icons.clear();
    }
    if (size != m_image.size())
        m_image = QImage(size, QImage::Format_RGB32);
    m_image.setDevicePixelRatio(scale);
    m_pixels = reinterpret_cast<QRgb*>(m_image.bits());
}

void Raster::fill(QRect rect, QRgb color)
{
    rect = rect.isValid() ? rect & m_image.rect() : QRect();
    const Four colors = Four{} + static_cast<int>(color);
    const int width = rect.width();
    for (int y = rect.top(); y <= rect.bottom(); ++y) {
        QRgb* out = line(y) + rect.left();
        int x = 0;
        for (; x + four <= width; x += four)
            std::memcpy(out + x, &colors, sizeof colors);
        for (; x < width; ++x)
            out[x] = color;
    }
}

void Raster::hatch(QRect rect, QRgb ground, QRgb lines)
{
    fill(rect, ground);
    rect &= m_image.rect();
    const int pitch = static_cast<int>(7 * m_image.devicePixelRatio());
    for (int y = rect.top(); y <= rect.bottom(); ++y) {
        for (int x = rect.left() + pitch - 1 - (rect.left() + y) % pitch; x <= rect.right(); x += pitch)
            line(y)[x] = lines;
    }
}

void Raster::paint(const Strip& strip, QRect rect)
{
    const QRect shown = rect & m_image.rect();
    const int width = std::min(shown.width(), static_cast<int>(strip.band.size()));
    const std::ptrdiff_t stride = m_image.width();
    const int firstY = shown.top() - rect.top();
    const int endY = firstY + shown.height();
    int x = 0;
    for (; x + four <= width; x += four) {
        const Four above = load(&strip.above[x]);
        const Four band = load(&strip.band[x]);
        const Four below = load(&strip.below[x]);
        if (const Four any = above | band | below; (any[0] | any[1] | any[2] | any[3]) == 0)
            continue;
        const Four top = load(&strip.bandTop[x]);
        const Four bottom = load(&strip.bandBottom[x]);
        QRgb* out = line(shown.top()) + shown.left() + x;
        for (int y = firstY; y < endY; ++y, out += stride) {
            const Four color = y < top ? above : (y < bottom ? band : below);
            const Four pixels = color == 0 ? load(out) : color;
            std::memcpy(out, &pixels, sizeof pixels);
        }
    }
    for (; x < width; ++x) {
        QRgb* out = line(shown.top()) + shown.left() + x;
        for (int y = firstY; y < endY; ++y, out += stride) {
            const QRgb color = (y < strip.bandTop[x]      ? strip.above
                                : y < strip.bandBottom[x] ? strip.band
                                                          : strip.below)[x];
            *out = color == 0 ? *out : color;
        }
    }
}

QImage Raster::blankMask(QSizeF logicalSize) const
{
    const double scale = m_image.devicePixelRatio();
    QImage image(static_cast<int>(std::ceil(logicalSize.width() * scale)) + 1,
                 static_cast<int>(std::ceil(logicalSize.height() * scale)), QImage::Format_Alpha8);
    image.setDevicePixelRatio(scale);
    image.fill(0);
    return image;
}

QImage Raster::typeset(std::string_view text, Font role) const
{
    QString label = QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
    std::replace_if(label.begin(), label.end(), [](QChar c) { return c.isSpace(); }, QChar(' '));
    const QFont face = font(role);
    const QFontMetricsF metrics(face);
    const double advance = metrics.horizontalAdvance(label);
    QImage image = blankMask({advance, metrics.height()});
    image.setOffset({static_cast<int>(std::lround(advance * image.devicePixelRatio())), 0});
    QPainter painter(&image);
    painter.setFont(face);
    painter.drawText(QPointF(0, std::round(metrics.ascent())), label);
    painter.end();
    return image;
}

QImage Raster::compose(std::string_view stem, std::string_view digits, Font role)
{
    std::vector<QImage> pieces{mask(stem, role)};
    for (const char& digit : digits)
        pieces.push_back(mask({&digit, 1}, role));
    int width = pieces.back().width();
    for (std::size_t i = 0; i + 1 < pieces.size(); ++i)
        width += pieces[i].offset().x();
    QImage image(width, pieces.front().height(), QImage::Format_Alpha8);
    image.fill(0);
    int left = 0;
    for (const QImage& piece : pieces) {
        for (int y = 0; y < image.height(); ++y) {
            const uchar* from = piece.constScanLine(y);
            uchar* to = image.scanLine(y) + left;
            std::transform(from, from + std::min(piece.width(), width - left), to, to,
                           [](uchar a, uchar b) { return std::max(a, b); });
        }
        left += piece.offset().x();
    }
    return image;
}

const QImage& Raster::mask(std::string_view text, Font role)
{
    text = text.substr(0, maxLabelBytes);
    Masks& masks = m_texts[role];
    if (const auto found = masks.find(text); found != masks.end())
        return found->second;
    if (masks.size() >= maxMasksPerFont)
        masks.clear();
    // Names such as "step 12345" are each new and come by the hundred, so they are put together from known parts. A
    // mask's offset holds its advance for this.
    const std::size_t stem = text.find_last_not_of("0123456789") + 1;
    const bool numbered = stem > 0 && text.size() - stem >= minCounterDigits;
    QImage image = numbered ? compose(text.substr(0, stem), text.substr(stem), role) : typeset(text, role);
    return masks.emplace(text, std::move(image)).first->second;
}

void Raster::blend(const QImage& mask, QPoint at, int width, QRgb color)
{
    const QRect shown = QRect(at, QSize(width, mask.height())) & m_image.rect();
    const int fade = width < mask.width() ? static_cast<int>(fadeWidth * m_image.devicePixelRatio()) : 0;
    const int first = shown.left() - at.x();
    const int end = first + shown.width();
    const int fadeFrom = std::clamp(width - fade, first, end);
    const auto fadeStep = static_cast<unsigned>(256 / (fade + 1));
    for (int y = shown.top(); y <= shown.bottom(); ++y) {
        const uchar* alpha = mask.constScanLine(y - at.y());
        QRgb* out = line(y) + at.x();
        for (int x = first; x < fadeFrom; ++x)
            out[x] = mixed(out[x], color, alpha[x] + (alpha[x] >> 7U));
        for (int x = fadeFrom; x < end; ++x)
            out[x] = mixed(out[x], color, alpha[x] * static_cast<unsigned>(width - x) * fadeStep >> 8);
    }
}

int Raster::text(QRect rect, std::string_view text, Font role, QRgb color, Qt::AlignmentFlag across)
{
    if (text.empty() || rect.width() <= 0)
        return 0;
    const QImage& image = mask(text, role);
    const int width = std::min(image.width(), rect.width());
    const int spare = rect.width() - width;
    const int left = rect.left() + (across == Qt::AlignRight ? spare : across == Qt::AlignHCenter ? spare / 2 : 0);
    blend(image, {left, rect.top() + (rect.height() - image.height()) / 2}, width, color);
    return width;
}

void Raster::icon(QRect rect, std::string_view name, QRgb color)
{
    auto found = m_icons.find(name);
    if (found == m_icons.end()) {
        found = m_icons.emplace(name, blankMask({iconSize, iconSize})).first;
        QPainter painter(&found->second);
        paintIcon(painter, name, QRectF(0, 0, iconSize, iconSize), Qt::black);
    }
    const QImage& image = found->second;
    blend(image, rect.center() - image.rect().center(), image.width(), color);
}

} // namespace wg::ui
