#include "core/base/system/file.h"
#include "core/load/json/json_numbers.h"
#include "core/load/json/json_splitter.h"
#include "core/load/nsight/database.h"
#include "core/load/run_loader.h"

#include <gmock/gmock.h>
#include <random>

namespace wg {
namespace {

using testing::HasSubstr;

std::string kernelsJson(int count)
{
    std::string text = R"({"deviceProperties":[{"id":0,"name":"GPU","numSms":8}],"traceEvents":[)";
    for (int i = 0; i < count; ++i) {
        const std::string number = std::to_string(i + 1);
        text += R"({"ph":"X","cat":"kernel","name":"k\n","pid":0,"tid":7,"ts":)" + number +
                R"(.25,"dur":0.5,"args":{"grid":[1,2,3],"correlation":)" + number + "}},\n" +
                R"({"ph":"X","name":"$op","pid":"host","tid":1,"ts":)" + number + R"(,"dur":2e0},)";
    }
    return text + R"({}],"baseTimeNanoseconds":1719853884000000000})";
}

class Import : public testing::Test {
protected:
    std::string save(std::string_view content)
    {
        std::string path = m_folder->file("input");
        EXPECT_TRUE(writeFile(path, content));
        return path;
    }

    /// Every damaged copy opens or is refused by name, and some of each happen.
    void survivesDamage(const std::string& whole, std::string_view alphabet)
    {
        std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed): a failure must repeat
        int opened = 0;
        constexpr int rounds = 400;
        for (int round = 0; round < rounds; ++round) {
            std::string content = whole;
            for (int change = 0; change <= round % 12; ++change) {
                const std::size_t at = random() % content.size();
                content[at] = alphabet.empty() ? static_cast<char>(random()) : alphabet[random() % alphabet.size()];
            }
            if (round % 5 == 0)
                content.resize(random() % content.size());
            const auto run = loadRun(save(content));
            opened += run ? 1 : 0;
            if (!run) {
                ASSERT_THAT(run.error().message, HasSubstr("/input ")) << "round " << round;
            }
        }
        EXPECT_GT(opened, 0);
        EXPECT_LT(opened, rounds);
    }

private:
    Result<TemporaryFolder> m_folder = TemporaryFolder::create();
};

TEST(JsonNumbers, AreExactAndRoundToTheNearest)
{
    EXPECT_EQ(microsecondsToNs("1712195495505583.001"), 1712195495505583001);
    EXPECT_EQ(microsecondsToNs("1.712195495505583001E+15"), 1712195495505583001);
    EXPECT_EQ(microsecondsToNs("13.311999999999999"), 13312);
    EXPECT_EQ(microsecondsToNs("-0.0016"), -2);
    EXPECT_EQ(microsecondsToNs("4e-4"), 0);
    EXPECT_EQ(microsecondsToNs("6e-4"), 1);
    for (const char* text : {"", "-", "nan", "1x", "0x10", "1e", "1e99999", "9223372036854775.807"})
        EXPECT_EQ(microsecondsToNs(text), std::nullopt) << text;
}

TEST_F(Import, SplittingKeepsEveryEventWholeWhateverItsStringsHold)
{
    constexpr auto pieces = std::to_array<std::string_view>({"\\\"", "\\\\", "{", "}", "[", "]", ",", "x", "\xFB"});
    std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed): a failure must repeat
    std::string events;
    std::string text = "[";
    while (text.size() < 3'000'000) {
        std::string event = R"({"a":[{"b":")";
        for (std::size_t left = random() % 40; left > 0; --left)
            event += pieces.at(random() % pieces.size());
        event += "\"}]}";
        events += event + ',';
        text += event + ",\r\n" + std::string(random() % 9, ' ');
    }
    auto stream = TextStream::open(save(text + ']'));
    std::string seen;
    int batches = 0;
    const JsonEnding ending = splitJsonTrace(*stream, [&](std::string_view /*key*/, std::string& array) {
        seen += array.size() > 2 ? array.substr(1, array.size() - 2) + ',' : "";
        ++batches;
        return true;
    });
    EXPECT_EQ(ending, JsonEnding::Whole);
    EXPECT_GT(batches, 10);
    EXPECT_TRUE(seen == events);
}

TEST_F(Import, AFileCutAtAnyByteKeepsTheEventsBeforeTheCut)
{
    const std::string whole = kernelsJson(2);
    std::uint64_t before = 0;
    for (std::size_t size = 1; size < whole.size(); ++size) {
        const auto run = loadRun(save(whole.substr(0, size)));
        const std::uint64_t count = run ? (*run)->eventCount : 0;
        ASSERT_TRUE(count == before || (count == before + 1 && whole[size - 1] == '}')) << size;
        ASSERT_TRUE(!run || (*run)->state == RunState::Cut) << size;
        before = count;
    }
    EXPECT_EQ(before, 4U);
}

TEST_F(Import, DamagedJsonOpensOrIsRefused)
{
    survivesDamage(kernelsJson(4), "{}[]\",:\\-e.9 \xFF");
}

TEST_F(Import, ADamagedDatabaseOpensOrIsRefused)
{
    const std::string path = save("");
    Database::openToWrite(path).execute(R"(
        PRAGMA page_size = 512;
        CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
        INSERT INTO StringIds VALUES (1, '_Z1kv');
        CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, mangledName, gridX);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 60)
        INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT i << 33, (i << 33) + 5, 1 << 24, 1, i FROM n)");
    survivesDamage(*readFile(path), "");
}

TEST_F(Import, ProgressRisesAndReadingCanBeCancelled)
{
    const std::string path = save(kernelsJson(40'000));
    auto loader = RunLoader::open(path);
    std::vector<double> fractions;
    while (loader->advance(0) == RunLoader::Progress::Reading)
        fractions.push_back(loader->fractionRead());
    EXPECT_TRUE(std::ranges::is_sorted(fractions));
    EXPECT_EQ(loader->snapshot()->eventCount, 80'000U);

    auto cancelled = RunLoader::open(path);
    cancelled->advance(0);
    cancelled->stop("reading was cancelled");
    EXPECT_EQ(cancelled->advance(second), RunLoader::Progress::Finished);
    EXPECT_EQ(cancelled->snapshot()->state, RunState::Cut);
}

TEST_F(Import, ATraceTooLargeForMemoryIsRefused)
{
    const auto run = loadRun(save(kernelsJson(40'000)), {.memoryBytes = 1 << 20});
    ASSERT_FALSE(run);
    EXPECT_THAT(run.error().message, HasSubstr("too large for the 1.00 MiB"));
}

} // namespace
} // namespace wg
