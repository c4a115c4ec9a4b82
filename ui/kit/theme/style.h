#pragma once

class QStyle;

namespace wg::ui {

/// Flat, rounded controls in the theme's colours, on top of Fusion. A style sheet would stop palettes from
/// propagating, and would have to be parsed again for each theme.
QStyle* makeStyle();

/// Tells ThemeChoice::System what the desktop prefers, where its palette does not show it.
void setSystemPrefersDark(bool dark);

} // namespace wg::ui
