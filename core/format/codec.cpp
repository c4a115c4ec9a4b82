#include "core/format/codec.h"

#include "core/format/capture_settings.h"
#include "core/format/code_records.h"
#include "core/format/digest_records.h"
#include "core/format/event_records.h"
#include "core/format/memory_records.h"
#include "core/format/metric_records.h"
#include "core/format/pause_protocol.h"
#include "core/format/run_records.h"
#include "core/format/stack_records.h"

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

namespace wg {
namespace {

static_assert(std::endian::native == std::endian::little, "floating-point values are stored as they are in memory");

constexpr std::uint8_t currentVersion = 1;

template <class T>
constexpr bool isList = false;
template <class T>
constexpr bool isList<std::vector<T>> = true;

std::uint64_t zigzag(std::uint64_t bits)
{
    return (bits << 1) ^ (0 - (bits >> 63));
}

std::uint64_t unzigzag(std::uint64_t coded)
{
    return (coded >> 1) ^ (0 - (coded & 1));
}

constexpr std::size_t longestVarint = 10;

/// Returns the end of what it wrote.
inline char* writeVarint(char* at, std::uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = static_cast<char>(value | 0x80);
    *at = static_cast<char>(value);
    return at + 1;
}

void putVarint(std::string& out, std::uint64_t value)
{
    std::array<char, longestVarint> bytes{};
    out.append(bytes.data(), writeVarint(bytes.data(), value));
}

/// Reads from untrusted bytes. After the first overrun it is failed() and gives only zeros.
class Cursor {
public:
    explicit Cursor(std::string_view bytes) : m_at(bytes.data()), m_end(bytes.data() + bytes.size()) {}

    bool failed() const { return m_failed; }
    std::size_t left() const { return static_cast<std::size_t>(m_end - m_at); }

    std::uint64_t varint()
    {
        std::uint64_t value = 0;
        for (int shift = 0; shift < 64 && m_at != m_end; shift += 7) {
            const auto byte = static_cast<std::uint8_t>(*m_at++);
            value |= static_cast<std::uint64_t>(byte & 0x7F) << shift;
            if (byte < 0x80)
                return value;
        }
        return fail();
    }

    /// Calls `take(value)` for up to `most` varints, and stops before the last few bytes or a value of over four bytes.
    /// It first finds where the values in 64 bytes end, so that none waits for the one before and no branch depends on
    /// their lengths.
    [[gnu::always_inline]] void shortVarints(std::size_t most, const auto& take)
    {
        constexpr std::size_t window = 64;
        std::size_t count = 0;
        while (left() >= window + sizeof(std::uint32_t) && most - count >= window) {
            const char* const bytes = m_at;
            std::uint64_t ends = 0;
            for (std::size_t at = 0; at < window; at += 8) {
                std::uint64_t word = 0;
                std::memcpy(&word, bytes + at, sizeof word);
                ends |= ((~word & 0x8080808080808080) * 0x0002040810204081 >> 56) << at;
            }
            unsigned begin = 0;
            for (; ends != 0; ends &= ends - 1, ++count) {
                std::uint32_t word = 0;
                std::memcpy(&word, bytes + begin, sizeof word);
                const std::uint32_t last = ~word & 0x80808080U;
                if (last == 0) [[unlikely]]
                    break;
                word &= last ^ (last - 1);
                take((word & 0x7F) | (word >> 1 & 0x3F80) | (word >> 2 & 0x1FC000) | (word >> 3 & 0xFE00000));
                begin = static_cast<unsigned>(std::countr_zero(ends)) + 1;
            }
            m_at = bytes + begin;
            if (ends != 0 || begin == 0)
                return;
        }
    }

    /// The length of something whose every element takes at least a byte.
    std::size_t length()
    {
        const std::uint64_t value = varint();
        return value <= left() ? value : fail();
    }

    /// The length of a list of texts. An empty one takes a byte here and 32 in memory, so they count as records do.
    std::size_t textCount()
    {
        const std::size_t count = length();
        return (m_texts += count) <= maxRecordsPerChunk ? count : fail();
    }

    std::string_view take(std::size_t count)
    {
        if (count > left())
            count = fail();
        return {std::exchange(m_at, m_at + count), count};
    }

private:
    std::size_t fail()
    {
        m_failed = true;
        m_at = m_end;
        return 0;
    }

    const char* m_at;
    const char* m_end;
    std::size_t m_texts = 0;
    bool m_failed = false;
};

/// `previous` carries the last integer of a delta-coded column.
template <bool Delta, class T>
std::uint64_t codeOf(T value, std::uint64_t& previous)
{
    const auto bits = static_cast<std::uint64_t>(value);
    if constexpr (Delta)
        return zigzag(bits - std::exchange(previous, bits));
    else
        return std::is_signed_v<T> ? zigzag(bits) : bits;
}

template <bool Delta, class T>
void putValue(std::string& out, const T& value, std::uint64_t& previous)
{
    if constexpr (isList<T>) {
        putVarint(out, value.size());
        for (const auto& element : value)
            putValue<Delta>(out, element, previous);
    } else if constexpr (std::is_same_v<T, std::string>) {
        putVarint(out, value.size());
        out += value;
    } else if constexpr (std::is_floating_point_v<T>) {
        out.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
        putVarint(out, codeOf<Delta>(value, previous));
    }
}

template <bool Delta, class T>
[[gnu::always_inline]] inline void setInteger(T& value, std::uint64_t coded, std::uint64_t& previous)
{
    if constexpr (Delta)
        value = static_cast<T>(previous += unzigzag(coded));
    else
        value = static_cast<T>(std::is_signed_v<T> ? unzigzag(coded) : coded);
}

template <bool Delta, class T>
void getValue(Cursor& in, T& value, std::uint64_t& previous)
{
    if constexpr (isList<T>) {
        value.resize(std::is_same_v<T, std::vector<std::string>> ? in.textCount() : in.length());
        for (auto& element : value)
            getValue<Delta>(in, element, previous);
    } else if constexpr (std::is_same_v<T, std::string>) {
        value = in.take(in.length());
    } else if constexpr (std::is_floating_point_v<T>) {
        if (const std::string_view bytes = in.take(sizeof value); !bytes.empty())
            std::memcpy(&value, bytes.data(), bytes.size());
    } else {
        setInteger<Delta>(value, in.varint(), previous);
    }
}

template <class Record>
class ColumnWriter {
public:
    ColumnWriter(std::span<const Record> records, std::string& out) : m_records(records), m_out(out) {}

    void plain(auto... fields) { (column<false>(fields), ...); }
    void delta(auto... fields) { (column<true>(fields), ...); }

private:
    template <bool Delta, class T>
    void column(T Record::* field)
    {
        m_column.clear();
        std::uint64_t previous = 0;
        if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            // Nearly all that a target writes, so it goes straight into the column, a batch at a time.
            std::array<char, 4096> batch; // NOLINT(cppcoreguidelines-pro-type-member-init)
            char* at = batch.data();
            for (const Record& record : m_records) {
                at = writeVarint(at, codeOf<Delta>(record.*field, previous));
                if (at > batch.data() + batch.size() - longestVarint)
                    m_column.append(batch.data(), std::exchange(at, batch.data()));
            }
            m_column.append(batch.data(), at);
        } else {
            for (const Record& record : m_records)
                putValue<Delta>(m_column, record.*field, previous);
        }
        putVarint(m_out, m_column.size());
        m_out += m_column;
    }

    std::span<const Record> m_records;
    std::string& m_out;
    std::string m_column;
};

template <class Record>
class ColumnReader {
public:
    ColumnReader(std::span<Record> records, Cursor& in) : m_records(records), m_in(in) {}

    void plain(auto... fields) { (column<false>(fields), ...); }
    void delta(auto... fields) { (column<true>(fields), ...); }
    bool failed() const { return m_failed || m_in.failed(); }

private:
    template <bool Delta, class T>
    void column(T Record::* field)
    {
        if (m_in.left() == 0)
            return; // Written before this column existed.
        const std::string_view bytes = m_in.take(m_in.length());
        // Only the trace's records and allocations come by the million.
        if constexpr ((std::is_integral_v<T> || std::is_enum_v<T>) &&
                      (requires(Record r) { r.durationNs; } || std::is_same_v<Record, AllocationRecord>)) {
            integers<Delta>(bytes, field);
        } else {
            Cursor values(bytes);
            std::uint64_t previous = 0;
            for (Record& record : m_records)
                getValue<Delta>(values, record.*field, previous);
            m_failed = m_failed || values.failed();
        }
    }

    template <bool Delta, class T>
    [[gnu::flatten]] void integers(std::string_view bytes, T Record::* field)
    {
        std::uint64_t previous = 0;
        Record* next = m_records.data();
        Record* const end = next + m_records.size();
        const auto take = [&](std::uint64_t coded) { setInteger<Delta>(next++->*field, coded, previous); };
        if (bytes.size() == m_records.size()) {
            // A byte for each value, and in many columns always 0, which the records already hold.
            const bool same = !bytes.empty() && bytes.substr(1) == bytes.substr(0, bytes.size() - 1);
            if (same && bytes.front() == 0 && next->*field == T{})
                return;
            unsigned allBits = 0;
            for (const char byte : bytes) {
                allBits |= static_cast<std::uint8_t>(byte);
                take(static_cast<std::uint8_t>(byte));
            }
            m_failed = m_failed || allBits >= 0x80;
            return;
        }
        Cursor values(bytes);
        while (next != end) {
            values.shortVarints(static_cast<std::size_t>(end - next), take);
            if (next != end)
                take(values.varint());
        }
        m_failed = m_failed || values.failed();
    }

    std::span<Record> m_records;
    Cursor& m_in;
    bool m_failed = false;
};

Error unreadable(const Chunk& chunk, const char* problem)
{
    return {"a chunk of type " + std::to_string(static_cast<unsigned>(chunk.type)) + ' ' + problem};
}

} // namespace

template <class Record>
Chunk encode(std::span<const Record> records, SourceNumber source)
{
    Chunk chunk{Record::type, currentVersion, source, {}};
    putVarint(chunk.payload, records.size());
    ColumnWriter<Record> writer(records, chunk.payload);
    Record::columns(writer);
    return chunk;
}

template <class Record>
Result<std::vector<Record>> decode(const Chunk& chunk)
{
    if (chunk.version != currentVersion)
        return unreadable(chunk, "is from a newer Warpglass");
    Cursor in(chunk.payload);
    const std::size_t count = in.length();
    if (chunk.type != Record::type || count > maxRecordsPerChunk)
        return unreadable(chunk, "is malformed");
    std::vector<Record> records(count);
    ColumnReader<Record> reader(records, in);
    Record::columns(reader);
    if (reader.failed())
        return unreadable(chunk, "is malformed");
    return records;
}

std::uint64_t recordCount(const Chunk& chunk)
{
    return Cursor(chunk.payload).length();
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define WG_CODEC(Record)                                                                                               \
    template Chunk encode<Record>(std::span<const Record>, SourceNumber);                                              \
    template Result<std::vector<Record>> decode<Record>(const Chunk&)
// NOLINTEND(bugprone-macro-parentheses)

WG_CODEC(RunStartRecord);
WG_CODEC(RunEndRecord);
WG_CODEC(ProcessRecord);
WG_CODEC(ThreadRecord);
WG_CODEC(DeviceRecord);
WG_CODEC(StringRecord);
WG_CODEC(NoticeRecord);
WG_CODEC(LossRecord);
WG_CODEC(BlockingStreamRecord);
WG_CODEC(ShapeRecord);
WG_CODEC(ArgumentsRecord);
WG_CODEC(KernelRecord);
WG_CODEC(TransferRecord);
WG_CODEC(CallRecord);
WG_CODEC(RangeRecord);
WG_CODEC(AllocationRecord);
WG_CODEC(TensorTotalsRecord);
WG_CODEC(AllocationFailureRecord);
WG_CODEC(FunctionRecord);
WG_CODEC(InstructionCountsRecord);
WG_CODEC(SampleIntervalRecord);
WG_CODEC(CubinRecord);
WG_CODEC(PhaseRecord);
WG_CODEC(SourceFileRecord);
WG_CODEC(TrackRecord);
WG_CODEC(TrackPointRecord);
WG_CODEC(MetricRecord);
WG_CODEC(MeasurementRecord);
WG_CODEC(UnmeasuredRecord);
WG_CODEC(FrameRecord);
WG_CODEC(StackRecord);
WG_CODEC(HostSampleRecord);
WG_CODEC(ExchangeRecord);
WG_CODEC(RankTotalRecord);
WG_CODEC(DigestRecord);
WG_CODEC(GoodbyeRecord);
WG_CODEC(ProgressRecord);
WG_CODEC(PauseFollowedRecord);
WG_CODEC(CaptureSettings);

} // namespace wg
