#include "core/capture/inject/socket_sender.h"

#include "core/format/codec.h"
#include "core/format/framing.h"

#include <cerrno>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

namespace wg {
namespace {

constexpr std::size_t maxQueuedBytes = std::size_t{24} << 20;
constexpr DurationNs sendIntervalNs = 10 * millisecond;
constexpr DurationNs patienceAtFailureNs = 500 * millisecond;

/// 0 for a descriptor that is not a socket.
std::uint64_t socketIdentity(int fd)
{
    struct stat status{};
    return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

} // namespace

Result<std::unique_ptr<SocketSender>> SocketSender::connect(const std::string& path)
{
    UniqueFd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    if (!connection || ::connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        return systemError("cannot reach the recorder");
    return std::unique_ptr<SocketSender>(new SocketSender(std::move(connection)));
}

SocketSender::SocketSender(UniqueFd socket) : m_socket(std::move(socket)), m_identity(socketIdentity(m_socket.get()))
{
    m_thread.emplace("warpglass-send", sendIntervalNs, [this] {
        const std::scoped_lock lock(m_sendMutex);
        sendQueued(sendIntervalNs);
    });
}

void SocketSender::write(Chunk chunk)
{
    if (!m_connected)
        return;
    enqueue(chunk);
    // The recorder must know that this process uses a GPU, and that it ran out of memory, however soon it dies.
    if (chunk.type == ChunkType::Devices) {
        if (const std::unique_lock lock(m_sendMutex, std::try_to_lock); lock)
            sendQueued(0);
    } else if (chunk.type == ChunkType::AllocationFailures && !m_hasWaitedInVain) {
        const std::scoped_lock lock(m_sendMutex);
        sendQueued(patienceAtFailureNs);
        m_hasWaitedInVain = m_sent != m_sending.size();
    }
}

bool SocketSender::isFull() const
{
    return m_queuedBytes > maxQueuedBytes;
}

void SocketSender::countLost(TimeRange range, std::uint64_t count)
{
    const std::scoped_lock lock(m_mutex);
    m_loss.beginNs = m_loss.count == 0 ? range.begin : m_loss.beginNs;
    m_loss.endNs = range.end;
    m_loss.count += count;
}

void SocketSender::enqueue(const Chunk& chunk)
{
    if (isFull() && holdsEvents(chunk.type))
        return countLost({wallClockNs(), wallClockNs()}, recordCount(chunk));
    std::string frame = frameChunk(chunk);
    const std::scoped_lock lock(m_mutex);
    m_queuedBytes += frame.size();
    m_frames.push_back(std::move(frame));
}

std::optional<std::string> SocketSender::nextFrame()
{
    const std::scoped_lock lock(m_mutex);
    if (m_loss.count > 0)
        return frameChunk(encodeOne(std::exchange(m_loss, {.cause = LossCause::SlowReader})));
    if (m_frames.empty())
        return std::nullopt;
    std::string frame = std::move(m_frames.front());
    m_frames.pop_front();
    m_queuedBytes -= frame.size();
    return frame;
}

void SocketSender::sendQueued(DurationNs patienceNs)
{
    while (m_connected) {
        if (m_sent == m_sending.size()) {
            std::optional<std::string> frame = nextFrame();
            if (!frame)
                return;
            m_sending = std::move(*frame);
            m_sent = 0;
        }
        if (!ownsSocket()) {
            m_connected = false;
            return;
        }
        const ssize_t count = send(m_socket.get(), m_sending.data() + m_sent, m_sending.size() - m_sent, MSG_NOSIGNAL);
        pollfd writable{m_socket.get(), POLLOUT, 0};
        if (count >= 0)
            m_sent += static_cast<std::size_t>(count);
        else if (errno != EAGAIN && errno != EINTR)
            m_connected = false;
        else if (poll(&writable, 1, static_cast<int>(patienceNs / millisecond)) == 0)
            return;
    }
}

void SocketSender::finish(DurationNs patienceNs, const std::string& unsentPath)
{
    m_thread.reset();
    const std::scoped_lock lock(m_sendMutex);
    sendQueued(patienceNs);
    if (!m_connected.exchange(false) || m_sent == m_sending.size())
        return;
    std::string unsent = m_sending; // The recorder drops the part of it that it has.
    while (const std::optional<std::string> frame = nextFrame())
        unsent += *frame;
    [[maybe_unused]] const Status left = writeFile(unsentPath, unsent); // Otherwise it reports an abrupt end.
}

void SocketSender::closeAfterFork()
{
    m_connected = false;
    if (ownsSocket())
        m_socket = {};
}

bool SocketSender::ownsSocket() const
{
    return socketIdentity(m_socket.get()) == m_identity;
}

} // namespace wg
