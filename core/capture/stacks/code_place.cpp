#include "core/capture/stacks/code_place.h"

#include "core/base/system/file.h"

#include <array>
#include <climits>
#include <link.h>
#include <mutex>
#include <pthread.h>
#include <span>

namespace wg {
namespace {

/// Keeps fork() out while we hold the loader's lock. A child would inherit that lock held, and hang in dlopen().
std::mutex forkMutex;

struct Search {
    std::uintptr_t pc = 0;
    std::array<char, PATH_MAX> module{}; ///< The program's allocator is not called under the loader's lock.
    CodePlace place;
};

int searchModule(dl_phdr_info* info, std::size_t /*size*/, void* data)
{
    Search& search = *static_cast<Search*>(data);
    const std::uintptr_t address = search.pc - info->dlpi_addr;
    bool holdsPc = false;
    const std::uint8_t* header = nullptr;
    for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & (PF_X | PF_R)) == (PF_X | PF_R))
            holdsPc = holdsPc || address - segment.p_vaddr < segment.p_memsz;
        else if (segment.p_type == PT_GNU_EH_FRAME)
            header = reinterpret_cast<const std::uint8_t*>(info->dlpi_addr + segment.p_vaddr);
    }
    if (!holdsPc)
        return 0;
    std::string_view(info->dlpi_name).copy(search.module.data(), search.module.size() - 1);
    search.place.address = address;
    search.place.unloads = info->dlpi_subs;
    if (header)
        search.place.rule = findUnwindRule(header, search.pc);
    return 1;
}

} // namespace

std::optional<CodePlace> findCodePlace(std::uintptr_t pc)
{
    constexpr auto unlock = [] { forkMutex.unlock(); };
    [[maybe_unused]] static const int registered = pthread_atfork([] { forkMutex.lock(); }, unlock, unlock);

    Search search{.pc = pc};
    if (const std::scoped_lock lock(forkMutex); dl_iterate_phdr(searchModule, &search) == 0)
        return std::nullopt;
    std::string& module = search.place.module = search.module.data();
    if (!module.starts_with('/'))
        module = realPath(module.empty() ? "/proc/self/exe" : module);
    return std::move(search.place);
}

} // namespace wg
