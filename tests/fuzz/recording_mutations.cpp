#include "core/format/compression.h"
#include "core/store/intake/run_builder.h"
#include "tests/fuzz/mutations.h"
#include "tests/fuzz/recording_bytes.h"

#include <algorithm>
#include <array>
#include <limits>

namespace wg::fuzz {
namespace {

std::string varint(std::uint64_t value)
{
    std::string bytes;
    for (; value >= 0x80; value >>= 7)
        bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
}

std::uint64_t takeVarint(std::string_view& bytes)
{
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<std::uint8_t>(bytes.front());
        bytes.remove_prefix(1);
        value |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/// A payload taken apart, with no knowledge of its record's type.
struct Columns {
    explicit Columns(std::string_view payload) : count(takeVarint(payload))
    {
        while (!payload.empty()) {
            const std::uint64_t size = takeVarint(payload);
            payload.remove_prefix(columns.emplace_back(payload.substr(0, size)).size());
        }
    }

    std::string payload() const
    {
        std::string bytes = varint(count);
        for (const std::string& column : columns)
            bytes += varint(column.size()) + column;
        return bytes;
    }

    std::uint64_t count;
    std::vector<std::string> columns;
};

void mutateNumbers(std::string& column, Random& random)
{
    std::vector<std::uint64_t> values;
    for (std::string_view rest = column; !rest.empty();)
        values.push_back(takeVarint(rest));
    std::uint64_t& value = values[random() % values.size()];
    const auto choice = random() % 8;
    if (choice == 0)
        std::ranges::fill(values, edgeNumber(random));
    else if (choice == 1)
        value ^= 1 + random() % 3;
    else
        value = choice == 2 ? values[random() % values.size()] : edgeNumber(random);
    column.clear();
    for (const std::uint64_t each : values)
        column += varint(each);
}

template <class Real>
void mutateReals(std::string& column, std::size_t first, Random& random)
{
    using Limits = std::numeric_limits<Real>;
    constexpr std::array<Real, 7> odd{
        Limits::quiet_NaN(), Limits::infinity(), Limits::max(), Limits::lowest(), Limits::denorm_min(), 0, -1};
    const Real value = odd.at(random() % odd.size());
    const std::string_view bytes(reinterpret_cast<const char*>(&value), sizeof value);
    for (std::size_t at = first; at + bytes.size() <= column.size(); at += bytes.size() * (1 + random() % 8))
        column.replace(at, bytes.size(), bytes);
}

void mutatePayload(Chunk& chunk, Random& random)
{
    Columns table(chunk.payload);
    if (table.columns.empty())
        return;
    std::string& column = table.columns[random() % table.columns.size()];
    const bool last = &column == &table.columns.back();
    const auto choice = random() % 32;
    if (choice == 0 || column.empty()) {
        table.columns.pop_back();
    } else if (choice == 1) {
        table.count = random() % (table.count | 1);
    } else if (choice == 2 && chunk.payload.size() < 4096) {
        table.count *= 2;
        for (std::string& each : table.columns)
            each += each;
    } else if (last && chunk.type == ChunkType::TrackPoints) {
        mutateReals<float>(column, 0, random);
    } else if (last && chunk.type == ChunkType::Measurements) {
        mutateReals<double>(column, 1, random);
    } else if (choice == 3 || column.size() / 16 > table.count) {
        mutateField(column, random);
    } else {
        mutateNumbers(column, random);
    }
    chunk.payload = table.payload();
}

/// A frame whose checksums are right, around compressed bytes that are not.
std::string badlyCompressed(Chunk chunk, Random& random)
{
    std::string stored = frameCompressed(chunk).substr(sizeof(FrameHeader));
    mutateField(stored, random);
    chunk.payload.resize(chunk.payload.size() + random() % 2);
    return frameChunk(chunk, Compression::Zstd, stored);
}

bool isAccepted(const std::vector<Chunk>& chunks)
{
    RunBuilder builder;
    return std::ranges::all_of(chunks, [&](const Chunk& chunk) { return static_cast<bool>(builder.add(chunk)); });
}

/// Many changes, each kept only if the store still takes the whole. Analysing a run costs far more than storing it.
void mutateWithinRules(std::vector<Chunk>& chunks, Random& random)
{
    for (int tries = 0; tries < 24; ++tries) {
        Chunk& chunk = chunks[random() % chunks.size()];
        const std::string before = chunk.payload;
        mutatePayload(chunk, random);
        if (!isAccepted(chunks))
            chunk.payload = before;
    }
}

} // namespace

std::string mutateRecording(std::string file, Random& random)
{
    std::vector<Chunk> chunks = chunksOf(file);
    if (chunks.size() < 2) {
        mutateField(file, random);
        return file;
    }
    if (random() % 2 == 0 && isAccepted(chunks)) {
        mutateWithinRules(chunks, random);
        return fileOf(chunks);
    }
    const auto anyChunk = [&] { return chunks.begin() + static_cast<std::ptrdiff_t>(random() % chunks.size()); };
    for (auto changes = 1 + random() % 4; changes > 0 && !chunks.empty(); --changes) {
        const auto chunk = anyChunk();
        const auto choice = random() % 64;
        if (choice == 0)
            chunk->source = static_cast<SourceNumber>(edgeNumber(random));
        else if (choice == 1)
            chunk->type = anyChunk()->type;
        else if (choice == 2)
            mutateField(chunk->payload, random);
        else if (choice == 3)
            std::iter_swap(chunk, anyChunk());
        else if (choice < 8)
            chunks.insert(chunk, Chunk(*chunk));
        else if (choice < 12)
            chunks.erase(chunk);
        else
            mutatePayload(*chunk, random);
    }
    if (random() % 32 != 0 || chunks.empty())
        return fileOf(chunks, random() % 8 == 0);
    const Chunk damaged = *anyChunk();
    chunks.pop_back();
    return fileOf(chunks) + badlyCompressed(damaged, random);
}

} // namespace wg::fuzz
