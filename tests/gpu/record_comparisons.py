"""Records a set of runs like those in tests/fixtures/compare, on which CI checks the verdicts of `warpglass compare`.

Usage: record_comparisons.py FOLDER [SECONDS]

Each recording is a process of its own, and they run one after another. Those that matter most come first, and none
starts after SECONDS. WARPGLASS_BUILD is the build folder (default: build/release).
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

BUILD = Path(os.environ.get("WARPGLASS_BUILD", Path(__file__).resolve().parents[2] / "build/release")).resolve()
PLAIN_RUNS = 40
STEPS = 40

# Bound by arithmetic, by memory, by latency and by atomics; from under 1% of the step to a quarter of it.
SLOWED = [
    "matmul<256, 256>",
    "embedTokens",
    "attentionScores",
    "gelu",
    "normalize<true>",
    "attentionMix",
    "meanLoss",
    "scatterGradient",
    "adamUpdate",
    "transposeRows",
]


def plan() -> Iterator[tuple[str, str, list[object]]]:
    """Each recording's name, collectors and command."""
    steps = BUILD / "workloads/steps"
    for number in range(PLAIN_RUNS):
        yield f"plain-{number:02}", "trace", [steps, STEPS]
        if number % 2 == 1 and number // 2 < len(SLOWED):
            yield (
                f"slowed-{number // 2:02}",
                "trace",
                [steps, STEPS, SLOWED[number // 2]],
            )
        if number == 2 * len(SLOWED):
            yield "longer", "trace", [steps, 3 * STEPS]
            yield "hotspots-before", "trace,hotspots", [steps, STEPS]
            yield "hotspots-after", "trace,hotspots", [steps, STEPS, "attentionScores"]


def main() -> int:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    budget = float(sys.argv[2]) if len(sys.argv) > 2 else float("inf")
    start = time.monotonic()
    missing = 0
    for name, collectors, command in plan():
        path = folder / f"{name}.wgp"
        if path.exists():
            continue
        record = [
            BUILD / "bin/warpglass",
            "record",
            "-q",
            "-o",
            path,
            "--collect",
            collectors,
            "--",
            *command,
        ]
        outcome = "out of time"
        if time.monotonic() - start < budget:
            try:
                done = subprocess.run(
                    list(map(str, record)),
                    capture_output=True,
                    text=True,
                    timeout=10,
                    check=False,
                )
                outcome = "ok" if done.returncode == 0 else f"status {done.returncode}: {done.stderr[-300:]}"
            except subprocess.TimeoutExpired:
                outcome = "timed out"
        missing += outcome != "ok"
        print(f"{time.monotonic() - start:5.1f} s {name}: {outcome}", flush=True)
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
