import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import _core
from ._capture import EVERY_LAUNCH, Capture, check_device, check_period, warn_of
from ._patterns import Pattern
from ._run import Run


def _names(given: str | Iterable[str]) -> list[str]:
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else list(given)


@contextlib.contextmanager
def profile(
    collect: str | Iterable[str] = ("trace", "hotspots"),
    metrics: str | Iterable[str] = (),
    output: str | os.PathLike[str] | None = None,
    *,
    kernels: Pattern = "",
    exclude_kernels: Pattern = "",
    every_launch: bool = False,
    force_replay: bool = False,
    no_replay: bool = False,
    replay_budget_s: float = 60,
    sampling_period: int | None = None,
    device: int | None = None,
    force: bool = False,
) -> Iterator[Run]:
    """Profiles the GPU work inside a `with` block. The Run that it gives can be read after the block.

    The arguments are the options of `warpglass record`. Without `output` the recording is a temporary file that
    lasts as long as the Run. A collector that is refused, for lack of permission say, gives a RuntimeWarning and a
    notice, and the rest is still recorded. So is a block that raises.

    Kernels in a loop get their counters in one pass a step. Others are replayed, unless `no_replay` is set. A replay
    that could change the program's results is skipped with a RuntimeWarning, except with `force_replay` or
    `every_launch`.
    """
    settings = _core.Settings()
    settings.metrics = _names(metrics)
    settings.counters = bool(settings.metrics)
    _core.choose_collectors(settings, _names(collect))
    if (kernels or exclude_kernels or every_launch) and not settings.counters:
        raise ValueError("kernels, exclude_kernels and every_launch choose launches for counters: add metrics=")
    settings.kernels = kernels if isinstance(kernels, str) else kernels.pattern
    settings.excluded_kernels = exclude_kernels if isinstance(exclude_kernels, str) else exclude_kernels.pattern
    settings.launch_count = EVERY_LAUNCH if every_launch else 0
    if no_replay and (force_replay or every_launch):
        raise ValueError("no_replay cannot be combined with force_replay or every_launch")
    settings.force_replay = force_replay
    settings.no_replay = no_replay
    if not 0 <= replay_budget_s <= 1e7:
        raise ValueError(f"replay_budget_s must be a number of seconds, or 0 for no limit, not {replay_budget_s}")
    settings.replay_budget_ns = round(replay_budget_s * 1e9)
    if sampling_period is not None:
        settings.sampling_period = check_period(sampling_period)
    if device is not None:
        settings.device = check_device(device)

    capture = Capture("profile", settings, None if output is None else Path(output), force)
    run = Run([capture.path], keep_alive=capture, temporary=output is None)
    capture.start()
    try:
        yield run
    finally:
        notices = capture.stop()
        run._load()
    warn_of(notices, stacklevel=3)
