"""PC samples of the calling process. The interface is that of the cupti_profiler project."""

import warnings
from typing import Any

from warpglass import _core
from warpglass._capture import Capture, check_device, check_period

__all__ = ["PCSamplingSession"]

# Finer than that of `warpglass record`, since a session often holds a single launch.
_DEFAULT_PERIOD = 11


class PCSamplingSession:
    """Samples each SM every 2^sampling_period cycles between start() and stop()."""

    def __init__(self, device_id: int = 0, sampling_period: int = -1) -> None:
        self._settings = _core.Settings()
        self._settings.device = check_device(device_id)
        self._settings.sampling_period = _DEFAULT_PERIOD if sampling_period == -1 else check_period(sampling_period)
        self._capture = Capture("PCSamplingSession", self._settings)
        self._hotspots: list[dict[str, Any]] = []
        self._dropped = 0

    def initialize(self) -> None:
        """Checks that the GPU exists."""
        _core.check_settings(self._settings)

    def start(self) -> None:
        """Clears earlier samples and begins. Raises RuntimeError if sampling is refused."""
        if "hotspots-unavailable" in self._capture.start():
            self.stop()
        self._hotspots, self._dropped = [], 0

    def stop(self) -> None:
        """Waits for the GPU, and collects the samples."""
        notices = self._capture.stop()
        if "hotspots-unavailable" in notices:
            raise RuntimeError(notices["hotspots-unavailable"])
        if "samples-lost" in notices:
            warnings.warn(notices["samples-lost"], RuntimeWarning, stacklevel=2)
        recording = _core.Recording([bytes(self._capture.path)])
        self._dropped = recording.dropped_samples()
        self._hotspots = [
            {"pc_offset": pc, "function_name": name, "total_samples": sum(stalls.values()), "stall_reasons": stalls}
            for name, pc, stalls in recording.samples()
        ]
        self._hotspots.sort(key=lambda hotspot: -hotspot["total_samples"])

    def get_hotspots(self, top_n: int = 10) -> list[dict[str, Any]]:
        """The most sampled PCs; all of them if `top_n` is negative. `stall_reasons` maps a reason to its samples."""
        return self._hotspots[: top_n if top_n >= 0 else None]

    def get_statistics(self) -> dict[str, int]:
        return {
            "total_samples": sum(hotspot["total_samples"] for hotspot in self._hotspots),
            "dropped_samples": self._dropped,
            "unique_pcs": len(self._hotspots),
        }
