#include "core/base/system/file.h"
#include "core/load/nsight/database.h"
#include "tests/fuzz/mutations.h"
#include "tests/fuzz/read_file.h"
#include "tests/support/test_files.h"

#include <array>

namespace wg::fuzz {
namespace {

std::string seed(const std::string& name)
{
    return *readFile(test::sourcePath("tests/fuzz/seeds/" + name));
}

bool readTrace(std::string_view input)
{
    return readEverything(input) != nullptr;
}

std::vector<std::string> databaseSeeds()
{
    const std::string path = scratchFile("database");
    Database::openToWrite(path).execute(seed("nsight.sql"));
    return {*readFile(path)};
}

void changeCell(Database& database, Random& random)
{
    std::vector<std::string> tables;
    for (Statement row = database.prepare("SELECT name FROM sqlite_master"); row.step();)
        tables.emplace_back(row.text(0));
    const std::string table = tables.empty() ? "none" : tables[random() % tables.size()];
    const auto columns = database.columnsOf(table);
    if (columns.empty())
        return;
    const std::string column = *std::next(columns.begin(), static_cast<std::ptrdiff_t>(random() % columns.size()));
    constexpr std::array odd{"NULL", "''", "x'ff001b'", "1e308", "-0.5", "'text'"};
    const std::string value = random() % 4 == 0 ? odd.at(random() % odd.size())
                                                : std::to_string(static_cast<std::int64_t>(edgeNumber(random)));
    database.execute("UPDATE " + table + " SET \"" + column + "\" = " + value +
                     (random() % 2 == 0 ? " WHERE rowid = 1" : ""));
}

/// Changed bytes mostly test SQLite. Changed values test the importer.
std::string mutateDatabase(std::string file, Random& random)
{
    const std::string path = scratchFile("database", file);
    try {
        Database database = Database::openToWrite(path);
        for (auto changes = random() % 8; changes > 0; --changes)
            changeCell(database, random);
    } catch (const DatabaseError&) {
        mutateField(file, random);
        return file;
    }
    file = *readFile(path);
    for (auto changes = random() % 4 == 0 ? 8 : 0; changes > 0; --changes)
        mutateField(file, random);
    return file;
}

} // namespace

Target jsonTarget()
{
    return {"json", [] { return std::vector{seed("pytorch.json"), seed("xla.json")}; }, mutateText, readTrace};
}

Target nsightTarget()
{
    return {"nsight", databaseSeeds, mutateDatabase, readTrace};
}

} // namespace wg::fuzz
