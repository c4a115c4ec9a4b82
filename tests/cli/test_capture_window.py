"""The options that capture a part of a run."""

from itertools import pairwise

import pytest
from harness import refusal, wait_for, warpglass

SECOND = 1_000_000_000


def test_nothing_before_the_delay_is_kept(record):
    run = record("range early; launch early us=400; copy; end; sync", "--delay", "1000")
    assert (run.counts, run.samples, run.summary["memcpys"], run.events("range")) == ({}, {}, 0, [])
    assert run.summary["paused_ns"] > 0


def test_capture_begins_after_the_delay(record):
    run = record("repeat 150; launch tick; sleep 10; end; launch late count=3 us=400; sync", "--delay", "0.5")
    assert (run.counts["late"], run.samples["late"]) == (3, 1200)
    assert run.events("kernel")[0]["start"] >= SECOND // 2


def test_the_program_runs_on_after_the_duration(record):
    run = record("sync; sleep 1500; launch late us=400; sync; print finished", "--duration", "0.3")
    assert (run.counts, run.samples, run.done.stdout) == ({}, {}, "finished\n")


def test_the_duration_counts_from_the_start_of_the_range(record):
    script = "sync; sleep 1200; profiler start; launch in us=400; sync; sleep 2000; launch out us=400; sync"
    run = record(script, "--capture-range", "--duration", "1")
    assert (run.counts, run.samples) == ({"in": 1}, {"in": 400})


def test_capture_range_keeps_exactly_what_is_inside(record):
    outside = "range out; launch out us=400; end; sync"
    inside = "profiler start; range in; launch in count=5 us=400; end; sync; profiler stop"
    run = record(f"{outside}; {inside}; {outside}; {inside}; {outside}", "--capture-range")
    assert (run.counts, run.samples) == ({"in": 10}, {"in": 4000})
    assert [event["name"] for event in run.events("range")] == ["in", "in"]
    assert [pause["name"] for pause in run.dump["pauses"]].count("Not capturing") == 3


def test_work_queued_inside_the_range_is_kept_when_it_ends_later(record):
    run = record("profiler start; launch queued count=4 us=50000; profiler stop; sync", "--capture-range")
    assert (run.counts, run.summary["lost_records"]) == ({"queued": 4}, 0)


@pytest.mark.parametrize("collect", ["trace", "hotspots"])
def test_a_range_has_its_calls_and_true_durations_up_to_its_last_graph(record, collect):
    inside = "profiler start; launch k api=runtime; graph count=3; launch node us=10; end; sync; profiler stop"
    run = record(f"launch out; sync; {inside}; launch out; sync; {inside}", "--capture-range", "--collect", collect)
    calls = run.totals("calls", "name", "count")
    assert (calls["cudaLaunchKernel"], calls["cuGraphLaunch"], calls["cuCtxSynchronize"]) == (2, 6, 2)
    assert [event["end"] - event["start"] for event in run.events("kernel", "node")] == [10_000] * 6


@pytest.mark.parametrize("collect", ["trace", "hotspots"])
def test_a_range_does_not_wait_for_work_that_may_be_waiting_for_the_program(record, collect):
    script = "launch gate us=3000000; profiler start; launch in; mark queued; profiler stop; launch out; sync"
    run = record(
        f"{script}; launch out; profiler start; launch again us=400; sync", "--capture-range", "--collect", collect
    )
    assert (run.counts, run.summary["lost_records"]) == ({"in": 1, "again": 1}, 0)
    assert run.events("range", "queued")[0]["start"] < run.events("kernel", "in")[0]["start"] - SECOND
    assert (run.samples, set(run.notices)) == (
        ({"again": 400}, {"samples-late", "earlier-work-missing"})
        if collect == "hotspots"
        else ({}, {"earlier-work-missing"})
    )


def test_sampling_that_had_to_wait_starts_once_the_program_has_waited(record):
    run = record(
        "launch early us=1000000; profiler start; sync; launch in us=400; sync; profiler stop", "--capture-range"
    )
    assert (run.counts, run.samples) == ({"in": 1}, {"in": 400})


def test_time_outside_the_range_is_not_idle_time(record):
    inside = "profiler start; launch k us=300000; sync; profiler stop"
    run = record(f"{inside}; sleep 600; {inside}", "--capture-range")
    assert run.summary["paused_ns"] >= 0.6 * SECOND
    assert [f for f in run.report["advice"] if f["rule"] == "gpu-idle" and f["saving_ns"] >= 0.6 * SECOND] == []


def test_a_range_that_never_starts_is_explained(record):
    run = record("launch k; sync", "--capture-range")
    assert run.counts == {}
    assert "cudaProfilerStart" in run.notices["nothing-captured"]


def test_a_delay_that_outlasts_the_program_is_explained(record):
    assert "--delay" in record("launch k; sync", "--delay", "1000").notices["nothing-captured"]


def test_without_the_option_the_calls_change_nothing(record):
    assert record("launch k; profiler start; launch k; profiler stop; launch k; sync").counts == {"k": 3}


def test_a_process_that_starts_after_the_duration_does_not_undo_it(record):
    run = record("sleep 600; launch late; sync", "--duration", "0.3")
    assert [pause["start"] for pause in run.dump["pauses"]] == [3 * SECOND // 10]


def test_a_range_that_ends_inside_a_stream_capture_does_not_spoil_it(record):
    script = "profiler start; launch a; sync; graph; launch b; profiler stop; sleep 100; end; launch c; sync"
    assert record(script, "--capture-range").counts == {"a": 1}


def test_a_duration_cuts_a_deep_queue_by_when_the_work_ran(start):
    live = start("launch k count=40 us=100000; sync", "--delay", "1", "--duration", "1")
    kernels = live.finish().events("kernel")
    assert 0 < len(kernels) < 30 and kernels[0]["end"] >= SECOND


def test_a_range_does_not_wait_for_work_on_another_gpu(record):
    script = "launch w; sync; device 1; launch w; sync; launch gate us=3000000; device 0; profiler start"
    run = record(f"{script}; launch k; device 1; sync", "--capture-range", env={"STANDIN_GPUS": 2})
    assert {"samples-late", "earlier-work-missing"} <= set(run.notices)


def test_work_from_before_a_range_is_unknown_time_until_it_is_waited_for(record):
    script = "profiler start; launch a; sync; profiler stop; launch k us=1500000; profiler start; launch b stream=2"
    run = record(f"{script}; sync; launch c; sync; profiler stop", "--capture-range", "--collect", "trace")
    (b,), (c,) = run.events("kernel", "b"), run.events("kernel", "c")
    assert run.summary["gpu_unknown_ns"] > 0.9 * (c["start"] - b["end"])
    assert set(run.notices) == {"earlier-work-missing"}


def test_every_repeats_the_duration(start):
    live = start("repeat 1000000; launch k; sync; sleep 5; end", "--duration", "0.2", "--every", "0.5")
    wait_for(lambda: len(live.so_far().dump["pauses"]) >= 3)
    run = live.so_far()
    kernels = run.events("kernel")
    assert any(
        a["start"] < pause["start"] and pause["end"] <= b["end"]
        for pause in run.dump["pauses"]
        for a, b in pairwise(kernels)
    )
    assert run.dump["pauses"][0]["start"] >= SECOND // 5 and run.dump["pauses"][0]["end"] >= SECOND // 2


def test_start_paused_waits_for_the_resume(start):
    live = start("launch before; sync; print ready; read; launch after us=400; sync", "--start-paused")
    assert live.line() == "ready"
    live.control("resume")
    live.go_on()
    run = live.finish()
    assert (run.counts, run.samples) == ({"after": 1}, {"after": 400})


@pytest.mark.parametrize("collect", ["trace", "hotspots", "auto"])
@pytest.mark.parametrize("kind", ["", "spanning"])
def test_capture_nvtx_keeps_what_is_launched_inside(record, collect, kind):
    inside = f"range my_eval {kind}; range my_eval; launch in count=2 us=40000; end; launch in us=400; end"
    outside = "range train; launch out us=400; profiler start; launch out; profiler stop; end; sync"
    run = record(f"{outside}; {inside}; {outside}; {inside}; {outside}", "--capture-nvtx", "eval", "--collect", collect)
    assert (run.counts, run.summary["lost_records"]) == ({"in": 6}, 0)
    assert {event["name"] for event in run.events("range")} == {"my_eval"}
    assert collect == "trace" or run.samples["in"] > 0


def test_a_range_may_begin_before_cuda_starts(record):
    assert record("range all; launch in; sync; end; launch out; sync", "--capture-nvtx", "all").counts == {"in": 1}


def test_a_range_that_begins_while_another_ends_is_captured(record):
    ending = "thread a; range request; launch a us=300000; sleep 20; end; end"
    beginning = "thread b; sleep 70; range request; sleep 300; launch b count=20; sync; end; end"
    run = record(
        f"launch init; sync; mark m; {ending}; {beginning}; join", "--capture-nvtx", "request", "--collect", "trace"
    )
    assert run.counts == {"a": 1, "b": 20}


def test_a_step_that_another_thread_overlaps_still_counts(record):
    steps = "repeat 12; range step; launch k; sync; end; end"
    other = "thread other; range step; sleep 100000; end; end"
    run = record(f"sync; range step; {other}; sleep 200; end; {steps}; exit 0", "--steps", "3:6")
    assert run.counts == {"k": 3}


def test_the_profilers_marks_count_rather_than_an_earlier_name(record):
    script = "range batch; launch w; end; repeat 10; range ProfilerStep#1; launch k; sync; end; end"
    assert record(script, "--steps", "4:6").counts == {"k": 2}


@pytest.mark.parametrize("collect", ["hotspots,counters", "isolated"])
def test_collectors_that_act_in_a_launch_follow_the_steps(record, collect):
    script = "launch k count=3 us=100; launch k us=300; launch k count=3 us=900; sync"
    run = record(script, "--steps", "3:4", "--step-kernel", "^k$", "--collect", collect)
    assert (run.counts, run.summary["kernel_time_ns"], run.notices) == ({"k": 1}, 300_000, {})


def numbered_steps(mark):
    return "; ".join(f"range {mark(i)}; launch k{i} us=2000; end; launch after{i}" for i in range(8)) + "; sync"


@pytest.mark.parametrize(
    ("steps", "kept"), [("2:5", [2, 3, 4]), (":2", [0, 1]), ("6:", [6, 7]), ("7:100", [7]), ("0:1", [0])]
)
def test_steps_are_counted_by_their_marks(record, steps, kept):
    run = record(numbered_steps(lambda i: f"ProfilerStep#{i + 50}"), "--steps", steps)
    assert (set(run.counts), run.notices) == ({f"{name}{i}" for i in kept for name in ("k", "after")}, {})
    assert [event["name"] for event in run.events("range")] == [f"ProfilerStep#{i + 50}" for i in kept]


def test_the_user_names_the_range_that_marks_a_step(record):
    run = record(numbered_steps(lambda _: "request"), "--steps", "3:4", "--step-range", "req")
    assert set(run.counts) == {"k3", "after3"}


UNMARKED = "launch init; repeat 30; launch embed; launch layer count=12; launch update; sync; end"


def test_steps_without_marks_are_counted_by_launches(record):
    run = record(UNMARKED, "--steps", "10:15")
    assert run.counts == {"embed": 5, "layer": 60, "update": 5}
    assert "launches of embed." in run.notices["steps-by-launches"]
    assert run.report["steps"]["total_steps"] == 5


def test_the_user_names_the_kernel_that_begins_a_step(record):
    run = record(f"range step; {UNMARKED}; end", "--steps", "0:30", "--step-kernel", "lay.r")
    assert (run.counts, run.notices) == ({"layer": 30, "update": 2, "embed": 2}, {})


def test_steps_that_pass_before_the_loop_is_found_are_made_up_for(record):
    run = record(UNMARKED, "--steps", "0:4")
    assert run.counts["update"] == 4 and "found only at step 3" in run.notices["steps-by-launches"]


def test_steps_can_be_launches_of_a_graph(record):
    run = record("graph count=400; launch node us=100; end; sync", "--steps", "10:20", "--collect", "trace")
    assert run.counts == {"node": 10}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--start-paused"], "warpglass resume"),
        (["--capture-nvtx", "absent"], '--capture-nvtx "absent"'),
        (["--steps", "50:60"], "last step was 29"),
        (["--steps", "1:2", "--step-range", "absent"], '--step-range "absent"'),
        (["--steps", "1:2", "--step-kernel", "absent"], '--step-kernel "absent"'),
    ],
)
def test_a_capture_that_never_begins_is_explained(record, options, cause):
    assert cause in record(UNMARKED, *options).notices["nothing-captured"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(
            (["--steps", bad], "is not A:B")
            for bad in ("5", "5:5", "9:3", "a:b", "1:2:3", "1.5:4", ":0", "1:" + "9" * 30)
        ),
        (["--every", "5"], "--duration"),
        (["--every", "5", "--duration", "5"], "shorter"),
        (["--capture-nvtx", ""], "empty"),
        (["--capture-nvtx", "a", "--capture-range"], "excludes"),
        (["--step-range", "a"], "--steps"),
        (["--steps", "1:2", "--whole-graphs"], "--whole-graphs"),
    ],
)
def test_a_window_that_makes_no_sense_is_refused(options, cause):
    assert cause in refusal(warpglass("record", *options, "--", "true"))
