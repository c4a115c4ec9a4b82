#pragma once

#include "core/capture/context/collect_context.h"

#include <memory>

namespace wg {

/// The `throughput` collector: PM sampling, which reads one pass of counters for the whole GPU at a fixed interval.
/// It must never run beside PC sampling: together they lose every kernel record.
class ThroughputSampler {
public:
    explicit ThroughputSampler(CollectContext& context);
    ThroughputSampler(const ThroughputSampler&) = delete;
    ThroughputSampler& operator=(const ThroughputSampler&) = delete;
    ~ThroughputSampler();

    void drain();
    void stop();

private:
    class Gpu;

    void contextCreated(CUcontext context);

    CollectContext& m_context;
    std::timed_mutex m_mutex;
    std::map<std::uint32_t, std::unique_ptr<Gpu>> m_gpus; ///< Null where sampling failed.
    bool m_stopped = false;
};

} // namespace wg
