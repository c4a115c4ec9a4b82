import os
import tempfile
from collections.abc import Iterable
from concurrent.futures import Executor
from pathlib import Path

from . import _core
from ._run import FilePath, Run, open


def digest(path: FilePath) -> bytes:
    """The content of the file that `warpglass export PATH --to digest` writes."""
    with tempfile.TemporaryDirectory(prefix="warpglass-") as folder:
        output = Path(folder, "digest.wgp")
        _core.export_digest(open(path)._recording, os.fsencode(os.path.abspath(path)), os.fsencode(output))
        return output.read_bytes()


def reduce(
    paths: FilePath | Iterable[FilePath], executor: Executor | None = None, folder: FilePath | None = None
) -> Run:
    """Reduces each rank's recording or trace to a digest, and opens the digests as one job.

    The files are read where `executor` runs, and only the digests come back. For a Dask cluster, pass
    `client.get_executor()`. Without one they are read here, one at a time.

    The digests are kept in `folder`, as 0.digest, 1.digest and so on, or else for as long as the run is.
    """
    files = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not files:
        raise ValueError("there is no file to reduce: the list is empty")
    temporary = tempfile.TemporaryDirectory(prefix="warpglass-") if folder is None else None
    place = Path(temporary.name if temporary else folder or ".")
    place.mkdir(parents=True, exist_ok=True)
    outputs = [place / f"{index}.digest" for index in range(len(files))]
    if taken := next((output for output in outputs if output.exists()), None):
        raise FileExistsError(f"{taken} already exists: choose another folder")
    for output, content in zip(outputs, (executor.map if executor else map)(digest, files), strict=True):
        output.write_bytes(content)
    run = open(outputs)
    run._keep_alive = temporary
    return run
