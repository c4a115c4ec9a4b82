"""What a recording holds, and says, after something went wrong. test_target.py has the program's side."""

import json
import resource
import signal
from pathlib import Path

import pytest
from harness import PROGRAM, WARPGLASS, Recording, comparison, output_of, wait_for, warpglass
from harness import run as run_command

COLLECTORS = ["trace", "hotspots,stacks", "hotspots,counters", "throughput"]


@pytest.mark.parametrize(
    ("ending", "status", "words"),
    [("signal 9", 137, "signal 9"), ("signal 11", 139, "signal 11"), ("_exit 3", 3, "status 3")],
)
@pytest.mark.parametrize("collectors", COLLECTORS)
def test_a_sudden_end_amid_launches_keeps_what_came_before_and_is_named(start, collectors, ending, status, words):
    busy = "thread; repeat 100000; range step; launch busy us=20; sync; end; end; end"
    live = start(f"launch k count=50; sync; print ready; read; {busy}; sleep 30; {ending}", "--collect", collectors)
    assert live.line() == "ready"
    wait_for(lambda: live.so_far().counts == {"k": 50})
    ended = live.finish(status)
    assert (ended.counts["k"], ended.summary["complete"]) == (50, True)
    assert words in ended.notices["program-failed"]


def test_a_killed_worker_costs_the_other_processes_nothing(start):
    worker = "spawn; launch early count=5; sync; print ready; read; signal 9; end"
    live = start(f"{worker}; wait; launch late count=7; sync")
    assert live.line() == "ready"
    wait_for(lambda: live.so_far().counts == {"early": 5})
    ended = live.finish()
    assert (ended.counts, "ended-abruptly" in ended.notices) == ({"early": 5, "late": 7}, True)


@pytest.mark.parametrize("after", ["", "; launch after count=3; sync"], ids=["last", "more work"])
@pytest.mark.parametrize("collectors", COLLECTORS)
def test_a_reset_of_the_gpu_loses_nothing(record, collectors, after):
    run = record(f"launch before count=20 us=500; copy; reset{after}", "--collect", collectors)
    assert run.counts == {"before": 20} | ({"after": 3} if after else {})
    assert (run.summary["memcpys"], run.summary["lost_records"], "ended-abruptly" in run.notices) == (1, 0, False)


def test_what_a_slow_recorder_misses_is_counted(start):
    graphs, launches = 30, 3_000_000
    work = f"graph count={graphs}; launch k count={launches // graphs} us=0 jitter_ns=900; end"
    live = start(f"sync; print ready; read; {work}; sync; print launched; read", "--collect", "trace")
    assert live.line() == "ready"
    live.process.send_signal(signal.SIGSTOP)
    live.go_on()
    assert live.line() == "launched"
    live.process.send_signal(signal.SIGCONT)
    path = live.finish().path
    report = json.loads(output_of(warpglass("report", path, "--section", "summary,notices", "--format", "json")))
    summary = report["summary"]
    assert 0 < summary["kernels"] < launches and not summary["complete"]
    # The few calls are records too.
    assert 0 <= summary["kernels"] + summary["lost_records"] - launches <= graphs + 10
    assert summary["paused_ns"] > 0
    assert any("fell behind" in notice["message"] for notice in report["notices"])


def test_what_a_full_disk_misses_is_counted_even_if_another_file_takes_all_the_room():
    Path("small").mkdir()
    apart = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=128k none small"
    if run_command(*apart, mount).returncode != 0:
        pytest.skip("needs a mount namespace")
    shell = f"""{mount} && {{
        "$0" record -o small/run.wgp --collect trace -- sh -c '"$0" "$1"; cat /dev/zero >small/hog; "$0" "$2"' "$@"
        cp small/run.wgp .; }}"""
    late = "repeat 20; launch late count=5000 us=1 jitter_ns=900; sync; end"
    done = run_command(*apart, shell, WARPGLASS, PROGRAM, "launch early count=50; sync", late)
    assert "No space left" in done.stderr
    cut = Recording(Path("run.wgp"))
    summary = cut.summary
    assert (cut.counts["early"], summary["complete"], summary["exit_code"], summary["processes"]) == (50, False, 0, 2)
    assert summary["kernels"] < 100_050 and summary["paused_ns"] > 0
    # A launch is a call and a kernel. The other calls are 21 waits, and two with which each process starts.
    assert len(cut.dump["events"]) + summary["lost_records"] == 2 * 100_050 + 21 + 4
    assert "No space left" in cut.notices["recording-cut"] and "records-lost" in cut.notices
    assert {"recording-cut", "records-lost"} <= {notice["code"] for notice in comparison(cut.path, cut.path)["notices"]}
    assert "incomplete" in warpglass("export", cut.path, "--to", "wgp", "--strip", "-o", "copy.wgp").stderr
    assert Recording(Path("copy.wgp")).summary["complete"] is False


def test_a_program_ends_while_the_recorder_is_stopped(start):
    live = start("launch k; sync; print PID; read; launch late count=200000 us=1; sync; exit 4", "--collect", "trace")
    state = Path(f"/proc/{live.line()}/stat")
    wait_for(lambda: live.so_far().counts == {"k": 1})
    live.process.send_signal(signal.SIGSTOP)
    live.go_on()
    wait_for(lambda: ") Z " in state.read_text())
    live.process.send_signal(signal.SIGCONT)
    ended = live.finish(status=4)
    assert (ended.counts, ended.summary["complete"]) == ({"k": 1, "late": 200_000}, True)
    assert set(ended.notices) == {"program-failed"}


def test_code_that_there_is_no_room_to_save_does_not_harm_the_program(record):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    Path("large.cubin").write_bytes(bytes(200_000))
    run = record("launch k cubin=large.cubin us=100; sync; print finished", preexec_fn=limit)
    assert (run.done.stdout, run.counts, "code-not-saved" in run.notices) == ("finished\n", {"k": 1}, True)


def test_a_process_that_dies_as_soon_as_it_has_a_context_is_named(record):
    run = record("launch k; signal 9", status=128 + 9)
    assert "ended-abruptly" in run.notices and "no-cuda" not in run.notices
