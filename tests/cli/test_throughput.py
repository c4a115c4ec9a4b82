"""--collect throughput. The stand-in's percentages are 80 while a kernel runs, and 0 otherwise."""

from itertools import groupby

import pytest
from harness import wait_for

THROUGHPUT = ("--collect", "throughput")


def test_tracks_and_averages_come_with_a_whole_trace_and_no_replay(record):
    run = record("repeat 3; launch long us=50000; sync; sleep 20; end", *THROUGHPUT)
    tracks = {name: set(points) for name, points in run.dump["tracks"].items() if name.startswith("pm.")}
    assert len(tracks) == 8
    assert tracks["pm.sm_activity"] == tracks["pm.tensor_pipe"] == {0, 80}
    assert (run.counts, run.samples, run.dump["pauses"], run.notices) == ({"long": 3}, {}, [], {})
    averages = [row["value"] for row in run.report["metrics"] if row["unit"] == "%"]
    assert averages == [pytest.approx(80, abs=1)] * 6


def test_a_kernel_that_runs_until_sampling_ends_has_averages(record):
    # With so long an interval, the program ends before there is an idle sample.
    run = record("launch last us=1500000; sync", *THROUGHPUT, "--throughput-interval", "100000")
    assert [row["value"] for row in run.report["metrics"] if row["unit"] == "%"] == [pytest.approx(80, abs=1)] * 6


def test_tracks_are_live(start):
    live = start("launch k us=5000; sync; print ready; read", *THROUGHPUT)
    assert live.line() == "ready"
    wait_for(lambda: 80 in live.so_far().dump["tracks"].get("pm.sm_activity", []))
    assert live.finish().counts == {"k": 1}


def test_a_short_capture_range_has_its_samples_and_no_others(record):
    script = "launch out us=30000; sync; {}; sleep 200"
    inside = record(
        script.format("profiler start; launch in us=5000; sync; profiler stop"), "--capture-range", *THROUGHPUT
    )
    assert [value for value, _ in groupby(inside.dump["tracks"]["pm.sm_activity"])].count(80) == 1
    after = record(script.format("sleep 2; profiler start; sleep 100"), "--capture-range", *THROUGHPUT)
    assert after.dump["tracks"]["pm.sm_activity"] == [0]


@pytest.mark.parametrize(
    ("env", "code", "remedy"),
    [
        ({"STANDIN_FAULTS": "denied"}, "throughput-unavailable", "NVreg_RestrictProfilingToAdminUsers"),
        ({"STANDIN_FAULTS": "busy"}, "throughput-unavailable", "dcgmi"),
        (
            {"STANDIN_DRIVER_VERSION": 12000, "STANDIN_CUPTI_VERSION": 18},
            "throughput-unavailable",
            "nvidia-cuda-cupti-cu12==12.9.79",
        ),
        ({"STANDIN_FAULTS": "pm-overflow"}, "throughput-stopped", "--throughput-interval"),
    ],
    ids=["denied", "busy", "old-cupti", "overflow"],
)
def test_without_pm_sampling_the_trace_is_whole(record, env, code, remedy):
    run = record("launch k count=7; sync", *THROUGHPUT, env=env)
    assert run.counts == {"k": 7}
    assert remedy in run.notices[code]
