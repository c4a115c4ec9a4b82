#include "app/gui/options.h"

#include "core/base/system/install.h"
#include "ui/window/page_list.h"

#include <QCommandLineParser>

namespace wg::gui {
namespace {

constexpr const char* usage = R"(Usage: warpglass-gui [FILE...] [options] [-- PROGRAM [ARG...]]

Opens a recording or a trace (several are one job), or records PROGRAM and shows it live.
With --page compare, the first of two recordings, or the one before PROGRAM, is the baseline.

  --page NAME           Start on this page: %1
  --base FILE...        Compare: the recordings of the baseline
  --new FILE...         With --base: the recordings to compare with them, unless that is PROGRAM
  --range BEGIN:END     Read only this part of each recording, in seconds
  --theme light|dark    Instead of the desktop's choice
  --size WxH            The window's size
  --screenshot PNG      Wait until the page is filled and the program has ended, save the window and exit.
                        It needs no display
  --screenshot-live     With --screenshot: save as soon as the page shows kernels, then let the program finish
  -h, --help            Print this
  --version             Print the version

With PROGRAM:
  -o, --output FILE     The recording to write (default: a new file in ~/.local/share/warpglass/recordings)
  --collect LIST        As for warpglass record
  --metrics LIST        As for warpglass record
)";

Error bad(const QString& message)
{
    return {(message + " (see --help)").toStdString()};
}

QStringList pageNames()
{
    QStringList names;
    for (const ui::PageEntry& entry : ui::pageList())
        names << entry.name;
    return names;
}

Status readLook(const QCommandLineParser& parser, Options& options)
{
    options.page = parser.value("page");
    if (parser.isSet("page") && !pageNames().contains(options.page))
        return bad(
            QString("--page: there is no page \"%1\"; choose from %2").arg(options.page, pageNames().join(", ")));
    if (parser.isSet("theme")) {
        const QString name = parser.value("theme");
        if (name != "light" && name != "dark")
            return bad(QString("--theme: \"%1\" is neither light nor dark").arg(name));
        options.theme = name == "dark" ? ui::ThemeChoice::Dark : ui::ThemeChoice::Light;
    }
    if (parser.isSet("size")) {
        const QString text = parser.value("size");
        options.size = {text.section('x', 0, 0).toInt(), text.section('x', 1).toInt()};
        if (options.size.isEmpty() || options.size.boundedTo({8192, 8192}) != options.size)
            return bad(QString("--size: \"%1\" is not a size such as 1366x768").arg(text));
    }
    return {};
}

/// Takes each `option FILE...` out of the words, since the parser knows only options of one value.
Result<QStringList> takeFiles(QStringList& words, const QString& option)
{
    QStringList files;
    for (qsizetype at = words.indexOf(option); at >= 0; at = words.indexOf(option)) {
        words.removeAt(at);
        if (at == words.size() || words[at].startsWith('-'))
            return bad(option + " needs a recording");
        while (at < words.size() && !words[at].startsWith('-'))
            files << words.takeAt(at);
    }
    return files;
}

Status readSides(const QStringList& base, const QStringList& next, Options& options)
{
    if (base.isEmpty() && next.isEmpty()) {
        if (options.page == "compare" && options.files.size() + (options.command.isEmpty() ? 0 : 1) == 2)
            options.baseline = {options.files.takeFirst()};
        return {};
    }
    if (base.isEmpty() || !options.files.isEmpty() || next.isEmpty() == options.command.isEmpty())
        return bad("give --base FILE..., and either --new FILE... or -- PROGRAM");
    options.baseline = base;
    options.files = next.mid(0, 1);
    options.further = next.mid(1);
    if (options.page.isEmpty())
        options.page = "compare";
    return {};
}

} // namespace

Result<Options> parseOptions(QStringList words)
{
    Options options;
    if (const qsizetype dashes = words.indexOf("--"); dashes >= 0) {
        options.command = words.mid(dashes + 1);
        words.resize(dashes);
        if (options.command.isEmpty())
            return bad("no program was given after --");
    }
    const auto next = takeFiles(words, "--new");
    WG_TRY(next);
    const auto base = takeFiles(words, "--base");
    WG_TRY(base);
    QCommandLineParser parser;
    for (const char* name : {"page", "range", "theme", "size", "screenshot", "collect", "metrics"})
        parser.addOption({name, "", "value"});
    parser.addOptions({{{"o", "output"}, "", "value"}, {{"h", "help"}, ""}, {"version", ""}, {"screenshot-live", ""}});
    if (!parser.parse(words))
        return bad(parser.errorText().chopped(1));
    if (parser.isSet("help"))
        return Options{.answer = QString(usage).arg(pageNames().join(", "))};
    if (parser.isSet("version"))
        return Options{.answer = QString("warpglass-gui %1\n").arg(productVersion())};

    WG_TRY(readLook(parser, options));
    options.files = parser.positionalArguments();
    WG_TRY(readSides(*base, *next, options));
    if (parser.isSet("range")) {
        const auto range = parseTimeRange(parser.value("range").toStdString());
        WG_TRY(range);
        if (options.files.isEmpty() && options.baseline.isEmpty())
            return bad("--range needs a recording");
        options.load.range = *range;
    }
    options.screenshot = parser.value("screenshot");
    options.live = parser.isSet("screenshot-live");
    options.output = parser.value("output");
    options.collectors = parser.values("collect").join(',').split(',', Qt::SkipEmptyParts);
    options.metrics = parser.values("metrics").join(',').split(',', Qt::SkipEmptyParts);
    for (const char* name : {"output", "collect", "metrics"}) {
        if (parser.isSet(name) && options.command.isEmpty())
            return bad(QString("--%1 needs a program: -- PROGRAM").arg(name));
    }
    if ((options.live || parser.isSet("screenshot")) && options.screenshot.isEmpty())
        return bad("name the picture to save: --screenshot PNG");
    if (!options.screenshot.isEmpty() && !options.files.isEmpty() && !options.command.isEmpty())
        return bad("--screenshot takes recordings or a program, not both");
    return options;
}

} // namespace wg::gui
