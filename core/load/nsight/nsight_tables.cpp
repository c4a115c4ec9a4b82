#include "core/load/nsight/nsight_tables.h"

#include "core/base/text.h"

#include <algorithm>

namespace wg {

TimeNs timeIn(const Statement& row, int column)
{
    return std::clamp(row.integer(column), -maxTraceTimeNs / 4, maxTraceTimeNs / 4 * 3);
}

DurationNs durationIn(const Statement& row)
{
    return row.isNull(0) || row.isNull(1) ? -1 : timeIn(row, 1) - timeIn(row, 0);
}

NsightTables::NsightTables(const std::string& path, Trace& trace, ImportProgress& progress)
    : m_database(Database::openToRead(path)), m_trace(trace), m_progress(progress)
{}

void NsightTables::forEach(const std::string& table, std::string_view columns,
                           const std::function<void(const Statement&)>& onRow)
{
    const auto present = m_database.columnsOf(table);
    if (present.empty())
        return;
    std::vector<std::string> selected = split(columns, ' ');
    for (std::string& column : selected)
        column = present.contains(column) ? '"' + column + '"' : "NULL";
    for (Statement row = m_database.prepare("SELECT " + join(selected, ",") + " FROM " + table); row.step();) {
        onRow(row);
        if (++m_rowsRead % 4096 == 0)
            m_progress.report(m_rowsExpected > 0 ? static_cast<double>(m_rowsRead) / m_rowsExpected : 0,
                              m_trace.memoryBytes() + m_stringBytes);
    }
}

void NsightTables::prepare(std::initializer_list<const char*> eventTables)
{
    forEach("StringIds", "id value", [this](const Statement& row) {
        m_stringBytes += m_strings.try_emplace(row.integer(0), row.text(1)).first->second.size() + 64;
    });
    m_rowsRead = 0;
    for (const std::string table : eventTables) {
        if (!has(table))
            continue;
        // Counting would read the whole table.
        if (Statement last = m_database.prepare("SELECT max(rowid) FROM " + table); last.step())
            m_rowsExpected += static_cast<double>(last.integer(0));
    }
}

std::string_view NsightTables::string(const Statement& row, int column) const
{
    const auto found = row.isNull(column) ? m_strings.end() : m_strings.find(row.integer(column));
    return found != m_strings.end() ? found->second : std::string_view();
}

} // namespace wg
