#include "app/gui/desktop.h"

#include "core/base/system/file.h"
#include "core/base/system/install.h"
#include "ui/kit/theme/style.h"

#include <QDBusConnection>
#include <QDBusMessage>
#include <QDBusVariant>
#include <QFile>
#include <QFontDatabase>

#include <cstdio>
#include <cstdlib>

namespace wg::gui {
namespace {

constexpr const char* portal = "org.freedesktop.portal.Desktop";
constexpr const char* portalPath = "/org/freedesktop/portal/desktop";
constexpr const char* settingsInterface = "org.freedesktop.portal.Settings";
constexpr const char* appearance = "org.freedesktop.appearance";
constexpr const char* colorScheme = "color-scheme";

void handleMessage(QtMsgType type, const QMessageLogContext& context, const QString& message)
{
    static QString platformTrouble;
    if (type == QtFatalMsg && message.contains("platform plugin")) {
        std::fprintf(stderr, "warpglass-gui: cannot open a window (%s). Use `warpglass report`, or --screenshot\n",
                     qPrintable(platformTrouble.isEmpty() ? "no Qt platform plugin works" : platformTrouble));
        std::_Exit(2);
    }
    if (QLatin1String(context.category).startsWith(QLatin1String("qt.qpa"))) {
        static const QString first = platformTrouble = message.simplified();
        return;
    }
    if (!message.startsWith("QStandardPaths") && !message.startsWith("This plugin does not support"))
        std::fprintf(stderr, "warpglass-gui: %s\n", qPrintable(message));
}

} // namespace

bool hasDisplay()
{
    const QString platform = qEnvironmentVariable("QT_QPA_PLATFORM");
    return !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") ||
           !(platform.isEmpty() || platform.startsWith("xcb") || platform.startsWith("wayland"));
}

void addBundledFonts()
{
    for (const std::string& file : matchPaths(escapePattern(dataFolder()) + "/fonts/*"))
        QFontDatabase::addApplicationFont(QFile::decodeName(file.c_str()));
}

void installMessageHandler()
{
    qInstallMessageHandler(handleMessage);
}

ColorSchemeWatcher::ColorSchemeWatcher(QObject* parent) : QObject(parent)
{
    // Without an address, libdbus would try to start a bus.
    if (qEnvironmentVariableIsEmpty("DBUS_SESSION_BUS_ADDRESS"))
        return;
    qRegisterMetaType<QDBusVariant>(); // The slot is found by the names of its types.
    QDBusConnection bus = QDBusConnection::sessionBus();
    bus.connect({}, portalPath, settingsInterface, "SettingChanged", this,
                SLOT(settingChanged(QString, QString, QDBusVariant)));
    QDBusMessage question = QDBusMessage::createMethodCall(portal, portalPath, settingsInterface, "Read");
    question << QString(appearance) << QString(colorScheme);
    // A short wait here spares a flash of the wrong theme.
    if (const QDBusMessage reply = bus.call(question, QDBus::Block, 250); reply.type() == QDBusMessage::ReplyMessage)
        settingChanged(appearance, colorScheme, QDBusVariant(reply.arguments().value(0)));
}

void ColorSchemeWatcher::settingChanged(const QString& group, const QString& key, const QDBusVariant& value)
{
    QVariant scheme = value.variant();
    while (scheme.metaType() == QMetaType::fromType<QDBusVariant>())
        scheme = scheme.value<QDBusVariant>().variant();
    if (group == appearance && key == colorScheme)
        ui::setSystemPrefersDark(scheme.toUInt() == 1);
}

} // namespace wg::gui
