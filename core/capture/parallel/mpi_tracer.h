#pragma once

#include "core/base/time.h"
#include "core/capture/parallel/mpi_functions.h"
#include "core/capture/parallel/mpi_library.h"

#include <atomic>
#include <deque>
#include <memory>
#include <unordered_map>

namespace wg {

/// The `mpi` collector. It sends no message of its own, so it cannot hang a job of which only some ranks are recorded:
/// each rank works out the ids of communicators and the numbers of operations by itself, and all get the same.
///
/// A call costs two readings of the clock and a lock. Any thread.
class MpiTracer {
public:
    explicit MpiTracer(RangeOutput output) : m_output(std::move(output)) {}

    /// Makes the call, and returns its result. `name` is a literal.
    int call(const char* name, const mpi::Function& function, void* next, Words arguments);

    void flush();

private:
    struct Communicator {
        std::int64_t id = 0; ///< 0 for an intercommunicator, whose operations are not matched.
        std::vector<int> members;
        int ownIndex = 0;
        std::uint32_t collectives = 0;
        std::unordered_map<std::uint64_t, std::uint32_t> messages; ///< By peer, tag and direction.

        std::uint32_t nextMessage(int peer, int tag, bool isSent);
    };

    /// One rank's part in a collective or a message.
    struct Part {
        const char* name = nullptr;
        std::int64_t communicator = 0; ///< 0 if there is no such part, as with MPI_PROC_NULL.
        std::int32_t ranks = 0;
        std::int32_t rank = 0;
        std::int32_t peer = 0;
        mpi::Action action{};
        bool isNonblocking = false;
        bool isUnfinished = false;
        std::uint32_t sequence = 0;
        std::uint64_t bytes = 0;
    };

    struct Entry {
        TimeRange time;
        std::uint32_t thread = 0;
        RangeKind kind{};
        Part part;
    };

    struct Request {
        std::shared_ptr<Communicator> communicator; ///< The program may free it first.
        Part part;
        int peer = 0;
        int tag = 0;
        bool isPersistent = false;
        bool isActive = false;
    };

    /// A thread's call in progress.
    struct Caller {
        std::uint32_t thread = 0;
        std::atomic<TimeNs> sinceNs = 0; ///< 0 between calls.
        std::atomic<const char*> name = nullptr;
        std::atomic<Word> communicator = 0; ///< Of a blocking collective.
        TimeNs markedNs = 0;
    };

    struct Call;

    Caller& caller();
    const std::shared_ptr<Communicator>& communicatorOf(Word handle);
    std::uint64_t bytesOf(const Call& call, const Communicator& communicator) const;
    static Part begin(const char* name, mpi::Action action, Communicator& communicator, int peer, int tag);
    static Part received(const char* name, Communicator& communicator, const MpiLibrary::Status& status);
    Part describe(const Call& call);
    Part describeOperation(const Call& call);
    void start(const Call& call);
    void complete(const Call& call);
    void completeOne(const Call& call, Word handle, std::size_t status);
    void add(const Call& call, RangeKind kind, const Part& part);
    void markLongCalls();
    std::uint32_t argumentsOf(const Part& part);

    RangeOutput m_output;
    std::once_flag m_libraryFound;
    std::optional<MpiLibrary> m_mpi;

    std::mutex m_mutex; ///< Guards all that follows, up to what only flush() uses.
    std::unordered_map<Word, std::shared_ptr<Communicator>> m_communicators;
    std::unordered_map<std::uint64_t, std::uint64_t> m_createdByMembers;
    std::multimap<Word, Request> m_requests; ///< Those that complete at once share a handle, and stay in order.
    std::deque<Caller> m_callers;
    std::vector<Entry> m_entries;
    std::uint64_t m_lost = 0;

    std::vector<Entry> m_flushed;
    std::unordered_map<const char*, std::uint32_t> m_names;
    std::unordered_map<std::uint64_t, std::uint32_t> m_arguments;
};

} // namespace wg
