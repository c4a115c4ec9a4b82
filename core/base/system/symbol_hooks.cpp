#include "core/base/system/symbol_hooks.h"

#include <cstdint>
#include <dlfcn.h>
#include <link.h>
#include <span>
#include <sys/mman.h>
#include <unistd.h>

namespace wg {
namespace {

bool isImportSlot(const Elf64_Rela& relocation)
{
    const auto type = ELF64_R_TYPE(relocation.r_info);
#ifdef __aarch64__
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#endif
}

std::uintptr_t pageSize()
{
    return static_cast<std::uintptr_t>(getpagesize());
}

std::uintptr_t pageOf(std::uintptr_t address)
{
    return address - address % pageSize();
}

class LoadedObject {
public:
    explicit LoadedObject(const dl_phdr_info& info)
        : m_path(info.dlpi_name ? info.dlpi_name : ""), m_base(info.dlpi_addr),
          m_segments(info.dlpi_phdr, info.dlpi_phnum)
    {}

    std::string_view path() const { return m_path; }

    bool holds(std::uintptr_t address) const { return protectionAt(address) != PROT_NONE; }

    /// Calls `visit(name, slot)` for each function that it imports.
    void forEachImport(const auto& visit) const
    {
        const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
        const auto* names = table<char>(DT_STRTAB);
        if (!symbols || !names)
            return;
        for (const auto& [start, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
            for (const Elf64_Rela& relocation : std::span(table<Elf64_Rela>(start), value(size) / sizeof(Elf64_Rela))) {
                if (isImportSlot(relocation))
                    visit(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name, m_base + relocation.r_offset);
            }
        }
    }

    bool redirectImports(std::string_view name, void* replacement) const
    {
        bool isFound = false;
        forEachImport([&](const char* its, std::uintptr_t slot) {
            isFound = (name == its && write(slot, reinterpret_cast<std::uintptr_t>(replacement))) || isFound;
        });
        return isFound;
    }

    /// It does nothing for the symbol of another object.
    void redirectExport(const Elf64_Sym& symbol, void* replacement) const
    {
        write(reinterpret_cast<std::uintptr_t>(&symbol.st_value),
              reinterpret_cast<std::uintptr_t>(replacement) - m_base);
    }

private:
    std::uintptr_t value(Elf64_Sxword tag) const
    {
        for (const Elf64_Phdr& segment : m_segments) {
            if (segment.p_type != PT_DYNAMIC)
                continue;
            for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(m_base + segment.p_vaddr);
                 entry->d_tag != DT_NULL; ++entry) {
                if (entry->d_tag == tag)
                    return entry->d_un.d_val;
            }
        }
        return 0;
    }

    /// glibc makes these addresses absolute where it can write them; elsewhere they stay offsets.
    template <class Entry>
    const Entry* table(Elf64_Sxword tag) const
    {
        const std::uintptr_t address = value(tag);
        return reinterpret_cast<const Entry*>(address == 0 || address >= m_base ? address : m_base + address);
    }

    /// As the loader left it; PROT_NONE outside this object.
    int protectionAt(std::uintptr_t address) const
    {
        int protection = PROT_NONE;
        for (const Elf64_Phdr& segment : m_segments) {
            const std::uintptr_t begin = m_base + segment.p_vaddr;
            const std::uintptr_t end = begin + segment.p_memsz;
            if (segment.p_type == PT_GNU_RELRO && address >= pageOf(begin) && address < pageOf(end))
                return PROT_READ;
            if (segment.p_type == PT_LOAD && address >= begin && address < end)
                protection =
                    PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) | (segment.p_flags & PF_X ? PROT_EXEC : 0);
        }
        return protection;
    }

    bool write(std::uintptr_t address, std::uintptr_t word) const
    {
        void* const page = reinterpret_cast<void*>(pageOf(address));
        const int protection = protectionAt(address);
        if (protection == PROT_NONE || mprotect(page, pageSize(), protection | PROT_WRITE) != 0)
            return false;
        __atomic_store_n(reinterpret_cast<std::uintptr_t*>(address), word, __ATOMIC_RELEASE);
        mprotect(page, pageSize(), protection);
        return true;
    }

    std::string_view m_path;
    std::uintptr_t m_base;
    std::span<const Elf64_Phdr> m_segments;
};

void forEachObject(std::function<void(const LoadedObject&)> visit)
{
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* data) {
            (*static_cast<decltype(visit)*>(data))(LoadedObject(*info));
            return 0;
        },
        &visit);
}

} // namespace

bool redirectImports(const std::function<bool(std::string_view)>& isWanted, std::string_view name, void* replacement)
{
    bool isFound = false;
    forEachObject([&](const LoadedObject& object) {
        isFound = (isWanted(object.path()) && object.redirectImports(name, replacement)) || isFound;
    });
    return isFound;
}

const void* findBoundImport(const void* code, const std::function<bool(std::string_view)>& isWanted)
{
    std::uintptr_t bound = 0;
    forEachObject([&](const LoadedObject& object) {
        if (!object.holds(reinterpret_cast<std::uintptr_t>(code)))
            return;
        object.forEachImport([&](const char* name, std::uintptr_t slot) {
            // A slot that is still to be bound points back into its own object.
            const std::uintptr_t target =
                bound == 0 && isWanted(name) ? *reinterpret_cast<const std::uintptr_t*>(slot) : 0;
            bound = target != 0 && !object.holds(target) ? target : bound;
        });
    });
    return reinterpret_cast<const void*>(bound);
}

void redirectExport(void* function, void* replacement)
{
    Dl_info info{};
    void* symbol = nullptr;
    if (dladdr1(function, &info, &symbol, RTLD_DL_SYMENT) == 0 || !symbol || info.dli_saddr != function)
        return;
    forEachObject([&](const LoadedObject& object) {
        object.redirectExport(*static_cast<const Elf64_Sym*>(symbol), replacement);
    });
}

} // namespace wg
