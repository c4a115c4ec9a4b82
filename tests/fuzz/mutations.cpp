#include "tests/fuzz/mutations.h"

#include "core/base/text.h"

#include <array>
#include <cctype>
#include <cstring>

namespace wg::fuzz {
namespace {

bool isWordCharacter(char c)
{
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.';
}

/// The word at or after a random place. It is empty at the end of the text.
std::string_view anyWord(std::string_view text, Random& random, bool number)
{
    std::size_t begin = random() % text.size();
    while (begin < text.size() &&
           !(number ? std::isdigit(static_cast<unsigned char>(text[begin])) != 0 : isWordCharacter(text[begin])))
        ++begin;
    std::size_t end = begin;
    while (begin > 0 && isWordCharacter(text[begin - 1]))
        --begin;
    while (end < text.size() && isWordCharacter(text[end]))
        ++end;
    return text.substr(begin, end - begin);
}

std::string oddWord(Random& random)
{
    constexpr std::array words{"",
                               "null",
                               "true",
                               "[]",
                               "{}",
                               "\"\"",
                               "\\",
                               "\\u0000",
                               "\\ud800",
                               "\xFF",
                               ";",
                               ",",
                               "0x",
                               "1e400",
                               "-0",
                               "1e-9",
                               "3999999999999999.999",
                               "-3999999999999999.999"};
    return words.at(random() % words.size());
}

} // namespace

std::uint64_t edgeNumber(Random& random)
{
    constexpr std::array bits{7, 8, 10, 16, 24, 31, 32, 40, 54, 55, 56, 62, 63};
    const auto choice = random() % 4;
    if (choice < 2)
        return random() % (choice == 0 ? 3 : 20);
    const std::uint64_t near = (std::uint64_t{1} << bits.at(random() % bits.size())) - random() % 2;
    return random() % 4 == 0 ? 0 - near : near;
}

void mutateField(std::span<char> bytes, Random& random)
{
    const std::size_t width = std::size_t{1} << random() % 4;
    if (bytes.size() < width)
        return;
    const auto anyField = [&] { return bytes.data() + random() % (bytes.size() / width) * width; };
    std::uint64_t value = random() % 4 == 0 ? random() : edgeNumber(random);
    if (random() % 4 == 0)
        std::memcpy(&value, anyField(), width);
    std::memcpy(anyField(), &value, width);
}

std::string mutateText(std::string text, Random& random)
{
    for (auto changes = 1 + random() % 6; changes > 0 && !text.empty(); --changes) {
        const auto choice = random() % 16;
        if (choice < 11) {
            const bool number = choice < 7;
            const std::string_view word = anyWord(text, random, number);
            const std::string other = choice == 10 ? oddWord(random)
                                      : choice < 4 ? std::to_string(static_cast<std::int64_t>(edgeNumber(random)))
                                                   : std::string(anyWord(text, random, number));
            text.replace(static_cast<std::size_t>(word.data() - text.data()), word.size(), other);
        } else if (choice < 15) {
            std::vector<std::string> lines = split(text, '\n');
            const auto anyLine = [&] { return lines.begin() + static_cast<std::ptrdiff_t>(random() % lines.size()); };
            const std::string copy = *anyLine();
            lines.insert(anyLine(), 1 + random() % 2, copy);
            lines.erase(anyLine());
            text = join(lines, "\n");
        } else if (random() % 2 == 0) {
            mutateField(text, random);
        } else {
            text.resize(random() % text.size());
        }
    }
    return text;
}

} // namespace wg::fuzz
