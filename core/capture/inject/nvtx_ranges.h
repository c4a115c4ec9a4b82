#pragma once

#include "core/format/source_writer.h"

#include <functional>
#include <map>

namespace wg {

/// Pairs NVTX's pushes with pops and starts with ends, and keeps the finished ranges until flush(). Any thread.
class NvtxRanges {
public:
    /// A domain is the address of its name; null is the default domain.
    using Domain = const std::string*;

    explicit NvtxRanges(SourceWriter& out) : m_out(out) {}

    void push(Domain domain, std::string_view name);
    void pop(Domain domain);
    std::uint64_t start(Domain domain, std::string_view name);
    void end(std::uint64_t id);
    void mark(Domain domain, std::string_view name);
    void nameThread(std::uint32_t thread, std::string_view name);

    /// Writes the finished ranges, or discards those whose time is not wanted.
    void flush(const std::function<bool(TimeRange)>& isWanted);

    /// Ends the ranges that are still open, when the program exits.
    void endAll();

private:
    struct OpenRange {
        Domain domain;
        RangeRecord record;
    };

    RangeRecord begin(Domain domain, std::string_view name, RangeKind kind);
    void finish(RangeRecord range, TimeNs endNs);

    SourceWriter& m_out;
    std::mutex m_mutex;
    std::map<std::uint32_t, std::vector<OpenRange>> m_stacks; ///< By thread.
    std::map<std::uint64_t, RangeRecord> m_started;
    std::uint64_t m_lastId = 0;
    std::vector<RangeRecord> m_finished;
};

} // namespace wg
