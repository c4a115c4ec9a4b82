#pragma once

#include "core/load/json/text_stream.h"

#include <functional>
#include <string_view>

// simdjson parses whole documents, and a trace can be larger than memory. This cuts a trace into small documents. It
// follows only strings and brackets; whether the pieces are valid JSON is the parser's concern.

namespace wg {

constexpr int maxJsonDepth = 128;
constexpr std::size_t maxJsonValueBytes = std::size_t{64} << 20;
constexpr std::string_view eventsKey = "traceEvents";

enum class JsonEnding : std::uint8_t {
    Whole,
    OpenArray, ///< A bare array of events without its last bracket, which the format allows.
    Cut,
    Malformed,
};

/// Takes a member of the top-level object as an array: a batch of events for `eventsKey`, otherwise the value as the
/// only element. It may change the text, and returns false if that is not JSON.
using JsonPieceHandler = std::function<bool(std::string_view key, std::string& array)>;

/// Throws TraceRefusal past the limits above.
JsonEnding splitJsonTrace(TextStream& stream, const JsonPieceHandler& onPiece);

} // namespace wg
