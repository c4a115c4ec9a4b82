import html
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core
from ._patterns import Pattern, matching

if TYPE_CHECKING:
    from numpy.typing import NDArray

Row = dict[str, Any]
FilePath = str | os.PathLike[str]


class Run:
    """A recording. Its tables are those of `warpglass report --format json`: lists of dicts, which pandas.DataFrame
    takes as they are. Times are integer nanoseconds, and what was not measured is None.
    """

    def __init__(self, paths: Sequence[Path], keep_alive: object = None, temporary: bool = False) -> None:
        """Use warpglass.open() or warpglass.profile()."""
        self._paths = list(paths)
        self._keep_alive = keep_alive
        self._temporary = temporary
        self._loaded: _core.Recording | None = None
        self._sections: dict[str, list[Row]] = {}

    def _load(self, step_range: str = "", level_index: int | None = None) -> None:
        self._loaded = _core.Recording([os.fsencode(path) for path in self._paths], step_range, level_index)

    @property
    def _recording(self) -> _core.Recording:
        if self._loaded is None:
            raise RuntimeError("this run is still being recorded: read it after the `with` block")
        return self._loaded

    @property
    def path(self) -> Path:
        """The file, or the first of a job's files."""
        return self._paths[0]

    def section(self, name: str) -> list[Row]:
        """Any section of the report by name, such as "lines" or "load"."""
        if name not in self._sections:
            self._sections[name] = self._recording.section(name, [], "", False, [])
        return self._sections[name]

    @property
    def summary(self) -> Row:
        return self.section("summary")[0]

    @property
    def notices(self) -> list[Row]:
        return self.section("notices")

    @property
    def kernels(self) -> list[Row]:
        """A row for each variant (name, code and launch shape), most time first."""
        return self.section("kernels")

    @property
    def kernel_totals(self) -> list[Row]:
        """A row for each kernel name, over all its variants."""
        return self.section("kernel_totals")

    @property
    def operators(self) -> list[Row]:
        """A row for each PyTorch operator and set of inputs that launched GPU work."""
        return self.section("operators")

    @property
    def modules(self) -> list[Row]:
        """A row for each torch.nn.Module that launched GPU work, with the time of its children."""
        return self.section("modules")

    @property
    def memory(self) -> list[Row]:
        """A row for each process on each GPU: its peaks, its growth, and whether it ran out of memory."""
        return self.section("memory")

    @property
    def memory_owners(self) -> list[Row]:
        """What is alive at the peak of memory, by the line that allocated it."""
        return self.section("memory_owners")

    @property
    def steps(self) -> Row:
        """The program's loop: how many steps, how they were found, and how long one takes."""
        return self.section("steps")[0]

    @property
    def critical_path(self) -> list[Row]:
        return self.section("critical_path")

    def what_if(self, speed_ups: Mapping[str, float]) -> Row:
        """The step before and after a change. {"gemm": 2} makes all that matches "gemm" twice as fast."""
        if not speed_ups:
            raise ValueError("what_if needs at least one pattern and its factor")
        changes = [f"{pattern}={factor}" for pattern, factor in speed_ups.items()]
        return self._recording.section("what_if", changes, "", False, [])[0]

    @property
    def hotspots(self) -> list[Row]:
        return self.section("hotspots")

    @property
    def metrics(self) -> list[Row]:
        return self.section("metrics")

    @property
    def advice(self) -> list[Row]:
        return self.section("advice")

    def findings(self, *, kernel: str = "", all_findings: bool = False, ignore_rules: Sequence[str] = ()) -> list[Row]:
        """The advice for the kernels that match, with the folded findings too, or without some rules."""
        return self._recording.section("advice", [], kernel, all_findings, ignore_rules)

    @property
    def ranks(self) -> list[Row]:
        """A row for each process on each GPU, if there are several: compute, communication, overlap and waits."""
        return self.section("ranks")

    @property
    def straggler(self) -> Row | None:
        """The verdict on which rank the others wait for; its "name" is None if none is named. None for one rank."""
        return next(iter(self.section("straggler")), None)

    @property
    def collectives(self) -> list[Row]:
        """A row for each operation in each communicator: count, bytes, waiting and bandwidth."""
        return self.section("collectives")

    @property
    def mpi(self) -> list[Row]:
        """A row for each MPI call, over all ranks."""
        return self.section("mpi")

    @property
    def openmp(self) -> list[Row]:
        """A row for each parallel region, with its waits and its imbalance."""
        return self.section("openmp")

    def open_rank(self, rank: int) -> "Run":
        """In a job of digests, opens the full recording of a rank: where it was reduced, or beside the digests."""
        stored = next((row["recording"] for row in self.ranks if row["rank"] == rank), None)
        if stored is None:
            raise ValueError(f"this run has no digest of rank {rank} that names its recording")
        beside = self.path.parent / Path(stored).name
        return open(beside if beside.exists() and not Path(stored).exists() else stored)

    def find_kernels(self, pattern: Pattern) -> list[Row]:
        """The kernels whose name contains the pattern, or else matches it as a regular expression."""
        names = matching(pattern, (kernel["name"] for kernel in self.kernels))
        return [kernel for kernel in self.kernels if kernel["name"] in names]

    @cached_property
    def events(self) -> "dict[str, NDArray[Any]]":
        """Every event in order of start, as NumPy columns: start_ns, duration_ns, kind, name, kernel_id, device,
        stream, thread, pid, correlation and bytes. A number that does not apply is -1.
        """
        import numpy as np

        raw = self._recording.events()
        columns = {name: np.frombuffer(data, np.int64) for name, data in raw.items()}
        types = columns.pop("type")
        for name, values in self._recording.event_types().items():
            columns[name] = np.array(values, object if name in ("kind", "name") else np.int64)[types]
        return columns

    def view(self, page: str | None = None) -> None:
        """Opens the run in the window, and returns at once."""
        window = shutil.which("warpglass-gui")
        if window is None:
            raise RuntimeError(
                f"warpglass-gui is not on PATH. Install it, or open {self.path} on a machine that has it"
            )
        command = [window, *map(str, self._paths), *(["--page", page] if page else [])]
        if self._temporary:
            # The file goes with this Run, which a script that ends here drops before the window has opened it. So
            # the window gets a link of its own, which a shell removes after it.
            folder = tempfile.mkdtemp(prefix="warpglass-", dir=self.path.parent.parent)
            command[1] = os.path.join(folder, self.path.name)
            os.link(self.path, command[1])
            command = ["/bin/sh", "-c", '"$@"; rm -r -- "$0"', folder, *command]
        self._window = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True
        )

    def __repr__(self) -> str:
        if self._loaded is None:
            return "<warpglass.Run: still recording>"
        return self._loaded.text().rstrip()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def open(
    path: FilePath | Iterable[FilePath], *more: FilePath, step_range: str = "", step_level: int | None = None
) -> Run:
    """Opens a recording or another profiler's trace, or a job's files, folder or archive as one run.

    `step_range` names the range that marks a step. `step_level` takes a row of the section "step_levels" instead.

    Raises OSError for a file that cannot be read, and ValueError for one of another kind.
    """
    first = [path] if isinstance(path, str | os.PathLike) else path
    paths = [Path(each if each == "-" else os.path.abspath(each)) for each in (*first, *more)]
    if not paths:
        raise ValueError("there is no file to open: the list is empty")
    for each in paths:
        if each.is_absolute() and not each.is_fifo():  # To open a pipe and close it again would end its writer.
            os.close(os.open(each, os.O_RDONLY | os.O_NONBLOCK))
    if step_level is not None and (step_range or step_level < 1):
        raise ValueError("step_level counts from 1, and cannot be given with step_range")
    run = Run(paths)
    run._load(step_range, None if step_level is None else step_level - 1)
    return run


Side = Run | FilePath | Sequence[Run | FilePath]


def _recordings(side: Side) -> list[_core.Recording]:
    items = [side] if isinstance(side, Run | str | os.PathLike) else side
    if not items:
        raise ValueError("each side of a comparison needs at least one run")
    return [(item if isinstance(item, Run) else open(item))._recording for item in items]


def compare(base: Side, new: Side) -> Row:
    """What `warpglass compare --format json` prints. Each side is a run or a path, or several for repeated runs."""
    result: Row = json.loads(_core.compare(_recordings(base), _recordings(new)))
    return result
