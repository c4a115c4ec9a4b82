#include "core/load/nsight/nsight_payloads.h"

#include "core/format/names/communication.h"

#include <algorithm>
#include <charconv>
#include <utility>

namespace wg {

void NsightPayloads::add(const TraceProcess& process, RangeRecord& range, std::string_view name, std::string_view json)
{
    if (json.empty()) {
        if (isNcclOperation(ncclFunctionOf(name)) && !std::exchange(m_hasNoticed, true))
            m_trace.notices.push_back({"no-nvtx-payloads",
                                       "NCCL's collectives have no sizes and are matched by time, because the export "
                                       "has no NVTX payloads. Export with `nsys export --include-json=true`.",
                                       Severity::Info});
        return;
    }
    Payload payload;
    std::string array = '[' + std::string(json) + ']';
    m_parser.readFields(array, [&](const JsonFields& fields) {
        for (const auto& [key, text] : fields) {
            const bool isNegative = text.starts_with('-');
            std::uint64_t size = 0; // An id has all 64 bits.
            const auto [end, error] =
                std::from_chars(text.data() + (isNegative ? 1 : 0), text.data() + text.size(), size);
            const bool isInteger = error == std::errc() && *end == '\0';
            payload.push_back(isInteger ? PayloadValue{key, {}, static_cast<std::int64_t>(isNegative ? 0 - size : size)}
                                        : PayloadValue{key, text});
        }
    });
    const NcclPayloads::Numbers numbers = m_nccl[&process].describe(name, payload);
    // A capture that missed the making of a communicator, and so its rank, missed an unknown number of its calls too.
    range.sequence = std::ranges::count(payload, argument::rank, &PayloadValue::name) > 0 ? numbers.sequence : 0;
    range.bytes = numbers.bytes;
    ArgumentsRecord arguments;
    for (const PayloadValue& value : payload)
        arguments.add(m_trace.names.id(value.name), value.text.empty() ? 0 : m_trace.names.id(value.text),
                      value.number);
    range.arguments = payload.empty() ? 0 : m_trace.argumentsId(arguments);
}

} // namespace wg
