"""The Python package, with PyTorch and Triton. Each script runs in a process of its own."""

import importlib.util
import sys

import pytest

pytestmark = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("torch", "warpglass"))), reason="needs PyTorch and the warpglass package"
)

MODULES = """
import activity_trace, autorange_profiling, pc_sampling, warpglass
import torch

a = torch.randn(4096, 4096, device="cuda")
small = torch.randn(256, 256, device="cuda")
torch.mm(a, a)

def trace():
    tracer = activity_trace.ActivityTracer()
    tracer.start()
    for _ in range(5):
        torch.mm(a, a)
    tracer.stop()
    assert len(tracer.get_kernel_records()) == 5, tracer.get_kernel_records()
    assert tracer.get_average_duration("gemm") > 100

def counters(launches=2):
    session = autorange_profiling.ProfilerSession(["smsp__cycles_elapsed.avg", "achieved_occupancy"])
    session.initialize()
    session.start()
    for _ in range(launches):
        torch.mm(small, small)
    session.stop()
    session.finalize()
    assert len(session.get_launches()) >= launches, len(session.get_launches())
    for values in session.get_results().values():
        assert values["smsp__cycles_elapsed.avg"] > 0 and 0 < values["achieved_occupancy"] <= 100, values
    print("counters for", len(session.get_launches()), "launches")

def samples():
    session = pc_sampling.PCSamplingSession()
    session.initialize()
    session.start()
    for _ in range(10):
        torch.mm(a, a)
    torch.sort(a)
    session.stop()
    hotspots = session.get_hotspots(-1)
    print("hotspots for", len(hotspots), "PCs", session.get_statistics())
    assert len(hotspots) > 1000 and any("gemm" in hotspot["function_name"] for hotspot in hotspots)
"""

PROFILE = """
import torch, warpglass
sys.path.insert(0, {workloads!r})
import triton_gather

a = torch.randn(2048, 2048, device="cuda")
torch.mm(a, a)
try:
    with warpglass.profile(metrics="occupancy", kernels="gemm", force_replay=True) as run:
        for _ in range(20):
            torch.mm(a, a)
        triton_gather.main()
        raise KeyError
except KeyError:
    pass
print(run)
assert run.summary["complete"] and run.summary["kernels"] == 220, run.summary
assert any(row["name"] == "achieved_occupancy" for row in run.metrics)
assert any(row["line"] for row in run.hotspots if row["function"] == "gather")
assert (run.events["kind"] == "kernel").sum() == 220
print("SASS of code loaded earlier:", any(row["sass"] for row in run.hotspots if "gemm" in row["function"]))
x = torch.zeros(1 << 22, device="cuda")
warm, cold = (warpglass.bench(x.sum, repeat=20, flush_l2=flush) for flush in (False, True))
print(warm, cold)
assert cold.median_us > warm.median_us

def ours():
    timing = warpglass.bench(lambda: torch.mm(a, a), kernel="gemm", repeat=20)
    return timing.mean_us

before = ours()
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as theirs:
    for _ in range(20):
        torch.mm(a, a)
    torch.cuda.synchronize()
    try:
        ours()
        raise AssertionError("two profilers ran at once")
    except RuntimeError as error:
        assert "torch.profiler" in str(error)
(reference,) = [event.device_time for event in theirs.key_averages() if "gemm" in event.key]
after = ours()
print(f"torch.profiler {{reference:.1f}} us; ours {{before:.1f}} us before it and {{after:.1f}} us after")
assert abs(before / reference - 1) < 0.03 and abs(after / reference - 1) < 0.03
with warpglass.profile() as run:
    torch.mm(a, a)
assert abs(run.kernels[0]["median_ns"] / 1000 / reference - 1) < 0.1, run
"""

ISOLATED = """
import torch, warpglass
a = torch.randn(4096, 4096, device="cuda")
torch.mm(a, a)
samples = []
for collect in ("hotspots", "isolated", "hotspots"):
    with warpglass.profile(collect) as run:
        for _ in range(100):
            torch.mm(a, a)
    assert (run.summary["kernels"], run.notices) == (100, []), run
    samples.append(sum(row["samples"] for row in run.section("stalls")))
assert 30 < samples[1] / samples[0] < 34 and 30 < samples[1] / samples[2] < 34, samples
"""


@pytest.mark.parametrize("order", ["trace(); counters(); samples()", "samples(); trace(); counters(500); trace()"])
def test_the_three_modules_follow_one_another(bare, order):
    print(bare(sys.executable, "-c", MODULES + order))


def test_profile_and_bench_agree_with_torch_profiler(bare, request):
    workloads = str(request.path.parents[1] / "workloads")
    print(bare(sys.executable, "-c", "import sys" + PROFILE.format(workloads=workloads)))


def test_an_isolated_block_lies_between_two_ordinary_ones(bare):
    bare(sys.executable, "-c", ISOLATED)
