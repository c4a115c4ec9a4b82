#include "core/format/cubin.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <elf.h>
#include <set>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace wg {
namespace {

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size)
{
    return offset <= bytes.size() && size <= bytes.size() - offset ? bytes.substr(offset, size) : std::string_view();
}

/// Zeros if the table is too short.
template <class Entry>
Entry entryAt(std::string_view table, std::size_t offset, std::size_t size = sizeof(Entry))
{
    Entry entry{};
    if (const std::string_view bytes = slice(table, offset, size); !bytes.empty())
        std::memcpy(&entry, bytes.data(), bytes.size());
    return entry;
}

std::string_view asBytes(const auto& entry)
{
    return {reinterpret_cast<const char*>(&entry), sizeof entry};
}

/// CUDA 13, and Blackwell before it, moved the architecture to the second byte of the flags.
std::uint32_t architectureOf(const Elf64_Ehdr& header)
{
    constexpr int firstNewAbi = 8;
    return (header.e_ident[EI_ABIVERSION] >= firstNewAbi ? header.e_flags >> 8 : header.e_flags) & 0xFF;
}

} // namespace

std::uint64_t cubinPartId(std::uint64_t cubin, std::string_view symbol)
{
    return XXH3_64bits_withSeed(symbol.data(), symbol.size(), cubin);
}

std::string_view stringAt(std::string_view table, std::uint64_t offset)
{
    constexpr std::size_t longest = 1 << 16;
    const std::string_view rest = offset < table.size() ? table.substr(offset, longest) : std::string_view();
    return rest.substr(0, rest.find('\0'));
}

Result<Cubin> Cubin::open(std::string_view image)
{
    const auto fileHeader = entryAt<Elf64_Ehdr>(image, 0);
    if (!image.starts_with(ELFMAG) || fileHeader.e_ident[EI_CLASS] != ELFCLASS64 ||
        fileHeader.e_ident[EI_DATA] != ELFDATA2LSB)
        return Error{"the cubin is not a 64-bit ELF file"};

    // Numbers that do not fit the file's header stand in that of the first section.
    const auto first = entryAt<Elf64_Shdr>(image, fileHeader.e_shoff);
    const std::uint64_t count = fileHeader.e_shnum != 0 ? fileHeader.e_shnum : first.sh_size;
    const std::size_t namesIndex = fileHeader.e_shstrndx != SHN_XINDEX ? fileHeader.e_shstrndx : first.sh_link;
    const std::string_view table = count < image.size() ? slice(image, fileHeader.e_shoff, count * sizeof first) : "";
    if (table.empty() || namesIndex == 0 || namesIndex >= count)
        return Error{"the cubin's section table is damaged"};
    std::vector<Elf64_Shdr> headers(count);
    std::memcpy(headers.data(), table.data(), table.size());
    headers[0] = {};

    const auto bytesOf = [&](std::size_t index) {
        const bool stored = index < headers.size() && headers[index].sh_type != SHT_NOBITS;
        return stored ? slice(image, headers[index].sh_offset, headers[index].sh_size) : std::string_view();
    };
    const auto firstOfType = [&](std::uint32_t type) -> std::size_t {
        return std::find_if(headers.begin(), headers.end(), [&](const Elf64_Shdr& h) { return h.sh_type == type; }) -
               headers.begin();
    };

    Cubin cubin;
    cubin.m_image = image;
    cubin.m_architecture = architectureOf(fileHeader);
    for (std::size_t i = 0; i < headers.size(); ++i)
        cubin.m_sections.push_back({stringAt(bytesOf(namesIndex), headers[i].sh_name), bytesOf(i)});
    for (std::size_t i = 0; i < headers.size(); ++i) {
        const Elf64_Shdr& header = headers[i];
        if ((header.sh_type == SHT_REL || header.sh_type == SHT_RELA) && header.sh_info < headers.size())
            cubin.m_relocationTables.push_back(
                {cubin.m_sections[header.sh_info].name, bytesOf(i), header.sh_type == SHT_RELA});
    }
    if (const std::size_t symbols = firstOfType(SHT_SYMTAB); symbols < headers.size())
        cubin.readSymbols(bytesOf(symbols), bytesOf(headers[symbols].sh_link), bytesOf(firstOfType(SHT_SYMTAB_SHNDX)));
    return cubin;
}

void Cubin::readSymbols(std::string_view table, std::string_view names, std::string_view wideIndices)
{
    constexpr unsigned managedFlag = 4;
    for (std::size_t i = 0; i < table.size() / sizeof(Elf64_Sym); ++i) {
        const auto symbol = entryAt<Elf64_Sym>(table, i * sizeof(Elf64_Sym));
        const std::uint32_t section =
            symbol.st_shndx == SHN_XINDEX ? entryAt<Elf64_Word>(wideIndices, i * sizeof(Elf64_Word)) : symbol.st_shndx;
        m_symbolAddresses.push_back({section, symbol.st_value});
        m_symbolNames.push_back(stringAt(names, symbol.st_name));
        m_hasManagedVariables |= ELF64_ST_TYPE(symbol.st_info) != STT_FUNC && (symbol.st_other & managedFlag) != 0;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && section != SHN_UNDEF && section < m_sections.size())
            m_functions.push_back({m_symbolNames.back(), m_symbolAddresses.back(), symbol.st_size});
    }
}

std::string_view Cubin::section(std::string_view name) const
{
    const auto found =
        std::find_if(m_sections.begin(), m_sections.end(), [&](const Section& s) { return s.name == name; });
    return found == m_sections.end() ? std::string_view() : found->bytes;
}

const Cubin::Function* Cubin::function(std::string_view symbol) const
{
    const auto found =
        std::find_if(m_functions.begin(), m_functions.end(), [&](const Function& f) { return f.symbol == symbol; });
    return found == m_functions.end() ? nullptr : &*found;
}

std::string_view Cubin::code(const Function& function) const
{
    return slice(m_sections[function.start.section].bytes, function.start.offset, function.size);
}

std::string Cubin::extract(const Function& function) const
{
    enum : std::uint16_t { Names = 1, Symbols, Code, SectionCount };
    std::string names(1, '\0');
    const auto addName = [&](std::string_view name) {
        const auto offset = static_cast<Elf64_Word>(names.size());
        names.append(name).push_back('\0');
        return offset;
    };
    std::string symbols(sizeof(Elf64_Sym), '\0');
    for (const Function& each : m_functions) {
        if (each.start.section == function.start.section)
            symbols += asBytes(Elf64_Sym{addName(each.symbol), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, Code,
                                         each.start.offset, each.size});
    }
    const Section& code = m_sections[function.start.section];
    std::array<Elf64_Shdr, SectionCount> headers{};
    headers[Names] = {.sh_name = addName(".strtab"), .sh_type = SHT_STRTAB};
    headers[Symbols] = {.sh_name = addName(".symtab"),
                        .sh_type = SHT_SYMTAB,
                        .sh_link = Names,
                        .sh_info = 1,
                        .sh_entsize = sizeof(Elf64_Sym)};
    headers[Code] = {.sh_name = addName(code.name), .sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR};

    auto header = entryAt<Elf64_Ehdr>(m_image, 0);
    header.e_phoff = header.e_phnum = 0;
    header.e_shoff = sizeof header;
    header.e_shnum = SectionCount;
    header.e_shstrndx = Names;
    std::string body;
    for (const auto& [index, bytes] : {std::pair(Code, code.bytes), {Symbols, symbols}, {Names, names}}) {
        headers.at(index).sh_offset = sizeof header + sizeof headers + body.size();
        headers.at(index).sh_size = bytes.size();
        body += bytes;
    }
    return std::string(asBytes(header)).append(asBytes(headers)).append(body);
}

std::vector<std::string_view> Cubin::callersOf(bool (*isWanted)(std::string_view symbol)) const
{
    struct Call {
        std::uint32_t caller, callee; ///< Symbols. A callee of -1, -2 and so on opens a list; the first has the calls.
    };
    const std::string_view graph = section(".nv.callgraph");
    std::multimap<std::uint32_t, std::uint32_t> callers;
    std::vector<std::uint32_t> open;
    for (std::size_t at = sizeof(Call); at < graph.size(); at += sizeof(Call)) {
        const auto call = entryAt<Call>(graph, at);
        if (std::max(call.caller, call.callee) >= m_symbolNames.size())
            break;
        if (!callers.contains(call.callee) && isWanted(m_symbolNames[call.callee]))
            open.push_back(call.callee);
        callers.emplace(call.callee, call.caller);
    }
    std::set<std::uint32_t> seen;
    std::vector<std::string_view> names;
    while (!open.empty()) {
        const auto [first, last] = callers.equal_range(open.back());
        open.pop_back();
        for (auto call = first; call != last; ++call) {
            if (seen.insert(call->second).second) {
                open.push_back(call->second);
                names.push_back(m_symbolNames[call->second]);
            }
        }
    }
    return names;
}

std::map<std::uint64_t, CodeAddress> Cubin::relocations(std::string_view sectionName) const
{
    std::map<std::uint64_t, CodeAddress> addresses;
    const std::string_view target = section(sectionName);
    int tablesLeft = 2; // One with addends and one without. A damaged file could name the same bytes many times.
    for (const RelocationTable& table : m_relocationTables) {
        if (table.target != sectionName || tablesLeft-- <= 0)
            continue;
        const std::size_t entrySize = table.hasAddends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
        for (std::size_t at = 0; at + entrySize <= table.bytes.size(); at += entrySize) {
            const auto entry = entryAt<Elf64_Rela>(table.bytes, at, entrySize);
            if (ELF64_R_SYM(entry.r_info) >= m_symbolAddresses.size())
                continue;
            CodeAddress address = m_symbolAddresses[ELF64_R_SYM(entry.r_info)];
            address.offset += table.hasAddends ? static_cast<std::uint64_t>(entry.r_addend)
                                               : entryAt<std::uint64_t>(target, entry.r_offset);
            addresses[entry.r_offset] = address;
        }
    }
    return addresses;
}

} // namespace wg
