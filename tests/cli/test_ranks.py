"""The table of ranks, and the straggler."""

import csv
import gzip
import io
import json
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from harness import PROGRAM, output_of, warpglass
from traces import BASE_NS, PUBLIC, event, kernel, needs_public, report, save

MS = 1_000_000
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


def rank_trace(rank, host, compute_us, clock_ns=0):
    """Thirty steps of 10 ms, each ending with an all-reduce."""
    events = [event("cuda_runtime", "cudaLaunchKernel", 0, 1)]
    for start in range(0, 300_000, 10_000):
        events += [kernel("gemm", start, compute_us), kernel(ALL_REDUCE, start + compute_us, 10_000 - compute_us)]
    header = {"distributedInfo": {"rank": rank}, "host_name": host, "baseTimeNanoseconds": BASE_NS + clock_ns}
    return save(f"rank{rank}.json", header | {"traceEvents": events})


@pytest.fixture
def job():
    """Rank 2 is slow, on a host whose clock is 90 ms behind."""
    return [rank_trace(2, "birch", 9000, -90 * MS), rank_trace(0, "alder", 6000), rank_trace(1, "alder", 7000)]


def test_ranks_on_two_hosts_and_their_straggler(job):
    found = report(*job)
    keys = ("name", "host", "compute_ns", "exposed_communication_ns", "waited_ns", "caused_wait_ns", "straggler")
    assert [[row[key] for key in keys] for row in found["ranks"]] == [
        ["rank 0", "alder", 180 * MS, 120 * MS, 90 * MS, 0, False],
        ["rank 1", "alder", 210 * MS, 90 * MS, 60 * MS, 0, False],
        ["rank 2", "birch", 270 * MS, 30 * MS, 0, 60 * MS, True],
    ]
    (verdict,) = found["straggler"]
    keys = ("verdict", "rank", "host", "cost_ns", "matched_collectives")
    assert [verdict[key] for key in keys] == ["straggler", 2, "birch", 60 * MS, 30]
    assert verdict["p_value"] == pytest.approx(3 / 3**20)


def test_gpus_are_numbered_by_their_host_and_else_in_the_order_of_the_files(job):
    assert [row["gpu"] for row in report(*job)["ranks"]] == ["GPU 0"] * 3
    slow_to_read = json.loads(Path(job[1]).read_text())
    slow_to_read["traceEvents"] += [event("cpu_op", "early", -9 - i, 1) for i in range(50_000)]
    assert [row["gpu"] for row in report(save("slow.json", slow_to_read), job[2])["ranks"]] == ["GPU 0", "GPU 1"]


def test_text_and_csv(job):
    text = output_of(warpglass("report", *job, "--section", "ranks"))
    assert "Holds up" in text and "The straggler is rank 2, on birch" in text
    rows = csv.DictReader(io.StringIO(output_of(warpglass("report", *job, "--section", "ranks", "--format", "csv"))))
    assert [(row["rank"], row["straggler"]) for row in rows] == [("0", "false"), ("1", "false"), ("2", "true")]


def test_a_job_keeps_its_hosts_in_one_file_and_loses_them_when_stripped(job):
    output_of(warpglass("export", *job, "--to", "wgp", "-o", "job.wgp"))
    assert report("job.wgp")["ranks"] == report(*job)["ranks"]
    more = rank_trace(3, "cedar", 6000)
    assert [row["host"] for row in report("job.wgp", more)["ranks"]] == ["alder", "alder", "birch", "cedar"]
    output_of(warpglass("export", *job, "--to", "wgp", "--strip", "-o", "stripped.wgp"))
    output_of(warpglass("export", "stripped.wgp", "--to", "perfetto", "-o", "stripped.json"))
    everything = Path("stripped.json").read_text() + json.dumps(report("stripped.wgp"))
    assert "rank 2" in everything and "alder" not in everything and "birch" not in everything


def test_one_rank_has_neither_section(job):
    assert [report(job[0])[name] for name in ("ranks", "straggler")] == [[], []]
    assert "Ranks" not in output_of(warpglass("report", job[0]))


def times_of(path):
    """Counts what runs between each two neighbouring moments, straight from the JSON."""
    changes = []
    for e in json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)["traceEvents"]:
        if e.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset"):
            kind = "copy" if e["cat"] != "kernel" else "nccl" if e["name"].startswith("nccl") else "compute"
            changes += [(int(e["ts"] * 1000), kind, 1), (int((e["ts"] + e["dur"]) * 1000), kind, -1)]
    changes.sort()
    running, times = Counter(), Counter()
    for (moment, kind, change), (following, _, _) in zip(changes, changes[1:], strict=False):
        running[kind] += change
        compute, nccl, copy = (running[each] > 0 for each in ("compute", "nccl", "copy"))
        holds = {
            "span_ns": True,
            "compute_ns": compute,
            "communication_ns": nccl,
            "overlap_ns": compute and nccl,
            "exposed_communication_ns": nccl and not compute,
            "copy_ns": copy and not (compute or nccl),
            "idle_ns": not (compute or nccl or copy),
        }
        times.update({key: (following - moment) * held for key, held in holds.items()})
    return dict(times)


@needs_public
def test_the_public_nccl_traces_agree_with_an_independent_count():
    files = [PUBLIC / f"kineto_2023_nccl_rank{rank}.json.gz" for rank in (0, 1)]
    found = report(*files)
    for rank, (row, file) in enumerate(zip(found["ranks"], files, strict=True)):
        expected = times_of(file)
        assert {key: row[key] for key in expected} == expected and min(expected.values()) > 0
        assert (row["rank"], row["collectives"], row["waited_ns"]) == (rank, 10, None)
    # Each has ten sends, but only five end together: pairing them in order would be wrong.
    assert [found["straggler"][0][key] for key in ("verdict", "name", "matched_collectives")] == ["too-few", None, 5]


def steps(device, compute_us):
    """The stand-in's ranks do not wait for each other, so each is given the wait that it would have."""
    step = f"launch gemm us={compute_us}; launch {ALL_REDUCE} us={40_000 - compute_us}"
    return f"device {device}; repeat 30; {step}; end; sync"


def test_a_recorded_job_has_its_straggler(record):
    script = 'RANK=0 "$0" "$1" & RANK=1 "$0" "$2"; wait'
    run = record(["sh", "-c", script, PROGRAM, steps(0, 20_000), steps(1, 35_000)], env={"STANDIN_GPUS": 2})
    ranks, (verdict,) = run.report["ranks"], run.report["straggler"]
    assert [(row["name"], row["gpu"][:5], row["compute_ns"]) for row in ranks] == [
        ("rank 0", "GPU 0", 600 * MS),
        ("rank 1", "GPU 1", 1050 * MS),
    ]
    assert (verdict["rank"], verdict["cost_ns"]) == (1, verdict["matched_collectives"] * 15 * MS)
    assert ranks[0]["host"] and ranks[0]["host"] == ranks[1]["host"]


def test_each_gpu_of_one_process_is_a_row(record):
    run = record("launch a us=300; sync; device 1; launch b us=500; sync", env={"STANDIN_GPUS": 2, "RANK": 4})
    rows = [(row["name"], row["compute_ns"]) for row in run.report["ranks"]]
    assert rows == [("rank 4 on GPU 0", 300_000), ("rank 4 on GPU 1", 500_000)]
    assert run.report["straggler"][0]["verdict"] == "no-collectives"


@pytest.mark.parametrize("variable", ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_children_by_fork_spawn_and_exec_are_named_by_rank(record, variable):
    work = "launch k; sync"
    children = [f"fork; {work}; end; wait", f"spawn; {work}; end; wait", f"exec; {work}; end"]
    script = "; ".join(f'{variable}={rank} "$0" "${rank + 1}"' for rank in range(3))
    run = record(["sh", "-c", script, PROGRAM, *children], env={"RANK": "colonel"} if variable != "RANK" else {})
    assert [row["name"] for row in run.report["ranks"]] == ["rank 0", "rank 1", "rank 2"]


def test_processes_that_inherit_one_rank_are_told_apart(record):
    run = record("repeat 2; fork; launch k; sync; end; end; wait", env={"RANK": 1})
    assert [row["name"] for row in run.report["ranks"]] == [f"rank 1 (pid {row['pid']})" for row in run.report["ranks"]]
    assert len({row["pid"] for row in run.report["ranks"]}) == 2
