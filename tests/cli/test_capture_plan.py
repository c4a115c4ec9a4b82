"""The default, `--collect auto`."""

import json
import re
import sys
from pathlib import Path

import pytest
from harness import Recording, comparison, output_of, wait_for, warpglass

LOOP = [sys.executable, Path(__file__).with_name("phased_loop.py")]
TIMED_OUT = "Timed out waiting for the GPU"


@pytest.fixture
def collecting():
    return lambda options: options


def pause_names(run):
    return [pause["name"] for pause in run.dump["pauses"]]


def kinds(run):
    """A letter for each step."""
    return "".join(step["kind"][0] for step in run.report["step_list"])


def await_steps(live, pattern):
    wait_for(lambda: live.so_far().dump["events"] and re.search(pattern, kinds(live.so_far())))


def folded(run):
    done = warpglass("export", run.path, "--to", "folded", "-o", "out.folded", "--force")
    output_of(done)
    return dict(line.rsplit(" ", 1) for line in Path("out.folded").read_text().splitlines()), done.stderr


def last_end(run, collector):
    return max(phase["end"] for phase in run.dump["phases"] if phase["collector"] == collector)


@pytest.mark.parametrize("waits", ["wait", "never-wait"])
def test_a_loop_is_detailed_then_sampled_then_light_and_counted_exactly(start, waits):
    live = start([*LOOP, waits])
    await_steps(live, "l{100}")
    run = live.finish()
    assert re.fullmatch("w+d+s*i+(l+i+)?l{90,}", kinds(run))  # Filling the heap may be a second pause.
    assert (run.counts, run.notices) == (json.loads(run.done.stdout), {})
    assert run.report["steps"]["steps"] == kinds(run).count("l")
    assert 400_000 <= run.samples["first"] < 5000 * (run.counts["first"] - 90)
    assert max(sample["start"] for sample in run.events("host-sample")) <= last_end(run, "stacks")
    assert "Stopping PC sampling" in pause_names(run)
    assert comparison(run.path, run.path)["base"]["steps"] == len(kinds(run))


def test_all_steps_have_python_lines_and_the_cost_of_stacks_is_measured(start):
    live = start(LOOP)
    await_steps(live, "l{20}")
    run = live.finish()
    paths, said = folded(run)
    assert all("compute (phased_loop.py:" in path for path in paths) and "carried over" in said
    assert sum(map(int, paths.values())) == run.summary["kernel_time_ns"]
    idle = next(finding for finding in run.report["advice"] if finding["rule"] == "gpu-idle")
    assert "load (phased_loop.py:" in idle["evidence"]
    assert sum(phase["cost"] for phase in run.dump["phases"]) > 0

    output_of(warpglass("export", run.path, "--to", "wgp", "--strip", "-o", "stripped.wgp"))
    assert kinds(Recording(Path("stripped.wgp"))) == kinds(run)


def test_a_new_kernel_gets_stacks_and_samples_too(start):
    live = start(LOOP)
    await_steps(live, "l{20}")
    print("second", file=live.process.stdin, flush=True)
    wait_for(lambda: "second" in live.so_far().samples and live.so_far().samples["second"] >= 400_000)
    run = live.finish()
    assert (run.counts, run.notices) == (json.loads(run.done.stdout), {})
    assert {path.split(";")[-1] for path in folded(run)[0] if "compute (" in path} == {"first", "second"}


def test_a_short_program_has_everything_from_its_start(record):
    run = record("launch a count=3 us=400 code=used; launch b us=0 code=unsampled; sync")
    assert (run.counts, run.samples["a"], run.notices) == ({"a": 3, "b": 1}, 1200, {})
    assert all(path.startswith("main;") for path in folded(run)[0])


def test_without_permission_the_steps_become_light_all_the_same(start):
    live = start(LOOP, env={"STANDIN_FAULTS": "denied"})
    await_steps(live, "l{20}")
    run = live.finish()
    assert re.fullmatch("w+d+(l*i+)?l+", kinds(run)) and set(run.notices) == {"hotspots-unavailable"}


def test_a_named_collector_covers_the_whole_capture(start):
    live = start(LOOP, "--collect", "auto,hotspots")
    await_steps(live, "ds{200}")
    run = live.finish()
    assert run.samples["first"] == 5000 * run.counts["first"]
    assert run.report["steps"]["limits"] is None


def test_a_gpu_that_is_never_known_to_be_idle_is_waited_for_once(start):
    live = start(LOOP, env={"STANDIN_DROP": 1})
    wait_for(lambda: TIMED_OUT in pause_names(live.so_far()))
    await_steps(live, "is{100}")
    names = pause_names(live.finish())
    assert names.count(TIMED_OUT) == 1 and "Stopping PC sampling" not in names


def test_sampling_waits_for_the_resume(start):
    live = start(LOOP, "--start-paused")
    wait_for(lambda: live.so_far().summary["paused_ns"] > 0 and live.so_far().summary["processes"])
    assert live.so_far().dump["phases"] == []
    live.control("resume")
    await_steps(live, "l{20}")
    run = live.finish()
    assert run.samples["first"] >= 400_000 and all("compute (" in path for path in folded(run)[0])


def test_sampling_stops_although_threads_keep_the_gpu_busy_in_turns(start):
    threads = "".join(
        f"thread t{i}; repeat 100000; launch k{i} us=5000 stream={i}; sleep 5; end; end; " for i in (1, 2)
    )
    live = start(f"launch k1; {threads} read; exit 0")
    wait_for(lambda: {"Stopping PC sampling", TIMED_OUT} & set(pause_names(live.so_far())))
    assert TIMED_OUT not in pause_names(live.so_far())


def test_a_program_that_is_killed_while_sampled_has_no_light_steps(record):
    run = record(
        "launch a; sync; sleep 120; repeat 100; range step; launch k us=1000; sync; end; end; sleep 60; signal 9",
        status=137,
    )
    assert "l" not in kinds(run)


def test_the_timers_of_host_samples_are_gone_in_light_steps(start):
    live = start("print PID; repeat 1000000; launch k us=5000; sync; end")
    maps = Path(f"/proc/{live.line()}/maps")
    await_steps(live, "l{20}")
    assert "perf_event" not in maps.read_text()
