#include "core/base/system/control_socket.h"

#include <array>
#include <cerrno>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

namespace wg {
namespace {

constexpr std::size_t maxLinks = 64;

/// A new socket after `use`, which is bind or connect, with the file's name.
UniqueFd socketFor(const std::string& path, int (*use)(int, const sockaddr*, socklen_t))
{
    struct stat file{};
    if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode))
        return {};
    const std::string name = "warpglass/" + std::to_string(file.st_dev) + '/' + std::to_string(file.st_ino);
    sockaddr_un address{.sun_family = AF_UNIX};
    name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
    UniqueFd made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!made || use(made.get(), reinterpret_cast<const sockaddr*>(&address), length) != 0)
        return {};
    return made;
}

std::optional<uid_t> userAt(const UniqueFd& socket)
{
    ucred peer{};
    socklen_t length = sizeof peer;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0)
        return std::nullopt;
    return peer.uid;
}

} // namespace

std::optional<ControlLink> ControlLink::toWriterOf(const std::string& path)
{
    UniqueFd connected = socketFor(path, connect);
    if (!connected || (geteuid() != 0 && userAt(connected) != geteuid()))
        return std::nullopt;
    return ControlLink(std::move(connected));
}

void ControlLink::send(std::string_view messages)
{
    // If the other end has gone, receive() finds that out, after what it had sent.
    if (m_socket)
        ::send(m_socket.get(), messages.data(), messages.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::string ControlLink::receive(int waitMilliseconds)
{
    pollfd watched{m_socket.get(), POLLIN, 0};
    if (!m_socket || poll(&watched, 1, waitMilliseconds) <= 0)
        return {};
    std::array<char, 256> bytes{};
    const ssize_t count = recv(m_socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count > 0)
        return {bytes.data(), static_cast<std::size_t>(count)};
    if (count == 0 || (errno != EAGAIN && errno != EINTR))
        m_socket = {};
    return {};
}

void ControlServer::listenFor(const std::string& path)
{
    m_socket = socketFor(path, bind);
    if (m_socket && listen(m_socket.get(), maxLinks) != 0)
        m_socket = {};
}

void ControlServer::adopt(ControlLink link)
{
    link.send({&m_state, 1});
    m_links.push_back(std::move(link));
}

std::string ControlServer::receive()
{
    for (std::size_t i = 0; m_socket && i < maxLinks; ++i) {
        UniqueFd accepted(accept4(m_socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (!accepted)
            break;
        if (const auto user = userAt(accepted); (user == geteuid() || user == 0U) && m_links.size() < maxLinks)
            adopt(ControlLink(std::move(accepted)));
    }
    std::string messages;
    for (ControlLink& link : m_links)
        messages += link.receive();
    std::erase_if(m_links, [](const ControlLink& link) { return !link.isOpen(); });
    return messages;
}

void ControlServer::setState(char state)
{
    m_state = state;
    for (ControlLink& link : m_links)
        link.send({&m_state, 1});
}

} // namespace wg
