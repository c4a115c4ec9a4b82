#include "core/record/receiver.h"

#include "core/format/compression.h"

#include <cerrno>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace wg {

Result<Receiver> Receiver::listen(const std::string& socketPath)
{
    UniqueFd server(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    socketPath.copy(address.sun_path, sizeof address.sun_path - 1);
    if (!server || bind(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        ::listen(server.get(), SOMAXCONN) != 0)
        return systemError("cannot listen on " + socketPath);
    return Receiver(std::move(server));
}

bool Receiver::pump(Listener& listener, DurationNs timeoutNs, int alsoFd)
{
    std::vector<pollfd> watched{{alsoFd, POLLIN, 0}, {m_socket.get(), POLLIN, 0}};
    for (const Connection& connection : m_connections)
        watched.push_back({connection.socket.get(), POLLIN, 0});
    const int ready = poll(watched.data(), watched.size(), static_cast<int>(timeoutNs / millisecond));

    for (std::size_t i = 0; i < m_connections.size(); ++i) {
        if (watched[i + 2].revents != 0 && !readFrom(m_connections[i], listener)) {
            m_connections[i].socket = {};
            listener.disconnected(m_connections[i].source);
        }
    }
    std::erase_if(m_connections, [](const Connection& connection) { return !connection.socket; });
    if (watched[1].revents != 0) {
        while (UniqueFd accepted{accept4(m_socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)})
            m_connections.push_back({std::move(accepted), ++m_lastSource, {}});
    }
    return ready > (watched[0].revents != 0 ? 1 : 0);
}

void Receiver::readClosed(Listener& listener)
{
    for (Connection& connection : m_connections) {
        pollfd state{connection.socket.get(), POLLRDHUP, 0};
        if (poll(&state, 1, 0) != 1)
            continue;
        while (readFrom(connection, listener)) {
        }
        connection.socket = {};
        listener.disconnected(connection.source);
    }
    std::erase_if(m_connections, [](const Connection& connection) { return !connection.socket; });
}

bool Receiver::readFrom(Connection& connection, Listener& listener)
{
    const ssize_t count = read(connection.socket.get(), m_buffer.data(), m_buffer.size());
    if (count <= 0)
        return count < 0 && (errno == EAGAIN || errno == EINTR);
    connection.frames.append({m_buffer.data(), static_cast<std::size_t>(count)});
    while (true) {
        const auto found = connection.frames.next();
        if (!found)
            return false;
        const std::optional<Frame>& frame = *found;
        if (!frame)
            return true;
        auto chunk = unpackFrame(*frame);
        if (!chunk)
            return false;
        chunk->source = connection.source;
        listener.received(std::move(*chunk));
    }
}

} // namespace wg
