"""Outside the capture for over a second, the trace goes off, and CUPTI is detached where that is safe."""

import os
import signal
import sys
import threading
from pathlib import Path

import pytest
from harness import TIMEOUT_S, wait_for

SECOND = 1_000_000_000
LOOP = [sys.executable, Path(__file__).with_name("phased_loop.py"), "tell-cost"]


def await_line(live, text):
    giving_up = threading.Timer(TIMEOUT_S, os.killpg, [live.process.pid, signal.SIGKILL])
    giving_up.start()
    found = text + "\n" in iter(live.process.stdout.readline, "")
    giving_up.cancel()
    assert found


@pytest.mark.parametrize("waits", ["wait", "never-wait"])
@pytest.mark.parametrize("collect", ["auto", "trace", "hotspots,stacks"])
def test_launches_are_free_in_a_pause_and_all_comes_back(start, collect, waits):
    live = start([*LOOP, waits], "--collect", collect)
    wait_for(lambda: live.so_far().counts)
    live.control("pause")
    await_line(live, "free" if waits == "wait" else "cheap")
    paused_ns = live.so_far().summary["paused_ns"]
    wait_for(lambda: live.so_far().summary["paused_ns"] > paused_ns + SECOND // 2)  # For a wait after the detaching.
    live.control("resume")
    print("second", file=live.process.stdin, flush=True)
    wait_for(lambda: live.so_far().counts.get("second", 0) >= 20)
    wait_for(lambda: collect == "trace" or live.so_far().samples.get("second"))
    run = live.finish()
    assert (run.notices, run.summary["lost_records"]) == ({}, 0)
    assert ("Detaching from CUPTI" in [pause["name"] for pause in run.dump["pauses"]]) == (waits == "wait")
    assert {event["end"] - event["start"] for event in run.events("kernel")} == {5_000_000}
    assert sum(row["count"] for row in run.report["calls"] if "Launch" in row["name"]) >= run.counts["second"]
    ids = [event["correlation"] for event in run.events("kernel")]
    assert ids == sorted(set(ids)) and set(ids) <= {event["correlation"] for event in run.events("call")}


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [(["second-thread"], {}, "several threads"), ([], {"STANDIN_CUPTI_VERSION": 22}, "before 12.6")],
)
def test_where_detaching_is_not_safe_the_trace_goes_off_all_the_same(start, arguments, env, cause):
    live = start([*LOOP, *arguments], "--collect", "trace", "--duration", "0.5", env=env)
    wait_for(lambda: "stays-attached" in live.so_far().notices)
    await_line(live, "cheap")
    run = live.finish()
    assert cause in run.notices["stays-attached"] and "free" not in run.done.stdout


def test_a_paused_job_lets_another_run_sample_its_gpu(start, record):
    same_gpu = {"STANDIN_SERIAL": os.getpid()}
    live = start(LOOP, env=same_gpu)
    wait_for(lambda: live.so_far().samples.get("first"))
    assert "shares the GPU" in record("launch other us=400; sync", env=same_gpu).notices["hotspots-unavailable"]
    live.control("pause")
    await_line(live, "free")
    assert record("launch other us=400; sync", env=same_gpu).samples == {"other": 400}
    live.control("resume")
    print("second", file=live.process.stdin, flush=True)
    wait_for(lambda: live.so_far().samples.get("second"))
    assert "hotspots-unavailable" not in live.finish().notices


def test_a_job_samples_in_a_later_window_once_the_counters_are_free(start):
    same_gpu = {"STANDIN_SERIAL": os.getpid()}
    holder = start("launch k; sync; print sampling; read", env=same_gpu)
    assert holder.line() == "sampling"
    live = start(LOOP, env=same_gpu)
    wait_for(lambda: "hotspots-unavailable" in live.so_far().notices)
    live.control("pause")
    await_line(live, "free")
    holder.finish()
    live.control("resume")
    wait_for(lambda: live.so_far().samples.get("first"))
    assert "shares the GPU" in live.finish().notices["hotspots-unavailable"]


def test_a_program_with_graphs_stays_attached(start):
    live = start("graph count=2; launch node; end; repeat 100000; launch k; sync; sleep 5; end", "--duration", "0.5")
    wait_for(lambda: "stays-attached" in live.so_far().notices)
    assert "graphs" in live.so_far().notices["stays-attached"]


def test_holes_in_the_heap_are_filled_after_detaching(start):
    live = start([*LOOP, "holes"], "--duration", "0.5")
    await_line(live, "free")
    await_line(live, "filled")


def test_holes_in_the_heap_are_filled_before_the_light_steps(start):
    await_line(start([*LOOP, "holes"], "--collect", "auto"), "filled")


def test_launches_are_free_after_the_last_step(start):
    live = start(LOOP, "--steps", "3:6", "--step-kernel", "first")
    await_line(live, "free")
    assert live.finish().counts == {"first": 3}


def test_launches_are_free_in_a_program_that_has_unloaded_a_module(start):
    live = start([*LOOP, "unload"], "--duration", "0.5")
    await_line(live, "free")
    paused_ns = live.so_far().summary["paused_ns"]
    wait_for(lambda: live.so_far().summary["paused_ns"] > paused_ns + SECOND)
    assert "cheap" not in live.finish().done.stdout


def test_launches_are_free_between_windows_and_each_window_is_captured(start):
    live = start(LOOP, "--duration", "1", "--every", "5")
    for _ in range(2):
        await_line(live, "free")
        await_line(live, "costly")
    wait_for(lambda: live.so_far().events("kernel")[-1]["start"] > 10 * SECOND)
    assert {1, 2} <= {event["start"] // (5 * SECOND) for event in live.finish().events("kernel")}


@pytest.mark.parametrize("first", ["copy", "launch after api=runtime"])
def test_the_first_work_after_the_resume_is_traced_and_no_allocation_is_missed(start, first):
    paused = "alloc bytes=4096; launch during; sync; print off; read"
    live = start(f"{paused}; {first}; launch after; sync", "--start-paused", "--collect", "trace")
    assert live.line() == "off"
    live.control("resume")
    live.go_on()
    run = live.finish()
    copies = int(first == "copy")
    assert (run.counts, run.summary["memcpys"], run.notices) == ({"after": 2 - copies}, copies, {})
    assert run.dump["tracks"]["trace.memory_allocated"][-1] == 4096


def test_work_from_the_pause_that_outlasts_our_wait_is_unknown_time(start):
    paused = "launch gate us=6000000; print off; read"
    live = start(f"{paused}; launch after stream=2; sync; launch last; sync", "--start-paused", "--collect", "trace")
    assert live.line() == "off"
    live.control("resume")
    live.go_on()
    run = live.finish()
    assert (run.counts, set(run.notices)) == ({"after": 1, "last": 1}, {"earlier-work-missing"})
    assert run.summary["gpu_unknown_ns"] > 0


@pytest.mark.parametrize(
    ("options", "env", "cause"),
    [([], {"STANDIN_CUPTI_VERSION": 130000}, "Update 1"), (["--collect", "throughput"], {}, "throughput")],
)
def test_a_trace_that_must_stay_on_is_explained(start, options, env, cause):
    live = start(LOOP, "--start-paused", *options, env=env)
    wait_for(lambda: "trace-stays-on" in live.so_far().notices)
    run = live.finish()
    assert cause in run.notices["trace-stays-on"] and "free" not in run.done.stdout


def test_ranges_of_a_window_that_come_before_its_first_launch_are_kept(start):
    live = start("sync; print off; read; range load; end; launch after; sync", "--start-paused")
    assert live.line() == "off"
    live.control("resume")
    live.go_on()
    assert [event["name"] for event in live.finish().events("range")] == ["load"]


def start_unseen(start, commands, **options):
    """The commands run right after the wait in which CUPTI is detached, and so get no callbacks."""
    script = f"launch before; sync; print ready; read; launch during; sync; print off; read; sync; {commands}"
    live = start(script, **options)
    assert live.line() == "ready"
    live.control("pause")
    for paused_s, line in ((2, "off"), (3, "unseen")):
        wait_for(lambda paused_s=paused_s: live.so_far().summary["paused_ns"] >= paused_s * SECOND)
        live.go_on()
        assert live.line() == line
    wait_for(lambda: "Detaching from CUPTI" in [pause["name"] for pause in live.so_far().dump["pauses"]])
    live.control("resume")
    live.go_on()
    return live.finish()


def test_a_stream_capture_that_begins_while_detached_is_not_spoiled(start):
    run = start_unseen(
        start, "graph count=2; launch node stream=1; print unseen; read; launch node stream=1; end; sync"
    )
    assert run.counts == {"before": 1, "node": 4}


def test_a_context_that_is_replaced_while_detached_is_sampled(start):
    run = start_unseen(start, "reset; sync; print unseen; read; sync; launch after us=400; sync")
    assert (run.samples["after"], run.notices) == (400, {})
