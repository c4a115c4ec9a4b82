#pragma once

#include "core/analysis/hotspots/listing.h"

#include <QStackedWidget>

#include <array>
#include <functional>

namespace wg::ui {

class TableView;

/// One function's wasteful accesses, its loops and its opcode mix, of which one shows at a time, in this order.
class CountTables : public QStackedWidget {
public:
    CountTables();

    /// A null listing empties them.
    void setListing(const RunPtr& run, const ListingPtr& listing);

    std::function<void(std::uint32_t instruction)> chosen;

private:
    enum Which : int { Accesses, Loops, Opcodes };

    std::array<TableView*, 3> m_tables;
    std::array<std::vector<std::uint32_t>, 3> m_instructions; ///< Where each row leads.
};

} // namespace wg::ui
