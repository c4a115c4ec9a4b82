"""Real NCCL and MPI ranks, which take turns on one GPU."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("ranks.cu")
RUNS = int(os.environ.get("WARPGLASS_RANK_RUNS", 10))
STEPS = 60
MIB = 1 << 20
each_job = pytest.mark.parametrize(("library", "ranks"), [("nccl", 2), ("nccl", 4), ("mpi", 2), ("mpi", 4)])


@pytest.fixture(scope="module")
def job(record, bare, tmp_path_factory):
    if not (shutil.which("nvcc") and shutil.which("mpicxx") and Path("/usr/include/nccl.h").exists()):
        pytest.skip("needs nvcc, Open MPI and NCCL")
    program = tmp_path_factory.mktemp("ranks") / "ranks"
    bare("nvcc", "-O2", "-g", "-arch=native", "-ccbin", "mpicxx", SOURCE, "-lnccl", "-o", program)

    def recording(library, ranks, *words, run=0, before=(), status=0, collect="auto"):
        command = [*before, "mpirun", "--allow-run-as-root", "--oversubscribe", "-n", ranks, program, library, *words]
        name = "-".join(str(word) for word in (library, ranks, *words, run, collect))
        return record(name, command, "--collect", f"{collect},mpi" if library == "mpi" else collect, status=status)

    return recording


def verdicts(recordings):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda recorded: recorded.report("straggler,advice,collectives"), recordings))


@each_job
def test_a_planted_straggler_is_named_every_time(job, library, ranks):
    found = verdicts([job(library, ranks, "slow", run % ranks, run=run) for run in range(RUNS)])
    assert [each["straggler"][0]["rank"] for each in found] == [run % ranks for run in range(RUNS)]
    assert [each["advice"][0]["rule"] for each in found] == ["straggler"] * RUNS
    sizes = [[(row["ranks"], row["count"], row["bytes"]) for row in each["collectives"]] for each in found]
    assert sizes == [[(ranks, STEPS, STEPS * MIB)]] * RUNS


@each_job
def test_an_even_job_never_has_a_straggler(job, library, ranks):
    found = verdicts([job(library, ranks, run=run) for run in range(RUNS)])
    assert [each["straggler"][0]["rank"] for each in found] == [None] * RUNS
    assert {each["straggler"][0]["verdict"] for each in found} <= {"even", "unclear"}


@each_job
def test_a_rank_that_skips_a_collective_is_named(job, library, ranks):
    seconds = 9 if library == "nccl" else 5
    recorded = job(library, ranks, "skip", 1, before=["timeout", seconds], status=124)
    assert f"waited in vain for rank 1, which began only {STEPS - 1}" in recorded.notices["job-hung"]


def test_split_communicators_and_grouped_messages(job):
    rows = job("nccl", 4, "mixed").section("collectives")
    assert sorted((row["operation"], row["ranks"], row["bytes"] // STEPS) for row in rows) == [
        ("AllGather", 2, 4096),
        ("AllGather", 2, 4096),
        ("AllReduce", 4, MIB),
        ("Recv", 4, 4 * 8192),
        ("Send", 4, 4 * 8192),
    ]


def test_counters_leave_collectives_out_and_hang_no_rank(job):
    recorded = job("nccl", 2, collect="trace,counters")
    assert [row["count"] for row in recorded.section("collectives")] == [STEPS]
    rows = recorded.section("replays")
    print([(row["kernel"], row["steps"], row["not_measured"]) for row in rows], recorded.notices)
    assert all(row["not_measured"] for row in rows if "nccl" in row["kernel"].lower())
    assert any(row["steps"] and row["steps"] == row["passes"] for row in rows)


def test_pytorchs_straggler_has_its_line_and_exact_gradient_bytes(record, workload):
    _, script, *options = workload("ddp.py", "--slow", 1, "--steps", 50)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--nproc-per-node", 2]
    found = record("ddp-slow", [*launcher, script, *options], "--collect", "auto,cpu").report("advice,collectives,cpu")
    top = found["advice"][0]
    assert top["rule"] == "straggler" and "time.sleep" in Path(script).read_text().splitlines()[top["line"] - 1]
    assert found["collectives"][0]["bytes"] == 50 * 4 * (512 * 512 + 512) * 4
    assert any(row["name"].startswith("pt_autograd") for row in found["cpu"])
