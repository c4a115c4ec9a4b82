#include "core/code/line_table.h"

#include "core/code/source_paths.h"

#include <algorithm>
#include <dwarf.h>
#include <tuple>

namespace wg {
namespace {

constexpr std::size_t longestPath = 4096;
constexpr std::size_t mostFiles = 1 << 16;
constexpr std::uint8_t deepestInlining = 200;

/// Reads little-endian DWARF. After an overrun it is empty and gives only zeros.
class DwarfReader {
public:
    explicit DwarfReader(std::string_view bytes) : m_rest(bytes) {}

    bool empty() const { return m_rest.empty(); }
    const char* position() const { return m_rest.data(); }

    std::string_view take(std::uint64_t count)
    {
        const std::string_view taken = m_rest.substr(0, count);
        m_rest.remove_prefix(taken.size());
        return taken;
    }

    std::uint64_t fixed(std::size_t size)
    {
        std::uint64_t value = 0;
        const std::string_view bytes = take(size);
        for (std::size_t i = 0; i < bytes.size(); ++i)
            value |= std::uint64_t{static_cast<std::uint8_t>(bytes[i])} << (8 * i);
        return value;
    }

    /// A signed number comes back in two's complement.
    std::uint64_t leb128(bool isSigned = false)
    {
        std::uint64_t value = 0;
        for (int shift = 0; shift < 64; shift += 7) {
            const std::uint64_t byte = fixed(1);
            value |= (byte & 0x7F) << shift;
            if (byte < 0x80)
                return isSigned && (byte & 0x40) && shift < 57 ? value | (~std::uint64_t{0} << (shift + 7)) : value;
        }
        return value;
    }

    std::string_view string()
    {
        const std::string_view text = take(m_rest.find('\0'));
        take(1);
        return text;
    }

private:
    std::string_view m_rest;
};

} // namespace

/// Runs the line programs of one cubin into a table.
class LineProgram {
public:
    LineProgram(const Cubin& cubin, std::string_view section, LineTable& table,
                std::optional<std::uint32_t> ptxOfSection = {})
        : m_table(table), m_section(cubin.section(section)), m_names(cubin.section(".debug_str")),
          m_relocations(cubin.relocations(section)), m_ptxOfSection(ptxOfSection)
    {}

    void run()
    {
        for (DwarfReader units(m_section); !units.empty();) {
            DwarfReader unit(units.take(units.fixed(4)));
            if (!readHeader(unit))
                continue;
            for (m_state = {}; !unit.empty();)
                step(unit);
            if (!m_state.rows.empty())
                endSequence();
        }
        // Of the rows at one address the last holds: it is the innermost call, and it follows the end of a neighbour.
        std::ranges::stable_sort(m_table.m_rows, {}, [](const LineTable::Row& row) {
            return std::tuple(row.address.section, row.address.offset, row.location.valid());
        });
    }

private:
    struct Header {
        std::uint64_t instructionBytes = 1;
        std::int64_t lineBase = 0;
        std::uint64_t lineRange = 1;
        std::string_view argumentCounts; ///< Of the standard opcodes.
        std::vector<std::uint32_t> files;
        std::uint64_t namesOffset = 0;
    };

    struct State {
        CodeAddress address;
        std::uint64_t file = 1;
        std::uint64_t line = 1;
        std::uint64_t callerRow = 0; ///< Counts from 1, within the sequence.
        std::uint64_t functionName = 0;
        std::vector<LocationId> rows;
    };

    bool readHeader(DwarfReader& unit)
    {
        const std::uint64_t version = unit.fixed(2);
        if (version < 2 || version > 4)
            return false;
        DwarfReader in(unit.take(unit.fixed(4)));
        m_header = {.instructionBytes = in.fixed(1)};
        in.take(version >= 4 ? 2 : 1);
        m_header.lineBase = static_cast<std::int64_t>(in.fixed(1) ^ 0x80) - 0x80;
        m_header.lineRange = in.fixed(1);
        m_header.argumentCounts = in.take(std::max<std::uint64_t>(in.fixed(1), 1) - 1);

        std::vector<std::string_view> folders{{}};
        for (std::string_view folder = in.string(); !folder.empty(); folder = in.string()) {
            folders.push_back(folder);
            m_table.m_folderSpellings.push_back(folder);
        }
        for (std::string_view name = in.string(); !name.empty(); name = in.string()) {
            const std::uint64_t index = in.leb128();
            const bool absolute = name.starts_with('/');
            const std::string_view folder = index < folders.size() && !absolute ? folders[index] : std::string_view();
            if (absolute)
                m_table.m_folderSpellings.push_back(name.substr(0, std::max<std::size_t>(name.rfind('/'), 1)));
            if (folder.size() + name.size() > longestPath || m_table.m_files.size() == mostFiles)
                return false;
            addFile({joinSourcePath(folder, name), in.leb128(), in.leb128()});
        }
        if (m_ptxOfSection && m_header.files.empty())
            addFile({".nv_debug_ptx_txt"});
        m_header.namesOffset = in.fixed(4);
        return m_header.lineRange > 0;
    }

    void addFile(LineFile file)
    {
        const auto [known, isNew] = m_fileOfPath.try_emplace(file.path, m_table.m_files.size());
        if (isNew)
            m_table.m_files.push_back(std::move(file));
        m_header.files.push_back(known->second);
    }

    void step(DwarfReader& in)
    {
        const std::uint64_t opcode = in.fixed(1);
        const std::uint64_t firstSpecial = m_header.argumentCounts.size() + 1;
        const auto advance = [&](std::uint64_t steps) { m_state.address.offset += steps * m_header.instructionBytes; };
        if (opcode >= firstSpecial) {
            advance((opcode - firstSpecial) / m_header.lineRange);
            m_state.line +=
                static_cast<std::uint64_t>(m_header.lineBase) + (opcode - firstSpecial) % m_header.lineRange;
            addRow();
        } else if (opcode == 0) {
            extendedStep(DwarfReader(in.take(in.leb128())));
        } else if (opcode == DW_LNS_copy) {
            addRow();
        } else if (opcode == DW_LNS_advance_pc) {
            advance(in.leb128());
        } else if (opcode == DW_LNS_advance_line) {
            m_state.line += in.leb128(true);
        } else if (opcode == DW_LNS_set_file) {
            m_state.file = std::max<std::uint64_t>(in.leb128(), 1); // A table of PTX calls its only file 0.
        } else if (opcode == DW_LNS_const_add_pc) {
            advance((255 - firstSpecial) / m_header.lineRange);
        } else if (opcode == DW_LNS_fixed_advance_pc) {
            m_state.address.offset += in.fixed(2);
        } else {
            for (auto left = static_cast<std::uint8_t>(m_header.argumentCounts[opcode - 1]); left > 0; --left)
                in.leb128();
        }
    }

    void extendedStep(DwarfReader in)
    {
        const std::uint64_t opcode = in.fixed(1);
        if (opcode == DW_LNE_end_sequence) {
            endSequence();
        } else if (opcode == DW_LNE_set_address) {
            const auto found = m_relocations.find(static_cast<std::uint64_t>(in.position() - m_section.data()));
            m_state.address = found != m_relocations.end() ? found->second : CodeAddress();
        } else if (opcode == DW_LNE_NVIDIA_inlined_call) {
            m_state.callerRow = in.leb128();
            m_state.functionName = in.leb128();
        } else if (opcode == DW_LNE_NVIDIA_set_function_name) {
            m_state.functionName = in.leb128();
        }
    }

    void addRow()
    {
        if (m_ptxOfSection && m_state.address.section != *m_ptxOfSection)
            return;
        const bool known = m_state.file - 1 < m_header.files.size() && m_state.line <= INT32_MAX;
        m_state.rows.push_back(known ? presentLocation() : LocationId());
        m_table.m_rows.push_back({m_state.address, m_state.rows.back()});
    }

    LocationId presentLocation()
    {
        Location location{m_header.files[m_state.file - 1], static_cast<std::uint32_t>(m_state.line)};
        const LocationId caller =
            m_state.callerRow - 1 < m_state.rows.size() ? m_state.rows[m_state.callerRow - 1] : LocationId();
        const bool inlined = caller.valid() && m_depths[caller.index()] < deepestInlining;
        const std::uint64_t name = inlined ? m_header.namesOffset + m_state.functionName : 0;
        location.caller = inlined ? caller : LocationId();
        const auto [known, isNew] = m_locationIds.try_emplace({location.file, location.line, name, location.caller},
                                                              m_table.m_locations.size());
        if (isNew) {
            location.inlinedFunction = inlined ? stringAt(m_names, name) : std::string_view();
            m_table.m_locations.push_back(location);
            m_depths.push_back(inlined ? m_depths[caller.index()] + 1 : 0);
        }
        return known->second;
    }

    void endSequence()
    {
        m_table.m_rows.push_back({m_state.address, LocationId()});
        m_state = {};
    }

    LineTable& m_table;
    std::string_view m_section;
    std::string_view m_names;
    std::map<std::uint64_t, CodeAddress> m_relocations;
    std::optional<std::uint32_t> m_ptxOfSection;
    std::map<std::string, std::uint32_t> m_fileOfPath;
    std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t, LocationId>, LocationId> m_locationIds;
    std::vector<std::uint8_t> m_depths; ///< By LocationId.
    Header m_header;
    State m_state;
};

LineTable::LineTable(const Cubin& cubin, std::string_view section)
{
    LineProgram(cubin, section, *this).run();
}

LineTable LineTable::ofPtx(const Cubin& cubin, std::uint32_t codeSection)
{
    LineTable table;
    LineProgram(cubin, ".nv_debug_line_sass", table, codeSection).run();
    return table;
}

LocationId LineTable::find(CodeAddress address) const
{
    const auto after = std::upper_bound(m_rows.begin(), m_rows.end(), address,
                                        [](CodeAddress wanted, const Row& row) { return wanted < row.address; });
    if (after == m_rows.begin() || (after - 1)->address.section != address.section)
        return {};
    return (after - 1)->location;
}

} // namespace wg
