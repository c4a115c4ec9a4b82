#include "core/capture/parallel/mpi_library.h"

#include "core/base/system/file.h"
#include "core/base/system/shared_library.h"
#include "core/base/text.h"

#include <algorithm>
#include <dlfcn.h>
#include <numeric>

namespace wg {
namespace {

/// Python loads MPI privately, where a look-up by name alone does not reach.
void* findInAnyLibrary(const char* name)
{
    void* symbol = nullptr;
    for (const std::string& path : loadedLibraries()) {
        const bool isCandidate = !symbol && !path.empty() && !fileName(path).starts_with("libwarpglass");
        if (void* library = isCandidate ? dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr) {
            symbol = dlsym(library, name);
            dlclose(library);
        }
    }
    return symbol;
}

/// A program holds its own copy of the library's variables, and that is the one in use.
void* findSymbol(const char* name)
{
    void* symbol = dlsym(RTLD_DEFAULT, name);
    return symbol ? symbol : findInAnyLibrary(name);
}

template <class Function>
bool bind(Function*& function, const char* name)
{
    function = reinterpret_cast<Function*>(findSymbol(name));
    return function != nullptr;
}

std::string versionText()
{
    constexpr std::size_t longestVersion = 8192; // MPICH's limit, which is the largest.
    std::string text(longestVersion, '\0');
    int length = 0;
    int (*getVersion)(char*, int*) = nullptr;
    if (!bind(getVersion, "PMPI_Get_library_version") || getVersion(text.data(), &length) != 0)
        return {};
    return text.substr(0, text.find('\0'));
}

} // namespace

void* nextMpiFunction(const char* name)
{
    // The library that leads here is preloaded before this one.
    void* next = dlsym(RTLD_NEXT, name);
    return next ? next : findInAnyLibrary(name);
}

Result<MpiLibrary> MpiLibrary::find()
{
    MpiLibrary mpi;
    const std::string version = versionText();
    // The standard interface of MPI 5 is a third one, whichever library is behind it.
    const bool isStandard = std::ranges::any_of(
        loadedLibraries(), [](const std::string& path) { return fileName(path).starts_with("libmpi_abi"); });
    mpi.m_world = reinterpret_cast<Word>(findSymbol("ompi_mpi_comm_world"));
    mpi.m_isOpenMpi = mpi.m_world != 0;
    mpi.m_null = mpi.m_isOpenMpi ? reinterpret_cast<Word>(findSymbol("ompi_mpi_comm_null")) : 0x04000000;
    if (!mpi.m_isOpenMpi)
        mpi.m_world = 0x44000000;
    if (isStandard || !(mpi.m_isOpenMpi || containsAny(version, {"MPICH", "MVAPICH", "Intel(R) MPI"})) ||
        !bind(mpi.m_typeSize, "PMPI_Type_size_x") || !bind(mpi.m_rank, "PMPI_Comm_rank") ||
        !bind(mpi.m_size, "PMPI_Comm_size") || !bind(mpi.m_isInter, "PMPI_Comm_test_inter") ||
        !bind(mpi.m_group, "PMPI_Comm_group") || !bind(mpi.m_translate, "PMPI_Group_translate_ranks") ||
        !bind(mpi.m_freeGroup, "PMPI_Group_free"))
        return Error{version.empty()
                         ? "it does not say which it is"
                         : "it is " + printable(version.substr(0, std::min<std::size_t>(version.find('\n'), 80)))};
    return mpi;
}

Word MpiLibrary::handleAt(Word address, std::size_t index) const
{
    return m_isOpenMpi ? reinterpret_cast<const Word*>(address)[index]
                       : reinterpret_cast<const std::uint32_t*>(address)[index];
}

MpiLibrary::Status MpiLibrary::statusAt(Word address, std::size_t index) const
{
    const auto* ints = reinterpret_cast<const int*>(address + index * statusBytes());
    const auto half = [&](int at) { return std::uint64_t{static_cast<std::uint32_t>(ints[at])}; };
    // The source, the tag, an error and a flag, then the bytes. MPICH has the bytes first, around its flag.
    const bool isCancelled = m_isOpenMpi ? ints[3] != 0 : (ints[1] & 1) != 0;
    if (isCancelled)
        return {.source = -1};
    return m_isOpenMpi ? Status{ints[0], ints[1], half(4) | half(5) << 32}
                       : Status{ints[2], ints[3], half(0) | half(1) >> 1 << 32};
}

std::uint64_t MpiLibrary::sizeOf(Word type) const
{
    long long bytes = 0;
    m_typeSize(type, &bytes);
    return static_cast<std::uint64_t>(std::max(bytes, 0LL));
}

int MpiLibrary::rankIn(Word communicator) const
{
    int rank = 0;
    m_rank(communicator, &rank);
    return rank;
}

std::vector<int> MpiLibrary::membersOf(Word communicator) const
{
    int isInter = 0;
    int size = 0;
    Word group = 0;
    Word worldGroup = 0;
    if (m_isInter(communicator, &isInter) != 0 || isInter != 0 || m_size(communicator, &size) != 0 ||
        m_group(communicator, &group) != 0 || m_group(m_world, &worldGroup) != 0)
        return {};
    std::vector<int> own(static_cast<std::size_t>(size));
    std::iota(own.begin(), own.end(), 0);
    std::vector<int> inWorld(own.size());
    m_translate(group, size, own.data(), worldGroup, inWorld.data());
    m_freeGroup(&group);
    m_freeGroup(&worldGroup);
    return inWorld;
}

} // namespace wg
