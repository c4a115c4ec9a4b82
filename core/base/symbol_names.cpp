#include "core/base/symbol_names.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <pthread.h>
#include <stdexcept>

#define HAVE_DECL_BASENAME 1 // Or libiberty declares it again, in conflict with glibc.
#include <demangle.h>

namespace wg {
namespace {

constexpr std::size_t longestArguments = 24;

bool isWordCharacter(char c)
{
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// Without anonymous namespaces and ABI tags, of which Numba's names have several.
std::string withoutNoise(std::string_view name)
{
    std::string text(name);
    for (const auto& [opening, closing] : {std::pair{"(anonymous namespace)", "::"}, {"[abi:", "]"}}) {
        for (std::size_t at = text.find(opening); at != std::string::npos; at = text.find(opening, at)) {
            const std::size_t end = text.find(closing, at);
            if (end == std::string::npos)
                break;
            text.erase(at, end + std::string_view(closing).size() - at);
        }
    }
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

/// For a symbol that cannot be demangled: the function's own name is the last of the length-prefixed words that open
/// it.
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

struct Demangling {
    const std::string& symbol;
    std::string name; ///< Empty after a failure.
};

void* demangleInPlace(void* work)
{
    // A symbol can refer to its own parts, so 300 characters can stand for terabytes. The demangler holds nothing but
    // stack, so it is safe to leave by an exception.
    const auto append = [](const char* text, std::size_t size, void* data) {
        auto& [symbol, name] = *static_cast<Demangling*>(data);
        if (name.append(text, size).size() > 65536 + 64 * symbol.size())
            throw std::length_error("name");
    };
    auto& [symbol, name] = *static_cast<Demangling*>(work);
    try {
        if (cplus_demangle_v3_callback(symbol.c_str(), DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT, append, work) == 0)
            name.clear();
    } catch (const std::exception&) {
        name.clear();
    }
    return nullptr;
}

/// The demangler's stack grows with the symbol, so a long one gets a thread with room for the worst.
void demangleOnLargeStack(Demangling& work)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (std::size_t{2} << 20) + 1024 * work.symbol.size());
    if (pthread_t thread{}; pthread_create(&thread, &attributes, demangleInPlace, &work) == 0)
        pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

} // namespace

std::string demangle(const std::string& symbol)
{
    constexpr std::size_t longestInPlace = 1024;
    if (!symbol.starts_with("_Z"))
        return symbol;
    Demangling work{symbol};
    if (symbol.size() <= longestInPlace)
        demangleInPlace(&work);
    else
        demangleOnLargeStack(work);
    return work.name.empty() ? symbol : work.name;
}

std::string shortName(std::string_view demangled)
{
    if (demangled.starts_with("_Z"))
        return nameInSymbol(demangled);
    const std::string full = withoutNoise(demangled);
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
