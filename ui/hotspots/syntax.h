#pragma once

#include <QColor>

#include <string_view>
#include <vector>

// Just enough of each language to colour it, a line at a time.

namespace wg::ui {

enum class Language : std::uint8_t { Cuda, Python, Ptx };

enum class TokenKind : std::uint8_t {
    Plain,
    Keyword,
    Type,
    Function,
    Number,
    String,
    Comment,
    Memory, ///< An opcode that reads or writes memory.
    Predicate,
    Quiet, ///< Punctuation and modifiers in SASS.
};

struct Token {
    std::string_view text;
    TokenKind kind = TokenKind::Plain;
};

/// What ends the comment or string that a line begins inside; empty if it begins in neither.
using OpenBlock = std::string_view;

Language languageOf(std::string_view path);

/// The tokens cover the whole line. `open` is carried from each line to the next.
std::vector<Token> tokenizeSource(std::string_view line, Language language, OpenBlock& open);

std::vector<Token> tokenizeSass(std::string_view instruction);

QColor tokenColor(TokenKind kind);

} // namespace wg::ui
