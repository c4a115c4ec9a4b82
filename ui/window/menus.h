#pragma once

#include "ui/kit/theme/theme.h"

namespace wg::ui {

class MainWindow;

/// The menu bar, with every shortcut of the window.
void addMenus(MainWindow& window);

/// What the user last chose in the View menu.
ThemeChoice rememberedTheme();

} // namespace wg::ui
