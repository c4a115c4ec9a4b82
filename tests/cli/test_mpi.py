"""The `mpi` collector, on real Open MPI and MPICH."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import WARPGLASS, output_of, refusal, run, wait_for, warpglass
from parallel import MPI_ENV, build, by_name
from traces import query, report

STEPS = 40
RANKS = 4


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def launch(request, tmp_path_factory):
    program = build(tmp_path_factory.mktemp("mpi"), f"mpicc.{request.param}", "mpi_program.c")
    return lambda ranks, *words, before=(): [f"mpirun.{request.param}", "-n", str(ranks), *before, program, *words]


def wait_for_launcher(live):
    """After its ranks were killed, Open MPI 4's mpirun now and then deadlocks in PMIx_server_finalize."""
    try:
        live.process.wait(15)
    except subprocess.TimeoutExpired:
        for children in Path(f"/proc/{live.process.pid}/task").glob("*/children"):
            for pid in children.read_text().split():
                os.kill(int(pid), signal.SIGKILL)
        live.process.wait()


def timed(run):
    """By rank: the nanoseconds that the program itself says it slept and communicated."""
    found = re.findall(r"rank (\d): slept (\S+) communicated (\S+)", run.done.stdout)
    return {int(rank): (1e9 * float(slept), 1e9 * float(talked)) for rank, slept, talked in found}


def extra_work_ns(run):
    """How much longer rank 1 says it worked than rank 0. On a busy machine that is not only its sleep."""
    worked = dict(re.findall(r"rank (\d): .* worked(.*)", run.done.stdout))
    steps = zip(worked["0"].split(), worked["1"].split(), strict=True)
    return 1e9 * sum(max(float(slow) - float(fast), 0) for fast, slow in steps)


def test_counts_and_bytes_are_exact_and_results_unchanged(record, launch):
    recorded = record(launch(RANKS, "mixed"), "--collect", "mpi", env=MPI_ENV)
    bare = output_of(run(*launch(RANKS, "mixed"), env=MPI_ENV))
    assert sorted(recorded.done.stdout.splitlines()) == sorted(bare.splitlines())
    assert recorded.notices == {}
    calls = by_name(recorded.report["mpi"])
    each = RANKS * STEPS
    assert {name: (row["count"] / each, row["bytes"] / each / 4) for name, row in calls.items() if row["bytes"]} == {
        "MPI_Allreduce": (2, 30),
        "MPI_Bcast": (1, 30),
        "MPI_Gather": (1, 5),
        "MPI_Allgatherv": (1, 2.5),
        "MPI_Sendrecv": (1, 80),
        "MPI_Irecv": (1, 50),
        "MPI_Isend": (2, 50),
        "MPI_Iallreduce": (1, 60),
        "MPI_Send_init": (1 / STEPS, 70),
        "MPI_Recv_init": (1 / STEPS, 70),
    }
    assert [calls[name]["count"] / each for name in ("MPI_Waitall", "MPI_Wait", "MPI_Waitany")] == [1, 1, 2]
    assert all(
        calls[name]["wait_ns"] is not None for name in ("MPI_Waitall", "MPI_Wait", "MPI_Waitany", "MPI_Sendrecv")
    )

    collectives = recorded.report["collectives"]
    assert sorted(
        (row["operation"], row["ranks"], row["count"], (row["bytes"] or 0) / STEPS / 4) for row in collectives
    ) == [
        ("MPI_Allgatherv", 4, STEPS, 2.5),
        ("MPI_Allreduce", 2, STEPS, 20),
        ("MPI_Allreduce", 2, STEPS, 20),
        ("MPI_Allreduce", 4, STEPS, 10),
        ("MPI_Barrier", 4, STEPS, 0),
        ("MPI_Bcast", 4, STEPS, 30),
        ("MPI_Gather", 4, STEPS, 5),
        ("MPI_Iallreduce", 4, STEPS, 60),
    ]
    assert len({row["communicator"] for row in collectives}) == 4
    # Eight collectives and three messages of each rank in a step.
    assert recorded.report["straggler"][0]["matched_collectives"] == STEPS * (8 + 3 * RANKS)


@pytest.mark.parametrize("gpu", [{}, {"WITH_GPU": 1}], ids=["host", "gpu"])
def test_a_planted_straggler_is_named_and_measured(record, launch, gpu):
    recorded = record(launch(2, "slow", "1"), "--collect", "mpi", env=MPI_ENV | gpu)
    (verdict,) = recorded.report["straggler"]
    times = timed(recorded)
    assert verdict["rank"] == 1
    assert verdict["cost_ns"] == pytest.approx(extra_work_ns(recorded), rel=0.05)
    call = by_name(recorded.report["mpi"])["MPI_Allreduce"]
    assert call["total_ns"] == pytest.approx(times[0][1] + times[1][1], rel=0.1)
    assert call["late_arrival_ns"] == call["wait_ns"] >= 0.9 * times[1][0]
    assert recorded.report["advice"][0]["rule"] == "straggler"
    if gpu:
        assert recorded.counts == {"relax": 2 * STEPS}
        assert recorded.report["advice"][0]["steady_share"] > 0.7
        assert recorded.report["critical_path"][0]["kind"] == "host code"


def test_a_rank_that_only_passes_a_delay_on_is_not_blamed(record, launch):
    recorded = record(launch(RANKS, "chain", "0"), "--collect", "mpi", env=MPI_ENV)
    assert recorded.report["straggler"][0]["rank"] == 0
    waits = by_name(recorded.report["mpi"])["MPI_Waitall"]
    assert waits["late_sender_ns"] > 2 * timed(recorded)[0][0]
    assert all(row["caused_wait_ns"] < row["waited_ns"] / 3 for row in recorded.report["ranks"][1:3])


@pytest.mark.parametrize(("mode", "ranks"), [("gather", 3), ("probe", 2)])
def test_a_straggler_is_named_behind_a_gather_or_a_probe(record, launch, mode, ranks):
    recorded = record(launch(ranks, mode, "1"), "--collect", "mpi", env=MPI_ENV)
    (verdict,) = recorded.report["straggler"]
    assert verdict["rank"] == 1
    assert verdict["cost_ns"] == pytest.approx(timed(recorded)[1][0], rel=0.25)


def test_ranks_that_poll_are_not_called_even(record, launch):
    (verdict,) = record(launch(2, "poll", "1"), "--collect", "mpi", env=MPI_ENV).report["straggler"]
    assert verdict["verdict"] == "unclear"


def test_a_deadlock_between_receives_is_reported(start, launch):
    live = start(launch(2, "deadlock"), "--collect", "mpi", env=MPI_ENV)
    stuck = "SELECT count(*) FROM ranges WHERE name = 'MPI_Recv'"
    wait_for(lambda: live.so_far().report["mpi"] and query(live.path, stuck)[0][0] >= 2)
    live.process.terminate()
    wait_for_launcher(live)
    assert "all 2 ranks had been in MPI_Recv" in live.so_far().notices["job-hung"]


def test_a_killed_rank_began_what_the_others_finished(start, launch):
    live = start(launch(2, "crash", "1"), "--collect", "mpi", env=MPI_ENV)
    wait_for(lambda: live.so_far().report["mpi"])
    wait_for_launcher(live)
    ended = live.so_far()
    assert "ended-abruptly" in ended.notices
    assert max(row["behind"] for row in ended.report["progress"] if row["number"]) <= 1


def test_a_late_receiver_is_told_from_transfer(record, launch):
    recorded = record(launch(2, "late-receiver", "1"), "--collect", "mpi", env=MPI_ENV)
    calls = by_name(recorded.report["mpi"])
    assert calls["MPI_Ssend"]["late_receiver_ns"] == pytest.approx(timed(recorded)[1][0], rel=0.1)
    assert calls["MPI_Ssend"]["late_sender_ns"] == 0


def test_a_rank_that_skips_a_collective_is_named_while_it_hangs_and_after(start, launch):
    live = start(launch(3, "skip", "2"), "--collect", "mpi", env=MPI_ENV)
    expected = "2 ranks began collective 41 (MPI_Allreduce), and waited in vain for rank 2, which began only 40."
    wait_for(lambda: live.so_far().notices.get("job-hung") == expected)
    wait_for(lambda: any(row["operation"] == "MPI_Finalize" for row in live.so_far().report["progress"]))
    live.process.terminate()
    wait_for_launcher(live)
    rows = live.so_far().report["progress"]
    assert [(row["rank"], row["number"], row["behind"]) for row in rows if row["number"]] == [
        (2, 40, 1),
        (0, 41, 0),
        (1, 41, 0),
    ]
    assert expected in " ".join(output_of(warpglass("report", live.path)).split())


def test_ranks_with_their_own_recorders_and_their_digests_give_one_job(launch):
    variable = "OMPI_COMM_WORLD_RANK" if "openmpi" in launch(1)[0] else "PMI_RANK"
    recorder = [WARPGLASS, "record", "-q", "--collect", "mpi", "-o", f"rank-%q{{{variable}}}.wgp", "--"]
    output_of(run(*launch(2, "slow", "1", before=recorder), env=MPI_ENV | {"WITH_GPU": 1}))
    for rank in (0, 1):
        output_of(warpglass("export", f"rank-{rank}.wgp", "--to", "digest", "-o", f"{rank}.digest"))
    whole, reduced = report("rank-0.wgp", "rank-1.wgp"), report("0.digest", "1.digest")
    assert whole["straggler"][0]["rank"] == 1
    assert [reduced[name] for name in ("mpi", "collectives")] == [whole[name] for name in ("mpi", "collectives")]
    assert reduced["straggler"][0]["cost_ns"] == pytest.approx(whole["straggler"][0]["cost_ns"], rel=0.05)
    assert reduced["advice"][0]["rule"] == "straggler"
    assert "only 1 of the job's 2 ranks" in report("0.digest")["straggler"][0]["evidence"]
    assert "a digest has no kernels" in refusal(warpglass("compare", "0.digest", "rank-0.wgp"))
    assert [row["recording"] for row in reduced["ranks"]] == [os.path.realpath(f"rank-{rank}.wgp") for rank in (0, 1)]


def test_two_launches_in_one_recording_stay_apart(record, launch):
    command = subprocess.list2cmdline([str(word) for word in launch(2, "slow", "1")])
    recorded = record(["sh", "-c", f"{command} && {command}"], "--collect", "mpi", env=MPI_ENV)
    assert [row["group"] for row in recorded.report["ranks"]] == [0, 1, 0, 1]


def test_a_library_that_python_loads_privately_is_seen(record, launch):
    library = "libmpi.so.40" if "openmpi" in launch(1)[0] else "libmpich.so.12"
    script = f"import ctypes; ctypes.CDLL({library!r}); m = ctypes.CDLL(None); m.MPI_Init(None, None); m.MPI_Finalize()"
    recorded = record([sys.executable, "-c", script], "--collect", "mpi", env=MPI_ENV)
    assert (set(by_name(recorded.report["mpi"])), recorded.notices) == ({"MPI_Init", "MPI_Finalize"}, {})


def test_an_unknown_mpi_is_timed_and_gets_a_notice(record, tmp_path_factory):
    library = build(tmp_path_factory.mktemp("other"), "gcc", "other_mpi.c", "-shared", "-fPIC")
    script = f"import ctypes; ctypes.CDLL('{library}', ctypes.RTLD_GLOBAL); print(ctypes.CDLL(None).MPI_Barrier(20))"
    recorded = record([sys.executable, "-c", script], "--collect", "mpi")
    assert recorded.done.stdout == "21\n"
    assert "it is Other MPI 1.0" in recorded.notices["mpi-unknown"]
    assert [(row["name"], row["count"], row["wait_ns"]) for row in recorded.report["mpi"]] == [("MPI_Barrier", 1, None)]


def test_a_program_without_mpi_says_so_and_keeps_its_own_preloads(record):
    recorded = record(["sh", "-c", "echo $LD_PRELOAD"], "--collect", "mpi", env={"LD_PRELOAD": "libm.so.6"})
    assert recorded.done.stdout.endswith("libwarpglass-inject.so:libm.so.6\n")
    assert list(recorded.notices) == ["no-mpi"]
