#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace wg {

/// A GPU's counters serve one process at a time. CUPTI lets a second one start PC sampling, and then loses its whole
/// trace or crashes it. So our processes settle it among themselves first, with a name in the abstract socket
/// namespace: nothing listens there, any user can take it, and it ends with its process.
class CounterClaims {
public:
    CounterClaims() = default;
    CounterClaims(const CounterClaims&) = delete;
    CounterClaims& operator=(const CounterClaims&) = delete;
    ~CounterClaims() { releaseAll(); }

    /// Whether this process has, or now gets, the counters of this GPU.
    bool claim(const std::string& uuid);
    void releaseAll();

private:
    std::mutex m_mutex;
    std::map<std::string, std::size_t> m_slots;
};

} // namespace wg
