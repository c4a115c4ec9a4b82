#pragma once

#include "core/code/code_library.h"
#include "core/code/nvdisasm_search.h"

#include <random>

namespace wg::test {

/// SASS written by hand, an instruction a line, with its scheduling after a bar. "#3" is the address of instruction 3.
///
///     LDG.E R0, [R2.64] | write=2
///     @P0 BRA #0        | wait=2 wait=3 read=1 stall=5
std::shared_ptr<FunctionCode> codeFromText(std::string_view text);

struct TinyFile {
    std::string folder;
    std::string name;
    std::uint64_t modifiedSeconds = 0;
    std::uint64_t bytes = 0;
};

/// A cubin for sm_90 with one function of NOPs. Instruction `i` is on line `i + 1` of file `i`; with no files there is
/// one instruction and no line table. `data` is the content of its global variables.
std::string tinyCubin(const std::string& symbol, const std::vector<TinyFile>& files, const std::string& data = {});

/// A copy with a few bytes changed, and sometimes cut short.
std::string mutated(std::string bytes, std::mt19937& random);

} // namespace wg::test

/// For tests of SASS.
#define WG_NEEDS_NVDISASM()                                                                                            \
    if (!wg::findNvdisasm())                                                                                           \
    GTEST_SKIP() << "needs nvdisasm"
