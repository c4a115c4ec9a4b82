"""Counters, throughput and load, against Nsight Compute and against what the programs must give."""

import csv
import io

import pytest

COUNTS = [
    "smsp__inst_executed.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "sm__sass_thread_inst_executed_op_ffma_pred_on.sum",
]
L2_HIT_RATE, L2_LOAD = "lts__t_sector_hit_rate.pct", "lts__throughput.avg.pct_of_peak_sustained_elapsed"
PERCENTAGES = [
    "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
    "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
    "sm__warps_active.avg.pct_of_peak_sustained_active",
    "l1tex__t_sector_hit_rate.pct",
    L2_HIT_RATE,
    L2_LOAD,
    "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct",
    "smsp__sass_average_branch_targets_threads_uniform.pct",
]
PLANTED = ["stridedCopy", "bankConflict", "hotAtomic", "unevenBarrier", "doubleDivision", "spilling", "inlinedGather"]

# Nsight Compute adds 528 bytes to each thread's local memory, which moves the lines of a kernel that spills to other
# sets of L1. Our run gets them from its stack size, so that both tools measure the same layout.
STACK_BYTES, ADDED_BY_NCU = 1024, 528


def values_of(recording, kernel):
    return {row["name"]: row["value"] for row in recording.section("metrics") if kernel in row["kernel"]}


@pytest.fixture(scope="module")
def reference(bare, ncu, workload):
    """Nsight Compute's values for the third launch of each planted kernel, by running the program for each pass."""
    output = bare(
        *ncu,
        "--replay-mode",
        "application",
        "--csv",
        "--print-units",
        "base",
        "--metrics",
        ",".join(COUNTS + PERCENTAGES),
        *workload("planted", "all", 3, STACK_BYTES),
    )
    values = {}
    for row in csv.DictReader(io.StringIO(output[output.index('"ID"') :])):
        kernel = next(name for name in PLANTED if name in row["Kernel Name"])
        values[kernel, row["Metric Name"]] = float(row["Metric Value"].replace(",", ""))
    return values


@pytest.mark.parametrize("major", [13, 12])
def test_counters_match_nsight_compute(record, workload, reference, request, major):
    cupti = ["--cupti", request.getfixturevalue("cupti12")] if major == 12 else []
    recording = record(
        f"planted-counters{major}",
        workload("planted", "all", 60, STACK_BYTES + ADDED_BY_NCU),
        "--metrics",
        ",".join(COUNTS + PERCENTAGES),
        *cupti,
    )
    assert recording.section("notices") == []
    count_errors, point_errors = {}, {}
    for kernel in PLANTED:
        ours = values_of(recording, kernel)
        for name in COUNTS:
            count_errors[kernel, name] = abs(ours[name] - reference[kernel, name]) / max(reference[kernel, name], 1)
        for name in PERCENTAGES:
            point_errors[kernel, name] = abs(ours[name] - reference[kernel, name])
        if reference[kernel, L2_LOAD] < 5:  # Hits and accesses come from different passes, and are then mostly noise.
            print(kernel, "has little L2 traffic:", point_errors.pop((kernel, L2_HIT_RATE)), "points")
    worst_count, worst_points = max(count_errors.values()), max(point_errors.values())
    print(f"CUPTI {major}: counts differ by at most {worst_count:.3%}, percentages by {worst_points:.2f} points")
    print({key: round(error, 1) for key, error in point_errors.items() if error > 3})
    assert {key: error for key, error in count_errors.items() if error > 0.01} == {}
    assert {key: round(error, 1) for key, error in point_errors.items() if error > 5} == {}

    report = recording.report("summary,replays,hotspots")
    assert report["summary"]["kernels"] == int(recording.printed("launches"))
    assert {(row["method"], row["steps_differ"]) for row in report["replays"]} == {("steps", False)}
    assert {row["kernel_ids"][0] for row in report["hotspots"] if row["kernel_ids"]} == set(range(len(PLANTED)))


def test_replays_change_no_result_and_spare_what_would_hang(record, workload, bare):
    command = workload("launches", "mixed")
    recording = record("mixed-counters", command, "--metrics", "memory", "--launch-count", 3)
    assert recording.output == bare(*command)
    report = recording.report("summary,replays")
    assert report["summary"]["kernels"] == int(recording.printed("launches"))
    assert report["summary"]["lost_records"] == 0

    def row(kernel):
        return next(row for row in report["replays"] if kernel in row["kernel"])

    assert row("advance<1u>")["launches"] == row("advance<2u>")["launches"] == 2
    assert "graph" in row("advance<3u>")["not_measured"]
    assert "cooperative" in row("rotate")["not_measured"]


def test_one_warp_is_full_utilisation_and_no_load(record, workload):
    (load,) = record("single", workload("launches", "single", 5000), "--collect", "trace").section("load")
    print(f"<<<1,32>>>: utilisation {load['utilisation']:.1%}, real load {load['real_load']:.2%}")
    assert load["utilisation"] > 0.9
    assert load["real_load"] < 0.01


@pytest.mark.parametrize("major", [13, 12])
def test_throughput_tells_memory_from_arithmetic(record, workload, request, major):
    cupti = ["--cupti", request.getfixturevalue("cupti12")] if major == 12 else []
    recording = record(f"planted-throughput{major}", workload("planted"), "--collect", "throughput", *cupti)
    assert recording.section("notices") == []
    assert recording.section("summary")["kernels"] == int(recording.printed("launches"))
    copy, division = values_of(recording, "stridedCopy"), values_of(recording, "doubleDivision")
    assert copy["pm.dram_read"] > 50 > 5 > division["pm.dram_read"]
    assert division["pm.issue_rate"] > 5 * copy["pm.issue_rate"]
