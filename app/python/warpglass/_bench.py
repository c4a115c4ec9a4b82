import statistics
from collections.abc import Callable
from dataclasses import dataclass

from . import _core
from ._patterns import Pattern, matching, no_match
from ._tracer import ActivityTracer


@dataclass(frozen=True, repr=False)
class Timing:
    """The GPU time of a function: for each call, the sum of its matching kernels' durations."""

    times_us: tuple[float, ...]
    kernels: tuple[str, ...]

    @property
    def median_us(self) -> float:
        return statistics.median(self.times_us)

    @property
    def mean_us(self) -> float:
        return statistics.fmean(self.times_us)

    @property
    def min_us(self) -> float:
        return min(self.times_us)

    @property
    def max_us(self) -> float:
        return max(self.times_us)

    @property
    def spread_us(self) -> float | None:
        """The interquartile range. None for a single call."""
        if len(self.times_us) < 2:
            return None
        lower, _, upper = statistics.quantiles(self.times_us, n=4, method="inclusive")
        return upper - lower

    def __repr__(self) -> str:
        spread = "" if self.spread_us is None else f", spread {self.spread_us:.3g} µs"
        return f"<Timing: median {self.median_us:,.2f} µs{spread}, {len(self.times_us)} calls>"


def bench(
    fn: Callable[[], object],
    kernel: Pattern | None = None,
    warmup: int = 10,
    repeat: int = 100,
    flush_l2: bool = False,
) -> Timing:
    """Times the kernels that `fn` launches, on the GPU's own clock, so launch gaps and Python do not count.

    `kernel` keeps only the kernels whose name contains it, or else matches it as a regular expression. With
    `flush_l2`, each call finds the L2 cache emptied. Raises RuntimeError if a call launches no matching kernel.
    """
    if warmup < 0 or repeat < 1:
        raise ValueError(f"warmup must be 0 or more and repeat 1 or more, not {warmup} and {repeat}")
    tracer = ActivityTracer()
    with tracer:
        for _ in range(warmup):
            fn()
    times = []
    kernels: set[str] = set()
    for _ in range(repeat):
        if flush_l2:
            _core.flush_l2()
        with tracer:
            fn()
        records = tracer.get_kernel_records()
        names = [record.name for record in records]
        chosen = matching(kernel or "", names)
        if not chosen:
            raise no_match(kernel or "", names)
        kernels |= chosen
        times.append(sum(record.duration_ns for record in records if record.name in chosen) / 1000)
    return Timing(tuple(times), tuple(sorted(kernels)))
