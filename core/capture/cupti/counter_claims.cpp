#include "core/capture/cupti/counter_claims.h"

#include <array>
#include <atomic>
#include <cerrno>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace wg {
namespace {

/// Each socket's descriptor plus 1. A forked child closes them without a lock, or it would keep its parent's claims.
std::array<std::atomic<int>, 64> sockets{};

void release(std::atomic<int>& slot)
{
    const int descriptor = slot.exchange(0) - 1;
    sockaddr_un address{};
    socklen_t size = sizeof address;
    // A program that closes all descriptors may have something of its own under this number.
    if (descriptor >= 0 && getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
        std::string_view(address.sun_path + 1).starts_with("warpglass-"))
        close(descriptor);
}

void releaseInChild()
{
    for (std::atomic<int>& slot : sockets)
        release(slot);
}

} // namespace

bool CounterClaims::claim(const std::string& uuid)
{
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, releaseInChild);
    const std::scoped_lock lock(m_mutex);
    if (m_slots.contains(uuid))
        return true;
    sockaddr_un address{.sun_family = AF_UNIX};
    ("warpglass-counters-" + uuid).copy(address.sun_path + 1, sizeof address.sun_path - 2);
    const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return true; // Nothing is known of any other process.
    const bool bound = bind(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    const bool taken = !bound && errno == EADDRINUSE;
    for (std::size_t slot = 0; bound && slot < sockets.size(); ++slot) {
        if (int free = 0; sockets[slot].compare_exchange_strong(free, descriptor + 1)) {
            m_slots[uuid] = slot;
            return true;
        }
    }
    close(descriptor);
    return !taken;
}

void CounterClaims::releaseAll()
{
    const std::scoped_lock lock(m_mutex);
    for (const auto& [uuid, slot] : m_slots)
        release(sockets[slot]);
    m_slots.clear();
}

} // namespace wg
