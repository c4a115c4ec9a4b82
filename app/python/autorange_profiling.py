"""Hardware counters for every kernel of the calling process. The interface is that of the cupti_profiler project."""

import math
import statistics
from collections.abc import Iterable
from typing import Any

from warpglass import _core
from warpglass._capture import EVERY_LAUNCH, Capture, check_device, warn_of

__all__ = ["ProfilerSession"]


class ProfilerSession:
    """Replays each kernel between start() and stop(), for the given hardware metrics, nvprof names or sets."""

    def __init__(self, metrics: Iterable[str], device_id: int = 0) -> None:
        self._settings = _core.Settings()
        self._settings.hotspots = False
        self._settings.counters = True
        self._settings.metrics = [metrics] if isinstance(metrics, str) else list(metrics)
        self._settings.device = check_device(device_id)
        self._settings.launch_count = EVERY_LAUNCH
        self._settings.replay_budget_ns = 0
        if not self._settings.metrics:
            raise ValueError("no metric was given; `warpglass metrics` lists them")
        self._capture = Capture("ProfilerSession", self._settings)
        self._launches: list[tuple[str, dict[str, float]]] = []

    def initialize(self) -> None:
        """Checks the GPU and the metrics. Raises ValueError for one that is unknown or that this GPU lacks."""
        if missing := _core.check_settings(self._settings):
            raise ValueError(f"this GPU lacks {', '.join(missing)}; `warpglass metrics` lists what it has")

    def start(self) -> None:
        """Clears earlier results and begins."""
        self.initialize()
        self._capture.start()
        self._launches = []

    def stop(self) -> None:
        """Waits for the GPU. Raises RuntimeError if the counters were refused, and warns if replay was unsafe."""
        notices = self._capture.stop()
        self._launches = _core.Recording([bytes(self._capture.path)]).measurements()
        if "counters-unavailable" in notices:
            raise RuntimeError(notices["counters-unavailable"])
        warn_of(notices, stacklevel=2)

    def finalize(self) -> None:
        """Stops the session if it is running. The results stay."""
        if self._capture.running:
            self.stop()

    def get_launches(self) -> list[dict[str, Any]]:
        """Each launch in order, as {"kernel": name, "metrics": {name: value}}."""
        return [{"kernel": kernel, "metrics": dict(values)} for kernel, values in self._launches]

    def get_results(self) -> dict[str, dict[str, float]]:
        """{kernel: {metric: value}}, the mean where a kernel ran more than once. NaN where the hardware gave none."""
        seen: dict[str, dict[str, list[float]]] = {}
        for kernel, values in self._launches:
            for name, value in values.items():
                seen.setdefault(kernel, {}).setdefault(name, []).extend([] if math.isnan(value) else [value])
        return {
            kernel: {name: statistics.fmean(values) if values else math.nan for name, values in metrics.items()}
            for kernel, metrics in seen.items()
        }
