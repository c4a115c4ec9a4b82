#pragma once

#include "ui/page/page.h"

#include <functional>

namespace wg::ui::test {

/// Runs the event loop until `condition` holds. False if it still does not after a generous time.
[[nodiscard]] bool waitUntil(const std::function<bool()>& condition);

/// Waits until the page has been refreshed and all its jobs have delivered; the test fails if that never happens.
void waitUntilFilled(const Page& page);

/// Shows the widget as an active window the size of a small laptop's, so that it takes clicks and keys.
void showActive(QWidget& widget);

/// The text of every visible label and button under `root`, a line each.
QString visibleText(const QWidget& root);

/// The width below which the page scrolls sideways.
int neededWidth(const Page& page);

/// A page on screen, filled from a run.
template <class PageType>
struct ShownPage {
    explicit ShownPage(RunPtr run)
    {
        document.setRun(std::move(run));
        showActive(page);
        waitUntilFilled(page);
    }

    Document document;
    PageType page{document};
};

} // namespace wg::ui::test
