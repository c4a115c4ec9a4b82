"""Profile CUDA work from inside Python, and read Warpglass recordings.

with warpglass.profile() as run:
    torch.mm(a, b)
print(run.kernels[0]["median_ns"])
"""

from . import _core
from ._bench import Timing, bench
from ._job import digest, reduce
from ._profile import profile
from ._run import Run, compare, open

__all__ = ["Run", "Timing", "bench", "compare", "digest", "open", "profile", "reduce"]
__version__: str = _core.version
