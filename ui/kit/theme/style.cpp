#include "ui/kit/theme/style.h"

#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/theme.h"

#include <QAbstractItemView>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>

namespace wg::ui {
namespace {

constexpr int controlHeight = 30;
constexpr double controlRadius = 6;

bool has(const QStyleOption& option, QStyle::StateFlag flag)
{
    return option.state.testFlag(flag);
}

bool hasKeyboardFocus(const QStyleOption& option)
{
    return has(option, QStyle::State_HasFocus) && has(option, QStyle::State_KeyboardFocusChange);
}

bool isPrimary(const QStyleOption& option, const QWidget* widget)
{
    return widget != nullptr && widget->property("primary").toBool() && has(option, QStyle::State_Enabled);
}

void paintBox(QPainter& painter, const QRectF& rect, const QColor& fill, const QColor& edge,
              double radius = controlRadius)
{
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(edge);
    painter.setBrush(fill);
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
    painter.restore();
}

void paintButton(QPainter& painter, const QStyleOption& option, bool primary, bool flat)
{
    const Theme& t = theme();
    const bool on = has(option, QStyle::State_On);
    const bool hovered = has(option, QStyle::State_MouseOver) && has(option, QStyle::State_Enabled);
    const double shade = has(option, QStyle::State_Sunken) ? 0.14 : hovered ? 0.07 : 0;
    if (flat) {
        paintBox(painter, option.rect, on ? t.selection : withAlpha(t.text, shade),
                 hasKeyboardFocus(option) ? t.accent : Qt::transparent);
        return;
    }
    const QColor plain = t.dark ? t.raised : t.surface;
    const QColor fill = mix(primary ? t.accent : on ? mix(plain, t.accent, 0.15) : plain, t.text, shade);
    const QColor edge = primary ? fill : on ? t.accent : mix(t.border, t.text, 0.06);
    paintBox(painter, option.rect, fill, !hasKeyboardFocus(option) ? edge : primary ? t.text : t.accent);
}

void paintField(QPainter& painter, const QStyleOption& option)
{
    const Theme& t = theme();
    paintBox(painter, option.rect, t.dark ? t.window : t.surface,
             has(option, QStyle::State_HasFocus) ? t.accent : mix(t.border, t.text, 0.06));
}

void paintIndicator(QPainter& painter, const QStyleOption& option, bool round)
{
    const Theme& t = theme();
    const bool on = !has(option, QStyle::State_Off);
    const QColor color = has(option, QStyle::State_Enabled) ? t.accent : t.faintText;
    const QRectF box(QRectF(option.rect).center() - QPointF(8, 8), QSizeF(16, 16));
    paintBox(painter, box, on ? color : t.surface, on ? color : t.faintText, round ? 8 : 4);
    if (on && round)
        paintBox(painter, box.adjusted(5, 5, -5, -5), t.onAccent, t.onAccent, 3);
    else if (on)
        paintIcon(painter, "check", box, t.onAccent);
}

void paintSlider(QPainter& painter, const QStyleOption& option, const QRectF& handle)
{
    QRectF track(option.rect.left(), handle.center().y() - 2.5, option.rect.width(), 5);
    paintBox(painter, track, theme().border, Qt::transparent, 2);
    track.setRight(handle.center().x());
    paintBox(painter, track, theme().accent, Qt::transparent, 2);
    paintBox(painter, {handle.center() - QPointF(7, 7), QSizeF(14, 14)}, theme().accent,
             hasKeyboardFocus(option) ? theme().text : theme().surface, 7);
}

void paintHeader(QPainter& painter, const QStyleOptionHeader& header)
{
    painter.fillRect(header.rect, theme().surface);
    painter.fillRect(header.rect.adjusted(0, header.rect.height() - 1, 0, 0), theme().border);
    const bool sorted = header.sortIndicator != QStyleOptionHeader::None;
    const bool right = header.textAlignment.testFlag(Qt::AlignRight);
    QFont small = font(Font::Strong);
    small.setPixelSize(12);
    small.setWeight(QFont::Medium);
    painter.save();
    painter.setFont(small);
    painter.setPen(sorted ? theme().text : theme().mutedText);
    const QRect area = header.rect.adjusted(header.section == 0 ? 15 : right ? 2 : 10, 0, -10, -1);
    QRect used;
    painter.drawText(area, static_cast<int>(header.textAlignment) | Qt::AlignVCenter,
                     painter.fontMetrics().elidedText(header.text, Qt::ElideRight, area.width()), &used);
    if (sorted) {
        // Qt's "up" is the descending order.
        paintIcon(painter, header.sortIndicator == QStyleOptionHeader::SortUp ? "down" : "up",
                  QRectF(right ? used.left() - 15 : used.right() + 2, area.top(), 14, area.height()), theme().accent);
    }
    painter.restore();
}

class Style : public QProxyStyle {
public:
    Style() : QProxyStyle("Fusion") {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override
    {
        switch (element) {
        case PE_PanelButtonCommand:
            return paintButton(*painter, *option, isPrimary(*option, widget), false);
        case PE_PanelButtonTool:
            return paintButton(*painter, *option, false, has(*option, State_AutoRaise));
        case PE_PanelLineEdit:
            if (const auto* frame = qstyleoption_cast<const QStyleOptionFrame*>(option); frame && frame->lineWidth > 0)
                paintField(*painter, *option);
            return;
        case PE_IndicatorCheckBox:
        case PE_IndicatorRadioButton:
            return paintIndicator(*painter, *option, element == PE_IndicatorRadioButton);
        case PE_FrameFocusRect:
            if (has(*option, State_KeyboardFocusChange) && widget != nullptr && !widget->inherits("QPushButton"))
                paintBox(*painter, option->rect, Qt::transparent, theme().accent, 4);
            return;
        case PE_Frame:
            return paintBox(*painter, option->rect, Qt::transparent, theme().border, 0);
        case PE_PanelMenu:
        case PE_PanelTipLabel:
            painter->fillRect(option->rect, theme().border);
            return painter->fillRect(option->rect.adjusted(1, 1, -1, -1), option->palette.toolTipBase());
        case PE_FrameTabWidget:
        case PE_FrameTabBarBase:
        case PE_PanelScrollAreaCorner:
            return;
        default:
            QProxyStyle::drawPrimitive(element, option, painter, widget);
        }
    }

    void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override
    {
        const QRect rect = option->rect;
        switch (element) {
        case CE_PushButtonLabel: {
            QStyleOptionButton button = *qstyleoption_cast<const QStyleOptionButton*>(option);
            if (isPrimary(button, widget))
                button.palette.setColor(QPalette::ButtonText, theme().onAccent);
            if (!button.icon.isNull())
                button.text.prepend(' ');
            return QProxyStyle::drawControl(element, &button, painter, widget);
        }
        case CE_ToolButtonLabel: {
            QStyleOptionToolButton button = *qstyleoption_cast<const QStyleOptionToolButton*>(option);
            if (widget != nullptr && widget->foregroundRole() == QPalette::Link)
                button.palette.setColor(QPalette::ButtonText, theme().accent);
            return QProxyStyle::drawControl(element, &button, painter, widget);
        }
        case CE_Header:
            return paintHeader(*painter, *qstyleoption_cast<const QStyleOptionHeader*>(option));
        case CE_HeaderEmptyArea:
        case CE_MenuBarEmptyArea:
            painter->fillRect(rect, theme().surface);
            return painter->fillRect(rect.adjusted(0, rect.height() - 1, 0, 0), theme().border);
        case CE_MenuBarItem:
            drawControl(CE_MenuBarEmptyArea, option, painter, widget);
            if (has(*option, State_Selected))
                paintBox(*painter, rect.adjusted(1, 2, -1, -3), theme().selection, Qt::transparent, 4);
            painter->setPen(theme().text);
            return painter->drawText(rect, Qt::AlignCenter | Qt::TextHideMnemonic,
                                     qstyleoption_cast<const QStyleOptionMenuItem*>(option)->text);
        case CE_Splitter:
            if (has(*option, State_MouseOver)) {
                const QSizeF grip = rect.width() < rect.height() ? QSizeF(4, 36) : QSizeF(36, 4);
                paintBox(*painter, {QRectF(rect).center() - QPointF(grip.width(), grip.height()) / 2, grip},
                         theme().faintText, Qt::transparent, 2);
            }
            return;
        case CE_TabBarTabShape:
            if (has(*option, State_Selected))
                painter->fillRect(rect.adjusted(8, rect.height() - 2, -8, 0), theme().accent);
            return;
        case CE_ProgressBar: {
            const auto& bar = *qstyleoption_cast<const QStyleOptionProgressBar*>(option);
            QRectF track(rect.left(), rect.center().y() - 3, rect.width(), 7);
            paintBox(*painter, track, theme().border, Qt::transparent, 3);
            track.setWidth(track.width() * (bar.progress - bar.minimum) / std::max(bar.maximum - bar.minimum, 1));
            return paintBox(*painter, track, theme().accent, Qt::transparent, 3);
        }
        default:
            QProxyStyle::drawControl(element, option, painter, widget);
        }
    }

    void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option, QPainter* painter,
                            const QWidget* widget) const override
    {
        if (control == CC_ScrollBar) {
            if (liesOnBase(widget))
                painter->fillRect(option->rect, option->palette.base());
            const bool active = has(*option, State_MouseOver) || has(*option, State_Sunken);
            paintBox(*painter, subControlRect(control, option, SC_ScrollBarSlider, widget).adjusted(2, 2, -2, -2),
                     withAlpha(theme().mutedText, active ? 0.65 : 0.35), Qt::transparent, 3.5);
        } else if (control == CC_Slider && has(*option, State_Horizontal)) {
            paintSlider(*painter, *option, subControlRect(control, option, SC_SliderHandle, widget));
        } else if (control == CC_ComboBox) {
            paintButton(*painter, *option, false, false);
            paintIcon(*painter, "down", subControlRect(control, option, SC_ComboBoxArrow, widget).adjusted(0, 0, -4, 0),
                      theme().mutedText);
        } else if (control == CC_SpinBox) {
            paintField(*painter, *option);
            paintIcon(*painter, "up", subControlRect(control, option, SC_SpinBoxUp, widget), theme().mutedText);
            paintIcon(*painter, "down", subControlRect(control, option, SC_SpinBoxDown, widget), theme().mutedText);
        } else {
            QProxyStyle::drawComplexControl(control, option, painter, widget);
        }
    }

    QRect subControlRect(ComplexControl control, const QStyleOptionComplex* option, SubControl part,
                         const QWidget* widget) const override
    {
        if (control == CC_ComboBox && part == SC_ComboBoxEditField)
            return option->rect.adjusted(9, 2, -24, -2);
        if (control == CC_SpinBox && part != SC_SpinBoxFrame) {
            const QRect up(option->rect.right() - 18, option->rect.center().y() - 12, 14, 14);
            return part == SC_SpinBoxEditField ? option->rect.adjusted(7, 2, -20, -2)
                                               : up.translated(0, part == SC_SpinBoxUp ? 0 : 12);
        }
        const auto* bar = qstyleoption_cast<const QStyleOptionSlider*>(option);
        if (control != CC_ScrollBar || bar == nullptr)
            return QProxyStyle::subControlRect(control, option, part, widget);

        // A scroll bar without arrow buttons.
        const bool across = bar->orientation == Qt::Horizontal;
        const int length = across ? bar->rect.width() : bar->rect.height();
        const double total = static_cast<double>(bar->maximum) - bar->minimum + bar->pageStep;
        const int size =
            std::min(length, std::max(28, static_cast<int>(length * (bar->pageStep / std::max(total, 1.0)))));
        const int at =
            sliderPositionFromValue(bar->minimum, bar->maximum, bar->sliderPosition, length - size, bar->upsideDown);
        const auto span = [&](int from, int to) {
            return across ? QRect(from, 0, to - from, bar->rect.height())
                          : QRect(0, from, bar->rect.width(), to - from);
        };
        switch (part) {
        case SC_ScrollBarGroove:
            return span(0, length);
        case SC_ScrollBarSlider:
            return span(at, at + size);
        case SC_ScrollBarSubPage:
            return span(0, at);
        case SC_ScrollBarAddPage:
            return span(at + size, length);
        default:
            return {};
        }
    }

    QRect subElementRect(SubElement element, const QStyleOption* option, const QWidget* widget) const override
    {
        const QRect rect = QProxyStyle::subElementRect(element, option, widget);
        return element == SE_LineEditContents && rect != option->rect ? rect.adjusted(5, 0, -5, 0) : rect;
    }

    QSize sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& contents,
                           const QWidget* widget) const override
    {
        const QSize size = QProxyStyle::sizeFromContents(type, option, contents, widget);
        switch (type) {
        case CT_PushButton:
            return {contents.width() + 28, controlHeight};
        case CT_LineEdit:
        case CT_SpinBox:
        case CT_ComboBox:
            return {size.width() + 14, controlHeight};
        case CT_ToolButton:
            return {std::max(contents.width() + 6, controlHeight), controlHeight};
        case CT_HeaderSection:
            return {size.width() + 12, controlHeight};
        case CT_TabBarTab:
            return {size.width() + 6, controlHeight + 4};
        case CT_MenuItem:
            return size + QSize(12, size.height() > 14 ? 4 : 0);
        default:
            return size;
        }
    }

    int pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const override
    {
        switch (metric) {
        case PM_ScrollBarExtent:
            return 12;
        case PM_IndicatorWidth:
        case PM_IndicatorHeight:
        case PM_ExclusiveIndicatorWidth:
        case PM_ExclusiveIndicatorHeight:
            return 16;
        case PM_ToolTipLabelFrameWidth:
            return 6;
        case PM_MenuVMargin:
        case PM_MenuHMargin:
            return 4;
        default:
            return QProxyStyle::pixelMetric(metric, option, widget);
        }
    }

    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* returned) const override
    {
        if (hint == SH_UnderlineShortcut || hint == SH_EtchDisabledText || hint == SH_ComboBox_Popup ||
            hint == SH_DialogButtonBox_ButtonsHaveIcons)
            return 0;
        return QProxyStyle::styleHint(hint, option, widget, returned);
    }

    QIcon standardIcon(StandardPixmap which, const QStyleOption* option, const QWidget* widget) const override
    {
        return which == SP_LineEditClearButton ? icon("close") : QProxyStyle::standardIcon(which, option, widget);
    }

private:
    /// Whether a scroll bar is beside a viewport that paints its own background.
    static bool liesOnBase(const QWidget* bar)
    {
        const QWidget* holder = bar != nullptr ? bar->parentWidget() : nullptr;
        const auto* area =
            holder != nullptr ? qobject_cast<const QAbstractScrollArea*>(holder->parentWidget()) : nullptr;
        return area != nullptr && area->viewport()->autoFillBackground();
    }
};

} // namespace

QStyle* makeStyle()
{
    return new Style;
}

} // namespace wg::ui
