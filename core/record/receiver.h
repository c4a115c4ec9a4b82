#pragma once

#include "core/base/system/file.h"
#include "core/base/time.h"
#include "core/format/framing.h"

namespace wg {

/// Accepts a connection from each profiled process, and hands on its chunks under a source number of its own.
class Receiver {
public:
    class Listener {
    public:
        virtual ~Listener() = default;
        virtual void received(Chunk chunk) = 0;
        virtual void disconnected(SourceNumber source) = 0;
    };

    static Result<Receiver> listen(const std::string& socketPath);

    /// Waits until something arrives, `alsoFd` is readable or the time is up. Returns whether something arrived.
    bool pump(Listener& listener, DurationNs timeoutNs, int alsoFd = -1);

    /// Hands on all that is left from processes that have ended, however long that takes.
    void readClosed(Listener& listener);

    std::size_t openConnections() const { return m_connections.size(); }

private:
    struct Connection {
        UniqueFd socket;
        SourceNumber source;
        FrameSplitter frames;
    };

    explicit Receiver(UniqueFd socket) : m_socket(std::move(socket)), m_buffer(std::size_t{1} << 18, '\0') {}

    /// False when the connection is over.
    bool readFrom(Connection& connection, Listener& listener);

    UniqueFd m_socket;
    std::string m_buffer;
    std::vector<Connection> m_connections;
    SourceNumber m_lastSource = recorderSource;
};

} // namespace wg
