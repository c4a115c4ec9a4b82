#include "core/load/trace/trace_waits.h"

#include <algorithm>

namespace wg {

void TraceWaits::complete(Trace& trace, TraceProcess& process)
{
    std::ranges::sort(m_records);
    for (const auto& wait : m_waits) {
        const auto later = std::ranges::lower_bound(m_records, wait);
        if (later != m_records.begin() && (later - 1)->first == wait.first)
            setAwaited(wait.second, (later - 1)->second);
    }
    std::ranges::sort(m_streams);
    std::ranges::sort(m_awaited);
    const auto find = [](const Pairs& pairs, std::uint32_t call) {
        const auto at = std::ranges::lower_bound(pairs, std::pair(call, 0U));
        return call != 0 && at != pairs.end() && at->first == call ? std::optional(at->second) : std::nullopt;
    };
    const std::uint32_t name = trace.names.id(argument::stream);
    for (CallRecord& call : process.calls) {
        if (const auto stream = find(m_streams, call.correlation))
            call.arguments = trace.argumentsId({{name}, {0}, {*stream}});
        call.awaits = find(m_awaited, call.correlation).value_or(0);
    }
    process.record.hasDependencies = true;
    *this = {};
}

} // namespace wg
