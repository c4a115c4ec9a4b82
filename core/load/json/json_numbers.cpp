#include "core/load/json/json_numbers.h"

#include "core/load/trace/trace.h"

#include <charconv>

namespace wg {
namespace {

std::string_view takeDigits(std::string_view& text)
{
    std::size_t count = 0;
    while (count < text.size() && text[count] >= '0' && text[count] <= '9')
        ++count;
    const std::string_view digits = text.substr(0, count);
    text.remove_prefix(count);
    return digits;
}

bool take(std::string_view& text, char wanted)
{
    const bool there = text.starts_with(wanted);
    text.remove_prefix(there ? 1 : 0);
    return there;
}

} // namespace

std::optional<std::int64_t> scaledNumber(std::string_view text, int shift)
{
    const bool negative = take(text, '-');
    const std::string_view whole = takeDigits(text);
    const std::string_view fraction = take(text, '.') ? takeDigits(text) : std::string_view();
    std::int16_t exponent = 0;
    if (take(text, 'e') || take(text, 'E')) {
        take(text, '+');
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), exponent);
        if (error != std::errc() || exponent > 400)
            return std::nullopt;
        text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    }
    if (whole.empty() || !text.empty())
        return std::nullopt;

    const auto digit = [&](std::size_t i) {
        if (i < whole.size())
            return whole[i] - '0';
        return i - whole.size() < fraction.size() ? fraction[i - whole.size()] - '0' : 0;
    };
    const std::int64_t point = std::ssize(whole) + exponent + shift;
    if (point < 0)
        return 0;
    std::int64_t value = 0;
    for (std::size_t i = 0; i < static_cast<std::size_t>(point); ++i) {
        if (value >= maxTraceTimeNs / 10)
            return std::nullopt;
        value = value * 10 + digit(i);
    }
    value += digit(static_cast<std::size_t>(point)) >= 5 ? 1 : 0;
    return negative ? -value : value;
}

} // namespace wg
