#pragma once

#include "ui/kit/theme/theme.h"

#include <QImage>

#include <array>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace wg::ui {

/// An opaque image with the few operations that a timeline needs, written straight to its pixels: tens of thousands
/// of QPainter calls would not fit in a frame. All places are in device pixels, and all is clipped to the image.
class Raster {
public:
    /// Columns of one pixel, each with three colours from top to bottom. The colour 0 leaves a pixel as it is.
    struct Strip {
        std::vector<QRgb> above;
        std::vector<QRgb> band;
        std::vector<QRgb> below;
        std::vector<int> bandTop;
        std::vector<int> bandBottom;

        void clear(int width);
    };

    /// The pixels are undefined afterwards.
    void resize(QSize size, double scale);
    const QImage& image() const { return m_image; }

    void fill(QRect rect, QRgb color);
    void hatch(QRect rect, QRgb ground, QRgb lines);
    void paint(const Strip& strip, QRect rect);

    /// Centred from top to bottom. A text that is too long fades out. Returns the width that it took.
    int text(QRect rect, std::string_view text, Font role, QRgb color, Qt::AlignmentFlag across = Qt::AlignLeft);
    int textWidth(std::string_view text, Font role) { return mask(text, role).width(); }

    /// Centred, by its name in the theme.
    void icon(QRect rect, std::string_view name, QRgb color);

private:
    struct Hash {
        using is_transparent = void; // NOLINT(readability-identifier-naming): the standard library's name.
        std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
    };
    using Masks = std::unordered_map<std::string, QImage, Hash, std::equal_to<>>;

    QRgb* line(int y) { return m_pixels + static_cast<std::ptrdiff_t>(y) * m_image.width(); }
    const QImage& mask(std::string_view text, Font role);
    QImage typeset(std::string_view text, Font role) const;
    QImage compose(std::string_view stem, std::string_view digits, Font role);
    QImage blankMask(QSizeF logicalSize) const;
    void blend(const QImage& mask, QPoint at, int width, QRgb color);

    QImage m_image;
    QRgb* m_pixels = nullptr;
    std::unordered_map<Font, Masks> m_texts;
    Masks m_icons;
};

} // namespace wg::ui
