#include "core/code/cubin_symbols.h"

#include "core/code/cubin.h"

namespace wg {

Result<std::vector<std::string>> functionSymbols(std::string_view cubin)
{
    const auto opened = Cubin::open(cubin);
    WG_TRY(opened);
    std::vector<std::string> names;
    for (const Cubin::Function& function : opened->functions())
        names.emplace_back(function.symbol);
    return names;
}

} // namespace wg
