#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wg {

/// The parts between separators, empty ones included. An empty text has none.
std::vector<std::string> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

std::string_view trim(std::string_view text);

inline bool contains(std::string_view text, std::string_view part)
{
    return text.find(part) != std::string_view::npos;
}

bool containsAny(std::string_view text, std::initializer_list<std::string_view> parts);

/// The text with "#" for each number, so that "step 9" and "step 10" are alike.
std::string withoutNumbers(std::string_view name);

/// The text with U+FFFD in place of what is not valid UTF-8.
std::string validUtf8(std::string_view text);

std::string utf8Of(std::u32string text);

/// Valid UTF-8 whose control characters are escaped, apart from the `allowed` ones, so that it cannot steer a terminal.
std::string printable(std::string_view text, std::string_view allowed = {});

/// The words as one would type them into a POSIX shell.
std::string shellQuote(const std::vector<std::string>& words);

} // namespace wg
