#include "core/capture/parallel/mpi_tracer.h"

#include "core/base/caught_exceptions.h"
#include "core/base/hash.h"
#include "core/base/system/process.h"
#include "core/format/names/communication.h"

#include <numeric>

namespace wg {

using namespace mpi; // NOLINT(google-build-using-namespace): the table's words are this file's own.

struct MpiTracer::Call {
    const char* name;
    const Function& function;
    Words arguments;
    std::uint32_t thread = 0;
    TimeRange time;
    std::span<const Word> handles; ///< Of its requests or its communicator, from before the call reset them.

    Word word(int index) const { return arguments.at(static_cast<std::size_t>(index)); }
    int number(int index) const { return static_cast<int>(word(index)); }
    const int* numbers(int index) const { return reinterpret_cast<const int*>(word(index)); }
    std::size_t requestCount() const
    {
        return function.requestCount == none ? 1 : static_cast<std::size_t>(std::max(number(function.requestCount), 0));
    }
};

/// Messages keep their order only for one tag. A program can use millions, so those that are far apart share a counter.
std::uint32_t MpiTracer::Communicator::nextMessage(int peer, int tag, bool isSent)
{
    constexpr std::uint32_t tagClasses = 1021;
    constexpr std::uint32_t countBits = 22;
    const std::uint32_t tagClass = static_cast<std::uint32_t>(tag) % tagClasses;
    std::uint32_t& count = messages[static_cast<std::uint64_t>(peer) << 32 | tagClass << 1 | (isSent ? 1 : 0)];
    count = count % ((1U << countBits) - 1) + 1;
    return tagClass << countBits | count;
}

MpiTracer::Caller& MpiTracer::caller()
{
    thread_local std::pair<const MpiTracer*, Caller*> own; // A forked child has another tracer.
    if (own.first != this) {
        const std::scoped_lock lock(m_mutex);
        own = {this, &m_callers.emplace_back(currentThreadId())};
        if (m_entries.empty())
            clearForReuse(m_entries);
    }
    return *own.second;
}

int MpiTracer::call(const char* name, const Function& function, void* next, Words arguments)
{
    thread_local std::vector<Word> handles;
    thread_local std::vector<std::uint64_t> statuses;
    Call call{name, function, arguments};
    Caller* own = nullptr;
    try {
        std::call_once(m_libraryFound, [this] {
            if (auto found = MpiLibrary::find())
                m_mpi = *found;
            else
                m_output.out.notice("mpi-unknown", "MPI calls are timed, but have no peers, bytes or waits, because "
                                                   "the library has neither Open MPI's binary interface nor MPICH's: " +
                                                       found.error().message + '.');
        });
        Caller& its = caller();
        if (its.sinceNs.load(std::memory_order_relaxed) != 0) // The library, or another tool, calls it from a call.
            return static_cast<int>(callWith(next, arguments));
        const bool takesHandles = function.action >= Start && function.action != Create;
        const Word address =
            takesHandles ? call.word(function.action == Free ? function.communicator : function.request) : 0;
        handles.resize(m_mpi && address != 0 ? call.requestCount() : 0);
        for (std::size_t i = 0; i < handles.size(); ++i)
            handles[i] = m_mpi->handleAt(address, i);
        call.handles = handles;
        if (m_mpi && function.status != none && m_mpi->isIgnoredStatus(call.word(function.status))) {
            statuses.resize(std::max(statuses.size(), 3 * call.requestCount() + 3));
            call.arguments.at(static_cast<std::size_t>(function.status)) = reinterpret_cast<Word>(statuses.data());
        }
        own = &its;
    } catch (...) {
        noteCaughtException("an MPI call");
        return static_cast<int>(callWith(next, arguments));
    }
    const bool blocksInCollective = m_mpi && function.action == Collective && function.request == none;
    call.thread = own->thread;
    own->name.store(name, std::memory_order_relaxed);
    own->communicator.store(blocksInCollective ? m_mpi->handle(call.word(function.communicator)) : 0,
                            std::memory_order_relaxed);
    own->sinceNs.store(call.time.begin = steadyClockNs(), std::memory_order_release);
    const auto result = static_cast<int>(callWith(next, call.arguments));
    call.time.end = steadyClockNs();
    try {
        const std::scoped_lock lock(m_mutex);
        own->sinceNs.store(0, std::memory_order_relaxed);
        add(call, RangeKind::MpiCall, m_mpi && result == 0 ? describe(call) : Part{name});
    } catch (...) {
        noteCaughtException("an MPI call");
    }
    return result;
}

void MpiTracer::add(const Call& call, RangeKind kind, const Part& part)
{
    if (m_entries.size() >= mostUnflushedEvents)
        ++m_lost;
    else if (kind == RangeKind::MpiCall)
        m_entries.push_back({call.time, call.thread, kind, part});
    else if (part.communicator != 0)
        m_entries.push_back({{call.time.end, call.time.end}, call.thread, kind, part});
}

/// Its members make their communicators in one order, so the members and a count tell it from all others.
const std::shared_ptr<MpiTracer::Communicator>& MpiTracer::communicatorOf(Word handle)
{
    std::shared_ptr<Communicator>& known = m_communicators[handle];
    if (known)
        return known;
    known = std::make_shared<Communicator>(0, m_mpi->membersOf(handle), m_mpi->rankIn(handle));
    const std::uint64_t hash =
        std::accumulate(known->members.begin(), known->members.end(), std::uint64_t{1},
                        [](std::uint64_t sum, int rank) { return mixHash(sum, static_cast<std::uint64_t>(rank)); });
    // MPI_COMM_WORLD is first used whenever the program likes, and must not disturb the count.
    const std::uint64_t count = m_mpi->isWorld(handle) ? 0 : ++m_createdByMembers[hash];
    if (!known->members.empty())
        known->id = static_cast<std::int64_t>(mixHash(hash, count) | 1);
    return known;
}

std::uint64_t MpiTracer::bytesOf(const Call& call, const Communicator& communicator) const
{
    const Function& function = call.function;
    const bool isRoot =
        function.rootsAmount.count != none && call.number(function.communicator - 1) == communicator.ownIndex;
    const Amount amount = isRoot ? function.rootsAmount : function.amount;
    if (amount.count == none || communicator.id == 0)
        return 0;
    const int* counts = call.numbers(amount.count);
    const std::int64_t count = amount.form == OneCount ? call.number(amount.count)
                               : amount.form == OwnCount
                                   ? counts[communicator.ownIndex]
                                   : std::accumulate(counts, counts + communicator.members.size(), std::int64_t{0});
    return count > 0 ? static_cast<std::uint64_t>(count) * m_mpi->sizeOf(call.word(amount.type)) : 0;
}

/// A receive from any source or with any tag gets its number only when it completes.
MpiTracer::Part MpiTracer::begin(const char* name, Action action, Communicator& communicator, int peer, int tag)
{
    const std::vector<int>& members = communicator.members;
    if (communicator.id == 0 || (action != Collective && (peer < 0 || peer >= std::ssize(members) || tag < 0)))
        return {name};
    return {.name = name,
            .communicator = communicator.id,
            .ranks = static_cast<std::int32_t>(members.size()),
            .rank = members[static_cast<std::size_t>(communicator.ownIndex)],
            .peer = action == Collective ? 0 : members[static_cast<std::size_t>(peer)],
            .action = action,
            .sequence = action == Collective ? ++communicator.collectives
                                             : communicator.nextMessage(peer, tag, action == Send)};
}

MpiTracer::Part MpiTracer::received(const char* name, Communicator& communicator, const MpiLibrary::Status& status)
{
    Part part = begin(name, Receive, communicator, status.source, status.tag);
    part.bytes = part.communicator != 0 ? status.bytes : 0;
    return part;
}

MpiTracer::Part MpiTracer::describe(const Call& call)
{
    const Function& function = call.function;
    if (function.action == Time || (function.flag != none && *call.numbers(function.flag) == 0))
        return {call.name};
    if (function.action < Start)
        return describeOperation(call);
    if (function.action == Create) {
        const Word handle = m_mpi->handleAt(call.word(function.communicator));
        m_communicators.erase(handle);
        if (!m_mpi->isNullCommunicator(handle))
            communicatorOf(handle);
    } else if (function.action == Free) {
        m_communicators.erase(call.handles.front());
    } else if (function.action == FreeRequest) {
        if (const auto request = m_requests.find(call.handles.front()); request != m_requests.end())
            m_requests.erase(request);
    } else {
        function.action == Start ? start(call) : complete(call);
    }
    return {call.name};
}

MpiTracer::Part MpiTracer::describeOperation(const Call& call)
{
    const Function& function = call.function;
    const std::shared_ptr<Communicator>& communicator = communicatorOf(m_mpi->handle(call.word(function.communicator)));
    if (function.status != none) {
        const Part part = received(call.name, *communicator, m_mpi->statusAt(call.word(function.status), 0));
        if (function.action == Receive)
            return part;
        add(call, RangeKind::MpiRequest, part);
    }
    const Action action = function.action == SendAndReceive ? Send : function.action;
    const int peer = function.peer != none ? call.number(function.peer) : 0;
    const int tag = function.peer != none ? call.number(function.peer + 1) : 0;
    Part part = function.isPersistent ? Part{call.name} : begin(call.name, action, *communicator, peer, tag);
    part.action = action;
    part.bytes = peer >= 0 ? bytesOf(call, *communicator) : 0;
    if (function.request == none)
        return part;
    part.isNonblocking = true;
    m_requests.emplace(m_mpi->handleAt(call.word(function.request)),
                       Request{communicator, part, peer, tag, function.isPersistent, !function.isPersistent});
    return function.isPersistent ? Part{call.name} : part;
}

void MpiTracer::start(const Call& call)
{
    for (const Word handle : call.handles) {
        const auto found = m_requests.find(handle);
        if (found == m_requests.end())
            continue;
        Request& request = found->second;
        const Part earlier = request.part;
        request.part = begin(earlier.name, earlier.action, *request.communicator, request.peer, request.tag);
        request.part.action = earlier.action;
        request.part.bytes = earlier.bytes;
        request.part.isNonblocking = request.isActive = true;
        add(call, RangeKind::MpiRequest, request.part);
    }
}

void MpiTracer::complete(const Call& call)
{
    const Function& function = call.function;
    const auto atIndex = [&](int index, std::size_t status) {
        if (index >= 0 && index < std::ssize(call.handles)) // Not MPI_UNDEFINED.
            completeOne(call, call.handles[static_cast<std::size_t>(index)], status);
    };
    if (function.action == CompleteOne)
        return atIndex(*call.numbers(function.request + 1), 0);
    const bool isAll = function.action == CompleteAll;
    const int count = isAll ? static_cast<int>(call.handles.size()) : *call.numbers(function.request + 1);
    for (int i = 0; i < count; ++i)
        atIndex(isAll ? i : call.numbers(function.request + 2)[i], static_cast<std::size_t>(i));
}

/// A send has its bytes where it starts, and a receive where it completes.
void MpiTracer::completeOne(const Call& call, Word handle, std::size_t status)
{
    const auto found = m_requests.lower_bound(handle);
    if (found == m_requests.end() || found->first != handle || !std::exchange(found->second.isActive, false))
        return;
    const Request& request = found->second;
    Part part = request.part;
    part.isNonblocking = false;
    part.bytes = 0;
    if (part.action == Receive) {
        const MpiLibrary::Status its = m_mpi->statusAt(call.word(call.function.status), status);
        const bool isWildcard = m_mpi->isAnySource(request.peer) || (request.peer >= 0 && request.tag < 0);
        part = isWildcard ? received(part.name, *request.communicator, its) : part;
        part.bytes = its.source >= 0 ? its.bytes : 0;
    }
    add(call, RangeKind::MpiRequest, part);
    if (!request.isPersistent)
        m_requests.erase(found);
}

void MpiTracer::markLongCalls()
{
    const TimeNs now = steadyClockNs();
    for (Caller& each : m_callers) {
        const TimeNs sinceNs = each.sinceNs.load(std::memory_order_acquire);
        if (sinceNs == 0 || now - sinceNs < longCallNs || std::exchange(each.markedNs, sinceNs) == sinceNs)
            continue;
        Part part{each.name};
        // We must not call the library from here, so a communicator that was never used before stays unknown.
        if (const auto known = m_communicators.find(each.communicator);
            known != m_communicators.end() && known->second) {
            Communicator copy{known->second->id, known->second->members, known->second->ownIndex,
                              known->second->collectives};
            part = begin(each.name, Collective, copy, 0, 0);
        }
        part.isUnfinished = true;
        m_entries.push_back({{sinceNs, now}, each.thread, RangeKind::MpiRequest, part});
    }
}

std::uint32_t MpiTracer::argumentsOf(const Part& part)
{
    if (part.communicator == 0 && !part.isUnfinished)
        return 0;
    const std::uint64_t flags = 4U * part.action + (part.isNonblocking ? 2U : 0U) + (part.isUnfinished ? 1U : 0U);
    std::uint32_t& id = m_arguments[mixHash(mixHash(static_cast<std::uint64_t>(part.communicator), flags),
                                            static_cast<std::uint64_t>(part.peer))];
    if (id != 0)
        return id;
    ArgumentsRecord record;
    const auto add = [&](bool has, std::string_view name, std::int64_t number) {
        if (has)
            record.add(m_output.out.string(name), 0, number);
    };
    const bool isPart = part.communicator != 0;
    add(isPart, argument::communicator, part.communicator);
    add(isPart, argument::ranks, part.ranks);
    add(isPart, argument::rank, part.rank);
    add(isPart && part.action != Collective, part.action == Send ? argument::toRank : argument::fromRank, part.peer);
    add(part.isNonblocking, argument::nonblocking, 1);
    add(part.isUnfinished, argument::unfinished, 1);
    return id = m_output.out.arguments(record);
}

void MpiTracer::flush()
{
    std::uint64_t lost = 0;
    {
        const std::scoped_lock lock(m_mutex);
        if (m_callers.empty())
            return;
        markLongCalls();
        clearForReuse(m_flushed);
        m_flushed.swap(m_entries);
        lost = std::exchange(m_lost, 0);
    }
    for (const Entry& entry : m_flushed) {
        std::uint32_t& name = m_names[entry.part.name];
        name = name != 0 ? name : m_output.out.string(entry.part.name);
        m_output.add({.startNs = entry.time.begin,
                      .durationNs = entry.time.length(),
                      .name = name,
                      .thread = entry.thread,
                      .depth = entry.kind == RangeKind::MpiCall ? 0U : 1U,
                      .kind = entry.kind,
                      .arguments = argumentsOf(entry.part),
                      .sequence = entry.part.sequence,
                      .bytes = entry.part.bytes});
    }
    m_output.flush(lost);
}

} // namespace wg
