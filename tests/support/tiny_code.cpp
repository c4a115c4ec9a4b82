#include "tests/support/tiny_code.h"

#include "core/base/text.h"
#include "core/code/sass_parser.h"

#include <elf.h>
#include <fmt/format.h>

namespace wg::test {
namespace {

using namespace std::string_literals;

template <class T>
std::string bytesOf(const T& value)
{
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string leb128(std::uint64_t value)
{
    std::string bytes;
    for (; value >= 0x80; value >>= 7)
        bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
}

std::string sized(const std::string& bytes)
{
    return bytesOf(static_cast<std::uint32_t>(bytes.size())) + bytes;
}

/// Sets `addressAt` to the offset of the field that needs a relocation.
std::string lineTable(const std::vector<TinyFile>& files, std::size_t& addressAt)
{
    std::string header = "\x01\x01\xFB\x0E\x0A\0\x01\x01\x01\x01\0\0\0\x01"s;
    for (const TinyFile& file : files)
        header += file.folder + '\0';
    header += '\0';
    for (std::size_t i = 0; i < files.size(); ++i)
        header += files[i].name + '\0' + leb128(i + 1) + leb128(files[i].modifiedSeconds) + leb128(files[i].bytes);
    std::string unit = "\x02\0"s + sized(header + '\0') + "\0\x09\x02"s;
    addressAt = sizeof(std::uint32_t) + unit.size();
    unit += std::string(8, '\0');
    for (std::size_t i = 0; i < files.size(); ++i)
        unit += "\x04" + leb128(i + 1) + "\x01\x02\x10\x03\x01"; // Set the file, add a row, and move on by one.
    return sized(unit + "\0\x01\x01"s);
}

Scheduling schedulingFrom(std::string_view options)
{
    Scheduling scheduling{.stallCycles = 1};
    for (const std::string& option : split(trim(options), ' ')) {
        const auto value = static_cast<std::uint8_t>(std::stoi(option.substr(option.find('=') + 1)));
        if (option.starts_with("wait="))
            scheduling.waitMask |= 1U << value;
        else if (option.starts_with("write="))
            scheduling.writeBarrier = value;
        else if (option.starts_with("read="))
            scheduling.readBarrier = value;
        else
            scheduling.stallCycles = value;
    }
    return scheduling;
}

} // namespace

std::shared_ptr<FunctionCode> codeFromText(std::string_view text)
{
    auto code = std::make_shared<FunctionCode>();
    std::string output;
    for (const std::string& line : split(trim(text), '\n')) {
        const std::size_t bar = std::min(line.find('|'), line.size());
        std::string sass(trim(line.substr(0, bar)));
        if (const std::size_t mark = sass.find('#'); mark != std::string::npos)
            sass = sass.substr(0, mark) +
                   fmt::format("{:#x}", sassBaseAddress + std::stoul(sass.substr(mark + 1)) * instructionBytes);
        output += fmt::format("/*{:x}*/ {} ;\n", sassBaseAddress + code->instructions.size() * instructionBytes, sass);
        code->instructions.push_back({.scheduling = schedulingFrom(line.substr(std::min(bar + 1, line.size())))});
    }
    const SassPiece piece{0, code->instructions};
    parseSass(output, {&piece, 1});
    code->flow = ControlFlow(code->instructions);
    return code;
}

std::string tinyCubin(const std::string& symbol, const std::vector<TinyFile>& files, const std::string& data)
{
    enum Index : std::uint32_t { Names = 1, Symbols, Text, Data, Lines };
    std::string names = '\0' + symbol + '\0';
    std::string image(sizeof(Elf64_Ehdr), '\0');
    std::vector<Elf64_Shdr> sections(2);
    const auto add = [&](const std::string& name, Elf64_Shdr header, const std::string& bytes) {
        header.sh_name = static_cast<Elf64_Word>(names.size());
        header.sh_offset = image.size();
        header.sh_size = bytes.size();
        names += name + '\0';
        image += bytes;
        sections.push_back(header);
    };

    std::string text;
    for (std::size_t i = 0; i < std::max<std::size_t>(files.size(), 1); ++i)
        text += bytesOf(std::uint64_t{0x7918}) + bytesOf(std::uint64_t{0x000FC00000000000});
    const Elf64_Sym function{
        .st_name = 1, .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), .st_shndx = Text, .st_size = text.size()};
    add(".symtab", {.sh_type = SHT_SYMTAB, .sh_link = Names}, bytesOf(Elf64_Sym{}) + bytesOf(function));
    add(".text." + symbol, {.sh_type = SHT_PROGBITS}, text);
    add(".nv.global.init", {.sh_type = SHT_PROGBITS}, data);
    if (!files.empty()) {
        std::size_t addressAt = 0;
        add(".debug_line", {.sh_type = SHT_PROGBITS}, lineTable(files, addressAt));
        add(".rel.debug_line", {.sh_type = SHT_REL, .sh_link = Symbols, .sh_info = Lines},
            bytesOf(Elf64_Rel{addressAt, ELF64_R_INFO(1, 2)}));
    }
    sections[Names] = {.sh_type = SHT_STRTAB, .sh_offset = image.size(), .sh_size = names.size()};
    image += names;
    image.resize((image.size() + 7) / 8 * 8);

    const Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT, 0x33, 7},
        .e_type = ET_EXEC,
        .e_machine = EM_CUDA,
        .e_version = EV_CURRENT,
        .e_shoff = image.size(),
        .e_flags = 90,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = static_cast<Elf64_Half>(sections.size()),
        .e_shstrndx = Names};
    for (const Elf64_Shdr& section : sections)
        image += bytesOf(section);
    return image.replace(0, sizeof header, bytesOf(header));
}

std::string mutated(std::string bytes, std::mt19937& random)
{
    for (auto changes = 1 + random() % 8; changes > 0; --changes)
        bytes[random() % bytes.size()] = static_cast<char>(random() % 4 == 0 ? 0xFF : random());
    if (random() % 8 == 0)
        bytes.resize(random() % bytes.size());
    return bytes;
}

} // namespace wg::test
