#pragma once

#include "core/load/load_options.h"
#include "ui/kit/theme/theme.h"

#include <QSize>
#include <QStringList>

namespace wg::gui {

struct Options {
    QString answer; ///< For --help and --version: print this and do nothing else.
    QStringList files;
    LoadOptions load;
    QStringList baseline; ///< From --base, or with --page compare the first of two things to show.
    QStringList further;  ///< From --new, all but the first, which is in `files`.
    QString page;
    std::optional<ui::ThemeChoice> theme;
    QSize size;
    QString screenshot;
    bool live = false; ///< Take the screenshot while the program runs.

    QStringList command;
    QStringList collectors;
    QStringList metrics;
    QString output;
};

/// `words` begins with the program's own name.
Result<Options> parseOptions(QStringList words);

} // namespace wg::gui
