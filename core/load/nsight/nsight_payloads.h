#pragma once

#include "core/format/names/nccl_payloads.h"
#include "core/load/json/json_parser.h"
#include "core/load/trace/trace.h"

namespace wg {

/// Turns the NVTX payloads of an export, which are JSON, into the arguments of ranges.
class NsightPayloads {
public:
    explicit NsightPayloads(Trace& trace) : m_trace(trace) {}

    /// Takes every range in the order of the calls. `json` is empty if the range has no payload.
    void add(const TraceProcess& process, RangeRecord& range, std::string_view name, std::string_view json);

private:
    Trace& m_trace;
    JsonParser m_parser;
    std::map<const TraceProcess*, NcclPayloads> m_nccl;
    bool m_hasNoticed = false;
};

} // namespace wg
