#include "ui/compare/memory_panel.h"

#include "core/base/units.h"
#include "core/compare/memory_changes.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/table_view.h"

namespace wg::ui {
namespace {

using MemoryLine = std::pair<std::string, BothSides<std::int64_t>>;

std::vector<MemoryLine> rowsOf(const Comparison& comparison)
{
    std::vector<MemoryLine> rows;
    if (const std::optional<MemoryChanges> changes = memoryChanges(comparison)) {
        for (const auto& [name, bytes] : changes->peaks)
            rows.emplace_back("Peak, " + std::string(name), bytes);
        for (const OwnerChange& owner : changes->owners)
            rows.emplace_back(owner.describe(), owner.bytes);
    }
    return rows;
}

TableColumn bytesColumn(const QString& title)
{
    return {.title = title, .numeric = true, .width = 104, .unit = "bytes"};
}

} // namespace

MemoryPanel::MemoryPanel(Document& document)
    : m_job(document),
      m_table(new TableView("memory-comparison",
                            {{.title = "Memory", .toolTip = "The peaks, and what holds more or less of them"},
                             bytesColumn("Base"),
                             bytesColumn("New"),
                             bytesColumn("Change")}))
{
    fillWith(m_table);
}

void MemoryPanel::present(const CompareSubject& subject)
{
    if (std::exchange(m_compared, subject.compared) == subject.compared)
        return;
    m_job.start(
        [compared = m_compared](const Run&) { return rowsOf(compared->comparison); },
        [this](const RunPtr&, const std::vector<MemoryLine>& rows) {
            m_table->setPlaceholder("The two runs have not both recorded their memory.");
            m_table->setRows(rows.size(), [rows](int index, int column) -> TableCell {
                const auto& [label, bytes] = rows[static_cast<std::size_t>(index)];
                if (column == 0)
                    return {.text = toQt(label)};
                const std::int64_t value = column == 3 ? bytes[1] - bytes[0] : bytes[column == 1 ? 0 : 1];
                return {.text = toQt(column == 3 ? formatBytesChange(value) : formatBytes(static_cast<double>(value))),
                        .value = static_cast<double>(value)};
            });
        });
}

void MemoryPanel::clear()
{
    m_job.cancel();
    m_table->clear();
    m_compared.reset();
}

} // namespace wg::ui
