"""What counters cost on a PyTorch training loop, beside Nsight Compute. Needs a GPU.

Usage: counter_cost.py BUILD_FOLDER OUTPUT_FOLDER [METRICS]
"""

import json
import sqlite3
import statistics
import subprocess
import sys
import time
from pathlib import Path

STEPS = 60
NCU_LAUNCHES = 30
TRAIN = [sys.executable, str(Path(__file__).resolve().parents[1] / "workloads/train.py")]
NCU = ["ncu", "--clock-control", "none", "--cache-control", "none"]


def timed(*command):
    start = time.perf_counter()
    output = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - start, output


def main():
    warpglass, folder = Path(sys.argv[1]) / "bin/warpglass", Path(sys.argv[2])
    recording, database = folder / "train-counters.wgp", folder / "train-counters.sqlite"
    wanted = sys.argv[3] if len(sys.argv) > 3 else "full"
    selection = json.loads(timed(warpglass, "metrics", "--metrics", wanted, "--format", "json")[1])["selection"]

    timed(*TRAIN, "--steps", 3)  # Reads the libraries from disk.
    bare_s, _ = timed(*TRAIN, "--steps", STEPS)
    record = [warpglass, "record", "-q", "-f", "-o", recording, "--metrics", wanted]
    ours_s, _ = timed(*record, "--", *TRAIN, "--steps", STEPS)
    report = json.loads(timed(warpglass, "report", recording, "--format", "json", "--section", "kernels,replays")[1])
    in_step = {row["id"]: row["count"] // (STEPS - 1) for row in report["kernels"] if row["count"] >= STEPS - 1}
    whole = [row for row in report["replays"] if row["kernel_ids"][0] in in_step and row["steps"] == row["passes"]]
    whole = [row for row in whole if row["steps"]]
    launches = sum(in_step.values())

    timed(warpglass, "export", recording, "--to", "sqlite", "-o", database, "--force")
    query = "SELECT duration_ns / 1e9 FROM ranges WHERE name LIKE 'Counting the instructions%'"
    counting_s = [row[0] for row in sqlite3.connect(database).execute(query)]

    # Bounded runs in the second step. Their difference from a run with one launch leaves out the start-up.
    def ncu_s(count, *options):
        return timed(*NCU, *options, "--launch-skip", launches + 100, "--launch-count", count, *TRAIN, "--steps", 3)[0]

    metrics, source = ["--metrics", selection["hardware_metrics"]], ["--section", "SourceCounters"]
    one_s = ncu_s(1, *metrics)
    step_s = (ncu_s(1 + NCU_LAUNCHES, *metrics) - one_s) / NCU_LAUNCHES * launches
    source_s = (ncu_s(1 + NCU_LAUNCHES, *source) - ncu_s(1, *source)) / NCU_LAUNCHES

    added_s = ours_s - bare_s
    print(f"{wanted}: {whole[0]['passes']} passes for {len(whole)} of a step's {len(in_step)} variants")
    print(f"added to the bare run: {added_s:.1f} s, or {added_s - sum(counting_s):.1f} s without instruction counts")
    print(f"Nsight Compute for the step's {launches} launches, from {NCU_LAUNCHES} of them: {step_s:.0f} s")
    print(f"ours over that: {added_s / step_s:.3f}")
    mean_s = statistics.mean(counting_s)
    print(f"instruction counts of {len(counting_s)} kernels: {mean_s:.3f} s each, at most {max(counting_s):.3f} s")
    print(f"Nsight Compute's source counters: {source_s:.3f} s a kernel; ours over that: {mean_s / source_s:.2f}")


if __name__ == "__main__":
    main()
