"""`--collect stacks` and the folded export.

WARPGLASS_PYTHONS  more interpreters to try, separated by colons
"""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from harness import output_of, refusal, run, warpglass

STACKS = ("--collect", "stacks")
SHAPES = Path(__file__).with_name("stack_shapes.py")
PYTHONS = [sys.executable, *filter(None, os.environ.get("WARPGLASS_PYTHONS", "").split(":"))]


def folded(recording):
    """(path, nanoseconds) for each line."""
    output_of(warpglass("export", recording.path, "--to", "folded", "-o", "out.folded", "--force"))
    lines = (line.rsplit(" ", 1) for line in Path("out.folded").read_text(encoding="utf-8").splitlines())
    return [(path.split(";"), int(ns)) for path, ns in lines]


def callers(recording):
    return {path[-1]: path[:-1] for path, _ in folded(recording)}


def idle_evidence(recording):
    return next(finding["evidence"] for finding in recording.report["advice"] if finding["rule"] == "gpu-idle")


def is_known(python):
    return 10 <= int(output_of(run(python, "-c", "import sys; print(sys.version_info.minor)"))) <= 15


@pytest.fixture(params=PYTHONS)
def python(request):
    if not is_known(request.param):
        pytest.skip("its frames cannot be read")
    return request.param


def test_all_native_work_has_its_callers_and_none_of_the_profilers(record):
    recording = record(
        "launch a count=3 us=10; launch b api=ex us=5; copy; memset; graph count=2; launch c; end", *STACKS
    )
    paths = folded(recording)
    assert {path[-1] for path, _ in paths} == {"a", "b", "c", "Copy to GPU (pageable)", "Memset"}
    assert all(path[0] == "main" for path, _ in paths)
    assert not [path for path, _ in paths if re.search("cupti|libcuda|wg::", ";".join(path))]
    assert sum(ns for path, ns in paths if len(path[-1]) == 1) == recording.summary["kernel_time_ns"]


def test_python_frames_are_those_that_python_reports(record, python):
    recording = record([python, SHAPES, "shapes"], *STACKS)
    found = callers(recording)
    launches = [json.loads(line) for line in recording.done.stdout.splitlines()]
    assert len(launches) == len(found) == 28
    for name, _, stack in launches:
        own = [f"{function} ({Path(file).name}:{line})" for function, file, line in stack if "/lib/python" not in file]
        assert [frame for frame in found[name] if re.search(r"\((stack_shapes|made\d+|long)\.py", frame)] == own


def test_native_frames_lie_between_the_python_frames_around_them(record, python):
    names = [frame.split(" ")[0] for frame in callers(record([python, SHAPES, "shapes"], *STACKS))["callback"]]
    assert names[:2] + names[3:] == ["<module>", "shapes", "compare", "launch"]
    assert names[2].startswith(("qsort", "__qsort"))


@pytest.mark.parametrize("load", ["load_by_sleeping", "load_by_computing"])
def test_a_gap_names_the_python_code_that_caused_it(record, python, load):
    assert f"{load} (stack_shapes.py:" in idle_evidence(record([python, SHAPES, "starve", load], *STACKS))


@pytest.mark.skipif(not Path("/proc/self/syscall").exists(), reason="the kernel does not tell a thread's registers")
def test_a_gap_names_the_native_call_that_waited(record):
    assert re.search(
        "in .*nanosleep", idle_evidence(record("repeat 12; launch a us=100; sync; sleep 50; end", *STACKS))
    )


def test_the_backward_pass_belongs_to_the_line_that_waits_for_it(record, python):
    names = [frame.split(" ")[0] for frame in callers(record([python, SHAPES, "backward"], *STACKS))["gradient"]]
    assert names[:3] == ["<module>", "backward", "run"]
    assert names[-1].endswith("engine")


def test_a_program_survives_threads_forks_and_the_gil(record, python):
    recording = record([python, SHAPES, "churn"], *STACKS)
    assert recording.counts["churn"] == 481
    # Not the daemon's: once the interpreter shuts down, its frames are no longer read.
    assert all("work (stack_shapes.py" in path[-2] for path, _ in folded(recording) if path[-1] == "churn")


@pytest.mark.parametrize("other", PYTHONS[1:])
def test_an_unknown_python_gets_native_frames_and_a_notice(record, other):
    recording = record([other, SHAPES, "shapes"], *STACKS)
    assert ("python-frames-unavailable" in recording.notices) != is_known(other)
    assert any("qsort" in frame for frame in callers(recording)["callback"])


def test_only_the_capture_range_has_stacks_and_samples(record):
    script = "launch before; sleep 50; profiler start; launch inside; sleep 50; sync; profiler stop; launch after"
    recording = record(script, *STACKS, "--capture-range")
    assert list(callers(recording)) == ["inside"]
    launch = recording.events("kernel")[0]["start"]
    assert min(sample["start"] for sample in recording.events("host-sample")) > launch - 25_000_000


def test_without_stacks_the_export_has_ranges_and_says_so(record):
    recording = record("range step; range inner; launch a us=7; end; launch b us=3; end; sync")
    done = warpglass("export", recording.path, "--to", "folded", "-o", "out.folded")
    assert "--collect stacks" in done.stderr
    assert Path("out.folded").read_text() == "step;b 3000\nstep;inner;a 7000\n"


def test_a_file_that_is_no_recording_is_refused_and_nothing_is_written():
    Path("bad.wgp").write_text("not a recording")
    assert "bad.wgp" in refusal(warpglass("export", "bad.wgp", "--to", "folded", "-o", "out.folded"))
    assert not Path("out.folded").exists()


def test_a_daemon_thread_that_calls_cuda_through_the_interpreters_shutdown_is_unharmed(record, python):
    script = """
import ctypes, threading, time
cuda, started = ctypes.CDLL("libcuda.so.1"), threading.Barrier(5)
def launch(depth):
    if depth > 0:
        return launch(depth - 1)
    cuda.standinLaunch(b"k", 0, 1, 32)
    started.wait()
    # One long native call that keeps calling CUDA without the GIL.
    ctypes.CDLL(None).qsort(ctypes.create_string_buffer(10**6), 10**6, 1, cuda.cuCtxSynchronize)
for _ in range(4):
    threading.Thread(target=launch, args=[500], daemon=True).start()
started.wait()
time.sleep(0.02)
"""
    for _ in range(5):
        assert record([python, "-c", script], *STACKS).counts == {"k": 4}
