#pragma once

#include "core/base/system/file.h"

#include <optional>

// A way to reach the process that is writing a file, by that file alone. The socket's name is made from the file's
// inode and lies in Linux's abstract namespace, so it follows a rename and nothing is left behind after a crash. Such a
// name has no permissions: each end checks that the other is the same user, or root.

namespace wg {

/// One connection. A message is one byte, and no call blocks.
class ControlLink {
public:
    explicit ControlLink(UniqueFd socket) : m_socket(std::move(socket)) {}

    /// Nothing if no process of this user's on this machine listens for the file.
    static std::optional<ControlLink> toWriterOf(const std::string& path);

    void send(std::string_view messages);

    /// What has arrived, waiting up to `waitMilliseconds` for the first of it.
    std::string receive(int waitMilliseconds = 0);

    bool isOpen() const { return static_cast<bool>(m_socket); }
    int fd() const { return m_socket.get(); }

private:
    UniqueFd m_socket;
};

/// The writer's end. It has a state of one byte, which every connection gets at once and on each change.
class ControlServer {
public:
    explicit ControlServer(char state) : m_state(state) {}

    /// Does nothing for what is not a regular file, or if the name is taken: the writer then just cannot be reached.
    void listenFor(const std::string& path);
    void adopt(ControlLink link);

    /// The messages that have arrived, from all connections.
    std::string receive();

    char state() const { return m_state; }
    void setState(char state);

private:
    UniqueFd m_socket;
    std::vector<ControlLink> m_links;
    char m_state;
};

} // namespace wg
