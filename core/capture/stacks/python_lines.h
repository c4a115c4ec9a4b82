#pragma once

#include <cstdint>
#include <string_view>

namespace wg {

/// The source line of the instruction at `byteOffset`, by a code object's co_linetable in Python 3.`minor`. An
/// instruction without a line gets that of the one before; an offset outside the code gets 0.
std::uint32_t pythonLine(unsigned minor, std::string_view lineTable, std::int32_t firstLine, std::int64_t byteOffset);

} // namespace wg
