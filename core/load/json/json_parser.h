#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

// The only user of simdjson. Writers put numbers in quotes as often as not, so every scalar comes as its text, without
// quotes or escapes. An absent one is empty.

namespace wg {

/// An entry of traceEvents. Its texts last until the handler returns.
struct JsonEvent {
    std::string_view phase;
    std::string_view category;
    std::string_view name;
    std::string_view pid;
    std::string_view tid;
    std::string_view ts;
    std::string_view dur;

    // From its args.
    std::string_view label;
    std::string_view device;
    std::string_view stream;
    std::string_view correlation;
    std::string_view bytes;
    std::string_view registers;
    std::string_view sharedBytes;
    std::string_view graph;
    std::string_view awaitedStream;
    std::string_view awaitedCall;
    std::string_view deviceType;
    std::string_view address;
    std::string_view totalAllocated;
    std::string_view totalReserved;
    std::string_view callStack;
    std::string_view inputShapes; ///< These four are arrays, as their JSON text.
    std::string_view inputTypes;
    std::string_view inputValues;
    std::string_view inputStrides;
    std::string_view sequence;
    std::string_view forwardThread;
    std::string_view collective;
    std::string_view elementsIn;
    std::string_view elementsOut;
    std::string_view elementType;
    std::string_view groupName;
    std::string_view groupRanks;
    std::string_view groupSize;
    std::string_view kernelDetails;
    std::string_view copyDetails;
    std::string_view memsetDetails;
    std::string_view hostPid;
    std::string_view hostThread;
    std::string_view rank;
    std::array<std::uint32_t, 3> grid{};
    std::array<std::uint32_t, 3> block{};
};

/// The scalar members of an object. A scalar that stands alone has the empty key.
using JsonFields = std::map<std::string, std::string, std::less<>>;

class JsonParser {
public:
    JsonParser();
    ~JsonParser();

    /// Each takes an array, may change its text, and returns false from where it is not JSON.
    bool readEvents(std::string& array, const std::function<void(const JsonEvent&)>& onEvent);

    /// Takes the elements of an inner array as its own.
    bool readFields(std::string& array, const std::function<void(JsonFields&)>& onElement);

private:
    class Reader;
    std::unique_ptr<Reader> m_reader;
};

} // namespace wg
