#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

namespace wg {

/// How counters were taken of a launch.
enum class Counted : std::uint8_t {
    No,
    Replayed,
    Once,
    Patched ///< Once, with code that counts, which takes many times as long.
};

/// What a callback learned about a call that its activity records will not say.
struct LaunchNote {
    std::uint64_t cubin = 0;
    std::uint32_t stack = 0;
    std::uint32_t correlation = 0;
    Counted counted{};
    bool launchesWork = false;
    std::uint32_t name = 0; ///< A string, where the record's own name cannot be trusted.
    std::uint32_t arguments = 0;
    std::uint32_t awaits = 0;
};

/// Carries notes from callbacks to the records that arrive later, by correlation id. Only the newest are kept, many
/// more than can be in flight, so memory stays flat.
class LaunchNotes {
public:
    /// Sets the fields of the call's note that are set in `note`.
    void add(const LaunchNote& note);

    /// An empty note if there is none.
    LaunchNote find(std::uint32_t correlation) const;

private:
    mutable std::mutex m_mutex;
    std::deque<LaunchNote> m_notes; ///< By correlation id, which may wrap around.
    std::atomic<bool> m_used = false;
};

} // namespace wg
