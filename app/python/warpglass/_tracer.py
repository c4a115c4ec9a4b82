import warnings
from typing import NamedTuple

from . import _core
from ._patterns import Pattern, matching, no_match
from ._turns import Turn


class KernelRecord(NamedTuple):
    """One launch. `start_ns` is on the clock of time.time_ns()."""

    name: str
    start_ns: int
    duration_ns: int
    device: int
    stream: int

    def duration_us(self) -> float:
        return self.duration_ns / 1000


class ActivityTracer:
    """Times the kernels that this process launches between start() and stop(). Rounds are cheap, so reuse it."""

    def __init__(self) -> None:
        self._turn = Turn("tracer")
        self._records: list[KernelRecord] = []

    def start(self) -> None:
        """Clears earlier records and begins tracing."""
        self._turn.begin(_core.start_tracing, _core.stop_tracing)
        self._records = []

    def stop(self) -> None:
        """Waits for the GPU, and collects the records."""
        launches, lost = self._turn.end(_core.stop_tracing)
        self._records = list(map(KernelRecord._make, launches))
        if lost:
            warnings.warn(f"{lost} records were lost or had no timestamps", RuntimeWarning, stacklevel=2)

    def clear(self) -> None:
        """Forgets the records so far."""
        if self._turn.running:
            self.stop()
            self.start()
        self._records = []

    def get_kernel_records(self) -> list[KernelRecord]:
        """The launches of the last round, in order of start."""
        return list(self._records)

    def get_average_duration(self, kernel_pattern: Pattern, count: int = -1) -> float:
        """The mean in microseconds of the matching launches, the last `count` of them if that is positive.

        Raises RuntimeError if none matches.
        """
        names = [record.name for record in self._records]
        chosen = matching(kernel_pattern, names)
        durations = [record.duration_ns for record in self._records if record.name in chosen]
        if not durations:
            raise no_match(kernel_pattern, names)
        durations = durations[-count:] if count > 0 else durations
        return sum(durations) / len(durations) / 1000

    def __enter__(self) -> "ActivityTracer":
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __del__(self) -> None:
        self._turn.abandon()
