#pragma once

#include "app/gui/options.h"

namespace wg::ui {
class MainWindow;
}

namespace wg::gui {

/// Runs the event loop until the window can be saved as --screenshot asks, and its program, if any, has ended.
Status takeScreenshot(ui::MainWindow& window, const Options& options);

} // namespace wg::gui
