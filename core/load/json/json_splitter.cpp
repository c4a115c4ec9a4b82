#include "core/load/json/json_splitter.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/load/trace/import_progress.h"

#include <bit>
#include <cstring>
#include <utility>

namespace wg {
namespace {

constexpr std::size_t readBytes = std::size_t{64} << 10;
constexpr std::size_t batchBytes = std::size_t{32} << 10; // With simdjson's index, it stays in the cache.
constexpr std::size_t lookAhead = 16;
constexpr int endOfFile = -1;

// A word holds eight bytes of text, and a mask has the low bit of each byte that matched.
static_assert(std::endian::native == std::endian::little);
constexpr std::uint64_t eachByte = 0x0101010101010101;

std::uint64_t maskOf(std::uint64_t word, unsigned char wanted)
{
    constexpr std::uint64_t low = 0x7F * eachByte;
    const std::uint64_t difference = word ^ (wanted * eachByte);
    return ~(((difference & low) + low) | difference) >> 7 & eachByte;
}

class Splitter {
public:
    Splitter(TextStream& stream, const JsonPieceHandler& onPiece) : m_stream(stream), m_onPiece(onPiece) {}

    JsonEnding split();

private:
    bool fill();
    int nextToken();
    std::optional<std::string_view> takeValue();
    bool passContainer();
    bool passScalar();
    JsonEnding splitEvents();
    JsonEnding splitMembers();

    TextStream& m_stream;
    const JsonPieceHandler& m_onPiece;
    std::string m_buffer; ///< Spaces follow `m_end`, so that a word can be read at any place before it.
    std::size_t m_valueBegin = 0;
    std::size_t m_at = 0;
    std::size_t m_end = 0;
    bool m_ended = false;
    std::string m_piece;
};

[[noreturn]] void refuseSize()
{
    throw TraceRefusal{"has an event or a value of more than " + formatBytes(maxJsonValueBytes) +
                       ", which is the limit"};
}

/// Reads more, and forgets what lies before the present value.
bool Splitter::fill()
{
    if (m_ended)
        return false;
    if (m_valueBegin > 0)
        std::memmove(m_buffer.data(), m_buffer.data() + m_valueBegin, m_end - m_valueBegin);
    m_at -= m_valueBegin;
    m_end -= std::exchange(m_valueBegin, 0);
    if (m_end > maxJsonValueBytes)
        refuseSize();
    m_buffer.resize(std::max(m_buffer.size(), m_end + readBytes + lookAhead));
    const std::size_t count = m_stream.read({m_buffer.data() + m_end, readBytes});
    m_end += count;
    std::memset(m_buffer.data() + m_end, ' ', lookAhead);
    m_ended = count == 0;
    return !m_ended;
}

/// Commas count as space: writers that were killed, or that append, leave too many or too few.
int Splitter::nextToken()
{
    for (std::size_t passed = 0; passed < maxJsonValueBytes; ++passed, ++m_at) {
        m_valueBegin = m_at;
        if (m_at == m_end && !fill())
            return endOfFile;
        const char c = m_buffer[m_at];
        if (c != ' ' && c != '\n' && c != ',' && c != '\r' && c != '\t')
            return static_cast<unsigned char>(c);
    }
    refuseSize();
}

/// The value at the present token, or nothing if the file ends inside it. The next read ends its life.
std::optional<std::string_view> Splitter::takeValue()
{
    const char first = m_buffer[m_at];
    if (!(first == '{' || first == '[' ? passContainer() : passScalar()))
        return std::nullopt;
    return std::string_view(m_buffer).substr(m_valueBegin, m_at - m_valueBegin);
}

bool Splitter::passScalar()
{
    const bool quoted = m_buffer[m_at++] == '"';
    for (bool escaped = false; m_at < m_end || fill(); ++m_at) {
        const char c = m_buffer[m_at];
        if (!quoted && contains(",]} \t\r\n", {&c, 1}))
            return true;
        if (quoted && c == '"' && !escaped) {
            ++m_at;
            return true;
        }
        escaped = !escaped && c == '\\';
    }
    return false;
}

/// Nearly all of a trace passes through here, so it goes by words.
bool Splitter::passContainer()
{
    int depth = 0;
    std::uint64_t inString = 0;
    while (true) {
        if (m_at + lookAhead > m_end && fill())
            continue;
        if (m_at >= m_end)
            return false;
        const char* const text = m_buffer.data();
        const std::size_t last = m_ended ? m_end - 1 : m_end - lookAhead;
        std::size_t at = m_at;
        while (at <= last) {
            std::uint64_t word = 0;
            std::memcpy(&word, text + at, sizeof word);
            std::size_t step = sizeof word;
            if (const std::uint64_t backslashes = maskOf(word, '\\'); backslashes != 0) [[unlikely]] {
                const int bit = std::countr_zero(backslashes);
                word &= (std::uint64_t{1} << bit) - 1;
                step = static_cast<std::size_t>(bit) / 8 + 2;
            }
            // The product counts the quotes up to each byte.
            const std::uint64_t inside = (maskOf(word, '"') + inString) * eachByte & eachByte;
            inString = inside >> 56;
            const std::uint64_t folded = word | 0x20 * eachByte; // Square brackets become braces.
            const std::uint64_t opens = maskOf(folded, '{');
            for (std::uint64_t left = (opens | maskOf(folded, '}')) & ~inside; left != 0; left &= left - 1) {
                const int bit = std::countr_zero(left);
                depth += static_cast<int>(opens >> bit & 1) * 2 - 1;
                if (depth == 0) {
                    m_at = at + static_cast<std::size_t>(bit) / 8 + 1;
                    return true;
                }
                if (depth > maxJsonDepth)
                    throw TraceRefusal{"nests more than " + std::to_string(maxJsonDepth) +
                                       " levels deep, which is the limit"};
            }
            at += step;
        }
        m_at = at;
    }
}

JsonEnding Splitter::splitEvents()
{
    ++m_at;
    const auto flush = [this] {
        m_piece += ']';
        const bool parsed = m_onPiece(eventsKey, m_piece);
        m_piece = "[";
        return parsed;
    };
    const auto end = [&](JsonEnding ending) { return flush() ? ending : JsonEnding::Malformed; };
    m_piece = "[";
    while (true) {
        const int token = nextToken();
        if (token == endOfFile)
            return end(JsonEnding::OpenArray);
        if (token == ']') {
            ++m_at;
            return end(JsonEnding::Whole);
        }
        const auto event = takeValue();
        if (!event)
            return end(JsonEnding::Cut);
        if (token != '{' && event != "null")
            return end(JsonEnding::Malformed);
        if (m_piece.size() > 1)
            m_piece += ',';
        m_piece += *event;
        if (m_piece.size() >= batchBytes && !flush())
            return JsonEnding::Malformed;
    }
}

JsonEnding Splitter::splitMembers()
{
    const auto unexpected = [](int token) { return token == endOfFile ? JsonEnding::Cut : JsonEnding::Malformed; };
    ++m_at;
    for (int token = nextToken(); token != '}'; token = nextToken()) {
        if (token != '"')
            return unexpected(token);
        const auto quoted = takeValue();
        if (!quoted)
            return JsonEnding::Cut;
        const std::string key(quoted->substr(1, quoted->size() - 2));
        if (token = nextToken(); token != ':')
            return unexpected(token);
        ++m_at;
        if (token = nextToken(); token == endOfFile || (key == eventsKey && token != '['))
            return unexpected(token);
        if (key == eventsKey) {
            if (const JsonEnding ending = splitEvents(); ending != JsonEnding::Whole)
                return ending == JsonEnding::OpenArray ? JsonEnding::Cut : ending;
            continue;
        }
        const auto value = takeValue();
        if (!value)
            return JsonEnding::Cut;
        m_piece.assign("[").append(*value).append("]");
        if (!m_onPiece(key, m_piece))
            return JsonEnding::Malformed;
    }
    ++m_at;
    return JsonEnding::Whole;
}

JsonEnding Splitter::split()
{
    const int token = nextToken();
    if (token != '[' && token != '{')
        return JsonEnding::Malformed;
    const JsonEnding ending = token == '[' ? splitEvents() : splitMembers();
    if (ending != JsonEnding::Whole)
        return ending;
    // A second document would be work that is not shown. Reading on also has gzip verify its checksum.
    const int after = nextToken();
    return after == '{' || after == '[' || after == '"' ? JsonEnding::Malformed : ending;
}

} // namespace

JsonEnding splitJsonTrace(TextStream& stream, const JsonPieceHandler& onPiece)
{
    return Splitter(stream, onPiece).split();
}

} // namespace wg
