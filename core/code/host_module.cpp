#include "core/code/host_module.h"

#include "core/base/symbol_names.h"
#include "core/base/system/file.h"

#include <algorithm>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <map>

namespace wg {
namespace {

/// Compressed debug information is unpacked whole, at about 200 MB a second, and the live view waits meanwhile.
constexpr std::uint64_t maxCompressedDebugBytes = std::uint64_t{64} << 20;

/// The addresses from `begin` up to `end` belong to `what`.
template <class T>
struct Span {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    T what;
};

template <class T>
void sortSpans(std::vector<Span<T>>& spans)
{
    std::ranges::sort(spans, {}, &Span<T>::begin);
}

template <class T>
T* findSpan(std::vector<Span<T>>& spans, std::uint64_t address)
{
    const auto after =
        std::partition_point(spans.begin(), spans.end(), [&](const auto& span) { return span.begin <= address; });
    return after != spans.begin() && address < (after - 1)->end ? &(after - 1)->what : nullptr;
}

void addRanges(Dwarf_Die die, std::vector<Span<Dwarf_Die>>& spans)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr begin = 0;
    Dwarf_Addr end = 0;
    for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
        if (begin != 0) // Code that the linker dropped stays at 0.
            spans.push_back({begin, end, die});
    }
}

std::uint64_t numberOf(Dwarf_Die& die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(&die, name, &attribute), &value);
    return value;
}

std::string nameOf(Dwarf_Die& die)
{
    for (const unsigned name : {DW_AT_linkage_name, DW_AT_name}) {
        Dwarf_Attribute attribute;
        if (const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute)))
            return demangle(text);
    }
    return "";
}

/// Without the suffix of a part or a specialised copy, such as ".cold" or ".isra.0", so that it counts as the function.
std::string functionOfSymbol(std::string_view symbol)
{
    return demangle(std::string(symbol.substr(0, symbol.find('.', 1))));
}

/// Moves `scope` to its child that holds the address, if there is one.
bool descend(Dwarf_Die& scope, std::uint64_t address)
{
    Dwarf_Die child;
    for (int status = dwarf_child(&scope, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        if (dwarf_haspc(&child, address) > 0) {
            scope = child;
            return true;
        }
    }
    return false;
}

} // namespace

struct HostModule::Tables {
    UniqueFd file;
    std::unique_ptr<Elf, int (*)(Elf*)> elf{nullptr, elf_end};
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf{nullptr, dwarf_end};
    std::vector<Span<const char*>> symbols;
    std::vector<Span<Dwarf_Die>> units;
    std::map<Dwarf_Off, std::vector<Span<Dwarf_Die>>> functions; ///< By unit, read on first use.

    void readSymbols(Elf_Scn* section, const GElf_Shdr& header);
    void readUnits();
    Dwarf_Die* functionAt(Dwarf_Die& unit, std::uint64_t address);
};

void HostModule::Tables::readSymbols(Elf_Scn* section, const GElf_Shdr& header)
{
    Elf_Data* data = elf_getdata(section, nullptr);
    const Elf_Data* names = elf_getdata(elf_getscn(elf.get(), header.sh_link), nullptr);
    // Only the names that are asked for are touched: those of a large library fill a hundred megabytes.
    if (!data || !names || !names->d_buf || names->d_size == 0 ||
        static_cast<const char*>(names->d_buf)[names->d_size - 1] != '\0')
        return;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); ++i) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && symbol.st_size > 0 &&
            symbol.st_name < names->d_size)
            symbols.push_back(
                {symbol.st_value, symbol.st_value + symbol.st_size, static_cast<char*>(names->d_buf) + symbol.st_name});
    }
    sortSpans(symbols);
}

void HostModule::Tables::readUnits()
{
    // Not by .debug_aranges, which Clang does not write.
    dwarf.reset(dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr));
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    while (dwarf && dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0)
        addRanges(die, units);
    sortSpans(units);
}

Dwarf_Die* HostModule::Tables::functionAt(Dwarf_Die& unit, std::uint64_t address)
{
    const auto [entry, isNew] = functions.try_emplace(dwarf_dieoffset(&unit));
    if (isNew) {
        const auto add = [](Dwarf_Die* function, void* spans) -> int {
            addRanges(*function, *static_cast<std::vector<Span<Dwarf_Die>>*>(spans));
            return DWARF_CB_OK;
        };
        dwarf_getfuncs(&unit, add, &entry->second, 0);
        sortSpans(entry->second);
    }
    return findSpan(entry->second, address);
}

HostModule::HostModule(const std::string& path) : m_tables(std::make_unique<Tables>())
{
    Tables& tables = *m_tables;
    elf_version(EV_CURRENT);
    tables.file = UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    tables.elf.reset(elf_begin(tables.file.get(), ELF_C_READ_MMAP, nullptr));
    Elf* const elf = tables.elf.get();
    if (!elf || elf_kind(elf) != ELF_K_ELF)
        return;

    Elf_Scn* symbols = nullptr;
    GElf_Shdr symbolsHeader{};
    std::uint64_t compressedBytes = 0;
    for (Elf_Scn* section = elf_nextscn(elf, nullptr); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header{};
        gelf_getshdr(section, &header);
        if (header.sh_type == SHT_SYMTAB || (header.sh_type == SHT_DYNSYM && !symbols)) {
            symbols = section;
            symbolsHeader = header;
        }
        compressedBytes += (header.sh_flags & SHF_COMPRESSED) != 0 ? header.sh_size : 0;
    }
    if (symbols)
        tables.readSymbols(symbols, symbolsHeader);
    if (compressedBytes <= maxCompressedDebugBytes)
        tables.readUnits();
}

HostModule::~HostModule() = default;

std::vector<HostLocation> HostModule::locate(std::uint64_t address)
{
    const char* const* symbol = findSpan(m_tables->symbols, address);
    std::vector<HostLocation> locations{{symbol ? functionOfSymbol(*symbol) : ""}};
    Dwarf_Die* unit = findSpan(m_tables->units, address);
    if (!unit)
        return locations;

    const auto placeLast = [&](const char* file, std::uint64_t line) {
        locations.back().file = file ? file : "";
        locations.back().line = static_cast<std::uint32_t>(line);
    };
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(unit, &files, nullptr);
    if (const Dwarf_Die* function = m_tables->functionAt(*unit, address)) {
        for (Dwarf_Die scope = *function; descend(scope, address);) {
            if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
                continue;
            placeLast(dwarf_filesrc(files, numberOf(scope, DW_AT_call_file), nullptr, nullptr),
                      numberOf(scope, DW_AT_call_line));
            locations.push_back({nameOf(scope)});
        }
    }
    if (Dwarf_Line* row = dwarf_getsrc_die(unit, address)) {
        int line = 0;
        dwarf_lineno(row, &line);
        placeLast(dwarf_linesrc(row, nullptr, nullptr), static_cast<std::uint64_t>(line));
    }
    return locations;
}

} // namespace wg
