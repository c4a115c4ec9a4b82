#include "core/base/result.h"

#include <cerrno>
#include <system_error>

namespace wg {

Error systemError(const std::string& what)
{
    const int code = errno;
    return {what + ": " + std::generic_category().message(code)};
}

} // namespace wg
