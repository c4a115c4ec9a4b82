"""Measures what `--collect stacks` costs on a real GPU, beside the trace alone and the bare program."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODES = ("bare", "trace", "trace,stacks")
STORM_LAUNCHES = 500_000

Runner = Callable[[list[str]], tuple[str, float]]


def runner(build: Path, mode: str) -> Runner:
    """Runs a command in one mode, and gives its output and its seconds."""

    def run(command: list[str]) -> tuple[str, float]:
        with tempfile.TemporaryDirectory() as folder:
            record = [str(build / "bin/warpglass"), "record", "-q", "-o", f"{folder}/run.wgp", "--collect", mode, "--"]
            start = time.perf_counter()
            output = subprocess.check_output(command if mode == "bare" else record + command, text=True)
            return output, time.perf_counter() - start

    return run


def launch_us(build: Path, run: Runner) -> float:
    storm = [str(build / "workloads/launches"), "storm"]
    return (run([*storm, str(STORM_LAUNCHES)])[1] - run([*storm, "1"])[1]) / STORM_LAUNCHES * 1e6


def step_ms(_build: Path, run: Runner) -> float:
    output, _ = run([sys.executable, str(ROOT / "tests/workloads/train.py"), "--steps", "200"])
    return float(re.findall(r"median step ms: (\S+)", output)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build/release")
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    for title, measure in (("empty kernel, µs a launch", launch_us), ("PyTorch training, ms a step", step_ms)):
        results: dict[str, list[float]] = {mode: [] for mode in MODES}
        for _ in range(options.repeat):  # In turns, so that drift falls on all modes alike.
            for mode in MODES:
                results[mode].append(measure(options.build, runner(options.build, mode)))
        print(title)
        for mode, values in results.items():
            print(f"  {mode:13}{statistics.median(values):8.2f}   ({', '.join(f'{value:.2f}' for value in values)})")


if __name__ == "__main__":
    main()
