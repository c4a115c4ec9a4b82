#include "app/python/native/bindings.h"
#include "core/base/system/file.h"
#include "core/base/system/process.h"
#include "core/capture/cupti/live_contexts.h"
#include "core/capture/trace/kernel_tracer.h"
#include "core/format/names/collectors.h"
#include "core/record/in_process_recorder.h"
#include "core/record/metric_catalog.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <mutex>
#include <unistd.h>

namespace wg::python {
namespace {

/// CUPTI serves one client, so the process has one of these. Python sees to it that starts and stops alternate.
/// It is never destroyed: CUDA may be gone by the time that destructors run.
class Engine {
public:
    /// Runs `work` with the engine, alone and without the GIL.
    static auto use(const auto& work)
    {
        Engine& engine = instance();
        return withoutGil([&] {
            if (engine.m_pid != getpid() && engine.m_contexts)
                throw std::runtime_error(
                    "CUDA cannot be used in a process that was forked after it started; use the spawn method");
            const std::scoped_lock lock(engine.m_mutex);
            engine.open();
            return work(engine);
        });
    }

    LiveContexts& contexts() { return *m_contexts; }

    CaptureSettings complete(CaptureSettings settings) const
    {
        if (settings.device >= m_contexts->deviceCount())
            throw std::invalid_argument("there is no GPU " + std::to_string(settings.device) + ": CUDA sees " +
                                        std::to_string(m_contexts->deviceCount()));
        settings.driverVersion = m_contexts->driver().version();
        return settings;
    }

    std::unique_ptr<KernelTracer> tracer;
    std::unique_ptr<InProcessRecorder> recorder;

    /// Keeps it for some seconds more, since another thread may still be inside one of its callbacks.
    void retireRecorder()
    {
        const TimeNs now = steadyClockNs();
        m_retired.erase(m_retired.begin(), m_retired.lower_bound(now - 5 * second));
        m_retired.emplace(now, std::move(recorder));
    }

private:
    static Engine& instance()
    {
        static Engine& engine = *new Engine;
        return engine;
    }

    void open()
    {
        if (m_contexts)
            return;
        if (const std::string folder = environmentValue(captureFolderVariable); !folder.empty() && fileExists(folder))
            throw std::runtime_error(
                "this process is already under `warpglass record`, and CUPTI serves one profiler at a time");
        auto contexts = LiveContexts::open();
        require(contexts);
        m_contexts = std::move(*contexts);
        m_pid = getpid();
    }

    std::mutex m_mutex;
    std::optional<LiveContexts> m_contexts;
    std::multimap<TimeNs, std::unique_ptr<InProcessRecorder>> m_retired;
    pid_t m_pid = 0;
};

/// Returns the metrics that this GPU lacks.
std::vector<std::string> checkSettings(const CaptureSettings& given)
{
    return Engine::use([&](const Engine& engine) {
        const CaptureSettings settings = engine.complete(given);
        const auto catalog = settings.counters ? MetricCatalog::open(settings) : Error{};
        if (!catalog)
            return std::vector<std::string>();
        const auto cost = catalog->costOf(settings.metrics);
        require<std::invalid_argument>(cost);
        return cost->missing;
    });
}

void startTracing()
{
    Engine::use([](Engine& engine) {
        if (!engine.tracer) {
            auto created = KernelTracer::create(engine.complete({}), engine.contexts());
            require(created);
            engine.tracer = std::move(*created);
        }
        require(engine.tracer->start());
    });
}

nb::tuple stopTracing()
{
    const auto round = Engine::use(
        [](const Engine& engine) { return engine.tracer ? engine.tracer->stop() : Error{"no tracer was started"}; });
    require(round);
    nb::list launches;
    std::map<const std::string*, nb::str> names;
    for (const KernelTracer::Launch& launch : round->launches) {
        auto name = names.find(launch.name.get());
        if (name == names.end())
            name = names.emplace(launch.name.get(), toStr(*launch.name)).first;
        launches.append(nb::make_tuple(name->second, launch.startNs, launch.durationNs, launch.device, launch.stream));
    }
    return nb::make_tuple(launches, round->lost);
}

nb::dict toDict(const std::vector<NoticeRecord>& notices)
{
    nb::dict messages;
    for (const NoticeRecord& notice : notices)
        messages[toStr(notice.code)] = toStr(notice.message);
    return messages;
}

nb::dict startRecording(const CaptureSettings& settings, const std::vector<std::string>& command, const nb::bytes& path,
                        bool overwrite)
{
    const std::string outputPath(path.c_str(), path.size());
    return toDict(Engine::use([&](Engine& engine) {
        engine.retireRecorder();
        auto started =
            InProcessRecorder::start({engine.complete(settings), command, outputPath, overwrite}, engine.contexts());
        require(started);
        engine.recorder = std::move(*started);
        return engine.recorder->notices();
    }));
}

nb::dict stopRecording()
{
    return toDict(Engine::use([](const Engine& engine) {
        require(engine.recorder ? engine.recorder->stop() : Error{"no recording was started"});
        return engine.recorder->notices();
    }));
}

} // namespace

void bindCapture(nb::module_& module)
{
    nb::class_<CaptureSettings>(module, "Settings")
        .def(nb::init<>())
        .def_rw("hotspots", &CaptureSettings::hotspots)
        .def_rw("counters", &CaptureSettings::counters)
        .def_rw("sampling_period", &CaptureSettings::samplingPeriodLog2)
        .def_rw("device", &CaptureSettings::device)
        .def_rw("metrics", &CaptureSettings::metrics)
        .def_rw("kernels", &CaptureSettings::kernels)
        .def_rw("excluded_kernels", &CaptureSettings::excludedKernels)
        .def_rw("launch_count", &CaptureSettings::launchCount)
        .def_rw("force_replay", &CaptureSettings::forceReplay)
        .def_rw("no_replay", &CaptureSettings::noReplay)
        .def_rw("replay_budget_ns", &CaptureSettings::replayBudgetNs);
    module.def("choose_collectors", [](CaptureSettings& settings, const std::vector<std::string>& names) {
        require<std::invalid_argument>(chooseCollectors(names, settings));
        require<std::invalid_argument>(checkCollectors(settings));
        if (settings.mpi || settings.openMp || settings.cpu)
            throw std::invalid_argument(
                "mpi, openmp and cpu must be on from the start of a program: use `warpglass record --collect`");
    });
    module.def("check_settings", checkSettings);
    module.def("start_tracing", startTracing);
    module.def("stop_tracing", stopTracing);
    module.def("start_recording", startRecording);
    module.def("stop_recording", stopRecording);
    module.def("flush_l2", [] { Engine::use([](Engine& engine) { require(engine.contexts().flushL2()); }); });
}

} // namespace wg::python
