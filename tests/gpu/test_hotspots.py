"""Hotspots on a real GPU: blame finds planted lines, shares agree with Nsight Compute, and libraries have SASS."""

import csv
import shutil
import sys
from collections import Counter

import pytest

NATIVE = ["stridedCopy", "bankConflict", "hotAtomic", "unevenBarrier", "doubleDivision", "spilling", "inlinedGather"]
STALL_METRIC = "smsp__pcsamp_warps_issue_stalled_"

GENERATED_SOURCE = """extern "C" __global__ void generated(const float* in, float* out)
{
    const unsigned i = blockIdx.x * 256 + threadIdx.x;
    const float value = in[i * 2654435761U % (1U << 26)]; // planted: generated
    out[i] = value * 2;
}
"""

NVRTC = """
import sys, cupy
from cuda.bindings import nvrtc

path = sys.argv[1]
options = [b"-lineinfo", f"-arch=sm_{cupy.cuda.Device().compute_capability}".encode()]
_, program = nvrtc.nvrtcCreateProgram(open(path, "rb").read(), path.encode(), 0, [], [])
assert not nvrtc.nvrtcCompileProgram(program, len(options), options)[0]
cubin = bytes(nvrtc.nvrtcGetCUBINSize(program)[1])
nvrtc.nvrtcGetCUBIN(program, cubin)
module = cupy.cuda.Module()
module.load(cubin)
kernel, x = module.get_function("generated"), cupy.ones(1 << 26, "float32")
for _ in range(100):
    kernel((1 << 15,), (256,), (x, x))
cupy.cuda.Device().synchronize()
"""


@pytest.fixture(autouse=True)
def nvdisasm(planted):
    if planted.section("hotspots", "--top", "1")[0]["sass"] is None and not shutil.which("nvdisasm"):
        pytest.skip("needs nvdisasm")


@pytest.fixture
def planted(record, workload):
    return record("planted", workload("planted"))


@pytest.fixture
def triton(record, workload):
    return record("triton", workload("triton_gather.py"))


def first_lines(recording):
    """For each kernel's name, the source of the line that is most to blame."""
    first = {}
    for row in recording.section("lines"):
        first.setdefault(row["short_name"], row["source"] or "")
    return first


def test_blame_ranks_the_planted_line_first(planted, triton):
    first = first_lines(planted) | first_lines(triton)
    missed = {name: first[name] for name in [*NATIVE, "gather"] if f"planted: {name}" not in first[name]}
    print(f"planted lines ranked first: {8 - len(missed)} of 8; missed: {missed}")
    assert missed == {}


def test_triton_variants_map_to_python_and_stay_apart(triton):
    kernels = [row for row in triton.section("stalls") if row["short_name"] == "gather"]
    assert len(kernels) == 2
    assert triton.section("lines")[0]["file"].endswith("triton_gather.py")


def test_an_nvrtc_kernel_maps_to_its_saved_source(record, needs, tmp_path):
    needs("cupy")
    source = tmp_path / "generated.cu"
    source.write_text(GENERATED_SOURCE)
    generated = record("nvrtc", [sys.executable, "-c", NVRTC, source])
    source.unlink()
    assert "planted: generated" in first_lines(generated)["generated"]


@pytest.fixture(scope="module")
def ncu_stalls(workload, ncu, bare):
    """For each kernel's name, Nsight Compute's samples by reason, at the period that it chooses."""
    command = [*ncu, "--metrics", "group:smsp__pcsamp_warp_stall_reasons", "--csv", "--page", "raw"]
    output = bare(*command, "--print-units", "base", *workload("planted", "all", 6))
    rows = list(csv.DictReader(line for line in output.splitlines() if line.startswith('"')))[1:]
    stalls = {name: Counter() for name in NATIVE}
    for name in NATIVE:
        for row in [row for row in rows if name in row["Kernel Name"]][1:]:  # The first launch is cold.
            for metric, value in row.items():
                if metric.startswith(STALL_METRIC) and not metric.endswith("_not_issued"):
                    stalls[name][metric.removeprefix(STALL_METRIC)] += float(value.replace(",", ""))
        assert stalls[name].total() > 1000
    return stalls


def differences(recording, theirs, label):
    """For each kernel's name, the largest difference between the shares of a reason, in points."""
    ours = {row["short_name"]: row for row in recording.section("stalls")}
    worst = {}
    for name, stalls in theirs.items():
        shares = Counter({reason: count / ours[name]["samples"] for reason, count in ours[name]["stalls"].items()})
        shares.subtract({reason: count / stalls.total() for reason, count in stalls.items()})
        worst[name] = round(100 * max(map(abs, shares.values())), 1)
    print(f"{label}: points from Nsight Compute: {worst}")
    return worst


def test_isolated_stall_shares_agree_with_nsight_compute(record, workload, ncu_stalls):
    isolated = record("planted-isolated", workload("planted"), "--collect", "isolated")
    summary = isolated.section("summary")
    print(f"isolated: {summary['kernel_time_ns'] / 1e9:.2f} s of kernels, {summary['paused_ns'] / 1e9:.2f} s of pauses")
    assert (isolated.notices, summary["kernels"]) == ({}, 700)
    assert max(differences(isolated, ncu_stalls, "isolated").values()) <= 5


def test_cupti_12_isolates_too(record, workload, ncu_stalls, cupti12):
    isolated = record("planted-isolated12", workload("planted"), "--collect", "isolated", "--cupti", cupti12)
    assert max(differences(isolated, ncu_stalls, "isolated, CUPTI 12").values()) <= 5


def test_default_stall_shares_keep_the_bound_that_the_manual_states(planted, ncu_stalls):
    assert max(differences(planted, ncu_stalls, "default").values()) <= 10


def test_isolation_leaves_results_and_counts_as_they_are(record, workload, bare):
    command = workload("launches", "mixed")
    isolated = record("mixed-isolated", command, "--collect", "isolated")
    print(isolated.counts, isolated.notices)
    assert isolated.output == bare(*command)
    assert isolated.section("summary")["kernels"] == int(isolated.printed("launches"))


def test_a_training_loop_is_isolated_without_loss(record, workload):
    command = workload("train.py", "--steps", 10)
    isolated = record("train-isolated", command, "--collect", "isolated")
    assert (isolated.notices, isolated.counts) == ({}, record("train-hotspots", command).counts)


def test_pytorch_kernels_have_sass(record, workload):
    train = record("train-hotspots", workload("train.py", "--steps", 10))
    hotspots = train.section("hotspots")
    functions = {row["function"] for row in hotspots}
    assert len({row["name"] for row in train.section("kernels")}) >= 50
    assert any("at::native" in name for name in functions)
    assert any("nvjet" in name or "gemm" in name for name in functions)
    assert {row["function"] for row in hotspots if row["sass"] is None} == set()
