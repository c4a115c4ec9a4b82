#pragma once

#include "core/base/system/pipe.h"
#include "core/format/framing.h"

#include <poll.h>

// How a local `warpglass record --ssh` talks to `warpglass serve` on the other machine: frames on ssh's standard input
// and output. The command travels in them too, so no shell ever sees the program's arguments.

namespace wg {

/// The server's first line: this, its version, and a newline. A login script may print other text before it.
constexpr std::string_view remoteGreeting = "\x7Fwarpglass-serve ";

enum class Message : std::uint16_t {
    // To the server. The two records that begin a session keep their own chunk types.
    Settings = static_cast<std::uint16_t>(ChunkType::Settings),
    Command = static_cast<std::uint16_t>(ChunkType::RunStart),
    Input = 2048, ///< For the program's standard input; empty at its end.
    Signal,       ///< One byte.

    // To the client.
    InputTaken, ///< The client sends no more input until this comes, so a signal never waits behind input.
    Output,
    Recording, ///< The next bytes of the .wgp file.
    Exit,      ///< One byte: the status.

    Control, ///< Both ways: the bytes of the recorder's control socket.

    // To the server.
    SignalAll, ///< One byte. For the program's children too.
    Variable,  ///< NAME=VALUE, before the command.
};

/// Messages in both directions, without ever blocking. SIGPIPE must be blocked or ignored.
class Channel {
public:
    Channel(UniqueFd in, UniqueFd out);

    void send(Message type, std::string_view payload = {});
    std::size_t unsentBytes() const { return m_unsent.size(); }

    /// What to wait for. A side that needs no attention has a negative descriptor.
    pollfd reading() const { return {m_open ? m_in.get() : -1, POLLIN, 0}; }
    pollfd writing() const { return {m_unsent.empty() ? -1 : m_out.get(), POLLOUT, 0}; }

    /// Writes what the other side will take, and returns the bytes that have arrived.
    std::string exchange();

    /// Adds arrived bytes, and returns the whole messages. Damage closes the channel.
    std::vector<Chunk> decode(std::string_view bytes);

    bool isOpen() const { return m_open; }

private:
    UniqueFd m_in;
    UniqueFd m_out;
    std::string m_unsent;
    FrameSplitter m_frames;
    bool m_open = true;
};

void setNonBlocking(int fd);

/// What can be read now; nothing at the end of the stream.
std::optional<std::string> readSome(int fd);

} // namespace wg
