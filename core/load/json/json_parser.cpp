#include "core/load/json/json_parser.h"

#include "core/base/text.h"
#include "core/load/json/json_numbers.h"

#include <algorithm>
#include <cstring>
#include <simdjson.h>

namespace wg {
namespace {

namespace json = simdjson::ondemand;

struct Field {
    std::string_view key;
    std::string_view JsonEvent::* member;
};

constexpr auto eventFields = std::to_array<Field>({
    {"ph", &JsonEvent::phase},
    {"cat", &JsonEvent::category},
    {"name", &JsonEvent::name},
    {"pid", &JsonEvent::pid},
    {"tid", &JsonEvent::tid},
    {"ts", &JsonEvent::ts},
    {"dur", &JsonEvent::dur},
});

constexpr auto argumentFields = std::to_array<Field>({
    {"name", &JsonEvent::label},
    // PyTorch
    {"device", &JsonEvent::device},
    {"stream", &JsonEvent::stream},
    {"correlation", &JsonEvent::correlation},
    {"bytes", &JsonEvent::bytes},
    {"registers per thread", &JsonEvent::registers},
    {"shared memory", &JsonEvent::sharedBytes},
    {"graph id", &JsonEvent::graph},
    {"wait_on_stream", &JsonEvent::awaitedStream},
    {"wait_on_cuda_event_record_corr_id", &JsonEvent::awaitedCall},
    {"Device Id", &JsonEvent::device},
    {"Device Type", &JsonEvent::deviceType},
    {"Bytes", &JsonEvent::bytes},
    {"Addr", &JsonEvent::address},
    {"Total Allocated", &JsonEvent::totalAllocated},
    {"Total Reserved", &JsonEvent::totalReserved},
    {"size", &JsonEvent::bytes},
    {"Call stack", &JsonEvent::callStack},
    {"Sequence number", &JsonEvent::sequence},
    {"Fwd thread id", &JsonEvent::forwardThread},
    {"Collective name", &JsonEvent::collective},
    {"In msg nelems", &JsonEvent::elementsIn},
    {"Out msg nelems", &JsonEvent::elementsOut},
    {"dtype", &JsonEvent::elementType},
    {"Process Group Name", &JsonEvent::groupName},
    {"Process Group Ranks", &JsonEvent::groupRanks},
    {"Group size", &JsonEvent::groupSize},
    // XLA
    {"correlation_id", &JsonEvent::correlation},
    {"annotation", &JsonEvent::label},
    {"kernel_details", &JsonEvent::kernelDetails},
    {"memcpy_details", &JsonEvent::copyDetails},
    {"memset_details", &JsonEvent::memsetDetails},
    // Our own export
    {"in graph", &JsonEvent::graph},
    {"host pid", &JsonEvent::hostPid},
    {"host thread", &JsonEvent::hostThread},
    {"rank", &JsonEvent::rank},
});

constexpr auto operatorFields = std::to_array<Field>({
    {"Input Dims", &JsonEvent::inputShapes},
    {"Input dims", &JsonEvent::inputShapes},
    {"Input type", &JsonEvent::inputTypes},
    {"Concrete Inputs", &JsonEvent::inputValues},
    {"Input Strides", &JsonEvent::inputStrides},
});

/// Without resolving escapes, which none of the keys above has.
std::string_view keyOf(const json::field& field)
{
    const char* const begin = field.key().raw();
    const char* end = begin;
    while (*end != '"')
        ++end;
    return {begin, end};
}

bool is(json::value& value, json::json_type type)
{
    json::json_type actual{};
    return value.type().get(actual) == simdjson::SUCCESS && actual == type;
}

std::string_view textOf(json::value& value)
{
    std::string_view token = value.raw_json_token();
    while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ')
        token.remove_suffix(1);
    if (token.size() < 2 || token.front() != '"')
        return token == "null" || token == "{" || token == "[" ? std::string_view() : token;
    token = token.substr(1, token.size() - 2);
    if (token.find('\\') == std::string_view::npos)
        return token;
    // PyTorch has written Windows paths without escaping them. Those stay as they are.
    std::string_view resolved;
    return value.get_string().get(resolved) == simdjson::SUCCESS ? resolved : token;
}

template <std::size_t Count>
bool setField(JsonEvent& event, const std::array<Field, Count>& fields, std::string_view key, json::value& value)
{
    for (const Field& field : fields) {
        if (field.key.size() == key.size() && field.key.front() == key.front() && field.key == key) {
            event.*field.member = textOf(value);
            return true;
        }
    }
    return false;
}

void readExtents(json::value& value, std::array<std::uint32_t, 3>& extents)
{
    std::size_t axis = 0;
    for (json::value extent : value.get_array()) {
        if (axis < extents.size())
            extents.at(axis++) = smallNumber(textOf(extent));
    }
}

void readArguments(json::value& arguments, JsonEvent& event)
{
    for (json::field field : arguments.get_object()) {
        const std::string_view key = keyOf(field);
        const auto input = std::ranges::find(operatorFields, key, &Field::key);
        if (key != "grid" && key != "block" && input == operatorFields.end()) {
            setField(event, argumentFields, key, field.value());
        } else if (!is(field.value(), json::json_type::array)) {
            continue;
        } else if (input != operatorFields.end()) {
            json::array array = field.value().get_array();
            event.*input->member = array.raw_json();
        } else {
            readExtents(field.value(), key == "grid" ? event.grid : event.block);
        }
    }
}

/// Most of a trace is flows and the arguments of operators. Both are passed over where the order of keys allows.
bool readEvent(json::value& object, JsonEvent& event, bool readsOperators)
{
    const auto isOperator = [&] { return event.category == "cpu_op" || event.category == "Operator"; };
    for (json::field field : object.get_object()) {
        const std::string_view key = keyOf(field);
        if (setField(event, eventFields, key, field.value())) {
            if (event.phase == "s" || event.phase == "f")
                return false;
        } else if (key == "args" && event.category != "python_function" && (readsOperators || !isOperator()) &&
                   is(field.value(), json::json_type::object)) {
            readArguments(field.value(), event);
        }
    }
    return true;
}

JsonFields fieldsOf(json::value& value)
{
    JsonFields fields;
    if (!is(value, json::json_type::object)) {
        fields[""] = textOf(value);
        return fields;
    }
    for (json::field field : value.get_object()) {
        const std::string key(keyOf(field));
        fields[key] = textOf(field.value());
    }
    return fields;
}

} // namespace

class JsonParser::Reader {
public:
    bool forEach(std::string& array, const auto& onElement)
    {
        try {
            json::document document;
            if (!start(array, document)) {
                // Names are the user's, and profilers copy their bytes into the file unchecked.
                // Doing this for every batch would double the time of an import.
                array = validUtf8(trim(array));
                std::ranges::replace_if(array, [](unsigned char c) { return c < ' '; }, ' ');
                if (!start(array, document))
                    return false;
            }
            for (json::value element : document.get_array())
                onElement(element);
            return true;
        } catch (const simdjson::simdjson_error&) {
            return false;
        }
    }

private:
    bool start(std::string& array, json::document& document)
    {
        const std::size_t size = array.size();
        array.append(simdjson::SIMDJSON_PADDING, ' ');
        if (m_parser.capacity() < size && m_parser.allocate(size + size / 4) != simdjson::SUCCESS)
            throw std::bad_alloc();
        return m_parser.iterate(array.data(), size, array.size()).get(document) == simdjson::SUCCESS;
    }

    json::parser m_parser;
};

JsonParser::JsonParser() : m_reader(std::make_unique<Reader>()) {}
JsonParser::~JsonParser() = default;

bool JsonParser::readEvents(std::string& array, const std::function<void(const JsonEvent&)>& onEvent)
{
    const auto has = [&](std::string_view key) { return memmem(array.data(), array.size(), key.data(), key.size()); };
    const bool readsOperators = has("\"Call stack\"") || has("\"Input ") || has("\"Sequence number\"");
    return m_reader->forEach(array, [&](json::value& element) {
        if (JsonEvent event; is(element, json::json_type::object) && readEvent(element, event, readsOperators))
            onEvent(event);
    });
}

bool JsonParser::readFields(std::string& array, const std::function<void(JsonFields&)>& onElement)
{
    const auto read = [&](json::value& element) {
        JsonFields fields = fieldsOf(element);
        onElement(fields);
    };
    return m_reader->forEach(array, [&](json::value& element) {
        if (!is(element, json::json_type::array)) {
            read(element);
            return;
        }
        for (json::value inner : element.get_array())
            read(inner);
    });
}

} // namespace wg
