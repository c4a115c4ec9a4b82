#include "ui/kit/widgets/saving.h"

#include "ui/kit/widgets/banner.h"

#include <QBuffer>
#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QMenu>
#include <QSaveFile>
#include <QSettings>

namespace wg::ui {
namespace {

/// Taken from the window, so that a widget without a background of its own gets the one that the user sees.
QPixmap pictureOf(QWidget* widget)
{
    const QRect area(widget->mapTo(widget->window(), QPoint()), widget->size());
    const bool wholeInView = widget->visibleRegion().boundingRect() == widget->rect();
    return wholeInView ? widget->window()->grab(area) : widget->grab();
}

} // namespace

QString askSavePath(QWidget* parent, const QString& name)
{
    QSettings settings;
    const QString suffix = QFileInfo(name).suffix();
    const QString path = QFileDialog::getSaveFileName(
        parent, "Save As", QDir(settings.value("saveFolder", QDir::homePath()).toString()).filePath(name),
        QString("%1 files (*.%2);;All files (*)").arg(suffix.toUpper(), suffix));
    if (!path.isEmpty())
        settings.setValue("saveFolder", QFileInfo(path).absolutePath());
    return path;
}

void saveBytes(QWidget* parent, const QString& name, const QByteArray& bytes)
{
    const QString path = askSavePath(parent, name);
    if (path.isEmpty())
        return;
    QSaveFile file(path);
    if (!file.open(QIODevice::WriteOnly) || file.write(bytes) != bytes.size() || !file.commit())
        reportProblem(parent, QString("Cannot save %1: %2").arg(path, file.errorString()));
}

void savePng(QWidget* widget, const QString& name)
{
    QBuffer png;
    pictureOf(widget).save(&png, "PNG");
    saveBytes(widget, name + ".png", png.data());
}

void addImageActions(QMenu& menu, QWidget* widget, const QString& name)
{
    menu.addAction("Copy Image", widget, [widget] { QGuiApplication::clipboard()->setPixmap(pictureOf(widget)); });
    menu.addAction("Save as PNG…", widget, [widget, name] { savePng(widget, name); });
}

void offerImageMenu(QWidget* widget, const QString& name)
{
    widget->setContextMenuPolicy(Qt::CustomContextMenu);
    QObject::connect(widget, &QWidget::customContextMenuRequested, widget, [widget, name](const QPoint& at) {
        auto* menu = new QMenu(widget);
        menu->setAttribute(Qt::WA_DeleteOnClose);
        addImageActions(*menu, widget, name);
        menu->popup(widget->mapToGlobal(at));
    });
}

void reportProblem(QWidget* widget, const QString& message)
{
    for (; widget != nullptr; widget = widget->parentWidget()) {
        if (auto* banner = dynamic_cast<Banner*>(widget->findChild<QWidget*>("problemBanner"))) {
            banner->setAction({}, {});
            banner->setMessage(Severity::Error, message);
            return;
        }
    }
}

} // namespace wg::ui
