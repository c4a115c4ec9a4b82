#include "core/capture/trace/kernel_tracer.h"

#include "core/base/symbol_names.h"
#include "core/capture/cupti/cupti_search.h"
#include "core/capture/cupti/live_contexts.h"
#include "core/capture/trace/activity_trace.h"

#include <algorithm>

namespace wg {
namespace {

/// Reads the trace's chunks back into launches.
class RoundSink final : public ChunkSink {
public:
    void write(Chunk chunk) override
    {
        const std::scoped_lock lock(m_mutex);
        forEachRecord<StringRecord>(chunk, [&](const StringRecord& string) {
            m_strings.push_back(std::make_shared<const std::string>(demangle(string.text)));
        });
        forEachRecord<ShapeRecord>(
            chunk, [&](const ShapeRecord& shape) { m_shapeNames.push_back(m_strings.at(shape.name - 1)); });
        forEachRecord<KernelRecord>(chunk, [&](const KernelRecord& k) {
            m_round.launches.push_back({m_shapeNames.at(k.shape - 1), k.startNs, k.durationNs, k.device, k.stream});
        });
        forEachRecord<LossRecord>(chunk, [&](const LossRecord& loss) { m_round.lost += loss.count; });
    }

    KernelTracer::Round take()
    {
        const std::scoped_lock lock(m_mutex);
        return std::exchange(m_round, {});
    }

private:
    std::mutex m_mutex;
    std::vector<std::shared_ptr<const std::string>> m_strings;
    std::vector<std::shared_ptr<const std::string>> m_shapeNames;
    KernelTracer::Round m_round;
};

class CuptiKernelTracer final : public KernelTracer {
public:
    CuptiKernelTracer(LiveContexts& contexts, const Cupti& cupti)
        : m_contexts(contexts), m_context{{}, cupti, contexts.driver(), m_out}
    {
        m_context.kept.open(0);
    }

    Status start() override
    {
        anchorWallClock(systemClockOffsetNs());
        m_context.clock.align(m_context.cupti);
        WG_TRY(m_trace.start()); // Every time: another profiler may have taken CUPTI's buffers since.
        m_sink.take();
        return m_trace.setGpuWorkEnabled(true);
    }

    Result<Round> stop() override
    {
        const Status finished = m_contexts.synchronize();
        const Status disabled = m_trace.setGpuWorkEnabled(false);
        m_trace.flushFully();
        Round round = m_sink.take();
        WG_TRY(finished);
        WG_TRY(disabled);
        return round;
    }

private:
    LiveContexts& m_contexts;
    RoundSink m_sink;
    SourceWriter m_out{m_sink};
    CollectContext m_context;
    ActivityTrace m_trace{m_context};
};

} // namespace

Result<std::unique_ptr<KernelTracer>> KernelTracer::create(const CaptureSettings& settings, LiveContexts& contexts)
{
    const auto path = findCupti(settings);
    WG_TRY(path);
    const auto cupti = Cupti::load(*path, Cupti::Use::Trace);
    WG_TRY(cupti);
    return std::unique_ptr<KernelTracer>(std::make_unique<CuptiKernelTracer>(contexts, *cupti));
}

} // namespace wg
