"""Each collector with each CUPTI: the known value of `misread known`, or a notice that names the remedy.

WARPGLASS_CUPTIS  a folder with one folder for each version, such as 12.8.57, as `pip install --target` fills it.
                  The machine's own CUPTI is always tried.
"""

import os
from pathlib import Path

import conftest
import pytest

LAUNCHES, THREADS, BLOCKS, PERIOD = 50, 132 * 128, 132, 15
FOLDERS = sorted(Path(os.environ["WARPGLASS_CUPTIS"]).iterdir()) if "WARPGLASS_CUPTIS" in os.environ else []


def metric(run, name):
    return next((row["value"] for row in run.section("metrics") if row["name"] == name), None)


def trace_is_right(run):
    (kernel,) = run.section("kernels")
    calls = {row["name"]: row["count"] for row in run.section("calls")}
    return kernel["count"] == calls["cudaLaunchKernel"] == LAUNCHES and 1e6 <= kernel["median_ns"] <= 1.02e6


def samples_are_right(run):
    """Each block keeps one SM's schedulers busy, and an SM gives one sample in each period."""
    report = run.report("stalls,load,summary")
    if not report["stalls"]:
        return None
    cycles = report["summary"]["kernel_time_ns"] * report["load"][0]["mean_sm_clock_hz"] / 1e9
    return abs(report["stalls"][0]["samples"] / (BLOCKS * cycles / 2**PERIOD) - 1) < 0.1


def counters_are_right(run):
    """The kernel also reads its counter, in one more sector."""
    loaded, efficiency = metric(run, "global_load_bytes"), metric(run, "gld_efficiency")
    if loaded is not None and loaded != 4 * THREADS + 32:
        return False
    return None if efficiency is None else 99.9 < efficiency <= 100


def throughput_is_right(run):
    activity = metric(run, "pm.sm_activity")
    return None if activity is None else activity > 95


def stacks_are_right(run):
    folded = run.path.with_suffix(".folded")
    conftest.run(conftest.WARPGLASS, "export", run.path, "--to", "folded", "-o", folded, "--force")
    return ["launchKnown" in line for line in folded.read_text().splitlines() if ";known " in line] == [True]


def memory_is_right(run):
    return [row["allocator"] for row in run.section("allocations") if row["bytes"] == 4 * THREADS] == ["cudaMalloc"]


CHECKS = {
    "auto": lambda run: stacks_are_right(run) and (bool(run.section("stalls")) or None),
    "trace": trace_is_right,
    "hotspots": samples_are_right,
    "isolated": samples_are_right,
    "counters": counters_are_right,
    "throughput": throughput_is_right,
    "stacks": stacks_are_right,
    "operators": trace_is_right,
    "memory": memory_is_right,
}


@pytest.mark.parametrize("collector", CHECKS)
@pytest.mark.parametrize("folder", [None, *FOLDERS], ids=lambda folder: folder.name if folder else "own")
def test_a_result_is_right_or_a_notice_names_the_remedy(record, workload, folder, collector):
    options = ["--collect", collector, *(["--cupti", folder] if folder else [])]
    options += ["--metrics", "global_load_bytes,gld_efficiency"] if collector == "counters" else []
    options += ["--sampling-period", PERIOD] if CHECKS[collector] is samples_are_right else []
    name = folder.name if folder else "own"
    run = record(f"cupti-{name}-{collector}", workload("misread", "known"), *options)
    assert trace_is_right(run)
    is_right = CHECKS[collector](run)
    print(f"CUPTI {name}, {collector}: {'right' if is_right else list(run.notices)}")
    if is_right is None:
        assert any("pip install" in message and "--cupti" in message for message in run.notices.values())
    else:
        assert (is_right, run.notices) == (True, {})
