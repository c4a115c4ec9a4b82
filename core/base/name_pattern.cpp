#include "core/base/name_pattern.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <regex.h>

namespace wg {

/// The C library's matcher, since std::regex recurses by the character and kernel names run to thousands.
struct NamePattern::Compiled {
    explicit Compiled(const std::string& text) : valid(regcomp(&regex, text.c_str(), REG_EXTENDED | REG_NOSUB) == 0) {}
    Compiled(const Compiled&) = delete;
    Compiled& operator=(const Compiled&) = delete;
    ~Compiled()
    {
        if (valid)
            regfree(&regex);
    }

    regex_t regex{};
    bool valid;
};

NamePattern::NamePattern(std::string text) : m_text(std::move(text)), m_compiled(std::make_shared<Compiled>(m_text))
{
    if (!m_compiled->valid)
        m_compiled.reset();
}

bool NamePattern::matches(const std::string& name) const
{
    return contains(name, m_text) || (m_compiled && regexec(&m_compiled->regex, name.c_str(), 0, nullptr, 0) == 0);
}

bool isCommunicationKernel(const std::string& name)
{
    constexpr std::array marks{"nccl",      "rccl",          "nvshmem",        "allreduce",
                               "allgather", "reducescatter", "alltoall",       "crossdevicereduce",
                               "deepep",    "multimem",      "symmetricmemory"};
    // Only the function's own name counts: its template arguments can mention anything.
    std::string letters;
    for (const char c : std::string_view(name).substr(0, name.find('<'))) {
        if (c != '_')
            letters += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    }
    // The threads of a block or a warp have an all-reduce too.
    return !containsAny(letters, {"blockallreduce", "warpallreduce"}) &&
           std::ranges::any_of(marks, [&](const char* mark) { return contains(letters, mark); });
}

bool isOptimiserKernel(const std::string& name)
{
    // PyTorch's and Apex's foreach and fused optimisers, and the usual names of hand-written ones.
    static const NamePattern pattern("multi_tensor_apply|[Aa]dam|[Ss]gd_?[Uu]pdate|[Oo]ptimi[sz]er");
    return !contains(name, "hadamard") && !contains(name, "Hadamard") && pattern.matches(name);
}

} // namespace wg
