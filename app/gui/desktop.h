#pragma once

#include <QObject>

class QDBusVariant;

namespace wg::gui {

/// Whether the environment names a display, or a Qt platform that needs none.
bool hasDisplay();

/// The archive carries fonts, since a server may have none.
void addBundledFonts();

/// Keeps Qt's chatter off the terminal, and turns its abort for a display that does not answer into one line.
void installMessageHandler();

/// Follows the desktop's choice of light or dark, which Qt reports only from 6.5 on, through the settings portal.
class ColorSchemeWatcher : public QObject {
    Q_OBJECT

public:
    explicit ColorSchemeWatcher(QObject* parent);

private Q_SLOTS:
    void settingChanged(const QString& group, const QString& key, const QDBusVariant& value);
};

} // namespace wg::gui
