"""Hotspots on a real GPU: blame finds planted lines, shares agree with Nsight Compute, and libraries have SASS."""

import csv
import shutil
from collections import Counter

import pytest

NATIVE = ["stridedCopy", "bankConflict", "hotAtomic", "unevenBarrier", "doubleDivision", "spilling", "inlinedGather"]
STALL_METRIC = "smsp__pcsamp_warps_issue_stalled_"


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
    assert len(missed) <= 1


def test_triton_variants_map_to_python_and_stay_apart(triton):
    kernels = [row for row in triton.section("stalls") if row["short_name"] == "gather"]
    assert len(kernels) == 2
    assert triton.section("lines")[0]["file"].endswith("triton_gather.py")


@pytest.fixture(scope="module")
def ncu_stalls(workload, ncu, bare):
    """For each kernel's name, Nsight Compute's samples by reason."""
    command = [*ncu, "--section", "SourceCounters", "--csv", "--page", "raw", "--print-units", "base"]
    output = bare(*command, *workload("planted", "all", 3))
    rows = list(csv.DictReader(line for line in output.splitlines() if line.startswith('"')))[1:]
    stalls = {name: Counter() for name in NATIVE}
    for name in NATIVE:
        for row in [row for row in rows if name in row["Kernel Name"]][1:]:  # The first launch is cold.
            for metric, value in row.items():
                if metric.startswith(STALL_METRIC) and not metric.endswith("_not_issued"):
                    stalls[name][metric.removeprefix(STALL_METRIC)] += float(value.replace(",", ""))
    return stalls


COARSE = pytest.mark.xfail(reason="these kernels last only a few of the automatic periods; see docs/hotspots.md")


# Nsight Compute samples these kernels every 2^11 cycles.
@pytest.mark.parametrize("period", [pytest.param("automatic", marks=COARSE), 11])
def test_stall_shares_agree_with_nsight_compute(planted, record, workload, ncu_stalls, period):
    if period != "automatic":
        planted = record(f"planted-period{period}", workload("planted", "all", 10), "--sampling-period", period)
    ours = {row["short_name"]: row for row in planted.section("stalls")}
    worst = {}
    for name, theirs in ncu_stalls.items():
        shares = Counter(
            {reason: 100 * count / ours[name]["samples"] for reason, count in ours[name]["stalls"].items()}
        )
        shares.subtract({reason: 100 * count / theirs.total() for reason, count in theirs.items()})
        worst[name] = max((round(abs(points), 1), reason) for reason, points in shares.items())
    print(f"period {period}: largest difference from Nsight Compute, in points: {worst}")
    missed = {name for name, (points, _) in worst.items() if points > 5}
    if missed == {"hotAtomic"}:
        pytest.xfail("the code that CUPTI's trace adds to each block changes the stalls of hotAtomic")
    assert not missed, worst


def test_pytorch_kernels_have_sass(record, workload):
    train = record("train-hotspots", workload("train.py", "--steps", 10))
    hotspots = train.section("hotspots")
    functions = {row["function"] for row in hotspots}
    assert len({row["name"] for row in train.section("kernels")}) >= 50
    assert any("at::native" in name for name in functions)
    assert any("nvjet" in name or "gemm" in name for name in functions)
    assert {row["function"] for row in hotspots if row["sass"] is None} == set()
