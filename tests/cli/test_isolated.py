"""`--collect isolated`: each kernel runs alone, and is sampled faster than CUPTI could keep up with."""

from itertools import pairwise

import pytest
from harness import refusal, warpglass

ISOLATED = ("--collect", "isolated")
ENDLESS = 10**9  # Microseconds.


def pause_names(run):
    return {pause["name"] for pause in run.dump["pauses"]}


def test_far_more_than_the_buffer_holds_is_sampled_without_loss(record):
    run = record("launch k count=100 us=5000; sync", *ISOLATED)
    assert (run.counts, run.samples, run.notices) == ({"k": 100}, {"k": 500_000}, {})
    assert set(run.dump["periods"]) == {11}
    assert pause_names(run) == {"Starting PC sampling", "Reading PC samples"}


def test_kernels_of_several_streams_and_threads_never_overlap(record):
    worker = "launch {} stream={} count=20 us=1000"
    run = record(f"thread t; {worker.format('a', 1)}; end; {worker.format('b', 2)}; join; sync", *ISOLATED)
    kernels = run.events("kernel")
    assert run.samples == {"a": 20_000, "b": 20_000}
    assert all(first["end"] <= second["start"] for first, second in pairwise(kernels))


def test_a_graph_is_captured_unharmed_timed_and_sampled(record):
    run = record("launch before us=400; graph count=50; launch node us=4000; end; sync", *ISOLATED)
    assert run.samples == {"before": 400, "node": 200_000}
    assert (run.counts, list(run.notices)) == ({"before": 1, "node": 50}, ["graph-not-isolated"])


def test_a_kernel_that_overflows_the_buffer_costs_only_its_own_samples(record):
    run = record("launch long us=200000; launch short us=400; sync", *ISOLATED)
    assert (run.counts, run.samples) == ({"long": 1, "short": 1}, {"short": 400})
    assert "raise --sampling-period" in run.notices["samples-lost"]


def test_only_the_capture_range_is_sampled(record):
    script = "launch a us=400; profiler start; launch b us=800; profiler stop; launch c us=400; sync"
    assert record(script, *ISOLATED, "--capture-range").samples == {"b": 800}


def test_launches_during_a_pause_are_not_sampled(start):
    live = start(
        "launch a us=400; sync; print ready; read; launch b count=200 us=1000; sync; print ready; read; "
        "launch c us=800; sync",
        *ISOLATED,
    )
    assert live.line() == "ready"
    live.control("pause")
    live.go_on()
    assert live.line() == "ready"
    live.control("resume")
    run = live.finish()
    assert (run.samples, run.notices) == ({"a": 400, "c": 800}, {})


def test_launches_outside_the_capture_are_not_held(record):
    # A launch that waited for the first kernel would outlast the test's patience.
    assert (
        record(f"launch k count=2 us={ENDLESS}; print passed", *ISOLATED, "--delay", "1000").done.stdout == "passed\n"
    )


def test_launches_on_another_gpu_than_the_chosen_one_are_not_held(record):
    script = f"device 1; launch other count=2 us={ENDLESS}; device 0; launch k count=3 us=400; sync"
    assert record(script, *ISOLATED, "--device", "0", env={"STANDIN_GPUS": 2}).samples == {"k": 1200}


def test_a_graph_does_not_wait_for_another_gpu(record):
    script = f"device 1; launch other us={ENDLESS}; device 0; graph count=3; launch node us=400; end; sync"
    run = record(script, *ISOLATED, env={"STANDIN_GPUS": 2})
    assert run.samples == {"node": 1200}
    assert "--device" in run.notices["records-lost"]


def test_other_threads_are_sampled_during_a_stream_capture(record):
    script = "graph count=1; launch node us=400; thread t; launch other stream=2 count=5 us=400; end; join; end; sync"
    assert record(script, *ISOLATED).samples == {"node": 400, "other": 2000}


def test_a_cupti_that_cannot_sample_still_times_graphs(record):
    run = record("graph count=5; launch node; end; sync", *ISOLATED, env={"STANDIN_CUPTI_VERSION": 24})
    assert (run.counts, list(run.notices)) == ({"node": 5}, ["hotspots-unavailable"])


def test_advice_judges_the_kernels_and_not_our_own_waits(record):
    script = "repeat 30; launch narrow grid=1 us=2000; sync; sleep 5; end"
    assert "gpu-idle" in {finding["rule"] for finding in record(script).report["advice"]}
    (finding,) = record(script, *ISOLATED).report["advice"]
    assert finding["rule"] == "small-grid"


def test_a_faster_kernel_saves_time_though_each_launch_waits(record):
    (finding,) = record("launch narrow grid=1 count=30 us=5000; sync", *ISOLATED).report["advice"]
    assert finding["saving_ns"] > 100_000_000


def test_without_permission_the_trace_is_whole(record):
    run = record("launch k count=3; sync", *ISOLATED, env={"STANDIN_FAULTS": "denied"})
    assert (run.counts, list(run.notices)) == ({"k": 3}, ["hotspots-unavailable"])


@pytest.mark.parametrize("other", ["counters", "throughput"])
def test_what_needs_the_same_hardware_is_refused(other):
    assert other in refusal(warpglass("record", "--collect", f"isolated,{other}", "--", "true"))
