#include "app/cli/commands.h"
#include "core/base/system/file.h"
#include "core/base/text.h"

#include <unistd.h>

namespace wg::cli {

void say(std::string_view message)
{
    // There is nowhere left to report a failure of this.
    [[maybe_unused]] const Status written = writeAll(STDERR_FILENO, "warpglass: " + printable(message) + '\n');
}

int fail(const Error& error, int status)
{
    say(error.message);
    return status;
}

int print(std::string_view text)
{
    const Status written = writeAll(STDOUT_FILENO, text);
    return written ? 0 : fail(written.error());
}

} // namespace wg::cli
