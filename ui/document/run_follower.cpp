#include "ui/document/run_follower.h"

namespace wg::ui {
namespace {

constexpr DurationNs sliceNs = 30 * millisecond;

/// Looking at a file that has not grown costs two system calls, so it is done often. Snapshots come no faster than a
/// screen shows them.
constexpr DurationNs pollNs = 4 * millisecond;
constexpr DurationNs frameNs = 16 * millisecond;

/// A snapshot costs more as the run grows; reading gets at least this many times as long.
constexpr int readingPerSnapshot = 9;

/// While a file is first read, snapshots come further and further apart, up to this: each takes time from reading.
constexpr DurationNs longestOpeningRestNs = 250 * millisecond;

} // namespace

RunFollower::RunFollower(RunLoader loader, std::function<void()> notify)
    : m_loader(std::move(loader)), m_notify(std::move(notify)), m_thread([this] { follow(); })
{}

RunFollower::~RunFollower()
{
    cancel();
    m_thread.join();
}

std::optional<RunFollower::Update> RunFollower::take()
{
    const std::scoped_lock lock(m_mutex);
    return std::exchange(m_update, std::nullopt);
}

void RunFollower::cancel()
{
    const std::scoped_lock lock(m_mutex);
    m_cancelled = true;
    m_wake.notify_one();
}

void RunFollower::publish(Update update)
{
    std::optional<Update> unread(std::move(update));
    {
        const std::scoped_lock lock(m_mutex);
        m_update.swap(unread);
    }
    if (!unread)
        m_notify();
}

void RunFollower::follow()
{
    using Progress = RunLoader::Progress;
    std::uint64_t publishedBytes = 0;
    Progress published = Progress::Reading;
    TimeNs nextSnapshotNs = 0;
    const TimeNs openedNs = steadyClockNs();
    bool hasCaughtUp = false;
    while (published != Progress::Finished) {
        Progress progress = Progress::Finished;
        try {
            progress = m_loader.advance(sliceNs);
        } catch (const std::bad_alloc&) {
            m_loader.stop("there is not enough memory to read the rest");
        }
        const TimeNs beginNs = steadyClockNs();
        const bool changed = m_loader.bytesRead() != publishedBytes || progress != published;
        DurationNs restNs = pollNs;
        if (changed && (progress != Progress::Reading || beginNs >= nextSnapshotNs)) {
            publish({m_loader.snapshot(), progress, m_loader.fractionRead(), m_loader.refusal()});
            publishedBytes = m_loader.bytesRead();
            published = progress;
            const TimeNs endNs = steadyClockNs();
            hasCaughtUp = hasCaughtUp || progress == Progress::Waiting;
            const DurationNs openingRestNs = hasCaughtUp ? 0 : std::min(2 * (endNs - openedNs), longestOpeningRestNs);
            nextSnapshotNs = endNs + std::max((endNs - beginNs) * readingPerSnapshot, openingRestNs);
            restNs = std::clamp(2 * (endNs - beginNs), frameNs, sliceNs);
        }
        std::unique_lock lock(m_mutex);
        if (progress == Progress::Waiting)
            m_wake.wait_for(lock, std::chrono::nanoseconds(restNs), [this] { return m_cancelled; });
        if (m_cancelled) {
            lock.unlock();
            m_loader.stop("reading was cancelled");
        }
    }
}

} // namespace wg::ui
