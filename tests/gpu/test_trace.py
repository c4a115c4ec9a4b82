"""The trace and the PC samples, against the programs' own counts and against Nsight Systems."""

import sqlite3
import statistics
import subprocess
import time
from collections import defaultdict

import pytest
from conftest import WARPGLASS, Recording

TRAINING_STEPS = 30


def assert_whole(recording):
    report = recording.report("summary,kernels,notices")
    assert report["summary"]["complete"]
    assert report["summary"]["lost_records"] == 0
    assert [notice for notice in report["notices"] if notice["severity"] != "info"] == []
    # A zero timestamp would be counted as lost, or would stretch the run back to 1970.
    assert all(kernel["min_ns"] > 0 for kernel in report["kernels"])
    assert report["summary"]["wall_ns"] < 120e9
    return report


def nsys_durations(bare, nsys, command, path):
    bare(
        nsys,
        "profile",
        "-t",
        "cuda,nvtx",
        "-s",
        "none",
        "--cpuctxsw=none",
        "--export=sqlite",
        "-f",
        "true",
        "-o",
        path,
        *command,
    )
    rows = sqlite3.connect(f"{path}.sqlite").execute(
        "SELECT value, gridX, gridY, gridZ, end - start "
        "FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = mangledName"
    )
    durations = defaultdict(list)
    for symbol, *grid, duration in rows:
        durations[(symbol, *grid)].append(duration)
    return durations


def assert_same_as_nsys(kernels, theirs, label):
    assert sum(kernel["count"] for kernel in kernels) == sum(map(len, theirs.values()))
    ratios = [
        kernel["median_ns"] / statistics.median(theirs[(kernel["symbol"], *kernel["grid"])])
        for kernel in kernels
        if kernel["median_ns"] > 50_000 and kernel["count"] >= 10
    ]
    print(f"{label}: {sum(map(len, theirs.values()))} launches; {len(ratios)} medians over 50 us")
    print(f"{label}: ours/theirs {min(ratios):.4f} to {max(ratios):.4f}")
    assert ratios == pytest.approx([1] * len(ratios), rel=0.03)


def top_stall(recording, function):
    rows = [row for row in recording.section("hotspots") if function in row["function"]]
    top = max(rows, key=lambda row: row["samples"])
    reason = max(top["stalls"], key=top["stalls"].get)
    assert top["stalls"][reason] > top["samples"] / 2
    return reason


def assert_planted_stalls(recording):
    assert top_stall(recording, "stridedCopy") == "long_scoreboard"
    assert top_stall(recording, "bankConflict") in ("mio_throttle", "short_scoreboard")


def test_every_way_of_launching_is_counted_and_results_do_not_change(record, workload, bare):
    command = workload("launches", "mixed")
    recording = record("mixed", command)
    report = assert_whole(recording)
    assert recording.output == bare(*command)
    assert report["summary"]["kernels"] == int(recording.printed("launches"))
    assert sum(kernel["graph_launches"] for kernel in report["kernels"]) == 3000


def test_a_storm_of_launches_is_whole_and_small(record, workload):
    recording = record("storm", workload("launches", "storm", 200_000), "--collect", "trace")
    assert assert_whole(recording)["summary"]["kernels"] == 200_000
    print(f"storm: {recording.path.stat().st_size / 200_000:.1f} bytes a launch")
    assert recording.path.stat().st_size <= 20 * 200_000


def test_capture_range_keeps_the_middle_third(record, workload):
    recording = record("ranged", workload("launches", "ranged", 3000), "--capture-range")
    assert assert_whole(recording)["summary"]["kernels"] == 1000


def test_delay_and_duration_cut_a_deep_queue(record, workload):
    recording = record("windowed", workload("launches", "queue", 4000), "--delay", 1.5, "--duration", 1)
    assert 0 < assert_whole(recording)["summary"]["kernels"] < 1200


def test_planted_kernels_stall_as_expected(record, workload):
    recording = record("planted", workload("planted"))
    assert_whole(recording)
    assert_planted_stalls(recording)


def test_the_same_binary_traces_and_samples_with_cupti_12(record, workload, cupti12):
    recording = record("planted-cupti12", workload("planted"), "--cupti", cupti12)
    summary = assert_whole(recording)["summary"]
    assert summary["cupti"].startswith("12.")
    assert summary["kernels"] == int(recording.printed("launches"))
    assert_planted_stalls(recording)


def test_native_durations_match_nsight_systems(record, workload, bare, nsys, tmp_path):
    ours = record("planted", workload("planted")).section("kernels")
    assert_same_as_nsys(ours, nsys_durations(bare, nsys, workload("planted"), tmp_path / "planted"), "planted")


def test_pytorch_matches_nsight_systems(record, workload, bare, nsys, tmp_path):
    command = workload("train.py", "--steps", TRAINING_STEPS)
    ours = assert_whole(record("train", command))["kernels"]
    assert_same_as_nsys(ours, nsys_durations(bare, nsys, command, tmp_path / "train"), "PyTorch")


def test_a_busy_capture_pauses_and_resumes(workload, warpglass, keep):
    path = keep / "paused.wgp"
    command = [WARPGLASS, "record", "-q", "-f", "-o", path, "--", *workload("train_turns.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as recorder:
        print("launch-bound 1\nlaunch-bound 250", file=recorder.stdin, flush=True)
        recorder.stdout.readline()
        for verb in ("pause", "resume") * 2:
            time.sleep(0.4)
            warpglass(verb, path)
        recorder.communicate(timeout=60)
    assert recorder.returncode == 0
    report = Recording(path, "").report("summary,notices,hotspots")
    print(report["summary"], report["notices"])
    assert report["summary"]["paused_ns"] > 0.7e9 and report["hotspots"]
    assert (report["summary"]["lost_records"], report["notices"]) == (0, [])
