#pragma once

#include "core/load/load_options.h"
#include "core/store/intake/run_builder.h"

#include <functional>

namespace wg {

/// Reads a recording into a run, a slice of time at a go, so that the caller can show progress, stop, or follow a
/// file that is still being written. It takes whatever core/load/input.h does: traces, and several files as one job.
class RunLoader {
public:
    enum class Progress : std::uint8_t {
        Reading,  ///< There is more in the file.
        Waiting,  ///< All is read, and a recorder is still writing.
        Finished, ///< The run is Complete or Cut.
    };

    static Result<RunLoader> open(const std::string& path, const LoadOptions& options = {});
    static Result<RunLoader> open(const std::vector<std::string>& paths, const LoadOptions& options = {});

    RunLoader(RunLoader&&) noexcept;
    RunLoader& operator=(RunLoader&&) noexcept;
    ~RunLoader();

    /// Reads for about `budgetNs`. Damage is not an error: it ends the run as Cut, with a notice.
    Progress advance(DurationNs budgetNs);

    /// Ends the run where it is.
    void stop(const std::string& cause);

    /// From 0 to 1, of the file as it is now.
    double fractionRead() const;
    std::uint64_t bytesRead() const;

    /// Set if the run does not fit in memory, or a trace proves unreadable. The loader has then Finished with a run
    /// that is Cut.
    struct Refusal {
        std::string message;
        TimeRange fitting; ///< A range that is likely to fit; empty if no range would help.
    };
    const std::optional<Refusal>& refusal() const;

    RunPtr snapshot();

private:
    struct State;
    explicit RunLoader(std::unique_ptr<State> state);

    std::unique_ptr<State> m_state;
};

/// Reads all that a recording holds now. A run too large for memory is an error.
Result<RunPtr> loadRun(const std::string& path, const LoadOptions& options = {});

/// Calls `onProgress` with the fraction read, a few times a second, and gives up with an error if it returns false.
Result<RunPtr> loadRun(const std::vector<std::string>& paths, const LoadOptions& options = {},
                       const std::function<bool(double)>& onProgress = {});

} // namespace wg
