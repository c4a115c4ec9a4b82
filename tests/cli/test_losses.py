"""An old recording, a stalled recorder, and runs that are too large to sum up at once."""

import os
import signal
import subprocess
from pathlib import Path

from harness import PROGRAM, WARPGLASS, Recording, environment, record_to, refusal, wait_for, warpglass

MIB = 1 << 20


def test_force_keeps_the_old_file_if_the_program_cannot_start():
    old = record_to(Path("old.wgp"), "launch k; sync").path.read_bytes()
    Path("script").write_text("#!/no/such/interpreter\n")
    Path("script").chmod(0o755)
    refusal(warpglass("record", "--force", "-o", "old.wgp", "--", "./script"), 126)
    assert (Path("old.wgp").read_bytes(), sorted(os.listdir())) == (old, ["old.wgp", "script"])


def test_of_four_recorders_with_one_output_one_writes_it_and_the_others_say_so():
    Path("job.wgp").write_text("old")
    command = [WARPGLASS, "record", "-q", "--force", "-o", "job.wgp", "--", PROGRAM, "launch k; sync; read"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    ranks = [subprocess.Popen(command, env=environment(), **pipes) for _ in range(4)]
    wait_for(lambda: sum(rank.poll() is None for rank in ranks) <= 1)
    endings = sorted((rank.communicate()[1], rank.returncode) for rank in ranks)
    assert [("another recorder" in said, status) for said, status in endings] == [(False, 0), *[(True, 2)] * 3]
    assert (Recording(Path("job.wgp")).counts, os.listdir()) == ({"k": 1}, ["job.wgp"])


def status_of(pid, key):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(key + ":"))


def stall(start, script, ending=""):
    """Stops the recorder until the program is done. Returns the recording, and the program's peak memory."""
    live = start(f"launch first; sync; print PID; read; {script}; print done; read; {ending}", "--collect", "trace")
    pid = live.line()
    wait_for(lambda: live.so_far().counts)
    live.process.send_signal(signal.SIGSTOP)
    live.go_on()
    assert live.line() == "done"
    peak = int(status_of(pid, "VmHWM")) * 1024
    live.go_on()
    wait_for(lambda: status_of(pid, "State") == "Z")
    live.process.send_signal(signal.SIGCONT)
    return live.finish(128 + signal.SIGKILL if ending else 0), peak


def test_what_does_not_fit_the_queue_of_a_stalled_recorder_is_counted_and_takes_no_memory(start):
    run, peak = stall(start, "ranges 5000000")
    assert run.totals("ranges", "name", "count")["request #"] + run.summary["lost_records"] == 5_000_000
    assert (run.summary["complete"], "records-lost" in run.notices) == (False, True)
    assert peak < 120 * MIB


def test_a_program_that_is_killed_during_a_stall_leaves_no_complete_file(start):
    run, _ = stall(start, "launch k count=200000 us=0; sync; sleep 1500", "signal 9")
    assert (run.summary["complete"], "records-lost" in run.notices) == (False, True)


def test_millions_of_names_fill_neither_the_recorder_nor_its_summary():
    command = [WARPGLASS, "record", "-o", "names.wgp", "--", PROGRAM, "launch k; sync; ranges 5000000"]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as recorder:
        assert "1 kernel" in recorder.stderr.read()
        _, status, usage = os.wait4(recorder.pid, 0)
    assert status == 0 and usage.ru_maxrss * 1024 < 250 * MIB


def test_a_large_run_still_ends_with_its_losses_and_findings(record):
    script = "launch k count=3000000 us=0; sync; launch small grid=1 us=100000 count=10; sync"
    said = record(script, "--collect", "trace", env={"STANDIN_DROP": 100000}).done.stderr
    assert "records were lost" in said and " 1. " in said


def test_kernels_keep_their_names_in_the_summary_after_very_many_ranges(record):
    said = record("ranges 110000; launch aa grid=1 us=300000; launch bb us=1000; sync").done.stderr
    assert " 1. aa " in said


def test_a_stall_that_the_recorder_has_made_up_for_loses_nothing(start):
    live = start(
        "launch k; sync; print ready; sleep 1500; print done; read; sleep 1000; signal 9", "--collect", "trace"
    )
    assert live.line() == "ready"
    live.process.send_signal(signal.SIGSTOP)
    assert live.line() == "done"
    live.process.send_signal(signal.SIGCONT)
    live.go_on()
    run = live.finish(128 + signal.SIGKILL)
    assert (run.summary["complete"], "records-lost" in run.notices) == (True, False)
