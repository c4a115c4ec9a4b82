"""The program runs as it would without the profiler, whatever becomes of the profiler."""

import os
import pty
import re
import resource
import signal
import subprocess
import sys

import pytest
from harness import INJECTED, PROGRAM, TIMEOUT_S, WARPGLASS, Recording, environment, output_of, run, wait_for, warpglass


@pytest.mark.parametrize("status", [0, 1, 2, 127, 255])
def test_output_and_status_are_the_programs_own(record, status):
    script = f"print before; launch k; warn trouble; sync; print after; exit {status}"
    bare, recorded = run(PROGRAM, script), record(script, "--quiet", status=status)
    assert (
        (recorded.done.stdout, recorded.done.stderr) == (bare.stdout, bare.stderr) == ("before\nafter\n", "trouble\n")
    )
    assert (recorded.counts, recorded.summary["exit_code"]) == ({"k": 1}, status)


@pytest.mark.parametrize("collectors", ["hotspots,stacks", "hotspots,counters", "throughput"])
def test_an_exit_while_other_threads_launch_is_clean(record, collectors):
    busy = "thread; repeat 100000; range step; launch k code=new us=1; copy bytes=9; end; end; end;"
    ended = record(f"launch first; sync; {busy * 3} sleep 50; exit 6", "--collect", collectors, status=6)
    assert (ended.counts["first"], "ended-abruptly" in ended.notices) == (1, False)


def test_the_recorders_own_words_go_to_standard_error(record):
    done = record("launch k; sync").done
    assert done.stdout == ""
    assert "1 kernel" in done.stderr and "warpglass view" in done.stderr


def test_binary_input_passes_through(record):
    data = bytes(range(256)) * 2000
    assert record(["cat"], input=data, encoding=None).done.stdout == data


def test_arguments_arrive_untouched(record):
    words = ["", "--help", "-o", "--", "[a,b]", "two words", "$HOME", "*", "naïve\n"]
    assert record(["printf", "%s|", *words]).done.stdout == "".join(word + "|" for word in words)


def test_the_environment_gains_only_the_injection_and_is_not_stored(record):
    secret = {"API_TOKEN": "do-not-store-me"}
    recorded = record(["env"], env=secret)
    gained = set(recorded.done.stdout.splitlines()) ^ set(run("env", env=secret).stdout.splitlines())
    assert {line.split("=")[0] for line in gained} == {
        "CUDA_INJECTION64_PATH",
        "NVTX_INJECTION64_PATH",
        "WARPGLASS_CAPTURE",
    }
    assert b"do-not-store-me" not in recorded.path.read_bytes()


@pytest.mark.parametrize("command", [["ls", "/proc/self/fd"], ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]])
def test_no_open_file_or_signal_setting_leaks_to_the_program(record, command):
    def ordinary(text):
        """Without the two signals that the C library keeps for itself."""
        return re.sub(r"\b[0-9a-f]{16}\b", lambda mask: hex(int(mask[0], 16) & ~(3 << 31)), text)

    assert ordinary(record(command).done.stdout) == ordinary(run(*command).stdout)


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL])
def test_a_program_that_dies_keeps_what_it_had_done(start, number):
    live = start(f"launch k count=50; sync; print ready; read; signal {number}")
    assert live.line() == "ready"
    wait_for(lambda: live.so_far().counts == {"k": 50})
    ended = live.finish(status=128 + number)
    assert (ended.counts, ended.summary["signal"], ended.summary["complete"]) == ({"k": 50}, number, True)
    assert "ended-abruptly" in ended.notices


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_to_the_recorder_reaches_the_program(start, number):
    handler = f"signal.signal({number}, lambda *_: sys.exit(42))"
    # Python runs the handler of a signal that comes just before a sleep only after that sleep.
    wait = "[time.sleep(0.05) for _ in range(12_000)]"
    live = start([sys.executable, "-c", f"import signal, sys, time; {handler}; print(1, flush=True); {wait}"])
    assert live.line() == "1"
    live.process.send_signal(number)
    assert live.finish(status=42).summary["complete"]


def test_control_c_at_a_terminal_reaches_the_program_once(tmp_path):
    script = (
        "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [2]); print('ready', flush=True);"
        "signal.sigwait([2]); raise SystemExit(3 if signal.sigtimedwait([2], 0.5) is None else 4)"
    )
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", WARPGLASS, "record", "-o", "run.wgp", "--", sys.executable, "-c", script]
    with subprocess.Popen(command, env=environment(), stdin=theirs, stdout=subprocess.PIPE, stderr=theirs) as recorder:
        assert recorder.stdout.readline() == b"ready\n"
        os.write(ours, b"\x03")
        assert recorder.wait(TIMEOUT_S) == 3
    assert Recording(tmp_path / "run.wgp").summary["complete"]


def test_the_program_outlives_a_killed_recorder(start, tmp_path_factory):
    script = "launch k count=5; sync; print ready; read; launch later count=20000 us=1; sync; sleep 100; print finished"
    live = start(script, env={"TMPDIR": tmp_path_factory.mktemp("t")})
    assert live.line() == "ready"
    wait_for(lambda: live.so_far().counts == {"k": 5})
    live.process.kill()
    live.process.wait()
    cut = live.finish(status=-signal.SIGKILL)
    assert (cut.done.stdout, cut.done.stderr) == ("finished\n", "")
    assert (cut.counts, cut.summary["complete"]) == ({"k": 5}, False)


def test_a_stopped_recorder_does_not_hold_the_program_up(start):
    live = start("sync; print ready; read; launch k count=100000 us=1; sync; print launched; read")
    assert live.line() == "ready"
    live.process.send_signal(signal.SIGSTOP)
    live.go_on()
    assert live.line() == "launched"
    live.process.send_signal(signal.SIGCONT)
    assert live.finish().counts == {"k": 100_000}


def test_a_program_that_closes_our_socket_gets_none_of_our_bytes(record):
    script = """
import ctypes, os, socket, time
cuda = ctypes.CDLL("libcuda.so.1")
cuda.standinLaunch(b"before", 10, 1, 32)
os.closerange(3, 256)
pairs = [socket.socketpair() for _ in range(4)]
cuda.standinLaunch(b"after", 10, 1, 32)
cuda.cuCtxSynchronize()
time.sleep(0.4)
if os.fork() == 0:
    os._exit(sum(not os.path.exists(f"/proc/self/fd/{end.fileno()}") for pair in pairs for end in pair))
import select
print(len(select.select([end for pair in pairs for end in pair], [], [], 0)[0]), os.wait()[1])
"""
    assert record([sys.executable, "-c", script]).done.stdout == "0 0\n"


def test_a_full_disk_cuts_the_recording_and_nothing_else(record):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    script = "repeat 20; launch k count=1000 us=1 jitter_ns=900; sync; sleep 20; end; print finished; exit 7"
    cut = record(script, status=7, preexec_fn=limit)
    assert cut.done.stdout == "finished\n"
    assert "cut short" in cut.done.stderr
    assert cut.summary["complete"] is False and cut.summary["kernels"] < 20_000
    lost = int(re.search(r"Not written: ([\d,]+) records", cut.done.stderr)[1].replace(",", ""))
    assert lost == cut.summary["lost_records"] >= 40_000 - len(cut.dump["events"])
    assert cut.summary["exit_code"] == 7


def test_a_closed_standard_error_does_not_change_the_status():
    reader, writer = os.pipe()
    os.close(reader)
    assert warpglass("record", "--", PROGRAM, "launch k; sync; exit 5", stderr=writer).returncode == 5


def test_closed_standard_streams_do_not_damage_the_recording(tmp_path):
    done = run(
        "sh",
        "-c",
        '"$@" <&- >&- 2>&-',
        "sh",
        WARPGLASS,
        "record",
        "-o",
        "run.wgp",
        "--",
        PROGRAM,
        "launch k; print out; warn error; sync; sleep 100; launch k; sync",
    )
    recording = Recording(tmp_path / "run.wgp")
    assert (done.returncode, recording.counts, recording.summary["complete"]) == (0, {"k": 2}, True)


def test_the_private_folder_is_removed(record):
    folder = record(["printenv", "WARPGLASS_CAPTURE"]).done.stdout.strip()
    assert folder and not os.path.exists(folder)


def test_the_library_is_silent_without_a_recorder():
    injection = {"CUDA_INJECTION64_PATH": INJECTED, "NVTX_INJECTION64_PATH": INJECTED, "WARPGLASS_CAPTURE": "/missing"}
    done = run(PROGRAM, "range r; launch k; sync; end; print finished", env=injection)
    assert (done.returncode, done.stdout, done.stderr) == (0, "finished\n", "")


def test_the_library_exports_only_its_entry_points_and_needs_only_the_c_library():
    symbols = output_of(run("nm", "--dynamic", "--defined-only", "--format=just-symbols", INJECTED)).split()
    preloaded = [INJECTED.with_name(f"libwarpglass-{name}.so") for name in ("mpi", "openmp")]
    jumps = output_of(run("nm", "--dynamic", "--undefined-only", "--format=just-symbols", *preloaded)).split()
    assert set(symbols) == {"InitializeInjection", "InitializeInjectionNvtx2", "InitializeInjectionNvtxExtension"} | {
        name for name in jumps if name.startswith("warpglass_")
    }
    needed = re.findall(r"NEEDED.*\[(\w+?)[-.]", output_of(run("readelf", "--dynamic", INJECTED)))
    assert "libc" in needed and set(needed) <= {"libc", "libm", "libdl", "libpthread", "ld"}


def test_the_command_line_links_no_qt_and_nothing_of_nvidias():
    needed = re.findall(r"NEEDED.*\[(.*)\]", output_of(run("readelf", "--dynamic", WARPGLASS)))
    assert needed and [name for name in needed if re.search("Qt|cuda|cupti|nvidia", name)] == []


def test_an_exit_from_a_signal_handler_does_not_hang_on_a_lock_that_was_held(record):
    script = """
import ctypes, signal
cuda, libc = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(None)
libc.signal(signal.SIGALRM, libc.exit)
cuda.standinLaunch({!r}, 10, 1, 32)
cuda.cuCtxSynchronize()
signal.raise_signal(signal.SIGALRM)
"""
    outside = record([sys.executable, "-c", script.format(b"k")], status=signal.SIGALRM)
    assert (outside.counts, set(outside.notices)) == ({"k": 1}, {"program-failed"})
    inside = record([sys.executable, "-c", script.format(b"interrupted")], status=signal.SIGALRM)
    assert inside.counts == {} and inside.summary["complete"]
