#pragma once

#include "core/format/event_records.h"

#include <functional>
#include <vector>

namespace wg {

/// Finds kernel records that cannot be true: longer than the time from their launch until a wait for them returned.
/// It compares lengths, not moments, so an offset between the GPU's clock and the host's does not matter.
class DurationCheck {
public:
    enum class Wait : std::uint8_t { None, ForStream, ForContext };

    /// `streamArguments` gives the arguments that a wait for a stream has.
    explicit DurationCheck(std::function<std::uint32_t(std::uint32_t stream)> streamArguments)
        : m_streamArguments(std::move(streamArguments))
    {}

    /// Only calls that succeeded.
    void add(const CallRecord& call, Wait wait);

    /// Kernels of under a millisecond are not examined. A wait for a context says nothing if there may be others.
    bool isPossible(const KernelRecord& kernel, bool hasOneContext) const;

private:
    struct Call {
        TimeRange range;
        std::uint32_t correlation = 0;
        std::uint32_t thread = 0;
        std::uint32_t arguments = 0;
        Wait wait{};
    };

    const Call* find(std::uint32_t correlation) const;

    std::function<std::uint32_t(std::uint32_t)> m_streamArguments;
    std::vector<Call> m_recent; ///< A ring, by correlation id.
};

} // namespace wg
