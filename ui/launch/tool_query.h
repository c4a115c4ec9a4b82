#pragma once

#include "core/base/result.h"

#include <QJsonObject>
#include <QStringList>

#include <functional>

class QObject;

namespace wg::ui {

/// Runs `warpglass ARGUMENTS --format json` in the background, which keeps the GPU's driver and NVIDIA's libraries
/// out of the window's process. `done` is called later on this thread, unless `owner` is gone. Deleting
/// the returned object ends the query.
QObject* queryTool(QObject* owner, const QStringList& arguments, std::function<void(const Result<QJsonObject>&)> done);

} // namespace wg::ui
