"""What counters cost on a PyTorch training loop, beside Nsight Compute with the same metrics. Needs a GPU.

Usage: replay_cost.py BUILD_FOLDER OUTPUT_FOLDER [METRICS]
"""

import json
import subprocess
import sys
import time
from pathlib import Path

STEPS = 100
NCU_LAUNCHES = 30
TRAIN = [sys.executable, str(Path(__file__).resolve().parents[1] / "workloads/train.py")]


def timed(*command):
    start = time.perf_counter()
    output = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - start, output


def main():
    warpglass, recording = Path(sys.argv[1]) / "bin/warpglass", Path(sys.argv[2]) / "train-counters.wgp"
    wanted = sys.argv[3] if len(sys.argv) > 3 else "full"
    selection = json.loads(timed(warpglass, "metrics", "--metrics", wanted, "--format", "json")[1])["selection"]

    record = [warpglass, "record", "-q", "-f", "-o", recording, "--metrics", wanted, "--replay-budget", 0]
    record += ["--force-replay"]
    ours_s, _ = timed(*record, "--", *TRAIN, "--steps", STEPS)
    report = json.loads(
        timed(warpglass, "report", recording, "--format", "json", "--section", "summary,kernels,replays")[1]
    )
    replays = sum(kernel["replayed_launches"] for kernel in report["kernels"])
    measured = sum(row["launches"] > 0 for row in report["replays"])
    launches = report["summary"]["kernels"]

    # Two bounded runs in the second step; their difference leaves out Nsight Compute's start-up.
    ncu = ["ncu", "--clock-control", "none", "--cache-control", "none", "--metrics", selection["hardware_metrics"]]
    ncu += ["--launch-skip", launches // STEPS + 50]
    one_s, _ = timed(*ncu, "--launch-count", 1, *TRAIN, "--steps", 3)
    more_s, _ = timed(*ncu, "--launch-count", 1 + NCU_LAUNCHES, *TRAIN, "--steps", 3)
    ncu_launch_s = (more_s - one_s) / NCU_LAUNCHES

    ours_launch_s = report["summary"]["paused_ns"] / 1e9 / replays
    ncu_s = ncu_launch_s * launches
    print(f"{report['summary']['gpu']}, {wanted}: {selection['passes']} passes, {launches} launches in {STEPS} steps")
    print(f"Warpglass: {measured} of {len(report['kernels'])} variants in {replays} replays; {ours_s:.1f} s in all")
    print(f"one replayed launch: Warpglass {ours_launch_s:.3f} s, ncu {ncu_launch_s:.3f} s")
    print(f"ncu on all launches, extrapolated: {ncu_s:.0f} s, {ncu_s / ours_s:.0f} times ours")


if __name__ == "__main__":
    main()
