#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>

namespace wg {

/// One of our ids for each of CUDA's objects, such as the stack at which a graph node was captured. Records come after
/// an object is destroyed, so entries are forgotten only by age: those not used while half a million others were.
class RecentIds {
public:
    void set(std::uint64_t object, std::uint32_t id);

    /// `otherwise` for an object that is not known, or for object 0, which is none.
    std::uint32_t find(std::uint64_t object, std::uint32_t otherwise = 0);

private:
    void keep(std::uint64_t object, std::uint32_t id);

    std::mutex m_mutex;
    std::unordered_map<std::uint64_t, std::uint32_t> m_recent;
    std::unordered_map<std::uint64_t, std::uint32_t> m_older;
};

} // namespace wg
