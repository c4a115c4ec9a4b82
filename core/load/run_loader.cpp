#include "core/load/run_loader.h"

#include "core/base/system/heap.h"
#include "core/base/units.h"
#include "core/load/chunk_feed.h"
#include "core/model/job/clock_offsets.h"
#include "core/store/column_stock.h"

#include <fmt/format.h>
#include <utility>

namespace wg {

struct RunLoader::State {
    State(std::string file, const LoadOptions& chosen, std::unique_ptr<Input> input)
        : path(std::move(file)), options(chosen), feed(std::move(input)), builder(chosen.range, chosen.mostNames)
    {}

    /// Whether the run, at `used` bytes, will not fit.
    bool outgrows(double used);

    std::string path;
    LoadOptions options;
    double limit = 0;              ///< In bytes.
    std::optional<ChunkFeed> feed; ///< Until finished.
    double fractionRead = 0;
    std::uint64_t bytesRead = 0;
    RunBuilder builder;
    RunPtr finished; ///< Once there is one, the builder is empty.
    std::optional<Refusal> refusal;
};

namespace {

/// Of what is free. The rest is for analysis, the window and other programs.
constexpr int tenthsOfMemory = 7;

/// A run takes this much and so many times its file's size, at most. Real ones take about 5 times their size; the
/// most regular trace that the format can hold takes 1,500 times.
constexpr double memoryForAnyFile = 128 << 20;
constexpr double memoryPerFileByte = 2048;

/// When the run had `share` times as many events as it has now. Past the last of them, they go on at the same pace.
TimeNs timeOfShare(const Run& run, double share)
{
    std::vector<std::pair<TimeNs, std::size_t>> blocks;
    for (const Lane& lane : run.lanes) {
        for (const Row& row : lane.rows) {
            for (const Row::Part& part : row.parts())
                blocks.emplace_back(part.whole.range.begin, part.size);
        }
    }
    std::sort(blocks.begin(), blocks.end());
    const auto reached = [&](double part) {
        double left = part * static_cast<double>(run.eventCount);
        const auto at = std::find_if(blocks.begin(), blocks.end(), [&](const auto& block) {
            return (left -= static_cast<double>(block.second)) < 0;
        });
        return static_cast<double>(at != blocks.end() ? at->first : run.span.end);
    };
    const double beyond = (reached(0.9) - reached(0.1)) / 0.8 * std::max(share - 0.9, 0.0);
    return static_cast<TimeNs>(reached(std::min(share, 0.9)) + beyond);
}

RunLoader::Refusal refuse(const std::string& path, const Run& run, double limit, double used, double fractionRead)
{
    // Streams arrive a little apart and analysis needs room too, so the suggestion stays well inside the limit.
    const TimeNs begin = std::max<TimeNs>(run.span.begin, 0) / millisecond * millisecond;
    const TimeRange fitting{
        begin, std::max(timeOfShare(run, 0.7 * limit / used) / millisecond * millisecond, begin + millisecond)};
    return {fmt::format("{} is too large to open whole: {} of the file needs {} of memory, and the limit here is {}. "
                        "Open a part of it, as with --range {}:{}",
                        path, formatPercent(fractionRead), formatBytes(used), formatBytes(limit),
                        static_cast<double>(fitting.begin) / second, static_cast<double>(fitting.end) / second),
            fitting};
}

RunLoader::Refusal refuseExpansion(const std::string& path, double used, std::uint64_t bytesRead)
{
    return {
        fmt::format("{} is damaged, or was made to exhaust memory: its first {} ask for {}, and the limit is {} plus "
                    "{:.0f} times the size",
                    path, formatBytes(static_cast<double>(bytesRead)), formatBytes(used), formatBytes(memoryForAnyFile),
                    memoryPerFileByte)};
}

} // namespace

bool RunLoader::State::outgrows(double used)
{
    // A run that will plainly not fit is refused early, before it has filled the memory.
    const auto tooLarge = [&] {
        return used > limit ||
               (options.range == TimeRange::all() && used > limit / 10 && used > 2 * limit * fractionRead);
    };
    if (tooLarge() && options.memoryBytes == 0) {
        // The run that this one replaces may have been freed since the limit was set.
        returnFreedMemory();
        // The estimate is on the high side, so not all of it counts as room.
        const double now = (static_cast<double>(freeMemoryBytes()) + 0.8 * used) / 10 * tenthsOfMemory;
        limit = std::max(limit, now);
    }
    return tooLarge();
}

RunLoader::RunLoader(std::unique_ptr<State> state) : m_state(std::move(state)) {}
RunLoader::RunLoader(RunLoader&&) noexcept = default;
RunLoader& RunLoader::operator=(RunLoader&&) noexcept = default;
RunLoader::~RunLoader() = default;

Result<RunLoader> RunLoader::open(const std::string& path, const LoadOptions& options)
{
    return open(std::vector{path}, options);
}

Result<RunLoader> RunLoader::open(const std::vector<std::string>& paths, const LoadOptions& options)
{
    const std::uint64_t memoryBytes =
        options.memoryBytes != 0 ? options.memoryBytes : freeMemoryBytes() / 10 * tenthsOfMemory;
    auto input = openInput(paths, memoryBytes);
    WG_TRY(input);
    auto state = std::make_unique<State>(paths.size() == 1 ? paths.front() : "this job", options, std::move(*input));
    state->limit = static_cast<double>(memoryBytes);
    return RunLoader(std::move(state));
}

RunLoader::Progress RunLoader::advance(DurationNs budgetNs)
{
    State& state = *m_state;
    const TimeNs deadline = steadyClockNs() + budgetNs;
    while (!state.finished) {
        const ChunkFeed::Step step = state.feed->next();
        state.fractionRead = step.fractionRead;
        state.bytesRead = step.bytesRead;
        if (step.state == Input::State::Waiting)
            return Progress::Waiting;
        if (step.state == Input::State::Refused)
            state.refusal = Refusal{step.cause};
        if (step.state == Input::State::Refused || step.state == Input::State::Ended) {
            stop(step.cause);
        } else if (const Status added = step.state == Input::State::Chunk ? state.builder.add(step.decoded) : Status();
                   !added || state.builder.hasEnded()) {
            stop(added.error().message);
        } else if (const auto used = static_cast<double>(state.builder.memoryBytes());
                   used > memoryForAnyFile + memoryPerFileByte * static_cast<double>(state.bytesRead)) {
            state.refusal = refuseExpansion(state.path, used, state.bytesRead);
            stop(state.refusal->message);
        } else if (state.outgrows(used)) {
            state.refusal = refuse(state.path, *snapshot(), state.limit, used, fractionRead());
            stop(state.refusal->message);
        } else if (steadyClockNs() >= deadline) {
            return Progress::Reading;
        }
    }
    return Progress::Finished;
}

void RunLoader::stop(const std::string& cause)
{
    if (m_state->finished)
        return;
    m_state->feed.reset();
    m_state->builder.finish(cause);
    m_state->finished = m_state->builder.snapshot();
    // The builder's buffers lie between the run's blocks, where the allocator would keep them for good.
    m_state->builder = RunBuilder();
    m_state->finished = withClocksAligned(std::move(m_state->finished));
    clearColumnStock();
    returnFreedMemory();
}

double RunLoader::fractionRead() const
{
    return m_state->finished ? 1 : m_state->fractionRead;
}

std::uint64_t RunLoader::bytesRead() const
{
    return m_state->bytesRead;
}

const std::optional<RunLoader::Refusal>& RunLoader::refusal() const
{
    return m_state->refusal;
}

RunPtr RunLoader::snapshot()
{
    return m_state->finished ? m_state->finished : m_state->builder.snapshot();
}

Result<RunPtr> loadRun(const std::string& path, const LoadOptions& options)
{
    return loadRun(std::vector{path}, options);
}

Result<RunPtr> loadRun(const std::vector<std::string>& paths, const LoadOptions& options,
                       const std::function<bool(double)>& onProgress)
{
    auto loader = RunLoader::open(paths, options);
    WG_TRY(loader);
    while (loader->advance(200 * millisecond) == RunLoader::Progress::Reading) {
        if (onProgress && !onProgress(loader->fractionRead()))
            return Error{"reading was cancelled"};
    }
    if (const auto& refusal = loader->refusal())
        return Error{refusal->message};
    loader->stop("it is still being written");
    return loader->snapshot();
}

} // namespace wg
