#include "ui/theme/theme.h"
#include "ui/widgets/page.h"
#include "ui/window/main_window.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QTimer>

#include <cstdio>

int main(int argc, char** argv)
{
    using namespace wg::ui;
    if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY"))
        qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    QCommandLineParser parser;
    parser.addOptions({{"page", "", "NAME", "kernels"},
                       {"theme", "", "light|dark"},
                       {"screenshot", "", "PNG"},
                       {"size", "", "WxH", "1440x900"}});
    parser.process(application);
    applyTheme(parser.value("theme") == "dark" ? ThemeChoice::Dark : ThemeChoice::Light);
    Document document;
    document.showPage(parser.value("page"));
    if (const wg::Status opened = document.open(parser.positionalArguments().value(0)); !opened) {
        std::fprintf(stderr, "warpglass-gui: %s\n", opened.error().message.c_str());
        return 2;
    }
    MainWindow window(document);
    window.resize(parser.value("size").section('x', 0, 0).toInt(), parser.value("size").section('x', 1).toInt());
    window.show();
    QTimer poll;
    QObject::connect(&poll, &QTimer::timeout, [&] {
        if (document.state() == Document::State::Ready && window.currentPage()->isFilled())
            QApplication::exit(window.grab().save(parser.value("screenshot")) ? 0 : 2);
    });
    if (parser.isSet("screenshot"))
        poll.start(50);
    return QApplication::exec();
}
