#pragma once

#include <cuda.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace standin {

/// One command of a script, such as "launch saxpy count=3". README.md lists them.
struct Step {
    std::string text;
    std::vector<std::string> words;
    std::vector<Step> body; ///< The steps up to the matching "end", for a command that opens a block.

    const std::string& verb() const { return words.at(0); }
    std::string operand() const { return words.size() > 1 ? words[1] : ""; }
    std::string option(const std::string& key) const;
    std::uint64_t number(const std::string& key, std::uint64_t fallback) const;
    bool has(const std::string& word) const;
};

/// Steps end at a semicolon, and at the end of each argument.
std::vector<Step> parse(std::span<char* const> arguments);

/// The text that parses to these steps.
std::string toText(const std::vector<Step>& steps);

void run(const std::vector<Step>& steps);

/// Returns false if the step is not a command of the GPU.
bool runOnGpu(const Step& step);

[[noreturn]] void fail(const std::string& what);

} // namespace standin
