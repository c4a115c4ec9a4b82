#pragma once

#include "core/base/result.h"

#include <QFileInfo>

// The recordings that the window makes, in recordingsFolder(). Any of them may be the only record of a long run, so
// none is removed unless the user asks, and then only to the trash.

namespace wg::ui {

/// Latest first.
QFileInfoList ownRecordings();

bool isOwnRecording(const QString& path);

/// With the program's output beside each.
qint64 bytesOf(const QFileInfoList& recordings);

/// Those that were last written over `days` ago, except the ones in `inUse`.
QFileInfoList recordingsOlderThan(int days, const QStringList& inUse);

/// Moves it and the program's output to the trash, unless it is still being written.
Status trashRecording(const QString& path);

/// Where the program's output is kept.
QString logPathOf(const QString& recording);

} // namespace wg::ui
