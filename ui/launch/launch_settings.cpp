#include "ui/launch/launch_settings.h"

#include "core/base/text.h"
#include "core/format/names/collectors.h"

#include <QFileInfo>
#include <QSettings>
#include <QStandardPaths>

#include <array>

namespace wg::ui {
namespace {

constexpr auto allPresets = std::to_array<Preset>({
    {"Automatic", "trace,auto", "The timeline, and a few steps of operators, stacks and hotspots.",
     "After those it adds 1% if GPU-bound, 18% if launch-bound.", false},
    {"Timeline", "trace", "Kernels, copies, CUDA calls and NVTX ranges.", "Adds 1% if GPU-bound, 18% if launch-bound.",
     false},
    {"Hotspots", "trace,hotspots", "The timeline, and the lines where warps stall.",
     "Adds 2% if GPU-bound, 40% if launch-bound.", true},
    {"Deep counters", "trace,hotspots,counters", "Hotspots, roofline and memory traffic.",
     "A few seconds, over some 25 steps of the loop.", true},
    {"Throughput", "trace,throughput", "The timeline, with SM and memory load.",
     "Adds 2% if GPU-bound, 19% if launch-bound.", true},
});

constexpr std::size_t timelinePreset = 1;
constexpr QLatin1StringView kernelsOption("--kernels=");

QStringList toList(const std::vector<std::string>& words)
{
    QStringList list;
    for (const std::string& word : words)
        list << QString::fromStdString(word);
    return list;
}

} // namespace

std::span<const Preset> presets()
{
    return allPresets;
}

std::size_t LaunchSettings::preset() const
{
    if (collectors.contains("isolated"))
        return hotspotsPreset;
    // The last collector of each preset is the one that sets it apart. Every run has the trace.
    for (std::size_t index = allPresets.size(); index-- > 0;) {
        const QString last = QString(allPresets.at(index).collectors).section(',', -1);
        if (last != "trace" && collectors.contains(last))
            return index;
    }
    return timelinePreset;
}

void LaunchSettings::addCollector(const QString& collector)
{
    collectors.removeIf(
        [&](const QString& other) { return collectorsConflict(collector.toStdString(), other.toStdString()); });
    if (collector == "isolated")
        addCollector("hotspots");
    if (!collector.isEmpty() && !collectors.contains(collector))
        collectors << collector;
}

void LaunchSettings::measureOnly(const QString& kernel)
{
    addCollector("counters");
    addCollector("hotspots");
    if (const qsizetype at = options.indexOf(kernelsOption.chopped(1)); at >= 0)
        options.remove(at, std::min<qsizetype>(2, options.size() - at));
    options.removeIf([](const QString& word) { return word.startsWith(kernelsOption); });
    options << kernelsOption + kernel;
}

QString LaunchSettings::measuredKernel() const
{
    const auto word = std::ranges::find_if(options, [](const QString& each) { return each.startsWith(kernelsOption); });
    return word != options.end() ? word->mid(kernelsOption.size()) : QString();
}

QStringList LaunchSettings::recordArguments(const QString& output) const
{
    QStringList words{"record", "-q", "-o", QString(output).replace('%', "%%"), "--collect", collectors.join(',')};
    if (collectors.contains("counters") && !metrics.isEmpty())
        words << "--metrics" << metrics.join(',');
    words << capture;
    if (host.isEmpty())
        return words << options << "--" << command;
    words << "--ssh=" + host << "--ssh-env=PYTHONUNBUFFERED=1";
    if (!folder.isEmpty())
        words << "--ssh-folder=" + folder;
    for (const QString& entry : environment)
        words << "--ssh-env=" + entry.section('=', 0, 0);
    return words << options << "--" << command;
}

QString LaunchSettings::programName() const
{
    for (const QString& word : command) {
        if (word.endsWith(".py"))
            return QFileInfo(word).completeBaseName();
    }
    return QFileInfo(command.value(0)).fileName();
}

LaunchSettings LaunchSettings::of(const RunStartRecord& start)
{
    LaunchSettings settings{.command = toList(start.command), .metrics = toList(start.metrics)};
    settings.folder = QString::fromStdString(start.folder);
    if (!start.collectors.empty())
        settings.collectors = toList(start.collectors);
    return settings;
}

void LaunchSettings::remember() const
{
    QSettings store;
    store.beginGroup("launch");
    store.setValue("command", command);
    store.setValue("folder", folder);
    store.setValue("collectors", collectors);
    store.setValue("metrics", metrics);
    store.setValue("capture", capture);
    store.setValue("options", options);
    store.setValue("host", host);
}

LaunchSettings LaunchSettings::remembered()
{
    QSettings store;
    store.beginGroup("launch");
    return {.command = store.value("command").toStringList(),
            .folder = store.value("folder").toString(),
            .collectors = store.value("collectors", LaunchSettings().collectors).toStringList(),
            .metrics = store.value("metrics").toStringList(),
            .capture = store.value("capture").toStringList(),
            .options = store.value("options").toStringList(),
            .host = store.value("host").toString()};
}

Result<QStringList> splitWords(const QString& line)
{
    QStringList words;
    bool inWord = false;
    QChar quote;
    for (qsizetype i = 0; i < line.size(); ++i) {
        const QChar c = line[i];
        if (quote.isNull() && c.isSpace()) {
            inWord = false;
            continue;
        }
        if (!std::exchange(inWord, true))
            words << QString("");
        const bool escapes = c == '\\' && i + 1 < line.size() &&
                             (quote.isNull() || (quote == '"' && QStringView(u"\"\\$`").contains(line[i + 1])));
        if (escapes)
            words.last() += line[++i];
        else if (c == quote)
            quote = QChar();
        else if (quote.isNull() && (c == '"' || c == '\''))
            quote = c;
        else
            words.last() += c;
    }
    if (!quote.isNull())
        return Error{"a quote is not closed"};
    return words;
}

QString joinWords(const QStringList& words)
{
    std::vector<std::string> plain;
    for (const QString& word : words)
        plain.push_back(word.toStdString());
    return QString::fromStdString(shellQuote(plain));
}

QString recordingsFolder()
{
    return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/warpglass/recordings";
}

} // namespace wg::ui
