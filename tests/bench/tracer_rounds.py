"""Start/stop rounds of one ActivityTracer, beside torch.profiler's. Needs a GPU, PyTorch and the warpglass package."""

import statistics
import time
from pathlib import Path

import torch
from activity_trace import ActivityTracer

ROUNDS = 10_000
TORCH_ROUNDS = 100


def resident_mib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20


def launch_us(x):
    """The median time of a launch in a launch-bound loop."""
    times = []
    for _ in range(15):
        start = time.perf_counter()
        for _ in range(5000):
            x.add_(1)
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / 5000 * 1e6)
    return statistics.median(times)


def main():
    x = torch.zeros(1024, device="cuda")
    launch_us(x)
    before = [launch_us(x), launch_us(x)]

    tracer, ours, wrong = ActivityTracer(), [0.0] * ROUNDS, 0
    for number in range(ROUNDS):
        if number == 1000:
            early_mib = resident_mib()
        x.mul_(1)  # Outside the round: it must not show.
        start = time.perf_counter()
        tracer.start()
        for _ in range(1 + number % 3):
            x.add_(1)
        tracer.stop()
        records = tracer.get_kernel_records()
        ours[number] = time.perf_counter() - start
        wrong += len(records) != 1 + number % 3 or any("add" not in record.name for record in records)
    print(f"{ROUNDS} rounds: {wrong} wrong; memory {resident_mib() - early_mib:+.1f} MiB after the first 1000")
    print(
        f"a launch: {before[0]:.2f} and {before[1]:.2f} us before, {launch_us(x):.2f} and {launch_us(x):.2f} us after"
    )

    theirs = []
    for number in range(TORCH_ROUNDS):
        start = time.perf_counter()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
            for _ in range(1 + number % 3):
                x.add_(1)
            torch.cuda.synchronize()
        profiler.events()
        theirs.append(time.perf_counter() - start)
    ours_us, theirs_us = statistics.median(ours) * 1e6, statistics.median(theirs) * 1e6
    print(f"a round: ours {ours_us:.0f} us, torch.profiler {theirs_us:.0f} us, ratio {ours_us / theirs_us:.3f}")


if __name__ == "__main__":
    main()
