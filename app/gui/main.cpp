#include "app/gui/desktop.h"
#include "app/gui/screenshot.h"
#include "core/base/text.h"
#include "ui/document/baseline.h"
#include "ui/launch/launch_page.h"
#include "ui/window/main_window.h"
#include "ui/window/menus.h"

#include <QApplication>
#include <QDir>

#include <array>
#include <csignal>
#include <list>

namespace wg::gui {
namespace {

constexpr int badUsage = 2;

volatile std::sig_atomic_t interruption = 0;

int fail(const Error& error, int status = badUsage)
{
    std::fprintf(stderr, "warpglass-gui: %s\n", printable(error.message).c_str());
    return status;
}

struct Workspace {
    ui::Document document;
    ui::MainWindow window{document};
};

/// The program is in a session of its own, so Ctrl+C in the terminal would miss it.
void passInterruptsOn(ui::RecordSession& session)
{
    std::signal(SIGPIPE, SIG_IGN);
    for (const int number : {SIGINT, SIGTERM})
        std::signal(number, [](int received) { interruption = received; });
    QObject::connect(&session, &ui::RecordSession::ticked, &session, [&session] {
        if (const int received = std::exchange(interruption, 0)) {
            session.stop();
            std::signal(received, SIG_DFL);
            std::raise(received);
        }
    });
    QObject::connect(&session, &ui::RecordSession::finished, &session, [] {
        for (const int number : {SIGINT, SIGTERM})
            std::signal(number, SIG_DFL);
    });
}

Status launch(ui::MainWindow& window, const Options& options)
{
    ui::LaunchSettings settings{.command = options.command, .folder = QDir::currentPath(), .metrics = options.metrics};
    if (!options.collectors.isEmpty())
        settings.collectors = options.collectors;
    if (!options.metrics.isEmpty() && !settings.collectors.contains("counters"))
        settings.collectors << "counters";
    WG_TRY(window.launchPage().launch(settings, {options.output, true},
                                      options.page.isEmpty() ? "timeline" : options.page));
    passInterruptsOn(window.launchPage().session());
    return {};
}

int show(const Options& options)
{
    const bool interactive = options.screenshot.isEmpty();
    if (interactive)
        new ColorSchemeWatcher(QCoreApplication::instance());
    ui::applyTheme(options.theme.value_or(ui::rememberedTheme()));

    std::list<Workspace> workspaces;
    const auto addWindow = [&]() -> ui::MainWindow& {
        ui::MainWindow& window = workspaces.emplace_back().window;
        if (interactive)
            window.rememberState();
        if (options.size.isValid() || !interactive)
            window.resize(options.size.isValid() ? options.size : QSize(1440, 900));
        return window;
    };
    Status read;
    if (!options.files.isEmpty()) {
        ui::MainWindow& window = addWindow();
        if (const Status opened = window.openJob(options.files, options.load); !opened && !interactive)
            return fail(opened.error());
        // A large trace can prove unreadable long after it was opened.
        QObject::connect(&window.document(), &ui::Document::refused, &window,
                         [&read](const QString& message, TimeRange fitting) {
                             if (fitting.empty())
                                 read = Error{message.toStdString()};
                         });
    }
    if (workspaces.empty() && options.command.isEmpty())
        addWindow();
    for (Workspace& workspace : workspaces) {
        if (!options.page.isEmpty())
            workspace.document.showPage(options.page, ui::Document::Step::Amend);
    }
    if (!options.command.isEmpty()) {
        if (const Status started = launch(addWindow(), options); !started && !interactive)
            return fail(started.error());
    }
    if (!options.baseline.isEmpty()) {
        ui::Baseline& baseline = ui::Baseline::of(workspaces.front().document);
        for (const Status& opened :
             {baseline.open(options.baseline, options.load), baseline.add(1, options.further, options.load)}) {
            if (!opened && !interactive)
                return fail(opened.error());
        }
    }
    for (Workspace& workspace : workspaces)
        workspace.window.show();
    if (interactive)
        return QApplication::exec();

    ui::MainWindow& window = workspaces.front().window;
    const Status saved = takeScreenshot(window, options);
    if (!read)
        return fail(read.error());
    const ui::RecordSession& session = window.launchPage().session();
    return saved ? 0 : fail(saved.error(), session.failure().isEmpty() ? badUsage : session.exitStatus());
}

int run(const QStringList& words, char* programName)
{
    const auto options = parseOptions(words);
    if (!options)
        return fail(options.error());
    if (!options->answer.isEmpty())
        return std::fputs(qPrintable(options->answer), stdout) < 0 ? badUsage : 0;
    if (options->screenshot.isEmpty() && !hasDisplay())
        return fail({"there is no display (DISPLAY is not set). Use `warpglass report`, or --screenshot"});

    // Qt sees none of our words, lest it take the program's for its own. The platform is not set through the
    // environment, which the program inherits.
    std::string option = "-platform";
    std::string offscreen = "offscreen";
    std::array arguments{programName, option.data(), offscreen.data(), static_cast<char*>(nullptr)};
    int count = !options->screenshot.isEmpty() && qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM") ? 3 : 1;
    installMessageHandler();
    const QApplication application(count, arguments.data());
    addBundledFonts();
    QApplication::setOrganizationName("warpglass");
    QApplication::setApplicationName("warpglass");
    QApplication::setDesktopFileName("warpglass");
    QApplication::setWindowIcon(QIcon(":/warpglass.png"));
    return show(*options);
}

} // namespace
} // namespace wg::gui

int main(int argc, char** argv)
{
    try {
        QStringList words;
        for (int i = 0; i < argc; ++i)
            words << QFile::decodeName(argv[i]);
        return wg::gui::run(words, argv[0]);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "warpglass-gui: internal error: %s\n", error.what());
        return wg::gui::badUsage;
    }
}
