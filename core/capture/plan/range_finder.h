#pragma once

#include "core/base/name_pattern.h"
#include "core/capture/plan/loop_counter.h"
#include "core/format/capture_settings.h"
#include "core/format/names/step_names.h"
#include "core/format/source_writer.h"

#include <atomic>

namespace wg {

/// Finds the capture range of --capture-nvtx and --steps from the program's NVTX ranges and launches. It exists before
/// CUDA starts, since a range can begin earlier. Any thread.
class RangeFinder {
public:
    /// What an NVTX range means here. Hand it back when the range ends.
    struct Role {
        bool isCaptured = false;
        std::uint64_t step = 0; ///< Tells one step's range from all others; 0 if it is none.
    };

    RangeFinder(const CaptureSettings& settings, SourceWriter& out);

    bool isInside() const { return m_isInside; }

    /// Whether the last step is past.
    bool isOver() const;

    Role rangeBegins(const std::string& name);
    void rangeEnds(Role role);

    /// Whether steps are counted by launches, as they are with --step-kernel, and until the program marks one.
    bool needsLaunches() const { return m_needsLaunches; }

    /// `symbol` is null for a graph.
    void launched(const void* handle, const char* symbol);
    void waited();

    /// Why nothing was inside, to follow "because".
    std::string whyNeverInside() const;

private:
    bool marksStep(const std::string& name);
    void guessStep(const void* handle, const char* symbol);
    void update();

    const CaptureSettings& m_settings;
    SourceWriter& m_out;
    const NamePattern m_captured;
    const NamePattern m_stepRange;
    const NamePattern m_stepKernel;
    std::atomic<bool> m_isInside = false;
    std::atomic<bool> m_needsLaunches;

    mutable std::mutex m_mutex;
    std::uint64_t m_openCaptured = 0;
    std::uint64_t m_lastStep = 0;
    bool m_isStepOpen = false;
    std::optional<StepName> m_series;
    std::uint64_t m_stepsBegun = 0;
    std::uint64_t m_lateSteps = 0; ///< By how many the steps are put off, because the loop was found too late.
    std::unordered_map<const void*, bool> m_isStepKernel; ///< By handle.
    LoopCounter m_loop;
    const void* m_anchor = nullptr;
};

} // namespace wg
