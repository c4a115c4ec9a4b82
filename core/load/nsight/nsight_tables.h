#pragma once

#include "core/load/nsight/database.h"
#include "core/load/trace/trace.h"

#include <functional>

namespace wg {

// A global id packs a machine, a pid and a tid, the last two in 24 bits each.
constexpr int nsightIdBits = 24;
constexpr std::uint32_t nsightIdMask = (1U << nsightIdBits) - 1;

TimeNs timeIn(const Statement& row, int column);

/// From the first two columns. Negative if either is missing, so that settle() leaves the event out.
DurationNs durationIn(const Statement& row);

/// The tables of an Nsight Systems export. They and their columns come and go with the schema's version and with what
/// was traced: a table that is absent has no rows, and a column that is absent is null.
class NsightTables {
public:
    NsightTables(const std::string& path, Trace& trace, ImportProgress& progress);

    bool has(const std::string& table) { return !m_database.columnsOf(table).empty(); }

    /// `pattern` is for SQL's LIKE, and is never the user's.
    bool hasTableLike(const std::string& pattern)
    {
        return m_database.prepare("SELECT 1 FROM sqlite_master WHERE name LIKE '" + pattern + "'").step();
    }

    /// `columns` are parted by spaces, and the row has them in that order.
    void forEach(const std::string& table, std::string_view columns,
                 const std::function<void(const Statement&)>& onRow);

    /// Reads StringIds, and measures the event tables so as to report progress.
    void prepare(std::initializer_list<const char*> eventTables);

    /// The text whose id is in that column; empty if there is none.
    std::string_view string(const Statement& row, int column) const;

private:
    Database m_database;
    Trace& m_trace;
    ImportProgress& m_progress;
    std::unordered_map<std::int64_t, std::string> m_strings;
    std::uint64_t m_stringBytes = 0;
    double m_rowsExpected = 0;
    std::uint64_t m_rowsRead = 0;
};

} // namespace wg
