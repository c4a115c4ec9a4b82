#include "core/base/symbol_names.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <stdexcept>

// The C++ runtime's demangler, in the form that hands over its text in pieces. See core/CMakeLists.txt.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __gcclibcxx_demangle_callback(const char* symbol, void (*onText)(const char*, std::size_t, void*),
                                             void* context);

namespace wg {
namespace {

constexpr std::size_t longestArguments = 24;
constexpr std::size_t longestDemangled = 1 << 16;

bool isWordCharacter(char c)
{
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

std::string withoutAnonymousNamespaces(std::string_view name)
{
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    std::string text(name);
    for (std::size_t at = text.find(anonymous); at != std::string::npos; at = text.find(anonymous, at))
        text.erase(at, anonymous.size());
    return text;
}

/// How well a word among the template arguments names the work that the kernel does. 0 is not at all.
int tellingRank(std::string_view word)
{
    constexpr std::array generic{"gpu_kernel",   "UnaryFunctor", "BinaryFunctor", "binary_internal",
                                 "func_wrapper", "ReduceOp",     "TensorIterator"};
    if (std::any_of(generic.begin(), generic.end(), [&](const char* part) { return contains(word, part); }))
        return 0;
    if (word.starts_with("cutlass_"))
        return 3;
    if (contains(word, "Functor") || contains(word, "_functor") || contains(word, "_kernel") ||
        contains(word, "Kernel"))
        return 2;
    return word.ends_with("Ops") || word.ends_with("Op") || word.ends_with("Epilogue") || word.ends_with("_cuda") ? 1
                                                                                                                  : 0;
}

std::string_view tellingWord(std::string_view arguments)
{
    std::string_view best;
    int bestRank = 0;
    while (!arguments.empty()) {
        const auto length = static_cast<std::size_t>(
            std::find_if_not(arguments.begin(), arguments.end(), isWordCharacter) - arguments.begin());
        const std::string_view word = arguments.substr(0, length);
        if (const int rank = tellingRank(word); rank > bestRank) {
            best = word;
            bestRank = rank;
        }
        arguments.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return best;
}

/// The runtime's demangler gives up on symbols over 1,024 characters, as CUTLASS's often are. The function's own name
/// is the last of the length-prefixed words that open the symbol.
std::string nameInSymbol(std::string_view symbol)
{
    std::string_view rest = symbol.substr(symbol.starts_with("_ZN") ? 3 : 2);
    std::string_view name;
    while (true) {
        std::size_t length = 0;
        const auto digits =
            static_cast<std::size_t>(std::from_chars(rest.begin(), rest.end(), length).ptr - rest.begin());
        if (length == 0 || length > rest.size() - digits)
            break;
        name = rest.substr(digits, length);
        rest.remove_prefix(digits + length);
    }
    return name.empty() ? std::string(symbol) : std::string(name) + (rest.starts_with('I') ? "<…>" : "");
}

} // namespace

std::string demangle(const std::string& symbol)
{
    if (!symbol.starts_with("_Z"))
        return symbol;
    // A symbol can refer to its own parts, so 300 characters can stand for terabytes. The demangler holds nothing but
    // stack, so it is safe to leave by an exception.
    const auto append = [](const char* text, std::size_t size, void* name) {
        if (static_cast<std::string*>(name)->append(text, size).size() > longestDemangled)
            throw std::length_error("name");
    };
    try {
        std::string name;
        return __gcclibcxx_demangle_callback(symbol.c_str(), append, &name) == 0 ? name : symbol;
    } catch (const std::length_error&) {
        return symbol;
    }
}

std::string shortName(std::string_view demangled)
{
    if (demangled.starts_with("_Z"))
        return nameInSymbol(demangled);
    const std::string full = withoutAnonymousNamespaces(demangled);
    std::string name;
    std::string arguments;
    int depth = 0;
    for (std::size_t i = 0; i < full.size(); ++i) {
        const char c = full[i];
        if (depth > 0) {
            depth += (c == '<' ? 1 : 0) - (c == '>' ? 1 : 0);
            if (depth > 0)
                arguments += c;
        } else if (c == '<') {
            depth = 1;
        } else if (c == '(') {
            break;
        } else if ((c == ' ' && full.back() == ')') || (c == ':' && i > 0 && full[i - 1] == ':')) {
            name.clear(); // What came before was the return type or a namespace.
            arguments.clear();
        } else {
            name += c;
        }
    }
    if (name.empty() || depth != 0)
        return std::string(demangled);
    if (arguments.empty())
        return name;
    if (arguments.size() <= longestArguments)
        return name + '<' + std::string(trim(arguments)) + '>';
    const std::string_view word = tellingWord(arguments);
    if (word.starts_with("cutlass_"))
        return std::string(word);
    return name + '<' + std::string(word.empty() ? "…" : word) + '>';
}

} // namespace wg
