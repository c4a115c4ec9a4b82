#include "tests/ui/harness.h"

#include "ui/kit/theme/theme.h"

#include <QAbstractButton>
#include <QApplication>
#include <QLabel>
#include <QScrollArea>
#include <QTemporaryDir>
#include <QTextDocumentFragment>
#include <QtCore/qtestsupport_core.h>
#include <QtWidgets/qtestsupport_widgets.h>
#include <gtest/gtest.h>

namespace wg::ui::test {

bool waitUntil(const std::function<bool()>& condition)
{
    return QTest::qWaitFor(condition, 60'000);
}

void waitUntilFilled(const Page& page)
{
    ASSERT_TRUE(waitUntil([&page] { return page.isFilled(); }));
    QCoreApplication::processEvents(); // Layouts settle.
}

void showActive(QWidget& widget)
{
    widget.resize(1200, 700);
    widget.show();
    widget.activateWindow();
    ASSERT_TRUE(QTest::qWaitForWindowActive(&widget));
}

int neededWidth(const Page& page)
{
    int width = 0;
    for (const QScrollArea* area : page.findChildren<QScrollArea*>())
        width = std::max(width, area->widget()->minimumSizeHint().width());
    return width;
}

QString visibleText(const QWidget& root)
{
    QStringList lines;
    for (const QWidget* widget : root.findChildren<QWidget*>()) {
        if (!widget->isVisible())
            continue;
        if (const auto* label = qobject_cast<const QLabel*>(widget))
            lines << (label->textFormat() == Qt::RichText ? QTextDocumentFragment::fromHtml(label->text()).toPlainText()
                                                          : label->text());
        else if (const auto* button = qobject_cast<const QAbstractButton*>(widget))
            lines << button->text();
    }
    return lines.join('\n');
}

} // namespace wg::ui::test

int main(int argc, char** argv)
{
    // The user's settings and recordings stay out of reach.
    const QTemporaryDir home;
    for (const char* variable : {"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"})
        qputenv(variable, home.path().toLocal8Bit());
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qInstallMessageHandler([](QtMsgType, const QMessageLogContext&, const QString& message) {
        if (!message.startsWith("This plugin does not support"))
            std::fprintf(stderr, "%s\n", qPrintable(message));
    });
    testing::InitGoogleTest(&argc, argv);
    const QApplication application(argc, argv);
    QApplication::setOrganizationName("warpglass");
    wg::ui::applyTheme(wg::ui::ThemeChoice::Light);
    return RUN_ALL_TESTS();
}
