#pragma once

#include <span>

namespace wg::ui {

class Document;
class Page;

struct PageEntry {
    const char* name; ///< For `--page` and Document::showPage(); also the name of its icon.
    const char* title;
    Page* (*create)(Document& document);
    const char* shortcut;
};

/// The window's pages, in the order of its side bar.
std::span<const PageEntry> pageList();

} // namespace wg::ui
