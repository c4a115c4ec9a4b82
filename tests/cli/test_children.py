"""Child processes land in one recording, on one clock."""

import sys

import pytest
from harness import PROGRAM, TIMEOUT_S, wait_for


def test_children_that_take_turns_are_in_order_on_one_clock(record):
    run = record("launch first; sync; spawn; launch second; sync; end; wait; launch third; sync")
    first, second, third = run.events("kernel")
    assert [first["name"], second["name"], third["name"]] == ["first", "second", "third"]
    assert first["pid"] == third["pid"] != second["pid"]
    assert first["start"] > 0 and third["end"] <= run.summary["wall_ns"]
    assert {process["pid"]: process["parent"] for process in run.dump["processes"]}[second["pid"]] == first["pid"]


def test_many_workers_at_once(record):
    run = record("repeat 12; fork; launch shared count=500; sync; end; end; wait", "--collect", "trace")
    assert (run.summary["processes"], run.notices) == (12, {})
    assert [(kernel["name"], kernel["count"]) for kernel in run.report["kernels"]] == [("shared", 6000)]


@pytest.mark.parametrize("collector", ["hotspots", "counters", "throughput"])
def test_of_two_processes_on_a_gpu_only_the_first_gets_its_counters(record, collector):
    run = record("launch first count=3; sync; spawn; launch second count=3; sync; end; wait", "--collect", collector)
    assert run.counts == {"first": 3, "second": 3}
    assert "shares the GPU" in run.notices[f"{collector}-unavailable"]
    assert "second" not in run.samples and "second" not in {row["kernel"] for row in run.dump["measurements"]}


def test_the_counters_pass_on_when_a_process_ends_although_its_forked_child_lives(start):
    first, second = "launch a; sync; fork; print forked; sleep 600000; end; read; signal 9", "launch b us=100; sync"
    live = start(["sh", "-c", '"$0" "$1"; "$0" "$2"', PROGRAM, first, second])
    assert live.line() == "forked"
    live.go_on()
    assert live.process.wait(TIMEOUT_S) == 0
    assert live.so_far().samples["b"] == 100


def test_workers_that_skip_exit_handlers_keep_their_last_moment(record):
    script = """
import ctypes, multiprocessing
def work():
    cuda = ctypes.CDLL("libcuda.so.1")
    for _ in range(7):
        cuda.standinLaunch(b"last", 10, 1, 32)
    cuda.cuCtxSynchronize()
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
raise SystemExit(worker.exitcode)
"""
    for run in (record([sys.executable, "-c", script]), record("launch last count=7; sync; _exit 3", status=3)):
        assert (run.counts, run.samples) == ({"last": 7}, {"last": 70})
        assert "ended-abruptly" not in run.notices


def test_a_child_forked_after_cuda_started_adds_nothing(record):
    run = record("mark start; launch k count=9; repeat 4; fork; mark loading; end; end; wait; sync")
    assert (run.counts, run.summary["processes"], run.notices) == ({"k": 9}, 1, {})


def test_ranks_are_read_from_the_launchers_variables(record):
    run = record(["sh", "-c", 'RANK=0 "$0" sync & RANK=1 "$0" sync; wait', PROGRAM])
    assert sorted(process["rank"] for process in run.dump["processes"]) == [0, 1]


def test_a_killed_worker_is_named(record):
    run = record("fork; launch k; sync; print PID; sleep 500; signal 9; end; wait")
    assert f"(pid {run.done.stdout.strip()})" in run.notices["ended-abruptly"]
    assert run.summary["complete"]


def test_work_after_exec_is_recorded(record):
    assert record("sync; exec; launch after count=2; sync; end").counts == {"after": 2}


def test_a_worker_that_lives_on_does_not_hold_the_recorder(start):
    live = start("fork; launch k; sync; print PID; sleep 600000; end; read")
    worker = live.line()
    wait_for(lambda: live.so_far().counts)
    live.go_on()
    assert live.process.wait(TIMEOUT_S) == 0
    assert f"(pid {worker})" in live.so_far().notices["still-running"]
