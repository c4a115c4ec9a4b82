#include "core/base/system/pipe.h"

#include <array>
#include <fcntl.h>
#include <unistd.h>

namespace wg {

Result<Pipe> Pipe::open()
{
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
        return systemError("cannot create a pipe");
    return Pipe{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

} // namespace wg
