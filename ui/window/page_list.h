#pragma once

#include <span>

namespace wg {
struct Run;
}

namespace wg::ui {

class Document;
class Page;

struct PageEntry {
    const char* name; ///< For `--page` and Document::showPage(); also the name of its icon.
    const char* title;
    Page* (*create)(Document& document);
    const char* shortcut;
    bool beginsGroup = false;
    bool (*hasContent)(const Run& run) = nullptr; ///< A quick guess, for dimming it. Null if every run has some.
};

/// The window's pages, in the order of its side bar.
std::span<const PageEntry> pageList();

/// Whether the page has nothing to show. `run` may be null.
bool isDimmed(const PageEntry& entry, const Run* run);

} // namespace wg::ui
