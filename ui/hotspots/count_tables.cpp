#include "ui/hotspots/count_tables.h"

#include "core/tables/count_tables.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/table_view.h"

namespace wg::ui {
namespace {

const FieldColumns<HotPlace>& accessColumns()
{
    static const FieldColumns<HotPlace> columns(accessFields(), {{"pc_offset", 82}, {"waste"}, {"excess", 96}});
    return columns;
}

const FieldColumns<LoopCost>& loopColumns()
{
    static const FieldColumns<LoopCost> columns(
        loopFields(), {{"place"}, {"kernel_share", 74}, {"iterations", 86}, {"executed", 96}});
    return columns;
}

const FieldColumns<OpcodeCount>& opcodeColumns()
{
    static const FieldColumns<OpcodeCount> columns(opcodeFields(), {{"opcode"}, {"share", 130}, {"executed", 100}});
    return columns;
}

std::uint32_t busiestWith(const Listing& listing, std::string_view opcode)
{
    const auto executed = [&](const ListedInstruction& each) {
        const auto index = static_cast<std::uint32_t>(&each - listing.instructions.data());
        return splitInstruction(listing.sass(index)).opcode == opcode ? each.cost.counts.executed : 0;
    };
    return static_cast<std::uint32_t>(std::ranges::max_element(listing.instructions, {}, executed) -
                                      listing.instructions.begin());
}

} // namespace

CountTables::CountTables()
    : m_tables{new TableView("wasteful-accesses", accessColumns().columns()),
               new TableView("loop-counts", loopColumns().columns()),
               new TableView("opcode-mix", opcodeColumns().columns())}
{
    for (std::size_t which = 0; which < m_tables.size(); ++which) {
        addWidget(m_tables.at(which));
        connect(m_tables.at(which), &TableView::rowChosen, this,
                [this, which](int row) { chosen(m_instructions.at(which).at(static_cast<std::size_t>(row))); });
    }
}

void CountTables::setListing(const RunPtr& run, const ListingPtr& listing)
{
    m_instructions = {};
    if (!listing || !listing->function.counts) {
        for (TableView* table : m_tables) {
            table->clear();
            table->setPlaceholder(listing ? "Its instructions were not counted. Use “Measure this kernel”." : "");
        }
        return;
    }
    std::vector<HotPlace> accesses = wastefulAccesses(listing);
    std::vector<LoopCost> loops = loopCosts(listing);
    std::vector<OpcodeCount> opcodes = opcodeMix(listing);
    for (const HotPlace& access : accesses)
        m_instructions[Accesses].push_back(access.index);
    for (const LoopCost& loop : loops)
        m_instructions[Loops].push_back(loop.loop.head);
    for (const OpcodeCount& opcode : opcodes)
        m_instructions[Opcodes].push_back(busiestWith(*listing, opcode.opcode));
    m_tables[Accesses]->setPlaceholder("No access is uncoalesced, and none has bank conflicts.");
    m_tables[Loops]->setPlaceholder(listing->code->hasSass() ? "It ran no loop." : "This needs its SASS.");
    m_tables[Opcodes]->setPlaceholder("This needs its SASS.");
    m_tables[Accesses]->setRows(m_instructions[Accesses].size(), accessColumns().cells(run, std::move(accesses)));
    m_tables[Loops]->setRows(m_instructions[Loops].size(), loopColumns().cells(run, std::move(loops)));
    m_tables[Opcodes]->setRows(m_instructions[Opcodes].size(), opcodeColumns().cells(run, std::move(opcodes)));
}

} // namespace wg::ui
