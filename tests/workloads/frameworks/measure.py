"""Measures the framework programs on a GPU with 120 GB: their times without a profiler, and their recordings.

The output folder gets measured.json, and NAME.wgp for each slow variant.
WARPGLASS_BUILD names the build folder (default: build/release).
"""

import argparse
import fcntl
import importlib
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness

HERE = Path(__file__).resolve().parent
WARPGLASS = Path(os.environ.get("WARPGLASS_BUILD", HERE.parents[2] / "build/release")).resolve() / "bin/warpglass"
SIDE_BY_SIDE = 6
PATIENCE_S = 60


def time_variant(case, variant, all_warm, turn, results):
    framework = "jax" if "jax" in case["file"] else "torch"
    try:
        try:
            step = harness.warm_up(case["name"], variant, framework)
        finally:
            all_warm.wait(PATIENCE_S)
        with turn:
            results.put((case["name"], f"{variant}_ms", harness.time_steps(step, framework)))
    finally:
        all_warm.wait(PATIENCE_S)  # An exit frees memory, which would disturb the next one's turn.


def time_all(cases, path):
    """The libraries are imported once. A few forked processes warm up side by side, and are then timed in turn."""
    for case in cases:
        importlib.import_module(case["file"].removesuffix(".py"))
        harness.import_lazy_modules(case["name"], "torch")
    variants = [(case, variant) for case in cases for variant in (["slow", "fast"] if case["rules"] else ["slow"])]
    measured = json.loads(path.read_text()) if path.exists() else {}
    fork = multiprocessing.get_context("fork")
    for start in range(0, len(variants), SIDE_BY_SIDE):
        group = variants[start : start + SIDE_BY_SIDE]
        shared = (fork.Barrier(len(group)), fork.Lock(), results := fork.SimpleQueue())
        processes = [fork.Process(target=time_variant, args=(*each, *shared)) for each in group]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
        while not results.empty():
            name, key, milliseconds = results.get()
            measured.setdefault(name, {})[key] = round(milliseconds, 3)
        path.write_text(json.dumps(measured, indent=1, sort_keys=True) + "\n")


def record_all(commands, folder):
    """All import their libraries at once and wait at a lock. They are stopped there, and go on one at a time."""
    with tempfile.NamedTemporaryFile() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        recorders = {
            name: subprocess.Popen(
                [WARPGLASS, "record", "-q", "-f", "-o", folder / f"{name}.wgp", "--", sys.executable, *words],
                env=os.environ | {"GPU_LOCK": lock.name},
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
            for name, words in commands.items()
        }
        inode = f":{os.fstat(lock.fileno()).st_ino} "
        while Path("/proc/locks").read_text().count(inode) <= sum(r.poll() is None for r in recorders.values()):
            time.sleep(0.5)
        waiting = {name: recorder for name, recorder in recorders.items() if recorder.poll() is None}
        for recorder in waiting.values():
            os.killpg(recorder.pid, signal.SIGSTOP)
        time.sleep(0.5)
        fcntl.flock(lock, fcntl.LOCK_UN)
        for recorder in waiting.values():
            os.killpg(recorder.pid, signal.SIGCONT)
            try:
                recorder.wait(PATIENCE_S)
            except subprocess.TimeoutExpired:
                os.killpg(recorder.pid, signal.SIGKILL)
    return [name for name, recorder in recorders.items() if recorder.wait() != 0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["time", "record"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="cases or sets (default: all)")
    options = parser.parse_args()
    cases = json.loads((HERE / "cases.json").read_text())
    cases = [case for case in cases if not options.names or {case["name"], case["set"]} & set(options.names)]
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.action == "time":
        time_all(cases, options.folder / "measured.json")
    elif failed := record_all({c["name"]: [HERE / c["file"], c["name"], "slow"] for c in cases}, options.folder):
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
