import os
import shutil
import sys
import tempfile
import warnings
import weakref
from pathlib import Path

from . import _core
from ._turns import Turn

EVERY_LAUNCH = 2**64 - 1
REPLAY_NOTICES = ("replay-unsafe", "replay-host-memory", "replay-no-memory", "kernel-prints", "counters-incomplete")


def check_period(period: int) -> int:
    if not 5 <= period <= 31:
        raise ValueError(f"the sampling period must be from 5 to 31 (a sample every 2^N cycles), not {period}")
    return period


def check_device(device: int) -> int:
    if not 0 <= device < 4096:
        raise ValueError(f"there is no GPU {device}")
    return device


def warn_of(notices: dict[str, str], stacklevel: int) -> None:
    """Warns of what was refused, and of replays that were skipped or may have changed the program's results."""
    for code, message in notices.items():
        if code.endswith("-unavailable") or code in REPLAY_NOTICES:
            warnings.warn(message, RuntimeWarning, stacklevel=stacklevel + 1)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # Not in a forked child.
        shutil.rmtree(folder, ignore_errors=True)


class Capture:
    """Records this process into a file. Without a path, the file lasts as long as this object."""

    def __init__(self, name: str, settings: _core.Settings, path: Path | None = None, overwrite: bool = False) -> None:
        self._turn = Turn(name)
        self._settings = settings
        self._overwrite = overwrite or path is None
        if path is None:
            path = Path(tempfile.mkdtemp(prefix="warpglass-"), "python.wgp")
            weakref.finalize(self, _remove, path.parent, os.getpid())
        self.path = Path(os.path.abspath(path))

    @property
    def running(self) -> bool:
        return self._turn.running

    def start(self) -> dict[str, str]:
        """Returns the notices so far, by code."""
        return self._turn.begin(self._start, _core.stop_recording)

    def stop(self) -> dict[str, str]:
        return self._turn.end(_core.stop_recording)

    def _start(self) -> dict[str, str]:
        _core.check_settings(self._settings)
        if not self._overwrite and os.path.lexists(self.path):
            raise FileExistsError(f"{self.path} already exists: choose another name, or pass force=True")
        command = [word.encode(errors="replace").decode() for word in sys.orig_argv]
        return _core.start_recording(self._settings, command, os.fsencode(self.path), self._overwrite)

    def __del__(self) -> None:
        self._turn.abandon()
