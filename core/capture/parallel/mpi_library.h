#pragma once

#include "core/base/result.h"
#include "core/capture/parallel/range_output.h"

#include <optional>

namespace wg {

/// The function that the program would have called without us: another tool's wrapper, or the library's own. Null if
/// no MPI is loaded.
void* nextMpiFunction(const char* name);

/// The MPI that the program has loaded. There are two binary interfaces, Open MPI's and that of MPICH and the many
/// that follow it, and they differ in the size of a handle, the layout of a status and a few constants.
class MpiLibrary {
public:
    struct Status {
        int source = 0;
        int tag = 0;
        std::uint64_t bytes = 0;
    };

    /// Fails, with the library's name, for one that has neither.
    static Result<MpiLibrary> find();

    Word handle(Word argument) const { return m_isOpenMpi ? argument : static_cast<std::uint32_t>(argument); }
    Word handleAt(Word address, std::size_t index = 0) const;
    bool isWorld(Word communicator) const { return communicator == m_world; }
    bool isNullCommunicator(Word communicator) const { return communicator == m_null; }

    std::size_t statusBytes() const { return m_isOpenMpi ? 24 : 20; }
    bool isIgnoredStatus(Word address) const { return address == (m_isOpenMpi ? 0 : 1); }
    Status statusAt(Word address, std::size_t index) const;
    bool isAnySource(int source) const { return source == (m_isOpenMpi ? -1 : -2); }

    /// These take only handles that a call has just accepted, since the library aborts on any other.
    std::uint64_t sizeOf(Word type) const;
    int rankIn(Word communicator) const;

    /// The rank in MPI_COMM_WORLD of each member. Empty for an intercommunicator.
    std::vector<int> membersOf(Word communicator) const;

private:
    bool m_isOpenMpi = false;
    Word m_world = 0;
    Word m_null = 0;
    int (*m_typeSize)(Word, long long*) = nullptr;
    int (*m_rank)(Word, int*) = nullptr;
    int (*m_size)(Word, int*) = nullptr;
    int (*m_isInter)(Word, int*) = nullptr;
    int (*m_group)(Word, Word*) = nullptr;
    int (*m_translate)(Word, int, const int*, Word, int*) = nullptr;
    int (*m_freeGroup)(Word*) = nullptr;
};

} // namespace wg
