"""NCCL's collectives: from its NVTX payloads, in real recordings, and in other profilers' traces."""

import json
import sqlite3

import pytest
from harness import PROGRAM, ROOT, STANDIN, Recording, output_of, warpglass
from parallel import by_name
from traces import event, kernel, report, save, save_database

JOBS = ROOT / "tests/fixtures/jobs"
NCCL = STANDIN / "standin-nccl"
MIB = 1 << 20


def arguments_of(recorded, name):
    output_of(warpglass("export", recorded.path, "--to", "sqlite", "-o", "run.db", "--force"))
    query = """SELECT a.name, a.value FROM ranges r JOIN arguments a ON event_table = 'ranges' AND event_rowid = r.rowid
               WHERE r.name = ? ORDER BY start_ns"""
    return dict(sqlite3.connect("run.db").execute(query, [name]))


def test_payloads_give_each_operation_its_communicator_number_and_bytes(record):
    recorded = record(["sh", "-c", 'RANK=0 "$0" 0 30 & RANK=1 "$0" 1 30; wait', NCCL], "--collect", "trace")
    keys = ("ranks", "count", "bytes", "communicator", "kernel")
    assert {row["operation"]: [row[key] for key in keys] for row in recorded.report["collectives"]} == {
        "AllReduce": [2, 30, 30 * 5 << 30, "0xfeed000000000001", "ncclDevKernel_AllReduce_Sum_f32_RING_LL"],
        "Send": [2, 60, 60_000, "0xfeed000000000001", "ncclDevKernel_SendRecv"],
        "Recv": [2, 60, 60_000, "0xfeed000000000001", "ncclDevKernel_SendRecv"],
    }
    assert sum(row["total_ns"] for row in recorded.report["collectives"]) == 2 * 60 * 300_000
    assert recorded.report["straggler"][0]["matched_collectives"] >= 85
    last = arguments_of(recorded, "NCCL: ncclAllReduce")
    assert (last["sequence"], last["Reduction operation"]) == (30, "Max")


def test_any_payload_becomes_arguments(record):
    recorded = record([NCCL, "0", "1"])
    assert arguments_of(recorded, "loss") == {"payload": "0.25"}
    assert arguments_of(recorded, "batch") == {"small": -3, "text": "=ten", "ratio": "1.5"}


def test_numbers_count_the_calls_that_were_not_captured(record):
    recorded = record([NCCL, "0", "3000"], "--collect", "trace", "--delay", "0.5")
    assert by_name(recorded.report["collectives"], "operation")["AllReduce"]["count"] < 3000
    assert arguments_of(recorded, "NCCL: ncclAllReduce")["sequence"] == 3000


def test_a_stray_context_leaves_the_samples_to_the_rank_that_works_there(start):
    stray = "launch stray us=5; sync; device 1; print ready; repeat 300; launch second us=1000; sync; end; read"
    owner = "repeat 300; launch first us=1000; sync; end; print done"
    script = 'mkfifo go; RANK=1 "$0" "$1" <go | (exec 3>go; read ready; RANK=0 "$0" "$2"; echo >&3)'
    recorded = start(["sh", "-c", script, PROGRAM, stray, owner], env={"STANDIN_GPUS": 2}).finish()
    assert set(recorded.samples) == {"first", "second"} and recorded.notices == {}


def test_real_ranks_with_split_communicators_and_grouped_messages():
    found = Recording(JOBS / "nccl-mixed.wgp").report
    assert sorted((row["operation"], row["ranks"], row["count"], row["bytes"]) for row in found["collectives"]) == [
        ("AllGather", 2, 60, 60 * 4096),
        ("AllGather", 2, 60, 60 * 4096),
        ("AllReduce", 4, 60, 60 * MIB),
        ("Recv", 4, 240, 240 * 8192),
        ("Send", 4, 240, 240 * 8192),
    ]
    reduces = found["collectives"][0]
    assert reduces["bus_bandwidth"] == pytest.approx(1.5 * 4 * 60 * MIB / reduces["transfer_ns"] * 1e9)
    # These take turns on one GPU, in a fixed order that makes one of them come last.
    assert found["straggler"][0]["verdict"] == "unclear"


def test_a_real_straggler_is_the_top_finding_with_its_line():
    found = Recording(JOBS / "ddp-slow.wgp").report
    lines = (ROOT / "tests/workloads/ddp.py").read_text().splitlines()
    top = found["advice"][0]
    assert (top["rule"], found["straggler"][0]["rank"]) == ("straggler", 1)
    assert "time.sleep" in lines[top["line"] - 1]
    assert top["steady_share"] * found["steps"]["step_ns"] == pytest.approx(20e6, rel=0.15)
    assert found["critical_path"][0]["name"] == "Host code, on rank 1"


def test_a_real_rank_that_skipped_a_collective_is_named():
    recorded = Recording(JOBS / "nccl-skip.wgp")
    assert "waited in vain for rank 2, which began only 59" in recorded.notices["job-hung"]
    assert [(row["rank"], row["number"]) for row in recorded.report["progress"]] == [(2, 59), (0, 60), (1, 60), (3, 60)]


@pytest.mark.parametrize(
    ("name", "dtype", "given", "returned", "operation", "size", "factor"),
    [
        ("allreduce", "Float", 1000, 1000, "AllReduce", 4000, 1.5),
        ("_allgather_base", "BFloat16", 1000, 4000, "AllGather", 2000, 3),
        ("_reduce_scatter_base", "Float8_e4m3fn", 4000, 1000, "ReduceScatter", 1000, 3),
        ("all_to_allv", "Long", 4000, 4000, "AlltoAll", 8000, 3),
    ],
)
def test_pytorchs_traces_have_sizes_and_groups(name, dtype, given, returned, operation, size, factor):
    arguments = {"Collective name": name, "dtype": dtype, "In msg nelems": given, "Out msg nelems": returned}
    arguments |= {"Group size": 4, "Process Group Name": "3", "Process Group Ranks": "[0, 1, 2, 3]"}

    def trace(rank):
        events = [event("cuda_runtime", "cudaLaunchKernel", 0, 1)]
        for start in range(0, 20_000, 1000):
            events.append(kernel("ncclDevKernel_Generic", start + 300 * rank, 400 - 300 * rank))
            events[-1]["args"] |= arguments
        return save(f"{rank}.json", {"distributedInfo": {"rank": rank}, "traceEvents": events})

    (row,) = report(trace(0), trace(1))["collectives"]
    assert (row["operation"], row["ranks"], row["count"], row["bytes"]) == (operation, 4, 20, 20 * size)
    assert (row["wait_ns"], row["bus_bandwidth"]) == (20 * 300_000, pytest.approx(factor * size / 100e-6))


@pytest.mark.parametrize("has", ["everything", "no start", "no payloads"])
def test_nsight_systems_exports_have_sizes_if_they_have_payloads(has):
    communicator = {"NCCL communicator ID": 2**64 - 5}
    ranges, calls, kernels = [], [], []

    def add_range(pid, name, start, fields):
        text = None if has == "no payloads" else json.dumps(communicator | fields)
        ranges.append(
            {"start": start, "end": start + 30, "eventType": 59, "text": name, "globalTid": pid + 7, "jsonText": text}
        )

    for rank in 0, 1:
        pid = (11 + rank) << 24
        if has != "no start":
            add_range(pid, "ncclCommInitRank", 0, {"No. of ranks": 2, "Rank": rank})
        for step in range(1 + (rank if has == "no start" else 0), 21):  # A late capture may miss one rank's call.
            start, end = step * 1_000_000 + 300_000 * rank, step * 1_000_000 + 400_000
            add_range(pid, "ncclAllReduce", start - 40, {"Message size [bytes]": 4000, "Reduction operation": "Sum"})
            ids = {"correlationId": step}
            calls.append(ids | {"start": start - 30, "end": start - 20, "globalTid": pid + 7, "nameId": 1})
            kernels.append(ids | {"start": start, "end": end, "globalPid": pid, "demangledName": 2, "streamId": 7})
    file = save_database(
        "job.sqlite",
        StringIds=[{"id": 1, "value": "cuLaunchKernelEx"}, {"id": 2, "value": "ncclDevKernel_AllReduce_Sum_f32"}],
        NVTX_EVENTS=ranges,
        CUPTI_ACTIVITY_KIND_RUNTIME=calls,
        CUPTI_ACTIVITY_KIND_KERNEL=kernels,
    )
    found = report(file)
    (row,) = found["collectives"]
    assert row["wait_ns"] == (19 if has == "no start" else 20) * 300_000
    assert row["bytes"] == (None if has == "no payloads" else row["count"] * 4000)
    assert row["communicator"] == (None if has == "no payloads" else "0xfffffffffffffffb")
    assert ("no-nvtx-payloads" in [each["code"] for each in found["notices"]]) == (has == "no payloads")
