#include "core/record/remote/channel.h"

#include "core/format/compression.h"

#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

namespace wg {

void setNonBlocking(int fd)
{
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}

std::optional<std::string> readSome(int fd)
{
    std::string bytes(65536, '\0');
    const ssize_t count = read(fd, bytes.data(), bytes.size());
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        return std::nullopt;
    bytes.resize(count < 0 ? 0 : static_cast<std::size_t>(count));
    return bytes;
}

Channel::Channel(UniqueFd in, UniqueFd out) : m_in(std::move(in)), m_out(std::move(out))
{
    setNonBlocking(m_in.get());
    setNonBlocking(m_out.get());
}

void Channel::send(Message type, std::string_view payload)
{
    if (m_open && m_out)
        m_unsent += frameChunk({.type = static_cast<ChunkType>(type), .payload = std::string(payload)});
}

std::string Channel::exchange()
{
    if (!m_unsent.empty()) {
        const ssize_t count = write(m_out.get(), m_unsent.data(), m_unsent.size());
        if (count >= 0) {
            m_unsent.erase(0, static_cast<std::size_t>(count));
        } else if (errno != EAGAIN && errno != EINTR) {
            m_unsent.clear();
            m_out = {};
        }
    }
    const std::optional<std::string> arrived = m_open ? readSome(m_in.get()) : std::nullopt;
    m_open = arrived.has_value();
    return arrived.value_or("");
}

std::vector<Chunk> Channel::decode(std::string_view bytes)
{
    std::vector<Chunk> messages;
    m_frames.append(bytes);
    while (true) {
        const auto frame = m_frames.next();
        if (frame && !*frame)
            return messages;
        auto message = frame ? unpackFrame(**frame) : frame.error();
        if (!message) {
            m_open = false;
            return messages;
        }
        messages.push_back(std::move(*message));
    }
}

} // namespace wg
