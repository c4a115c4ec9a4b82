"""Programs that use CUPTI themselves."""

import sys

SCRIPT = """
import ctypes
cuda, cupti = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libcupti.so.13")
nothing = ctypes.CFUNCTYPE(None)(lambda: None)
def subscribe():
    print(cupti.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), nothing, None))
def launch(name):
    assert cuda.standinLaunch(name, 10, 1, 32) == cuda.cuCtxSynchronize() == 0
"""


def python(steps):
    return [sys.executable, "-c", SCRIPT + steps]


def test_one_that_comes_later_is_named_and_cannot_tear_cupti_down(record):
    run = record(python("launch(b'a'); subscribe(); cupti.cuptiFinalize(); launch(b'b')"))
    assert (run.done.stdout, run.counts) == ("39\n", {"a": 1, "b": 1})
    assert "the program's own decisions may change" in run.notices["other-profiler"]


def test_one_that_sets_its_own_clock_first_gets_cupti_before_that(record):
    steps = (
        "cupti.cuptiActivityRegisterTimestampCallback(nothing); cupti.cuptiActivityRegisterCallbacks(nothing, nothing)"
    )
    run = record(python(f"launch(b'a'); {steps}"))
    assert (run.counts, set(run.notices)) == ({"a": 1}, {"trace-taken"})


def test_one_that_came_first_keeps_cupti_and_is_named(record):
    run = record(python("subscribe(); launch(b'a')"))
    assert (run.done.stdout, run.counts) == ("0\n", {})
    assert "another profiler" in run.notices["trace-unavailable"]


def test_one_that_takes_the_buffers_without_subscribing_is_let_and_named(record):
    run = record(python("launch(b'a'); print(cupti.cuptiActivityRegisterCallbacks(nothing, nothing)); subscribe()"))
    assert (run.done.stdout, run.counts) == ("0\n0\n", {"a": 1})
    assert "other-profiler" not in run.notices
    assert "took over the trace" in run.notices["trace-taken"]
