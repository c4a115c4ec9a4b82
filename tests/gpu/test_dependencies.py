"""Each way in which CUDA orders work is recorded, and a replay of it gives the recorded step."""

import json
import sys

import pytest

ORDERS = ["events", "graph", "blocking-streams", "host-waits", "host-functions"]


def predicted_us(recording, what_if):
    return recording.section("what_if", "--what-if", what_if)["predicted_step_ns"] / 1000


@pytest.fixture(params=["trace", "trace,hotspots", "CUPTI 12"])
def recording_of(request, record, workload):
    options = ["--collect", request.param]
    if request.param == "CUPTI 12":
        options = ["--collect", "trace", "--cupti", request.getfixturevalue("cupti12")]
    return lambda name: record(f"{name}-{request.param}", workload("dependencies", name), *options)


@pytest.mark.parametrize("name", ORDERS)
def test_the_replay_gives_the_recorded_step(recording_of, name):
    steps = recording_of(name).section("steps")
    assert (steps["total_steps"], steps["dependencies"], steps["limits"]) == (30, "recorded", None)
    assert steps["replayed_step_ns"] == pytest.approx(steps["recorded_step_ns"], rel=0.02)


@pytest.mark.parametrize("name", ["events", "graph", "blocking-streams"])
def test_a_faster_branch_gains_until_the_other_is_longer(recording_of, name):
    assert predicted_us(recording_of(name), "longBranch=10") == pytest.approx(600, rel=0.04)
    assert predicted_us(recording_of(name), "shortBranch=10") == pytest.approx(1200, rel=0.02)


def test_the_host_does_not_wait_for_a_stream_that_it_does_not_name(recording_of):
    assert predicted_us(recording_of("host-waits"), "longBranch=5") == pytest.approx(400, rel=0.04)


def test_host_functions_run_once_each_and_are_timed(recording_of):
    recording = recording_of("host-functions")
    assert recording.printed("host functions") == "60"
    timed = next(row for row in recording.section("calls") if row["name"] == "Host function")
    assert (timed["count"], timed["median_ns"]) == (60, pytest.approx(500_000, rel=0.1))


def test_a_full_queue_is_a_wait_and_no_host_work(record, workload):
    recording = record("full-queue", workload("dependencies", "full-queue", 8), "--collect", "trace")
    # Were the blocked launches the host's own time, the step would stay at over 40 ms.
    assert predicted_us(recording, "first=10") < 35_000


def test_the_same_edges_come_from_nsight_systems(nsys, bare, warpglass, workload, keep):
    path = keep / "nsys-events"
    options = ["-t", "cuda", "-s", "none", "--cpuctxsw=none", "--cuda-event-trace=true", "--export", "sqlite"]
    bare(nsys, "profile", *options, "-f", "true", "-o", path, *workload("dependencies", "host-waits"))
    text = warpglass("report", f"{path}.sqlite", "--format", "json", "--what-if", "longBranch=5")
    assert json.loads(text)["what_if"]["predicted_step_ns"] == pytest.approx(400_000, rel=0.04)


PROFILED = """
import sys, torch
side, x, y = torch.cuda.Stream(), torch.ones(1, device="cuda"), torch.ones(1, device="cuda")
def step():
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.cuda._sleep(1_600_000)
    with torch.profiler.record_function("main"):
        torch.cuda._sleep(2_000_000)
    torch.cuda._sleep(2_000_000)
    torch.cuda.current_stream().wait_stream(side)
    x.add_(y)
step()
config = torch._C._profiler._ExperimentalConfig(enable_cuda_sync_events=True)
with torch.profiler.profile(experimental_config=config) as profile:
    for _ in range(20):
        step()
    torch.cuda.synchronize()
profile.export_chrome_trace(sys.argv[1])
"""


def test_the_same_edges_come_from_torch_profiler(needs, bare, warpglass, keep):
    needs("torch")
    bare(sys.executable, "-c", PROFILED, keep / "side-stream.json")
    report = json.loads(warpglass("report", keep / "side-stream.json", "--format", "json", "--what-if", "main=10"))
    assert report["steps"]["dependencies"] == "recorded"
    # In the observed order, the second kernel would stay behind the side stream's, which gives 0.9.
    assert report["what_if"]["predicted_step_ns"] / report["what_if"]["step_ns"] == pytest.approx(0.55, abs=0.02)
