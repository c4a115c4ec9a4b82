#pragma once

#include "core/format/names/nccl_payloads.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtPayload.h>

#include <mutex>
#include <span>

namespace wg {

/// The layouts that a program has registered for its NVTX payloads. It reads the numbers, enums and strings of a
/// struct of fixed size, and leaves out arrays, unions and nested structs. Any thread.
class NvtxSchemas {
public:
    /// Both return the id by which payloads refer to it.
    std::uint64_t add(const void* domain, const nvtxPayloadSchemaAttr_t& schema);
    std::uint64_t add(const void* domain, const nvtxPayloadEnumAttr_t& schema);

    /// A field that is marked as the event's message goes to `message`.
    Payload read(const void* domain, std::span<const nvtxPayloadData_t> payloads, std::string& message) const;

    /// The same for the payload of an ordinary event, which may also be a single number.
    Payload read(const void* domain, const nvtxEventAttributes_t& event, std::string& message) const;

private:
    using Key = std::pair<const void*, std::uint64_t>;

    struct Field {
        std::string name;
        std::uint64_t type = 0;
        std::uint64_t flags = 0;
        std::size_t offset = 0;
        std::size_t size = 0;
    };

    struct Enum {
        std::size_t size = 0;
        std::map<std::int64_t, std::string> names;
    };

    std::uint64_t idFor(std::uint64_t wanted) { return wanted != 0 ? wanted : ++m_lastId; }
    PayloadValue valueOf(const void* domain, const Field& field, const char* bytes) const;

    mutable std::mutex m_mutex;
    std::map<Key, std::vector<Field>> m_structs;
    std::map<Key, Enum> m_enums;
    std::uint64_t m_lastId = NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START;
};

} // namespace wg
