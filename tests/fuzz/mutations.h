#pragma once

#include "tests/fuzz/target.h"

namespace wg::fuzz {

/// A number that is small, or lies beside a power of two, or beside the negative of one.
std::uint64_t edgeNumber(Random& random);

/// Overwrites a field of 1 to 8 bytes, or copies one over another. No offset moves.
void mutateField(std::span<char> bytes, Random& random);

/// Replaces a word or a number, or drops, repeats or moves a line.
std::string mutateText(std::string text, Random& random);

/// Takes a .wgp file, and changes values, columns or chunks. Lengths and checksums are right afterwards.
std::string mutateRecording(std::string file, Random& random);

} // namespace wg::fuzz
