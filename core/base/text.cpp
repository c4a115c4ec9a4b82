#include "core/base/text.h"

#include <algorithm>
#include <cctype>
#include <utf8.h>

namespace wg {

std::vector<std::string> split(std::string_view text, char separator)
{
    std::vector<std::string> parts;
    if (text.empty())
        return parts;
    for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.emplace_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.emplace_back(text);
    return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator)
{
    std::string text;
    for (const std::string& part : parts) {
        if (&part != parts.data())
            text += separator;
        text += part;
    }
    return text;
}

std::string_view trim(std::string_view text)
{
    constexpr std::string_view space = " \t\r\n";
    const std::size_t first = text.find_first_not_of(space);
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(space) - first + 1);
}

bool containsAny(std::string_view text, std::initializer_list<std::string_view> parts)
{
    return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

std::string withoutNumbers(std::string_view name)
{
    std::string text;
    for (const char c : name) {
        if (c < '0' || c > '9')
            text += c;
        else if (!text.ends_with('#'))
            text += '#';
    }
    return text;
}

std::string validUtf8(std::string_view text)
{
    return utf8::replace_invalid(text);
}

std::string utf8Of(std::u32string text)
{
    // Python and wide C strings can hold surrogates and other values that are no characters.
    std::ranges::replace_if(text, [](char32_t c) { return c > 0x10FFFF || (c >= 0xD800 && c <= 0xDFFF); }, U'\uFFFD');
    return utf8::utf32to8(text);
}

std::string printable(std::string_view text, std::string_view allowed)
{
    constexpr std::string_view digits = "0123456789abcdef";
    const std::string valid = validUtf8(text);
    std::string shown;
    for (std::size_t i = 0; i < valid.size(); ++i) {
        auto byte = static_cast<unsigned char>(valid[i]);
        const bool c1Control = byte == 0xC2 && static_cast<unsigned char>(valid[i + 1]) < 0xA0;
        if (c1Control)
            byte = static_cast<unsigned char>(valid[++i]);
        if (c1Control || byte == 0x7F || (byte < 0x20 && !contains(allowed, {&valid[i], 1})))
            shown += {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
        else
            shown += valid[i];
    }
    return shown;
}

std::string shellQuote(const std::vector<std::string>& words)
{
    const auto plain = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_-+=.,/:@%", {&c, 1});
    };
    std::vector<std::string> quoted;
    for (const std::string& word : words) {
        const bool asItIs = !word.empty() && std::all_of(word.begin(), word.end(), plain);
        quoted.push_back(asItIs ? word : "'" + join(split(word, '\''), "'\\''") + "'");
    }
    return join(quoted, " ");
}

} // namespace wg
