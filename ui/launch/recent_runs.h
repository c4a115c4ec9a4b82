#pragma once

#include "ui/kit/widgets/card.h"

#include <functional>

class QMenu;
class QToolButton;

namespace wg::ui {

class Banner;
class Document;

/// The recordings opened lately that still exist, latest first.
QStringList recentFiles();
void addRecentFile(const QString& path);
void clearRecentFiles();

/// The recordings that come with Warpglass.
QStringList exampleFiles();

/// Recent runs, all others that the window has recorded, and examples: to open with a click, or to clear away.
class RecentRunsCard : public Card {
public:
    RecentRunsCard(Document& document, const std::function<void(const QString& path)>& open);

    void reload();

private:
    QStringList inUse() const;
    void fillCleanUpMenu(QMenu& menu);
    void trash(const QStringList& paths);

    Document& m_document;
    QToolButton* m_cleanUp;
    Banner* m_reminder;
    class TableView* m_view;
    QStringList m_paths;
};

} // namespace wg::ui
