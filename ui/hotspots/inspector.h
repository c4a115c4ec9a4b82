#pragma once

#include "core/analysis/hotspots/listing.h"

#include <QWidget>

#include <array>
#include <functional>

class QHBoxLayout;
class QLabel;

namespace wg::ui {

/// What is selected in a listing: a source line with all its instructions, or one instruction.
struct CodeFocus {
    std::uint32_t instruction = 0; ///< For a line, the hottest of its instructions.
    LineId line;                   ///< None if it is the one instruction.

    bool operator==(const CodeFocus&) const = default;
};

/// The instructions whose cost counts for the focus, in order.
std::vector<std::uint32_t> instructionsOf(const Listing& listing, const CodeFocus& focus);

CodeFocus focusOnLine(const Listing& listing, LineId line, Side side);

/// The partners that matter, as rows to mark or links to follow: the largest first, and not the focus itself.
std::vector<BlamePartner> mainPartners(const Listing& listing, const CodeFocus& focus, Side side);

/// A strip that says where the focus is, what waits there, what it causes and its counts, with links to other places.
class Inspector : public QWidget {
public:
    Inspector();

    void display(const Run& run, const Listing& listing, const CodeFocus& focus, Side side);
    void clear();

    std::function<void(CodeFocus)> followed;

private:
    struct Column {
        QWidget* widget = nullptr;
        QLabel* title = nullptr;
        QLabel* detail = nullptr;
        QHBoxLayout* links = nullptr;
    };

    void addLink(const Column& column, const QString& text, const QString& toolTip, const CodeFocus& goal);
    void displayPlace(const Listing& listing, const CodeFocus& focus, Side side);
    void displayCounts(const Listing& listing, const CodeFocus& focus);
    void displaySide(const Run& run, const Listing& listing, const CodeFocus& focus, Side side);

    std::array<Column, 4> m_columns;
};

} // namespace wg::ui
