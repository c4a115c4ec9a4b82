#include "core/capture/inject/nvtx_schemas.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <utility>

namespace wg {
namespace {

constexpr std::size_t mostFields = 64;
constexpr std::size_t longestText = 1024;

struct Scalar {
    std::uint64_t type;
    std::size_t size;
    enum : std::uint8_t { Signed, Unsigned, Real, Text, RegisteredText } form;
};

constexpr auto scalars = std::to_array<Scalar>({
    {NVTX_PAYLOAD_ENTRY_TYPE_CHAR, 1, Scalar::Signed},
    {NVTX_PAYLOAD_ENTRY_TYPE_UCHAR, 1, Scalar::Unsigned},
    {NVTX_PAYLOAD_ENTRY_TYPE_SHORT, 2, Scalar::Signed},
    {NVTX_PAYLOAD_ENTRY_TYPE_USHORT, 2, Scalar::Unsigned},
    {NVTX_PAYLOAD_ENTRY_TYPE_INT, 4, Scalar::Signed},
    {NVTX_PAYLOAD_ENTRY_TYPE_UINT, 4, Scalar::Unsigned},
    {NVTX_PAYLOAD_ENTRY_TYPE_LONG, 8, Scalar::Signed},
    {NVTX_PAYLOAD_ENTRY_TYPE_ULONG, 8, Scalar::Unsigned},
    {NVTX_PAYLOAD_ENTRY_TYPE_LONGLONG, 8, Scalar::Signed},
    {NVTX_PAYLOAD_ENTRY_TYPE_ULONGLONG, 8, Scalar::Unsigned},
    {NVTX_PAYLOAD_ENTRY_TYPE_INT8, 1, Scalar::Signed},
    {NVTX_PAYLOAD_ENTRY_TYPE_UINT8, 1, Scalar::Unsigned},
    {NVTX_PAYLOAD_ENTRY_TYPE_INT16, 2, Scalar::Signed},
    {NVTX_PAYLOAD_ENTRY_TYPE_UINT16, 2, Scalar::Unsigned},
    {NVTX_PAYLOAD_ENTRY_TYPE_INT32, 4, Scalar::Signed},
    {NVTX_PAYLOAD_ENTRY_TYPE_UINT32, 4, Scalar::Unsigned},
    {NVTX_PAYLOAD_ENTRY_TYPE_INT64, 8, Scalar::Signed},
    {NVTX_PAYLOAD_ENTRY_TYPE_UINT64, 8, Scalar::Unsigned},
    {NVTX_PAYLOAD_ENTRY_TYPE_SIZE, 8, Scalar::Unsigned},
    {NVTX_PAYLOAD_ENTRY_TYPE_ADDRESS, 8, Scalar::Unsigned},
    {NVTX_PAYLOAD_ENTRY_TYPE_FLOAT, 4, Scalar::Real},
    {NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE, 8, Scalar::Real},
    {NVTX_PAYLOAD_ENTRY_TYPE_FLOAT32, 4, Scalar::Real},
    {NVTX_PAYLOAD_ENTRY_TYPE_FLOAT64, 8, Scalar::Real},
    {NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, 8, Scalar::Text},
    {NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8, 8, Scalar::Text},
    {NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE, 8, Scalar::RegisteredText},
});

const Scalar* scalarOf(std::uint64_t type)
{
    const auto found = std::ranges::find(scalars, type, &Scalar::type);
    return found != scalars.end() ? &*found : nullptr;
}

template <class T>
T load(const char* bytes, std::size_t size = sizeof(T))
{
    T value{};
    std::memcpy(static_cast<void*>(&value), bytes, size);
    return value;
}

std::string boundedText(const char* text, std::size_t longest)
{
    return text ? std::string(text, strnlen(text, std::min(longest, longestText))) : "";
}

bool isInlineText(std::uint64_t type, std::uint64_t flags)
{
    const Scalar* scalar = scalarOf(type);
    return scalar && scalar->form == Scalar::Text && (flags & NVTX_PAYLOAD_ENTRY_FLAG_POINTER) == 0;
}

std::string shortestText(auto number)
{
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

} // namespace

std::uint64_t NvtxSchemas::add(const void* domain, const nvtxPayloadSchemaAttr_t& schema)
{
    const auto has = [&](std::uint64_t field) { return (schema.fieldMask & field) != 0; };
    const std::scoped_lock lock(m_mutex);
    const std::uint64_t id = idFor(has(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID) ? schema.schemaId : 0);
    if (schema.type != NVTX_PAYLOAD_SCHEMA_TYPE_STATIC || !schema.entries)
        return id;
    const bool isCounted = has(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES) && schema.numEntries != 0;
    const std::size_t packing =
        has(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT) && schema.packAlign != 0 ? schema.packAlign : 8;
    std::vector<Field> fields;
    std::size_t end = 0; // Of the field before; 0 if its size is not known.
    for (std::size_t i = 0; i < std::min(isCounted ? schema.numEntries : SIZE_MAX, mostFields); ++i) {
        const nvtxPayloadSchemaEntry_t& entry = schema.entries[i];
        if (entry.type == NVTX_PAYLOAD_ENTRY_TYPE_INVALID)
            break;
        const Scalar* scalar = scalarOf(entry.type);
        const auto itsEnum = m_enums.find({domain, entry.type});
        const bool isInline = isInlineText(entry.type, entry.flags);
        std::size_t size = isInline                   ? entry.arrayOrUnionDetail
                           : scalar                   ? scalar->size
                           : itsEnum != m_enums.end() ? itsEnum->second.size
                                                      : 0;
        constexpr std::uint64_t indirect = NVTX_PAYLOAD_ENTRY_FLAG_POINTER | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE |
                                           NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE | NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY;
        const bool isText = scalar && scalar->form == Scalar::Text;
        if ((entry.flags & (isText ? NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE
                                   : indirect)) != 0 ||
            (i > 0 && entry.offset == 0 && end == 0))
            size = 0;
        const std::size_t alignment = isInline ? 1 : std::clamp<std::size_t>(size, 1, packing);
        const std::size_t offset = entry.offset != 0 ? entry.offset : (end + alignment - 1) / alignment * alignment;
        end = size != 0 ? offset + size : 0;
        if (size != 0 && (entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_HIDE) == 0)
            fields.push_back(
                {entry.name ? entry.name : "field " + std::to_string(i), entry.type, entry.flags, offset, size});
    }
    m_structs[{domain, id}] = std::move(fields);
    return id;
}

std::uint64_t NvtxSchemas::add(const void* domain, const nvtxPayloadEnumAttr_t& schema)
{
    const std::scoped_lock lock(m_mutex);
    const std::uint64_t id =
        idFor((schema.fieldMask & NVTX_PAYLOAD_ENUM_ATTR_FIELD_SCHEMA_ID) != 0 ? schema.schemaId : 0);
    Enum& added = m_enums[{domain, id}] = {schema.sizeOfEnum <= sizeof(std::int64_t) ? schema.sizeOfEnum : 0};
    for (const nvtxPayloadEnum_t& entry : std::span(schema.entries, schema.entries ? schema.numEntries : 0))
        added.names[static_cast<std::int64_t>(entry.value)] = boundedText(entry.name, longestText);
    return id;
}

PayloadValue NvtxSchemas::valueOf(const void* domain, const Field& field, const char* bytes) const
{
    PayloadValue value{field.name};
    const Scalar* scalar = scalarOf(field.type);
    switch (scalar ? scalar->form : Scalar::Unsigned) {
    case Scalar::Text:
        value.text = isInlineText(field.type, field.flags) ? boundedText(bytes, field.size)
                                                           : boundedText(load<const char*>(bytes), longestText);
        break;
    case Scalar::RegisteredText:
        if (const auto* text = load<const std::string*>(bytes))
            value.text = *text;
        break;
    case Scalar::Real:
        value.text = field.size == sizeof(float) ? shortestText(load<float>(bytes)) : shortestText(load<double>(bytes));
        break;
    default:
        const std::size_t unusedBits = scalar && scalar->form == Scalar::Signed ? 64 - 8 * field.size : 0;
        value.number = load<std::int64_t>(bytes, field.size) << unusedBits >> unusedBits;
    }
    if (const auto itsEnum = m_enums.find({domain, field.type});
        itsEnum != m_enums.end() && itsEnum->second.names.contains(value.number))
        value.text = itsEnum->second.names.at(std::exchange(value.number, 0));
    return value;
}

Payload NvtxSchemas::read(const void* domain, std::span<const nvtxPayloadData_t> payloads, std::string& message) const
{
    Payload values;
    const std::scoped_lock lock(m_mutex);
    for (const nvtxPayloadData_t& payload : payloads) {
        const auto fields = m_structs.find({domain, payload.schemaId});
        if (fields == m_structs.end() || !payload.payload)
            continue;
        for (const Field& field : fields->second) {
            if (field.offset + field.size > payload.size || values.size() == mostFields)
                continue;
            PayloadValue value = valueOf(domain, field, static_cast<const char*>(payload.payload) + field.offset);
            if ((field.flags & NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE) != 0)
                message = std::move(value.text);
            else
                values.push_back(std::move(value));
        }
    }
    return values;
}

Payload NvtxSchemas::read(const void* domain, const nvtxEventAttributes_t& event, std::string& message) const
{
    const auto one = [&](std::uint64_t type) {
        const std::scoped_lock lock(m_mutex);
        return Payload{valueOf(domain, {"payload", type, 0, 0, scalarOf(type)->size},
                               reinterpret_cast<const char*>(&event.payload))};
    };
    switch (event.payloadType) {
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
    case NVTX_PAYLOAD_TYPE_INT64:
        return one(NVTX_PAYLOAD_ENTRY_TYPE_INT64);
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
        return one(NVTX_PAYLOAD_ENTRY_TYPE_UINT32);
    case NVTX_PAYLOAD_TYPE_INT32:
        return one(NVTX_PAYLOAD_ENTRY_TYPE_INT32);
    case NVTX_PAYLOAD_TYPE_DOUBLE:
        return one(NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE);
    case NVTX_PAYLOAD_TYPE_FLOAT:
        return one(NVTX_PAYLOAD_ENTRY_TYPE_FLOAT);
    case NVTX_PAYLOAD_TYPE_EXT:
        // The event holds the address of a list, and in its reserved field the length.
        return read(domain,
                    {reinterpret_cast<const nvtxPayloadData_t*>(event.payload.ullValue),
                     event.payload.ullValue != 0 ? static_cast<std::size_t>(std::max(event.reserved0, 0)) : 0},
                    message);
    default:
        return {};
    }
}

} // namespace wg
