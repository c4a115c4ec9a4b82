"""Counters in loops, by one pass a step, and the counts of instructions.

The stand-in ends the program if a pass joins different launches, or measures a collective or a graph.
"""

import pytest
from harness import warpglass

MANY = "".join(f"launch k{i} us={10 + 10 * i};" for i in range(14))
UNSAFE = "alloc pinned; thread; sleep 100000; end;"


@pytest.fixture
def measure(record):
    def recording(script, *options, **keywords):
        return record(f"{script}; exit 0", "--collect", "trace,hotspots,counters", *options, **keywords)

    return recording


def rows(run):
    return {row["kernel"]: row for row in run.report["replays"]}


def whole(run):
    return {name for name, row in rows(run).items() if row["method"] == "steps" and row["steps"] == row["passes"]}


def counted(run):
    return {row["function"] for row in run.report["accesses"]}


def values(run, name):
    return {row["kernel"]: row["value"] for row in run.report["metrics"] if row["name"] == name}


@pytest.mark.parametrize("api", [{}, {"STANDIN_DRIVER_VERSION": 12000, "STANDIN_CUPTI_VERSION": 18}], ids=["13", "12"])
def test_a_loop_that_must_not_be_replayed_gets_every_counter(measure, api):
    run = measure(f"{UNSAFE} repeat 30; {MANY} sync; end", env=api)
    assert whole(run) == {f"k{i}" for i in range(14)}
    assert values(run, "dram_read_bytes") == {f"k{i}": 10_000 + 10_000 * i for i in range(14)}
    assert (run.counts, run.summary["lost_records"]) == ({f"k{i}": 30 for i in range(14)}, 0)
    assert {(row["replayed_launches"], row["max_ns"] - row["min_ns"]) for row in run.report["kernels"]} == {(0, 0)}


def test_samples_go_on_after_the_passes(measure):
    run = measure("repeat 30; launch k us=100; sync; end", "--no-replay")
    assert run.samples == {"k": 100 * (30 - 1 - rows(run)["k"]["passes"])}


def test_layers_and_kernels_that_come_twice_in_a_step(measure):
    layers = "repeat 6; launch attend; launch mix us=20; launch attend grid=8; end;"
    run = measure(f"repeat 30; {MANY} {layers} {MANY} sync; end", "--no-replay")
    assert all(row["steps"] == row["passes"] for row in run.report["replays"]) and len(run.report["replays"]) == 17


def test_collectives_cooperative_launches_and_graphs_run_between_the_measured_launches(measure):
    step = "launch a; launch ncclAllReduce; launch grid_sync cooperative; launch b; sync"
    run = measure(f"graph; launch a; launch node; end; repeat 30; {step}; end", "--no-replay")
    assert whole(run) == {"a", "b"}
    assert (rows(run)["a"]["outside_graph"], rows(run)["b"]["outside_graph"]) == (True, False)
    assert "outside the CUDA graph" in " ".join(warpglass("report", run.path, "--section", "replays").stdout.split())


def test_a_short_loop_gets_what_its_passes_give_and_says_so(measure):
    run = measure(f"{UNSAFE} repeat 4; launch k us=30; sync; end")
    assert (rows(run)["k"]["steps"], values(run, "duration"), values(run, "ipc")) == (2, {"k": 30_000}, {"k": None})
    assert "only 2 of the" in warpglass("report", run.path, "--section", "replays").stdout


def test_a_replay_is_preferred_to_a_round_that_ended_early(measure):
    run = measure("repeat 20; launch k; sync; end")
    assert [each["steps"] > 0 for each in run.dump["measurements"]] == [False, True]
    assert (rows(run)["k"]["method"], values(run, "achieved_occupancy")) == ("replay", {"k": 50})


def test_a_launch_that_stops_coming_does_not_hold_the_others_up(measure):
    run = measure("repeat 5; launch a; launch early; sync; end; repeat 30; launch a; sync; end", "--no-replay")
    assert whole(run) == {"a"} and 0 < rows(run)["early"]["steps"] < rows(run)["early"]["passes"]


def test_launches_whose_time_changes_from_step_to_step_are_flagged(measure):
    steps = "".join(f"launch growing us={100 + 40 * i}; launch steady; sync;" for i in range(20))
    run = measure(steps + "sync", "--no-replay")
    assert {name: row["steps_differ"] for name, row in rows(run).items()} == {"growing": True, "steady": False}


def test_a_kernel_that_does_not_end_while_the_program_is_held_is_left_out(measure):
    run = measure(
        "launch waiting us=2000000; sync; launch waiting us=3000000000; launch waiting",
        "--no-replay",
        "--replay-timeout",
        "1",
    )
    assert "may wait for each other" in run.dump["unmeasured"][-1]["reason"]
    assert run.dump["measurements"] == []


def test_with_only_the_range_profiler_a_notice_says_that_there_are_no_passes(measure):
    run = measure("repeat 30; launch k; sync; end", env={"WARPGLASS_COUNTER_API": "range"})
    assert "replays only" in run.notices["passes-unavailable"] and rows(run)["k"]["method"] == "replay"


@pytest.mark.parametrize("ending", ["reset", "launch ncclEndless us=3000000000"])
def test_a_round_that_the_program_cuts_short_keeps_its_passes(record, ending):
    run = record(f"repeat 6; launch k; sync; end; {ending}; exit 0", "--collect", "counters", "--no-replay")
    assert 0 < rows(run)["k"]["steps"] < rows(run)["k"]["passes"] and values(run, "duration")["k"] == 10_000


def test_two_gpus_keep_their_trace_and_take_turns(measure):
    run = measure(
        "repeat 80; device 0; launch a; sync; device 1; launch b; sync; end", "--no-replay", env={"STANDIN_GPUS": 2}
    )
    assert (run.counts, whole(run), run.notices) == ({"a": 80, "b": 80}, {"a", "b"}, {})


@pytest.mark.parametrize("then", ["device 1; repeat 10; launch ncclPeer; end", "graph; launch node stream=2; end"])
def test_freeing_the_counters_does_not_wait_for_a_collective(measure, then):
    script = f"repeat 5; launch a; sync; end; launch ncclEndless us=3000000000 stream=1; {then}; print passed"
    assert measure(script, "--no-replay", env={"STANDIN_GPUS": 2}).done.stdout == "passed\n"


def test_a_round_goes_on_across_the_gaps_of_a_capture_range(measure):
    run = measure(
        "repeat 40; range forward; launch a; launch b; end; launch other; sync; end",
        "--no-replay",
        "--capture-nvtx",
        "forward",
    )
    assert (whole(run), run.counts) == ({"a", "b"}, {"a": 40, "b": 40})


def test_one_pass_over_other_work_is_flagged(measure):
    steps = "".join(f"launch k us={5000 if step == 5 else 100}; sync;" for step in range(20))
    assert rows(measure(steps + "sync", "--no-replay"))["k"]["steps_differ"]


def test_a_kernel_with_pinned_memory_that_ends_alone_leaves_the_others_their_patience(measure):
    run = measure(
        "launch p pinned; sync; repeat 8; launch ncclSlow us=150000; launch b; sync; end",
        "--no-replay",
        "--metrics",
        "ipc",
    )
    assert whole(run) == {"b"}


def test_a_kernel_with_the_name_of_cuptis_own_is_kept(measure):
    assert measure("repeat 40; launch WaitNs; launch k; sync; end", "--no-replay").counts == {"WaitNs": 40, "k": 40}


def test_progress_is_shown(measure):
    run = measure("launch first us=250000; launch second us=30000; sleep 200")
    assert "so far: Replaying" in run.done.stderr


def test_the_ten_kernels_with_the_most_time_have_instruction_counts(measure):
    run = measure(f"repeat 30; {MANY} sync; end", "--no-replay")
    assert counted(run) == {f"k{i}" for i in range(4, 14)}
    warps = 1056 * 256 // 32
    listing = warpglass("report", run.path, "--section", "listing", "--kernel", "k13", "--format", "csv").stdout
    assert f"{warps},{32 * warps},{32 * warps},{4 * warps},{2 * warps},{warps}" in listing
    assert run.report["accesses"][0]["message"] == "This access touches 32 sectors where 4 would do."
    assert {row["executed"] for row in run.report["hotspots"] if row["function"] == "k0"} == {None}


def test_named_kernels_have_instruction_counts_even_if_they_run_once(measure, record):
    assert counted(measure(f"repeat 30; {MANY} sync; end", "--kernels", "k0")) == {"k0"}
    assert counted(
        record("launch once; launch other; sync", "--collect", "counters", "--no-replay", "--kernels", "once")
    ) == {"once"}


def test_counts_of_zero_give_a_notice_and_no_numbers(measure):
    run = measure("launch k count=5; sync", env={"STANDIN_FAULTS": "no-instructions"})
    assert "--cupti" in run.notices["instructions-unavailable"]
    assert {row["executed"] for row in run.report["hotspots"]} == {None} and run.counts == {"k": 5}
