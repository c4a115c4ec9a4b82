#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

// The little of SQLite that the Nsight Systems importer and the SQL export need.

namespace wg {

/// Thrown by everything here.
struct DatabaseError {
    std::string message;
};

class Statement {
public:
    /// Goes to the next row, if there is one.
    bool step();

    bool isNull(int column) const;
    std::int64_t integer(int column) const;
    std::uint32_t small(int column) const { return static_cast<std::uint32_t>(integer(column)); }
    std::string_view text(int column) const;

    /// Runs the statement with these values for its parameters. Text is made valid UTF-8.
    void run(const auto&... values)
    {
        int index = 0;
        (bind(++index, values), ...);
        finishRun();
    }

    void bind(int index, std::nullopt_t);
    void bind(int index, std::integral auto value) { bindInteger(index, static_cast<std::int64_t>(value)); }
    void bind(int index, double value);
    void bind(int index, std::string_view text);
    template <class T>
    void bind(int index, const std::optional<T>& value)
    {
        value ? bind(index, *value) : bind(index, std::nullopt);
    }

    /// Runs it with what has been bound.
    void finishRun();

private:
    friend class Database;
    explicit Statement(sqlite3_stmt* statement);
    void bindInteger(int index, std::int64_t value);

    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> m_statement;
};

class Database {
public:
    /// For a file that is not trusted. Nothing is written or locked, and no view or trigger of the file is run.
    static Database openToRead(const std::string& path);

    /// `path` is an empty file.
    static Database openToWrite(const std::string& path);

    Statement prepare(const std::string& sql);
    void execute(const std::string& sql);

    /// None if there is no such table.
    std::set<std::string, std::less<>> columnsOf(const std::string& table);

private:
    Database(const std::string& path, const char* parameters, int flags);

    std::unique_ptr<sqlite3, int (*)(sqlite3*)> m_database;
};

} // namespace wg
