#pragma once

#include "ui/widgets/card.h"

#include <functional>

namespace wg::ui {

/// The recordings opened lately that still exist, latest first.
QStringList recentFiles();
void addRecentFile(const QString& path);
void clearRecentFiles();

/// The recordings that come with Warpglass.
QStringList exampleFiles();

/// Recent runs and examples, to open with a click.
class RecentRunsCard : public Card {
public:
    explicit RecentRunsCard(const std::function<void(const QString& path)>& open);

    void reload();

private:
    class TableView* m_view;
    QStringList m_paths;
};

} // namespace wg::ui
