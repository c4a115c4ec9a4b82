"""The `warpglass` command that comes in the wheel."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin/warpglass"
    # Python ignores these two, and the profiled program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, [str(program), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"warpglass: cannot run {program}: {error.strerror}")


if __name__ == "__main__":
    main()
