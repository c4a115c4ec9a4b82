#include "core/record/output_name.h"

#include "core/base/system/process.h"

#include <array>
#include <unistd.h>

namespace wg {

Result<std::string> expandOutputName(std::string_view pattern)
{
    std::string name;
    while (!pattern.empty()) {
        std::size_t used = 2;
        if (pattern.starts_with("%h")) {
            name += hostName();
        } else if (pattern.starts_with("%p")) {
            name += std::to_string(getpid());
        } else if (pattern.starts_with("%q{")) {
            const std::size_t close = pattern.find('}');
            if (close == std::string_view::npos)
                return Error{"-o: %q{ has no closing }"};
            const std::string variable(pattern.substr(3, close - 3));
            const std::string value = environmentValue(variable.c_str());
            if (value.empty())
                return Error{"-o: the variable " + variable +
                             " is not set. Put `warpglass record` after the launcher that sets it"};
            name += value;
            used = close + 1;
        } else {
            name += pattern[0];
            used = pattern.starts_with("%%") ? 2 : 1;
        }
        pattern.remove_prefix(used);
    }
    return name;
}

std::string hostName()
{
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    return host.data();
}

} // namespace wg
