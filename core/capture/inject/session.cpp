#include "core/capture/inject/session.h"

#include "core/base/caught_exceptions.h"
#include "core/base/system/process.h"
#include "core/capture/context/process_description.h"
#include "core/capture/inject/exit_hook.h"
#include "core/capture/inject/other_profilers.h"
#include "core/capture/plan/capture_window.h"
#include "core/format/codec.h"
#include "core/format/pause_protocol.h"

#include <cerrno>
#include <cstdlib>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

namespace wg {
namespace {

constexpr DurationNs pollIntervalNs = 40 * millisecond;
constexpr DurationNs patienceAtExitNs = 2 * second;
constexpr DurationNs patienceAtBareExitNs = second;
constexpr DurationNs patienceInHandlerNs = 3 * second;

std::atomic<Session*> theSession = nullptr;
std::atomic<bool> sessionTried = false;
std::atomic_flag creating; ///< A lock that a forked child can reset.

Result<CaptureSettings> readSettings(const std::string& folder)
{
    auto payload = readFile(folder + '/' + settingsFileName);
    WG_TRY(payload);
    const auto settings = decode<CaptureSettings>({.type = ChunkType::Settings, .payload = std::move(*payload)});
    WG_TRY(settings);
    return settings->at(0);
}

} // namespace

Session::Session(std::string folder, CaptureSettings settings, std::unique_ptr<SocketSender> sender)
    : m_folder(std::move(folder)), m_settings(std::move(settings)), m_sender(std::move(sender)), m_out(*m_sender),
      m_finder(m_settings.findsRange() ? std::make_unique<RangeFinder>(m_settings, m_out) : nullptr),
      m_ranges(
          m_out, *m_sender, [this](TimeRange range) { return wasCapturing(range); }, m_finder.get(),
          [this] { followFinder(); }),
      m_paused(userPauseStart(m_folder) != 0)
{
    m_out.writeOne(describeThisProcess(0, false));
    m_out.writeOne(PauseFollowedRecord{m_paused});
    m_pollThread.emplace("warpglass-poll", pollIntervalNs, [this] { poll(); });
}

Session* Session::obtain()
{
    while (creating.test_and_set())
        std::this_thread::yield();
    const std::unique_ptr<std::atomic_flag, void (*)(std::atomic_flag*)> unlock(&creating, [](auto* f) { f->clear(); });
    if (sessionTried.exchange(true))
        return theSession;

    const std::string folder = environmentValue(captureFolderVariable);
    auto settings = readSettings(folder);
    if (folder.empty() || !settings)
        return nullptr;
    anchorWallClock(settings->clockOffsetNs);
    auto sender = SocketSender::connect(folder + '/' + socketFileName);
    if (!sender)
        return nullptr;
    theSession = new Session(folder, std::move(*settings), std::move(*sender));
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, forgetInChild);
    if (std::atexit(finishAtExit) != 0)
        finishAtExit();
    return theSession;
}

Session* Session::existing()
{
    return theSession.load(std::memory_order_acquire);
}

Session* Session::forParallelCall() noexcept
try {
    if (Session* session = existing())
        return session;
    Session* session = obtain();
    if (session)
        callBeforeBareExit(beforeBareExit);
    return session;
} catch (...) {
    noteCaughtException("starting to record");
    return nullptr;
}

void Session::finishAtExit()
{
    try {
        Session* session = theSession.exchange(nullptr);
        if (!session)
            return;
        if (seemsInSignalHandler()) // The code that it interrupted may hold CUPTI's locks, or ours.
            session->awaitPollThreadsFinish(patienceInHandlerNs);
        else
            session->finish();
    } catch (...) {
        return; // The program's exit must go on.
    }
}

void Session::beforeBareExit()
{
    // This may be a signal handler, or a child of vfork. So the work is the poll thread's, and the wait has an end.
    Session* session = theSession;
    if (session && session->m_pid == getpid())
        session->awaitPollThreadsFinish(patienceAtBareExitNs);
}

void Session::awaitPollThreadsFinish(DurationNs patienceNs)
{
    m_exiting = true;
    const TimeNs deadline = steadyClockNs() + patienceNs;
    while (!m_finished && steadyClockNs() < deadline)
        ::poll(nullptr, 0, 1);
}

void Session::stepDown()
try {
    Session* session = theSession;
    if (!session)
        return;
    const std::scoped_lock lock(session->m_pollMutex);
    if (Collector* collector = session->m_collector.exchange(nullptr)) {
        collector->stop(Collector::Then::GoOn);
        collector->detach();
    }
} catch (...) {
    noteCaughtException("handing CUPTI over");
}

void Session::forgetInChild()
{
    if (Session* inherited = theSession.exchange(nullptr))
        inherited->m_sender->closeAfterFork();
    sessionTried = false;
    creating.clear();
}

void Session::startCollecting()
{
    if (m_collectorWanted.exchange(true))
        return;
    auto collector = Collector::start(m_settings, m_out, m_folder, m_finder.get());
    if (!collector) {
        m_out.notice("trace-unavailable", "No GPU work was traced, because " + collector.error().message + '.',
                     Severity::Error);
        return;
    }
    m_out.writeOne(describeThisProcess((*collector)->cuptiVersion(), (*collector)->recordsDependencies()));
    watchOtherProfilers((*collector)->cuptiVersion(), m_out, stepDown);
    m_collector = collector->release();
    callBeforeBareExit(beforeBareExit);

    // Handlers run in reverse order, and ours must come before those that CUPTI has just registered.
    if (std::atexit(finishAtExit) != 0)
        finishAtExit();
}

bool Session::wasCapturing(TimeRange range) const
{
    if (const Collector* collector = m_collector)
        return collector->wasCapturing(range);
    CaptureWindow window(m_settings);
    if (m_finder)
        window.setInRange(m_finder->isInside());
    return !m_paused && window.isOpenAt(range.end);
}

void Session::writeRanges(std::vector<RangeRecord>& ranges, std::uint64_t lost)
{
    if (ranges.empty() && lost == 0)
        return;
    const TimeNs now = wallClockNs();
    for (RangeRecord& range : ranges)
        range.startNs += m_settings.clockOffsetNs;
    std::erase_if(ranges, [&](const RangeRecord& range) {
        return !wasCapturing({range.startNs, range.startNs + range.durationNs});
    });
    if (lost > 0)
        m_sender->countLost({now - pollIntervalNs, now}, lost);
    m_out.write(ranges);
}

void Session::flush()
{
    m_ranges.flush();
    m_mpi.flush();
    m_openMp.flush();
    m_out.noticeCaughtException();
}

void Session::followFinder()
{
    if (Collector* collector = m_collector)
        collector->followFinder();
}

void Session::poll()
{
    const std::scoped_lock lock(m_pollMutex);
    if (m_exiting)
        return sendRest();
    const bool paused = userPauseStart(m_folder) != 0; // Read first: the collector then sees it too.
    Collector* collector = m_collector;
    if (collector)
        collector->poll();
    flush();
    if (m_paused.exchange(paused) != paused)
        m_out.writeOne(PauseFollowedRecord{paused});
}

void Session::finish()
{
    m_pollThread.reset();
    sendRest();
}

void Session::sendRest()
{
    if (m_finished)
        return;
    Collector* collector = m_collector;
    if (collector)
        collector->stop(Collector::Then::Exit);
    m_ranges.endAll();
    flush();
    m_out.writeOne(GoodbyeRecord{wallClockNs()});
    m_sender->finish(patienceAtExitNs, m_folder + '/' + unsentFileName(static_cast<std::uint32_t>(m_pid)));
    m_finished = true;
}

} // namespace wg
