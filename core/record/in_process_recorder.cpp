#include "core/record/in_process_recorder.h"

#include "core/capture/context/process_description.h"
#include "core/capture/cupti/live_contexts.h"
#include "core/capture/plan/collector.h"
#include "core/format/recording_writer.h"
#include "core/record/capture_router.h"
#include "core/record/run_description.h"

namespace wg {
namespace {

constexpr SourceNumber thisProcess = 1;
constexpr DurationNs pollIntervalNs = 40 * millisecond;

class Recorder final : public InProcessRecorder, private ChunkSink {
public:
    Recorder(LiveContexts& contexts, TemporaryFolder folder, std::unique_ptr<RecordingWriter> file,
             const CaptureSettings& settings)
        : m_contexts(contexts), m_folder(std::move(folder)), m_file(std::move(file)),
          m_router(std::in_place, *m_file, m_folder->path(), settings)
    {}

    Status begin(const Request& request)
    {
        m_router->out().writeOne(describeRun(request.command, request.settings));
        auto collector = Collector::attach(request.settings, m_out, m_folder->path(), m_contexts);
        WG_TRY(collector);
        m_collector = std::move(*collector);
        m_out.writeOne(describeThisProcess(m_collector->cuptiVersion(), m_collector->recordsDependencies()));
        m_pollThread.emplace("warpglass-poll", pollIntervalNs, [this] { m_collector->poll(); });
        if (const Status committed = m_file->commit(); !committed)
            m_out.notice("output-not-replaced", committed.error().message + '.');
        return {};
    }

    std::vector<NoticeRecord> notices() const override
    {
        const std::scoped_lock lock(m_mutex);
        return m_router ? m_router->notices() : m_finalNotices;
    }

    Status stop() override
    {
        if (!m_file)
            return Error{"the recording has already stopped"};
        const Status finished = m_contexts.synchronize();
        const TimeNs endNs = wallClockNs();
        m_pollThread.reset();
        m_collector->stop(Collector::Then::GoOn);
        m_collector->detach();
        if (!finished)
            m_out.notice("gpu-error", "The last GPU work may be missing: " + finished.error().message + '.');
        m_out.writeOne(GoodbyeRecord{endNs});

        const std::scoped_lock lock(m_mutex);
        m_router->finish();
        m_router->out().writeOne(RunEndRecord{endNs});
        m_finalNotices = m_router->notices();
        m_router.reset();
        m_folder.reset();
        return std::exchange(m_file, nullptr)->status();
    }

private:
    void write(Chunk chunk) override
    {
        const std::scoped_lock lock(m_mutex);
        if (m_router)
            m_router->received(std::move(chunk));
    }

    LiveContexts& m_contexts;
    std::optional<TemporaryFolder> m_folder;
    std::unique_ptr<RecordingWriter> m_file;
    mutable std::mutex m_mutex;
    std::optional<CaptureRouter> m_router;
    std::vector<NoticeRecord> m_finalNotices;
    SourceWriter m_out{*this, thisProcess};
    std::unique_ptr<Collector> m_collector;
    std::optional<BackgroundThread> m_pollThread;
};

} // namespace

Result<std::unique_ptr<InProcessRecorder>> InProcessRecorder::start(Request request, LiveContexts& contexts)
{
    // Work queued earlier would be sampled but not traced.
    WG_TRY(contexts.synchronize());
    auto folder = TemporaryFolder::create();
    WG_TRY(folder);
    auto file = RecordingWriter::prepare(request.outputPath, request.overwrite);
    WG_TRY(file);
    request.settings.startNow();
    auto recorder = std::make_unique<Recorder>(contexts, std::move(*folder), std::move(*file), request.settings);
    WG_TRY(recorder->begin(request));
    return std::unique_ptr<InProcessRecorder>(std::move(recorder));
}

} // namespace wg
