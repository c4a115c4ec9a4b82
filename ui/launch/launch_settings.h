#pragma once

#include "core/base/result.h"
#include "core/format/run_records.h"

#include <QStringList>

#include <span>

namespace wg::ui {

struct Preset {
    const char* title;
    const char* collectors; ///< As `record --collect` takes them.
    const char* shows;
    const char* cost;
    bool needsCounters; ///< Permission to use the GPU's counters.
};

std::span<const Preset> presets();

/// The index of the one that can isolate kernels.
constexpr std::size_t hotspotsPreset = 2;

/// What to run, and how to record it.
struct LaunchSettings {
    QStringList command;
    QString folder;          ///< Empty for the window's own.
    QStringList environment; ///< NAME=VALUE, on top of the window's.
    QStringList collectors{"trace", "auto"};
    QStringList metrics; ///< For the counters collector; empty for the recorder's choice.
    QStringList capture; ///< The options that choose a part of the run.
    QStringList options; ///< More words for `warpglass record`.
    QString host;        ///< For ssh. The folder and the environment are then those of the remote program.

    /// The index of the preset nearest to `collectors`.
    std::size_t preset() const;
    /// Turns a collector on, and off any that it cannot run with.
    void addCollector(const QString& collector);

    /// Turns counters and hotspots on, and limits the counters to the kernels of this name.
    void measureOnly(const QString& kernel);
    /// The name that was given there; empty if there is none.
    QString measuredKernel() const;

    /// The words after `warpglass`. They name a remote program's variables, and leave out the values.
    QStringList recordArguments(const QString& output) const;

    /// "train" for `python train.py`.
    QString programName() const;

    static LaunchSettings of(const RunStartRecord& start);

    /// All but the environment, which can hold secrets.
    void remember() const;
    static LaunchSettings remembered();

    bool operator==(const LaunchSettings&) const = default;
};

/// Splits as a POSIX shell would, with quotes and backslashes but no expansion.
Result<QStringList> splitWords(const QString& line);

/// The reverse of splitWords().
QString joinWords(const QStringList& words);

/// Where the window keeps the runs that it records.
QString recordingsFolder();

} // namespace wg::ui
