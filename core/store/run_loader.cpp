#include "core/store/run_loader.h"

#include "core/base/units.h"
#include "core/format/recording_reader.h"

#include <fmt/core.h>
#include <utility>

namespace wg {

struct RunLoader::State {
    std::string path;
    LoadOptions options;
    RecordingReader reader;
    RunBuilder builder;
    bool finished = false;
    std::optional<Refusal> refusal;
};

namespace {

/// A run that will plainly not fit is refused early, before it has filled the memory.
bool outgrows(double limit, double used, double fractionRead, bool whole)
{
    return used > limit || (whole && used > 2 * limit * fractionRead);
}

RunLoader::Refusal refuse(const std::string& path, TimeRange read, double limit, double used)
{
    // Streams arrive a little apart and analysis needs room too, so the suggestion stays well inside the limit.
    const double lengthNs = std::min(0.7 * limit / used * static_cast<double>(read.length()), 1e17);
    const TimeNs begin = std::max<TimeNs>(read.begin, 0) / millisecond * millisecond;
    const TimeRange fitting{begin, begin + std::max(static_cast<DurationNs>(lengthNs) / millisecond, 1L) * millisecond};
    return {fmt::format("{} is too large for the {} of memory that it may take: {} of it need {}. Open a part of it, "
                        "as with --range {}:{}",
                        path, formatBytes(limit), formatDuration(static_cast<double>(read.length())), formatBytes(used),
                        static_cast<double>(fitting.begin) / second, static_cast<double>(fitting.end) / second),
            fitting};
}

} // namespace

RunLoader::RunLoader(std::unique_ptr<State> state) : m_state(std::move(state)) {}
RunLoader::RunLoader(RunLoader&&) noexcept = default;
RunLoader& RunLoader::operator=(RunLoader&&) noexcept = default;
RunLoader::~RunLoader() = default;

Result<RunLoader> RunLoader::open(const std::string& path, const LoadOptions& options)
{
    auto reader = RecordingReader::open(path);
    WG_TRY(reader);
    auto state = std::make_unique<State>(State{path, options, std::move(*reader), RunBuilder(options.range)});
    if (options.memoryBytes == 0)
        state->options.memoryBytes = freeMemoryBytes() / 10 * 7;
    return RunLoader(std::move(state));
}

RunLoader::Progress RunLoader::advance(DurationNs budgetNs)
{
    State& state = *m_state;
    const TimeNs deadline = steadyClockNs() + budgetNs;
    // Asked before reading: a writer that leaves in between has by then written all that it will.
    const bool beingWritten = state.reader.isBeingWritten();
    const bool whole = state.options.range == TimeRange::all();
    const auto limit = static_cast<double>(state.options.memoryBytes);
    while (!state.finished) {
        const auto read = state.reader.next();
        if (!read) {
            stop(read.error().message);
        } else if (const std::optional<Chunk>& chunk = *read; !chunk) {
            if (beingWritten)
                return Progress::Waiting;
            stop("the recorder was stopped, its disk was full, or the file was not copied whole");
        } else if (const Status added = state.builder.add(*chunk); !added || state.builder.hasEnded()) {
            stop(added.error().message);
        } else if (const auto used = static_cast<double>(state.builder.memoryBytes());
                   used > limit / 10 && outgrows(limit, used, fractionRead(), whole)) {
            state.refusal = refuse(state.path, snapshot()->span, limit, used);
            stop(state.refusal->message);
        } else if (steadyClockNs() >= deadline) {
            return Progress::Reading;
        }
    }
    return Progress::Finished;
}

void RunLoader::stop(const std::string& cause)
{
    if (!std::exchange(m_state->finished, true))
        m_state->builder.finish(cause);
}

double RunLoader::fractionRead() const
{
    const std::uint64_t size = m_state->reader.fileSize();
    return m_state->finished || size == 0 ? 1 : static_cast<double>(bytesRead()) / static_cast<double>(size);
}

std::uint64_t RunLoader::bytesRead() const
{
    return m_state->reader.position();
}

const std::optional<RunLoader::Refusal>& RunLoader::refusal() const
{
    return m_state->refusal;
}

RunPtr RunLoader::snapshot()
{
    return m_state->builder.snapshot();
}

Result<RunPtr> loadRun(const std::string& path, const LoadOptions& options)
{
    auto loader = RunLoader::open(path, options);
    WG_TRY(loader);
    while (loader->advance(second) == RunLoader::Progress::Reading) {
    }
    if (const auto& refusal = loader->refusal())
        return Error{refusal->message};
    loader->stop("it is still being written");
    return loader->snapshot();
}

} // namespace wg
