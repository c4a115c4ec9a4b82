#include "ui/hotspots/syntax.h"

#include "core/analysis/hotspots/listing.h"
#include "ui/kit/theme/theme.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace wg::ui {
namespace {

// Each word has a space on both sides.
constexpr std::string_view cudaKeywords =
    " alignas asm auto break case class const constexpr continue decltype default delete do else enum explicit extern "
    "false for goto if inline namespace new noexcept nullptr operator private protected public reinterpret_cast return "
    "sizeof static static_assert static_cast struct switch template this true typedef typename union using volatile "
    "while ";
constexpr std::string_view cudaTypes =
    " blockDim blockIdx bool char dim3 double double2 float float2 float4 gridDim half half2 int int2 int4 long short "
    "signed threadIdx uint2 uint4 unsigned void warpSize ";
constexpr std::string_view pythonKeywords =
    " False None True and as assert break class continue def del elif else except finally for from global if import in "
    "is lambda not or pass raise return try while with yield ";

struct Colors {
    QRgb light;
    QRgb dark;
};

/// By TokenKind, from Keyword to Predicate.
constexpr auto tokenColors = std::to_array<Colors>({{0x8A3FC0, 0xC79BF0},
                                                    {0x0B7A75, 0x5FD0C3},
                                                    {0x1F62C4, 0x82B4FF},
                                                    {0x9A5B00, 0xE2B86B},
                                                    {0x2E7D32, 0x9BD38A},
                                                    {0x748091, 0x8591A3},
                                                    {0xC2481B, 0xFF9A6B},
                                                    {0xB03A78, 0xEE9AC6}});

bool isWordCharacter(char c)
{
    return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

bool isDigit(char c)
{
    return c >= '0' && c <= '9';
}

std::size_t wordLength(std::string_view text)
{
    const bool number = !text.empty() && isDigit(text[0]);
    return std::ranges::find_if(text, [&](char c) { return !isWordCharacter(c) && !(number && c == '.'); }) -
           text.begin();
}

bool isListed(std::string_view list, std::string_view word)
{
    for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
        if (list[at - 1] == ' ' && list[at + word.size()] == ' ')
            return true;
    }
    return false;
}

TokenKind wordKind(std::string_view word, std::string_view after, Language language)
{
    const bool cuda = language == Language::Cuda;
    if (isDigit(word[0]))
        return TokenKind::Number;
    if (isListed(cuda ? cudaKeywords : pythonKeywords, word) ||
        (cuda && word.starts_with("__") && word.ends_with("__")))
        return TokenKind::Keyword;
    if (cuda && (isListed(cudaTypes, word) || word.ends_with("_t")))
        return TokenKind::Type;
    return after.starts_with('(') ? TokenKind::Function : TokenKind::Plain;
}

/// Takes a comment or string that may span lines, of which `skip` bytes are its opening.
Token blockToken(std::string_view rest, std::size_t skip, OpenBlock& open)
{
    const TokenKind kind = open == "*/" ? TokenKind::Comment : TokenKind::String;
    const std::size_t end = rest.find(open, skip);
    if (end == std::string_view::npos)
        return {rest, kind};
    return {rest.substr(0, end + std::exchange(open, {}).size()), kind};
}

Token nextSourceToken(std::string_view rest, Language language, OpenBlock& open)
{
    const bool cuda = language == Language::Cuda;
    if (!open.empty())
        return blockToken(rest, 0, open);
    if (rest.starts_with(cuda ? "//" : "#"))
        return {rest, TokenKind::Comment};
    if (cuda ? rest.starts_with("/*") : rest.starts_with(R"(""")") || rest.starts_with("'''")) {
        open = cuda ? "*/" : rest[0] == '"' ? R"(""")" : "'''";
        return blockToken(rest, open.size(), open);
    }
    if (rest[0] == '"' || rest[0] == '\'') {
        std::size_t end = 1;
        while (end < rest.size() && rest[end] != rest[0])
            end += rest[end] == '\\' ? 2 : 1;
        return {rest.substr(0, end + 1), TokenKind::String};
    }
    if (rest[0] == (cuda ? '#' : '@'))
        return {rest.substr(0, 1 + wordLength(rest.substr(1))), TokenKind::Predicate};
    if (const std::size_t length = wordLength(rest); length > 0)
        return {rest.substr(0, length), wordKind(rest.substr(0, length), rest.substr(length), language)};
    return {rest.substr(0, 1)};
}

TokenKind opcodeKind(std::string_view opcode)
{
    using Kind = InstructionKind;
    const Kind kind = opcodeFacts(opcode).kind;
    if (kind == Kind::GlobalMemory || kind == Kind::LocalMemory || kind == Kind::SharedMemory ||
        kind == Kind::AsyncCopy)
        return TokenKind::Memory;
    return kind == Kind::Other ? TokenKind::Function : kind == Kind::Tensor ? TokenKind::Type : TokenKind::Keyword;
}

TokenKind operandKind(std::string_view word, char before)
{
    if (before == '.' || word.empty())
        return TokenKind::Quiet;
    if (isDigit(word[0]))
        return TokenKind::Number;
    if (word.size() <= 3 && (word.starts_with('P') || word.starts_with("UP")))
        return TokenKind::Predicate;
    return word.starts_with('R') || word.starts_with("UR") || before == '%' ? TokenKind::Plain : TokenKind::Type;
}

/// Joins neighbours of one kind, so that they are drawn in one go.
void append(std::vector<Token>& tokens, Token token)
{
    if (!tokens.empty() && tokens.back().kind == token.kind)
        tokens.back().text = {tokens.back().text.data(), tokens.back().text.size() + token.text.size()};
    else if (!token.text.empty())
        tokens.push_back(token);
}

} // namespace

Language languageOf(std::string_view path)
{
    if (path == ptxFileName || path.ends_with(".ptx"))
        return Language::Ptx;
    return path.ends_with(".py") ? Language::Python : Language::Cuda;
}

std::vector<Token> tokenizeSource(std::string_view line, Language language, OpenBlock& open)
{
    if (language == Language::Ptx)
        return tokenizeSass(line);
    std::vector<Token> tokens;
    while (!line.empty()) {
        const Token token = nextSourceToken(line, language, open);
        append(tokens, token);
        line.remove_prefix(token.text.size());
    }
    return tokens;
}

std::vector<Token> tokenizeSass(std::string_view instruction)
{
    std::vector<Token> tokens;
    const auto take = [&](std::size_t length, TokenKind kind) {
        append(tokens, {instruction.substr(0, length), kind});
        instruction.remove_prefix(std::min(length, instruction.size()));
    };
    const InstructionParts parts = splitInstruction(instruction);
    take(parts.guard.empty() ? 0 : instruction.find_first_not_of(' ', parts.guard.size()), TokenKind::Predicate);
    take(parts.opcode.size(), opcodeKind(parts.opcode));
    take(parts.modifiers.size(), TokenKind::Quiet);
    for (char before = ' '; !instruction.empty();) {
        const std::size_t length = wordLength(instruction);
        const char first = instruction[0];
        take(std::max<std::size_t>(length, 1), operandKind(instruction.substr(0, length), before));
        before = first;
    }
    return tokens;
}

QColor tokenColor(TokenKind kind)
{
    if (kind == TokenKind::Plain || kind == TokenKind::Quiet)
        return kind == TokenKind::Plain ? theme().text : theme().mutedText;
    const Colors& colors = tokenColors.at(static_cast<std::size_t>(kind) - 1);
    return theme().dark ? colors.dark : colors.light;
}

} // namespace wg::ui
