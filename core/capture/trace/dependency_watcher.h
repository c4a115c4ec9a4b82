#pragma once

#include "core/capture/context/collect_context.h"

#include <optional>

namespace wg {

/// Notes which stream and which event each record, wait and synchronisation is about, for the trace's records of
/// those calls. It uses callbacks on these few calls alone. CUPTI's activity kinds SYNCHRONIZATION and CUDA_EVENT give
/// the same facts, but they triple the cost of tracing a launch-bound program.
class DependencyWatcher {
public:
    explicit DependencyWatcher(CollectContext& context);

private:
    struct Call {
        const CUpti_CallbackData& data;
        bool perThreadStream;
    };

    /// Calls `handler(call, parameters)` at one end of each driver function with this prefix.
    template <class Parameters>
    void watch(std::string_view prefix, CUpti_ApiCallbackSite site, const auto& handler);

    void note(const Call& call, std::optional<CUstream> stream, CUevent awaited = nullptr);
    std::optional<std::uint32_t> idOf(const Call& call, CUstream stream) const;
    std::uint32_t argumentsOf(std::uint32_t stream);

    CollectContext& m_context;
    RecentIds m_lastRecords; ///< By event: the correlation id of the call that last recorded it.
    RecentIds m_arguments;   ///< By stream id.
};

} // namespace wg
