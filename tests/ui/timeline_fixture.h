#pragma once

#include "tests/support/text_run.h"
#include "tests/ui/harness.h"
#include "ui/timeline/timeline_page.h"
#include "ui/timeline/timeline_widget.h"

#include <QTest>
#include <gmock/gmock.h>

namespace wg::ui::test {

/// The timeline page on screen, with ways to find its lanes by title.
struct ShownTimeline : ShownPage<TimelinePage> {
    explicit ShownTimeline(RunPtr run) : ShownPage(std::move(run)) {}
    explicit ShownTimeline(std::string_view text) : ShownPage(wg::test::runFromText(text)) {}

    TimelineView& view() const { return page.timeline().view(); }

    /// In place of the typical step, on which the page opens.
    void showAllWork() const { view().setHome(std::nullopt); }

    std::vector<std::string> titles() const
    {
        std::vector<std::string> all;
        for (const LaneEntry& entry : view().scene().layout().entries)
            all.push_back(entry.title);
        return all;
    }

    LaneDrawing drawing(std::string_view title) const
    {
        for (LaneDrawing& lane : view().drawList().lanes) {
            if (lane.entry->title == title)
                return std::move(lane);
        }
        throw std::runtime_error("no lane on screen is called " + std::string(title));
    }

    /// In the lane's first row.
    QPoint at(std::string_view title, TimeNs time) const
    {
        return {static_cast<int>(view().area().x(time)), drawing(title).top + 12};
    }
    QPoint header(std::string_view title) const { return {100, drawing(title).top + 12}; }

    std::string name(TypeId type) const { return (*document.run())[(*document.run())[type].name]; }
    std::string pickedName() const { return view().picked() ? name(view().picked()->event.type) : ""; }

    /// Of the details panel and the tool bar, once the background work is done.
    std::string text() const
    {
        waitUntilFilled(page);
        return visibleText(page).toStdString();
    }

    void click(QPoint point, Qt::KeyboardModifiers modifiers = {}) const
    {
        QTest::mouseClick(&view(), Qt::LeftButton, modifiers, point);
    }
    void key(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) const { QTest::keyClick(&view(), key, modifiers); }

    static void drag(QWidget& widget, QPoint from, QPoint to, Qt::KeyboardModifiers modifiers = {})
    {
        QTest::mousePress(&widget, Qt::LeftButton, modifiers, from);
        QMouseEvent move(QEvent::MouseMove, to, widget.mapToGlobal(to), Qt::NoButton, Qt::LeftButton, modifiers);
        QCoreApplication::sendEvent(&widget, &move);
        QTest::mouseRelease(&widget, Qt::LeftButton, modifiers, to);
    }
};

} // namespace wg::ui::test
