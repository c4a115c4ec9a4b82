#include "ui/kit/widgets/controls.h"

#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"

#include <QAction>
#include <QLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollArea>
#include <QSettings>
#include <QSplitter>
#include <QToolButton>

namespace wg::ui {
namespace {

class RememberedSplitter : public QSplitter {
public:
    RememberedSplitter(Qt::Orientation orientation, const QString& name)
        : QSplitter(orientation), m_key("splitters/" + name)
    {
        connect(this, &QSplitter::splitterMoved, this, [this] { QSettings().setValue(m_key, saveState()); });
    }

protected:
    void showEvent(QShowEvent* event) override
    {
        if (!std::exchange(m_restored, true))
            restoreState(QSettings().value(m_key).toByteArray());
        QSplitter::showEvent(event);
    }

private:
    QString m_key;
    bool m_restored = false;
};

} // namespace

QPushButton* makePrimaryButton(const QString& text)
{
    auto* button = new QPushButton(text);
    button->setProperty("primary", true);
    button->setFont(font(Font::Strong));
    return button;
}

QToolButton* makeIconButton(std::string_view icon, const QString& description)
{
    auto* button = new QToolButton;
    button->setIcon(ui::icon(icon));
    button->setIconSize({18, 18});
    button->setAutoRaise(true);
    button->setToolTip(plainToolTip(description));
    button->setAccessibleName(description);
    return button;
}

QToolButton* makeLinkButton(const QString& text)
{
    auto* link = new QToolButton;
    link->setText(text);
    link->setAutoRaise(true);
    link->setForegroundRole(QPalette::Link);
    link->setFixedHeight(22);
    return link;
}

QLineEdit* makeSearchField(const QString& placeholder)
{
    auto* field = new QLineEdit;
    field->setPlaceholderText(placeholder);
    field->setAccessibleName(placeholder);
    field->setClearButtonEnabled(true);
    field->addAction(icon("search"), QLineEdit::LeadingPosition);
    auto* escape = new QAction(field);
    escape->setShortcut(Qt::Key_Escape);
    escape->setShortcutContext(Qt::WidgetShortcut);
    field->QWidget::addAction(escape);
    QObject::connect(escape, &QAction::triggered, field, &QLineEdit::clear);
    return field;
}

QSplitter* makeSplitter(Qt::Orientation orientation, const QString& name)
{
    auto* splitter = new RememberedSplitter(orientation, name);
    splitter->setChildrenCollapsible(false);
    splitter->setHandleWidth(spacing::medium);
    return splitter;
}

QWidget* makeScrollable(QWidget* content)
{
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setWidgetResizable(true);
    area->setWidget(content);
    content->setAutoFillBackground(false);
    area->viewport()->setAutoFillBackground(false);
    return area;
}

void clearLayout(QLayout& layout)
{
    while (const std::unique_ptr<QLayoutItem> item{layout.takeAt(0)}) {
        if (QWidget* widget = item->widget()) {
            // Later, since this may have been called from one of its own buttons.
            widget->hide();
            widget->deleteLater();
        } else if (QLayout* inner = item->layout()) {
            clearLayout(*inner);
        }
    }
}

} // namespace wg::ui
