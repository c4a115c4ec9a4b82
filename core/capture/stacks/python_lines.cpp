#include "core/capture/stacks/python_lines.h"

namespace wg {
namespace {

struct LineEntry {
    std::int64_t bytes = 0;
    std::int64_t lineDelta = 0;
};

std::uint8_t takeByte(std::string_view& table)
{
    if (table.empty())
        return 0;
    const auto byte = static_cast<std::uint8_t>(table.front());
    table.remove_prefix(1);
    return byte;
}

/// Objects/lnotab_notes.txt in CPython 3.10.
LineEntry takePair(std::string_view& table)
{
    const std::int64_t bytes = takeByte(table);
    const std::int64_t delta = takeByte(table);
    return {bytes, delta == 128 ? 0 : delta > 128 ? delta - 256 : delta};
}

std::int64_t takeSignedVarint(std::string_view& table)
{
    std::int64_t value = 0;
    for (unsigned shift = 0; shift < 36; shift += 6) {
        const std::int64_t byte = takeByte(table);
        value |= (byte & 63) << shift;
        if ((byte & 64) == 0)
            break;
    }
    return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

/// Objects/locations.md in CPython 3.11.
LineEntry takeLocation(std::string_view& table)
{
    const std::int64_t head = takeByte(table);
    const std::int64_t form = head >> 3 & 15;
    LineEntry entry{.bytes = 2 * ((head & 7) + 1)};
    if (form == 13 || form == 14)
        entry.lineDelta = takeSignedVarint(table);
    else if (form == 11 || form == 12)
        entry.lineDelta = form - 10;
    while (!table.empty() && (table.front() & 0x80) == 0) // The columns. Only an entry's first byte has this bit.
        table.remove_prefix(1);
    return entry;
}

} // namespace

std::uint32_t pythonLine(unsigned minor, std::string_view lineTable, std::int32_t firstLine, std::int64_t byteOffset)
{
    if (byteOffset < -2) // A frame that has not started is one instruction before its first.
        return 0;
    std::int64_t line = firstLine;
    for (std::int64_t end = 0; !lineTable.empty();) {
        const LineEntry entry = minor == 10 ? takePair(lineTable) : takeLocation(lineTable);
        line += entry.lineDelta;
        end += entry.bytes;
        if (byteOffset < end)
            return line > 0 ? static_cast<std::uint32_t>(line) : 0;
    }
    return 0;
}

} // namespace wg
