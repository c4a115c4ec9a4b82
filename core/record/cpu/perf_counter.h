#pragma once

#include "core/base/system/file.h"

#include <optional>

namespace wg {

/// One of perf_event_open's counters, for what one thread does outside the kernel.
class PerfCounter {
public:
    /// `type` and `config` are as in perf_event_attr. The error says what to do.
    static Result<PerfCounter> open(int thread, std::uint32_t type, std::uint64_t config);

    /// Since it was opened. Scaled up if it had to share the hardware with other counters.
    std::optional<std::uint64_t> read() const;

private:
    explicit PerfCounter(UniqueFd file) : m_file(std::move(file)) {}

    UniqueFd m_file;
};

} // namespace wg
