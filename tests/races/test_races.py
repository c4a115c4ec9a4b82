"""The capture path under ThreadSanitizer. ./run builds it and runs these."""

import subprocess
from pathlib import Path

import pytest
from harness import ROOT, TIMEOUT_S, Recording, environment, output_of, run, wait_for, warpglass

BUILD = ROOT / "build/tsan"
RECORDER = BUILD / "bin/bare-recorder"
INJECTED = BUILD / "lib/warpglass/libwarpglass-inject.so"
PROGRAM = BUILD / "standin/standin-program"
STANDIN = {"LD_LIBRARY_PATH": PROGRAM.parent, "STANDIN_GPUS": 2}

THREADS = 3
STEPS = 40
COLLECTORS = ["trace", "hotspots,stacks", "hotspots,isolated", "hotspots,counters,stacks", "throughput,stacks"]


def worker(number, steps=STEPS):
    step = (
        f"range step; range inner domain=d{number}; launch k{number} code=c{number} us=300 stream={number}; end; "
        "range span spanning; copy bytes=64; alloc free; end; mark m; sync; end; sleep 3"
    )
    return f"thread w{number}; device {number % 2}; repeat {steps}; {step}; end; end;"


# NVTX's own header races with itself when several threads make the first call, so the main thread makes it.
WORKERS = "mark first; " + " ".join(worker(number) for number in range(THREADS))
ENDLESS = "mark first; " + " ".join(worker(number, 100_000) for number in range(THREADS))
COUNTS = {f"k{number}": STEPS for number in range(THREADS)}


@pytest.fixture(autouse=True)
def no_races(tmp_path, monkeypatch):
    """Each process writes its reports to a file, which also catches those of a program that is meant to fail."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TSAN_OPTIONS", f"log_path={tmp_path}/race exitcode=0 atexit_sleep_ms=0 second_deadlock_stack=1")
    yield
    reports = [file.read_text() for file in tmp_path.glob("race.*")]
    if reports:
        pytest.fail("\n".join(reports), pytrace=False)


def command(switches, script):
    return [RECORDER, "run.wgp", switches, PROGRAM, script]


def record(script, switches, status=0):
    done = run(*command(switches, script), env=STANDIN)
    assert done.returncode == status, done.stderr
    return Recording(Path("run.wgp"))


@pytest.mark.parametrize("binary", [RECORDER, INJECTED, PROGRAM], ids=lambda binary: binary.name)
def test_the_build_is_instrumented(binary):
    assert "__tsan_read8" in output_of(run("nm", "--dynamic", binary))


@pytest.mark.parametrize("collectors", COLLECTORS)
def test_threads_that_do_everything(collectors):
    recording = record(f"{WORKERS} join; graph count=5; launch node us=5000; end; sync", collectors)
    assert recording.counts == COUNTS | {"node": 5}
    assert bool(recording.samples) == ("hotspots" in collectors)
    assert bool(recording.report["metrics"]) == ("counters" in collectors or "throughput" in collectors)


@pytest.mark.parametrize("collectors", COLLECTORS)
def test_an_exit_while_threads_launch(collectors):
    recording = record(f"launch first; sync; {ENDLESS} sleep 300; exit 6", collectors, status=6)
    assert recording.counts["first"] == 1


@pytest.mark.parametrize("collectors", COLLECTORS)
def test_a_capture_that_stops_and_starts_while_threads_launch(collectors):
    switching = "repeat 4; profiler start; launch inside; sync; sleep 40; profiler stop; sleep 20; end"
    assert record(f"sync; {WORKERS} {switching}; join", f"capture-range,{collectors}").counts["inside"] == 4


def test_the_capture_plan_switches_while_threads_launch():
    late = "repeat 150; launch late us=4000; sync; end"
    workers = " ".join(worker(number, 400) for number in range(THREADS))
    recording = record(f"mark first; {workers} sleep 1200; {late}; join", "auto")
    assert recording.counts == dict.fromkeys(COUNTS, 400) | {"late": 150}
    assert {phase["collector"] for phase in recording.dump["phases"]} == {"stacks", "hotspots"}


@pytest.mark.parametrize("marks", ["step", "unmarked"])
def test_steps_are_counted_while_threads_launch(marks):
    assert (
        record(f"sync; {WORKERS} join".replace("range step", f"range {marks}"), "steps,auto").summary["paused_ns"] > 0
    )


def test_several_processes_and_a_reset():
    child = f"spawn; {WORKERS} join; reset; launch last; sync; end;"
    recording = record(f"{child * 2} wait", "hotspots,stacks")
    assert recording.counts == {name: 2 * count for name, count in COUNTS.items()} | {"last": 2}


@pytest.mark.parametrize("collectors", ["hotspots,stacks", "auto"])
def test_pausing_while_threads_launch(tmp_path, collectors):
    script = f"{ENDLESS} sync; print ready; read; exit 0"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command(collectors, script), env=environment(**STANDIN), **pipes) as recorder:
        assert recorder.stdout.readline() == b"ready\n"
        for verb in ("pause", "resume") * 3:
            output_of(warpglass(verb, "run.wgp"))
        recorder.communicate(b"\n", TIMEOUT_S)
    assert recorder.returncode == 0 and Recording(tmp_path / "run.wgp").summary["paused_ns"] > 0


@pytest.mark.parametrize("threads", ["", ENDLESS], ids=["detached", "attached"])
def test_a_long_pause(tmp_path, threads):
    script = f"{threads} sync; print ready; repeat 100000; launch k us=300; sync; sleep 3; end"
    with subprocess.Popen(command("auto", script), env=environment(**STANDIN), stdout=subprocess.PIPE) as recorder:
        try:
            assert recorder.stdout.readline() == b"ready\n"
            output_of(warpglass("pause", "run.wgp"))
            wait_for(lambda: Recording(tmp_path / "run.wgp").summary["paused_ns"] > 3e9)
            launches = Recording(tmp_path / "run.wgp").counts.get("k", 0)
            output_of(warpglass("resume", "run.wgp"))
            wait_for(lambda: Recording(tmp_path / "run.wgp").counts.get("k", 0) > launches + 100)
        finally:
            recorder.terminate()
