"""The capture plan, which is the default, and the options that find a capture range."""

import subprocess
import time

import pytest
from conftest import TIMEOUT_S, WARPGLASS, Recording


def kinds(recording):
    return [step["kind"] for step in recording.section("step_list")]


@pytest.fixture
def resnet(record, workload, needs):
    needs("torchvision")
    return record("resnet-auto", workload("resnet.py"))


def test_resnet_is_timed_on_light_steps_and_not_called_launch_bound(resnet):
    print(kinds(resnet), resnet.section("steps"))
    assert "detailed" in kinds(resnet) and kinds(resnet).count("light") >= 5
    run_ns = resnet.section("steps")["run_ns"]
    loop_ns = sum(step["duration_ns"] for step in resnet.section("step_list") if step["kind"] != "warm-up")
    savings = [f["saving_ns"] for f in resnet.section("advice") if f["rule"] == "launch-bound"]
    print(f"launch-bound: {max(savings, default=0) / min(run_ns, loop_ns):.1%}", resnet.notices)
    assert max(savings, default=0) <= 0.04 * min(run_ns, loop_ns)
    assert resnet.notices == {}


def test_resnet_has_python_lines_and_sass_in_a_small_file(resnet, warpglass, tmp_path):
    warpglass("export", resnet.path, "--to", "folded", "-o", tmp_path / "folded")
    times = [line.rsplit(" ", 1) for line in (tmp_path / "folded").read_text().splitlines()]
    assert sum(int(ns) for path, ns in times if "resnet.py:" in path) >= 0.95 * sum(int(ns) for _, ns in times)
    top = resnet.section("kernels")[0]
    assert resnet.section("listing", "--kernel", top["name"])
    print(resnet.path.stat().st_size, "bytes")
    assert resnet.path.stat().st_size <= 2e6


def test_sampling_stops_in_a_program_that_never_waits(record, workload):
    recording = record("queue-auto", workload("launches", "queue", 5000))
    assert recording.counts["spin"] == 5000 and recording.section("hotspots")
    assert kinds(recording)[-1000:-1] == ["light"] * 999


def test_sampling_starts_again_for_another_model(record, workload):
    turns = 'printf "launch-bound 150\\ngpu-bound 60\\n" | "$@"'
    recording = record("two-models", ["sh", "-c", turns, "sh", *workload("train_turns.py")])
    sampled = {row["function"] for row in recording.section("hotspots")}
    assert recording.section("kernel_totals")[0]["name"] in sampled
    assert recording.notices == {}


@pytest.mark.parametrize("option", [("--steps", "10:15"), ("--steps", "10:15", "--capture-nvtx", "forward")])
def test_steps_and_ranges_of_pytorch(record, workload, option):
    recording = record("steps" + str(len(option)), workload("train.py"), *option)
    ranges = {row["name"]: row["count"] for row in recording.section("ranges")}
    assert ranges["forward"] == 5 and ("backward" in ranges) == (len(option) == 2)
    assert recording.section("calls") and recording.section("summary")["lost_records"] == 0


def test_steps_without_marks(record, workload, needs):
    needs("torchvision")
    recording = record("resnet-steps", workload("resnet.py"), "--steps", "10:18")
    assert abs(recording.section("steps")["total_steps"] - 8) <= 1


def test_500_pauses_beside_threads_and_graphs(workload, warpglass, keep):
    path = keep / "pauses.wgp"
    command = [WARPGLASS, "record", "-q", "-f", "-o", path, "--", *workload("launches", "busy")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        time.sleep(2)
        for cycle in range(500):
            warpglass("pause", path)
            # Some are long enough for the trace to go off, and some for the plan to begin again.
            time.sleep(2.5 if cycle % 100 == 0 else 1.3 if cycle % 25 == 0 else 0)
            warpglass("resume", path)
        recorder.communicate(timeout=TIMEOUT_S)
    assert recorder.returncode == 0
    recording = Recording(path, "")
    assert recording.section("summary")["lost_records"] == 0
    assert all(row["min_ns"] > 90e3 and row["max_ns"] < 300e3 for row in recording.section("kernels"))
    print(recording.section("kernels"), recording.notices)
    assert set(recording.notices) == {"stays-attached"} and recording.section("hotspots")


def test_windows_of_a_long_job_have_calls_and_samples(record, workload):
    recording = record("windows", workload("launches", "queue", 11500), "--duration", 1, "--every", 5)
    (kernel,) = recording.section("kernels")
    print(kernel["count"], recording.section("calls"), recording.notices)
    assert kernel["count"] > 1500 and 0.99e6 < kernel["min_ns"] < kernel["max_ns"] < 1.1e6
    assert recording.section("hotspots") and recording.section("calls")[0]["name"] == "cudaLaunchKernel"
    assert (recording.notices, recording.section("summary")["lost_records"]) == ({}, 0)
