#pragma once

#include <set>

namespace wg {

/// A process and all that it has started, found by looking in /proc.
class Descendants {
public:
    explicit Descendants(int pid) : m_descendants{pid} {}

    /// A process is judged when it is first seen, since it may outlive its parent.
    const std::set<int>& update();

private:
    std::set<int> m_allPids;
    std::set<int> m_descendants;
};

} // namespace wg
