#include "core/load/nsight/database.h"

#include "core/base/system/file.h"
#include "core/base/text.h"

#include <fmt/format.h>
#include <sqlite3.h>

namespace wg {
namespace {

constexpr int maxValueBytes = 64 << 20;

[[noreturn]] void throwError(sqlite3* database)
{
    throw DatabaseError{sqlite3_errmsg(database)};
}

} // namespace

Statement::Statement(sqlite3_stmt* statement) : m_statement(statement, sqlite3_finalize) {}

bool Statement::step()
{
    const int result = sqlite3_step(m_statement.get());
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        throwError(sqlite3_db_handle(m_statement.get()));
    return result == SQLITE_ROW;
}

bool Statement::isNull(int column) const
{
    return sqlite3_column_type(m_statement.get(), column) == SQLITE_NULL;
}

std::int64_t Statement::integer(int column) const
{
    return sqlite3_column_int64(m_statement.get(), column);
}

std::string_view Statement::text(int column) const
{
    const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(m_statement.get(), column));
    return {bytes ? bytes : "", static_cast<std::size_t>(sqlite3_column_bytes(m_statement.get(), column))};
}

void Statement::bind(int index, std::nullopt_t /*none*/)
{
    sqlite3_bind_null(m_statement.get(), index);
}

void Statement::bindInteger(int index, std::int64_t value)
{
    sqlite3_bind_int64(m_statement.get(), index, value);
}

void Statement::bind(int index, double value)
{
    sqlite3_bind_double(m_statement.get(), index, value);
}

void Statement::bind(int index, std::string_view text)
{
    std::string valid = validUtf8(text);
    std::erase(valid, '\0'); // SQL's functions would take it for the end.
    if (sqlite3_bind_text64(m_statement.get(), index, valid.data(), valid.size(), SQLITE_TRANSIENT, SQLITE_UTF8) !=
        SQLITE_OK)
        throwError(sqlite3_db_handle(m_statement.get()));
}

void Statement::finishRun()
{
    step();
    sqlite3_reset(m_statement.get());
}

Database::Database(const std::string& path, const char* parameters, int flags) : m_database(nullptr, sqlite3_close_v2)
{
    std::string uri = "file:";
    for (const char c : realPath(path))
        uri += c == '%' || c == '?' || c == '#' ? fmt::format("%{:02X}", static_cast<int>(c)) : std::string(1, c);
    sqlite3* opened = nullptr;
    const int result =
        sqlite3_open_v2((uri + parameters).c_str(), &opened, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
    m_database.reset(opened);
    if (result != SQLITE_OK)
        throwError(opened);
}

Database Database::openToRead(const std::string& path)
{
    Database database(path, "?immutable=1", SQLITE_OPEN_READONLY);
    sqlite3* const handle = database.m_database.get();
    sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    sqlite3_drop_modules(handle, nullptr);
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, maxValueBytes);
    database.execute("PRAGMA cell_size_check = ON");
    return database;
}

Database Database::openToWrite(const std::string& path)
{
    // The caller discards the file after a failure, so it needs no journal.
    Database database(path, "?nolock=1", SQLITE_OPEN_READWRITE);
    database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
    return database;
}

Statement Database::prepare(const std::string& sql)
{
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(m_database.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK)
        throwError(m_database.get());
    return Statement(statement);
}

void Database::execute(const std::string& sql)
{
    if (sqlite3_exec(m_database.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
        throwError(m_database.get());
}

std::set<std::string, std::less<>> Database::columnsOf(const std::string& table)
{
    // This list leaves out generated columns, whose expressions are the file's own code.
    std::set<std::string, std::less<>> columns;
    for (Statement row = prepare("PRAGMA table_info(" + table + ')'); row.step();)
        columns.emplace(row.text(1));
    return columns;
}

} // namespace wg
