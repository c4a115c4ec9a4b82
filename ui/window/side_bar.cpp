#include "ui/window/side_bar.h"

#include "ui/document/document.h"
#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"
#include "ui/window/page_list.h"

#include <QAbstractButton>
#include <QBoxLayout>
#include <QGuiApplication>
#include <QPainter>
#include <QSettings>

namespace wg::ui {
namespace {

constexpr int fullWidth = 168;
constexpr int compactWidth = 59;
constexpr int brandHeight = 56;
constexpr const char* compactSetting = "narrowSideBar";

class PageButton : public QAbstractButton {
public:
    PageButton(const PageEntry& entry, const Document& document) : m_entry(entry), m_document(document)
    {
        setText(entry.title);
        setObjectName(QString("show-") + entry.name);
        setCheckable(true);
        setAutoExclusive(true);
        setFocusPolicy(Qt::TabFocus);
        setAttribute(Qt::WA_Hover);
        setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
    }

    QSize sizeHint() const override { return {0, 34}; }
    QSize minimumSizeHint() const override { return {0, 22}; }

protected:
    void paintEvent(QPaintEvent*) override
    {
        const Theme& t = theme();
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(hasFocus() ? t.accent : Qt::transparent);
        painter.setBrush(isChecked() ? t.selection : underMouse() ? t.hover : Qt::transparent);
        painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 7, 7);
        const bool waiting = isDimmed(m_entry, m_document.run().get());
        paintIcon(painter, m_entry.name, QRectF(10, 0, 18, height()),
                  isChecked() ? t.accent
                  : waiting   ? t.faintText
                              : t.mutedText);
        painter.setFont(ui::font(isChecked() ? Font::Strong : Font::Body));
        painter.setPen(isChecked() ? t.accent : waiting ? t.faintText : t.text);
        painter.drawText(rect().adjusted(39, 0, 0, 0), Qt::AlignVCenter, text());
    }

private:
    const PageEntry& m_entry;
    const Document& m_document;
};

} // namespace

SideBar::SideBar(Document& document)
{
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(10, brandHeight, 11, spacing::medium);
    layout->setSpacing(2);
    for (const PageEntry& entry : pageList()) {
        auto* button = new PageButton(entry, document);
        button->setToolTip(plainToolTip(QString("%1 (%2)").arg(entry.title, entry.shortcut)));
        if (entry.beginsGroup)
            layout->addSpacing(spacing::medium);
        layout->addWidget(button);
        const auto follow = [button, &document, &entry] {
            if (document.page() == entry.name)
                button->setChecked(true);
        };
        follow();
        connect(&document, &Document::pageChanged, button, follow);
        connect(button, &QAbstractButton::clicked, this, [&document, &entry] { document.showPage(entry.name); });
    }
    layout->addStretch();
    connect(&document, &Document::runReplaced, this, [this] { update(); });
    connect(&document, &Document::runGrew, this, [this] { update(); });
    setCompact(QSettings().value(compactSetting).toBool());
}

bool SideBar::isCompact() const
{
    return width() < fullWidth;
}

void SideBar::chooseCompact(bool compact)
{
    QSettings().setValue(compactSetting, compact);
    setCompact(compact);
}

void SideBar::setShortOfRoom(bool isShort)
{
    if (std::exchange(m_isShortOfRoom, isShort) != isShort)
        setCompact(isShort || QSettings().value(compactSetting).toBool());
}

void SideBar::setCompact(bool compact)
{
    setFixedWidth(compact ? compactWidth : fullWidth);
}

void SideBar::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.fillRect(rect(), theme().surface);
    painter.fillRect(width() - 1, 0, 1, height(), theme().border);
    QGuiApplication::windowIcon().paint(&painter, QRect(16, (brandHeight - 26) / 2, 26, 26));
    if (isCompact())
        return;
    QFont brand = ui::font(Font::Heading);
    brand.setPixelSize(15);
    painter.setFont(brand);
    painter.setPen(theme().text);
    painter.drawText(QRect(49, 0, width(), brandHeight), Qt::AlignVCenter, "Warpglass");
}

} // namespace wg::ui
