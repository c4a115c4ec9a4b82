#include "core/base/text.h"

#include <algorithm>
#include <cctype>

namespace wg {
namespace {

/// The length of the UTF-8 character that starts `text`, or 0 if there is none.
std::size_t characterLength(std::string_view text)
{
    const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
    const unsigned lead = byte(0);
    if (lead < 0x80)
        return 1;
    if (lead < 0xC2 || lead > 0xF4)
        return 0;
    const std::size_t length = 2U + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
    if (text.size() < length)
        return 0;
    for (std::size_t i = 1; i < length; ++i) {
        if ((byte(i) & 0xC0) != 0x80)
            return 0;
    }
    const bool overlong = (lead == 0xE0 && byte(1) < 0xA0) || (lead == 0xF0 && byte(1) < 0x90);
    const bool outOfRange = (lead == 0xED && byte(1) > 0x9F) || (lead == 0xF4 && byte(1) > 0x8F);
    return overlong || outOfRange ? 0 : length;
}

} // namespace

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
    std::string valid;
    valid.reserve(text.size());
    while (!text.empty()) {
        const std::size_t length = characterLength(text);
        valid += length > 0 ? text.substr(0, length) : "\xEF\xBF\xBD";
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return valid;
}

std::string printable(std::string_view text)
{
    constexpr std::string_view digits = "0123456789abcdef";
    const std::string valid = validUtf8(text);
    std::string shown;
    for (std::size_t i = 0; i < valid.size(); ++i) {
        auto byte = static_cast<unsigned char>(valid[i]);
        const bool c1Control = byte == 0xC2 && static_cast<unsigned char>(valid[i + 1]) < 0xA0;
        if (c1Control)
            byte = static_cast<unsigned char>(valid[++i]);
        if (c1Control || byte < 0x20 || byte == 0x7F)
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
