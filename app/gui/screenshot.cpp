#include "app/gui/screenshot.h"

#include "ui/launch/launch_page.h"
#include "ui/window/main_window.h"

#include <QEventLoop>
#include <QSaveFile>

namespace wg::gui {
namespace {

/// Twice in a row, since a result changes the layout and a new layout can ask for another result.
void waitUntil(const std::function<bool()>& condition)
{
    QEventLoop loop;
    QTimer timer;
    int times = 0;
    QObject::connect(&timer, &QTimer::timeout, &loop, [&] {
        times = condition() ? times + 1 : 0;
        if (times == 2)
            loop.quit();
    });
    timer.start(20);
    loop.exec();
}

Status save(ui::MainWindow& window, const QString& path)
{
    QSaveFile file(path);
    file.setDirectWriteFallback(true);
    if (!file.open(QIODevice::WriteOnly) || !window.grab().save(&file, "PNG") || !file.commit())
        return Error{QString("cannot write %1: %2").arg(path, file.errorString()).toStdString()};
    return {};
}

} // namespace

Status takeScreenshot(ui::MainWindow& window, const Options& options)
{
    using State = ui::Document::State;
    const ui::RecordSession& session = window.launchPage().session();
    const ui::Document& document = window.document();
    const auto isReady = [&] {
        const ui::Page& page = *window.currentPage();
        // A file that some other recorder is writing could go on for hours.
        const bool cannotWait = options.live || options.command.isEmpty();
        if (document.state() == State::Live && cannotWait)
            return (page.hasShownKernels() && (page.emptyTitle().isEmpty() || !session.isRunning())) ||
                   (options.command.isEmpty() && page.isFilled());
        return !session.isRunning() && document.state() != State::Loading && document.state() != State::Live &&
               page.isFilled();
    };
    waitUntil(isReady);
    if (!session.failure().isEmpty())
        return Error{session.failure().toStdString()};
    const bool wasLive = document.state() == State::Live;
    Status saved = save(window, options.screenshot);
    if (saved && options.live && !wasLive)
        qWarning("the run ended before the page showed kernels, so the screenshot is of its end");
    if (session.isRunning())
        waitUntil([&] { return !session.isRunning(); });
    return saved;
}

} // namespace wg::gui
