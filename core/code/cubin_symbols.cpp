#include "core/code/cubin_symbols.h"

#include <gelf.h>
#include <memory>

namespace wg {

Result<std::vector<std::string>> functionSymbols(std::string_view cubin)
{
    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(const_cast<char*>(cubin.data()), cubin.size()), elf_end);
    if (!elf || elf_kind(elf.get()) != ELF_K_ELF)
        return Error{"the cubin is not an ELF file"};

    std::vector<std::string> names;
    for (Elf_Scn* section = elf_nextscn(elf.get(), nullptr); section; section = elf_nextscn(elf.get(), section)) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        Elf_Data* data = elf_getdata(section, nullptr);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); ++i) {
            if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
                continue;
            if (const char* name = elf_strptr(elf.get(), header.sh_link, symbol.st_name))
                names.emplace_back(name);
        }
    }
    return names;
}

} // namespace wg
