#pragma once

#include "core/base/system/background_thread.h"
#include "core/format/source_writer.h"

#include <atomic>
#include <memory>
#include <optional>
#include <set>

namespace wg {

struct Nvml;

/// Samples NVML for the GPUs that the run uses. It needs no permission, and runs in the recorder, not the target.
class Telemetry {
public:
    explicit Telemetry(SourceWriter& out);
    Telemetry(const Telemetry&) = delete;
    Telemetry& operator=(const Telemetry&) = delete;
    ~Telemetry();

    /// A profiled process has made a context on this GPU. NVML numbers GPUs differently, so they are matched by UUID.
    void watch(const DeviceRecord& device, SourceNumber source);
    void forget(SourceNumber source);

    /// How many of the program's own processes use a GPU without being recorded.
    void setUnrecordedProcesses(std::size_t count) { m_unrecorded = count; }

private:
    class Gpu;

    struct Watched {
        DeviceRecord device;
        std::set<SourceNumber> sources;
    };

    bool startNvml();
    void sample();

    SourceWriter& m_out;
    std::atomic<std::size_t> m_unrecorded = 0;
    std::mutex m_mutex;
    std::vector<Watched> m_watched;

    std::unique_ptr<Nvml> m_nvml;
    bool m_nvmlTried = false;
    std::vector<std::unique_ptr<Gpu>> m_gpus; ///< In the order of m_watched.
    std::optional<BackgroundThread> m_thread;
};

} // namespace wg
