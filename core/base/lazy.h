#pragma once

#include <mutex>
#include <optional>

namespace wg {

/// A value that is computed on first use, from any thread. Other threads that want it meanwhile wait.
template <class T>
class Lazy {
public:
    const T& get(const auto& compute) const
    {
        const std::scoped_lock lock(m_mutex);
        if (!m_value)
            m_value.emplace(compute());
        return *m_value;
    }

private:
    mutable std::mutex m_mutex;
    mutable std::optional<T> m_value;
};

} // namespace wg
