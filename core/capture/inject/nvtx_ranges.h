#pragma once

#include "core/capture/inject/socket_sender.h"
#include "core/capture/plan/range_finder.h"
#include "core/format/names/nccl_payloads.h"
#include "core/format/source_writer.h"

#include <functional>
#include <map>

namespace wg {

/// Pairs NVTX's pushes with pops and starts with ends, and keeps the finished ranges until flush(). Any thread.
/// A name is defined only once its range has ended and is kept, so ranges that are dropped cost no memory.
class NvtxRanges {
public:
    /// A domain is the address of its name; null is the default domain.
    using Domain = const std::string*;

    /// `finder` may be null. `followFinder` is called without a lock, after a range has moved it.
    NvtxRanges(SourceWriter& out, SocketSender& sender, std::function<bool(TimeRange)> isWanted, RangeFinder* finder,
               std::function<void()> followFinder)
        : m_out(out), m_sender(sender), m_isWanted(std::move(isWanted)), m_finder(finder),
          m_followFinder(std::move(followFinder))
    {}

    struct Label {
        std::string name;
        Payload payload; ///< It becomes the range's arguments.
    };

    void push(Domain domain, Label label);
    void pop(Domain domain, Payload payload);
    std::uint64_t start(Domain domain, Label label);
    void end(std::uint64_t id, Payload payload);
    void mark(Domain domain, Label label);
    void nameThread(std::uint32_t thread, std::string_view name);

    void flush();

    /// Leaves a notice that the program has gone past one of our limits.
    void reportLimit(const char* what);

    /// Ends the ranges that are still open, when the program exits.
    void endAll();

private:
    struct OpenRange {
        Domain domain;
        std::string name;
        RangeRecord record;
        RangeFinder::Role role;
        Payload payload;
        bool wasSeenOpen = false;
    };

    OpenRange begin(Domain domain, Label label, RangeKind kind);
    void addPayload(OpenRange& open, Payload payload);
    void markLongCalls();
    void finish(const OpenRange& open, TimeNs endNs);
    void tellFinderOfEnd(RangeFinder::Role role);

    SourceWriter& m_out;
    SocketSender& m_sender;
    const std::function<bool(TimeRange)> m_isWanted;
    RangeFinder* const m_finder;
    const std::function<void()> m_followFinder;
    std::mutex m_mutex;
    std::map<std::uint32_t, std::vector<OpenRange>> m_stacks; ///< By thread.
    std::map<std::uint64_t, OpenRange> m_started;
    std::uint64_t m_lastId = 0;
    NcclPayloads m_nccl;
    std::vector<RangeRecord> m_finished;
};

} // namespace wg
