"""--delay, --duration and --capture-range."""

import pytest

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
