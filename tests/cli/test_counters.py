"""--collect counters. In the stand-in a percentage is 50, and any other metric is the kernel's duration."""

import re
import signal

import pytest
from harness import PROGRAM, refusal, wait_for, warpglass

BYTES = "dram__bytes.sum"
CUPTI_12_0 = {"STANDIN_DRIVER_VERSION": 12000, "STANDIN_CUPTI_VERSION": 18}
each_api = pytest.mark.parametrize(
    "api", [{}, {"WARPGLASS_COUNTER_API": "range"}, CUPTI_12_0], ids=["profiler-api", "range-profiler", "cupti-12.0"]
)


@pytest.fixture
def measure(record):
    return lambda script, *options, **keywords: record(script, "--metrics", BYTES, *options, **keywords)


def replayed(run):
    return [(measured["kernel"], measured["launch"]) for measured in run.dump["measurements"] if not measured["steps"]]


def values(run, name):
    return {row["kernel"]: row["value"] for row in run.report["metrics"] if row["name"] == name}


def why_not(run):
    return {row["kernel"]: row["not_measured"] for row in run.report["replays"] if row["not_measured"]}


@each_api
def test_first_launches_are_replayed_and_all_are_counted(measure, api):
    run = measure("launch often count=50 us=30; launch once us=70; sync", env=api)
    assert replayed(run) == [("often", 0), ("once", 0)]
    assert values(run, BYTES) == {"often": 30_000, "once": 70_000}
    assert (run.counts, run.summary["lost_records"]) == ({"often": 50, "once": 1}, 0)


def test_each_shape_is_replayed(measure):
    run = measure("launch k count=3; launch k grid=64 count=3; sync")
    assert [row["launches"] > 0 for row in run.report["replays"]] == [True, True]


def test_the_trace_and_the_samples_go_on_around_replays(measure):
    run = measure("launch a count=12 us=4000; launch b count=12 us=400; copy; sync")
    assert (run.samples, run.summary["memcpys"], run.notices) == ({"a": 40_000, "b": 4000}, 1, {})


def test_sampling_stays_off_between_replays_for_at_most_a_millisecond_of_short_kernels(measure):
    run = measure(
        "launch a count=3 us=80; launch b count=20 us=80; sync",
        "--launch-count",
        "2",
        env={"STANDIN_CUPTI_VERSION": 130000},
    )
    assert run.samples == {"b": (20 - 2 - 12) * 80}
    assert [pause["name"] for pause in run.dump["pauses"]].count("Restarting PC sampling") == 1


def test_later_kernels_are_live_after_a_replay(start):
    live = start("launch k count=5; sync; print ready; read", "--metrics", BYTES)
    assert live.line() == "ready"
    wait_for(lambda: live.so_far().counts == {"k": 5})
    assert live.finish().summary["lost_records"] == 0


def test_pauses_stay_out_of_durations_and_idle_time(record):
    run = record("launch k count=4 us=50000; sync", "--collect", "counters", "--launch-count", "2")
    passes = run.report["replays"][0]["passes"]
    assert passes > 2 and f"in {passes} passes" in run.done.stderr
    pauses = ["Replaying k", "Replaying k", "Counting the instructions of k", "Freeing the counters"]
    assert [pause["name"] for pause in run.dump["pauses"]] == pauses
    assert run.summary["paused_ns"] >= 2 * passes * 50_000_000
    assert (run.report["kernels"][0]["max_ns"], run.summary["kernel_time_ns"]) == (50_000_000, 200_000_000)
    idle = [finding["saving_ns"] for finding in run.report["advice"] if finding["rule"] == "gpu-idle"]
    assert sum(idle) <= run.summary["wall_ns"] - run.summary["paused_ns"]


def test_there_is_no_cap_on_kernels(measure):
    assert len(values(measure("".join(f"launch k{i};" for i in range(150)), "--collect", "trace"), BYTES)) == 150


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--kernels", "gemm"], [("gemm", 0)]),
        (["--no-replay"], []),
        (["--exclude-kernels", "gemm"], [("relu", 0)]),
        (["--launch-skip", "2"], [("gemm", 2)]),
        (["--launch-skip", "1", "--launch-count", "2"], [("gemm", 1), ("gemm", 2)]),
        (["--every-launch"], [("gemm", 0), ("gemm", 1), ("gemm", 2), ("gemm", 3), ("relu", 0)]),
        (["--delay", "1000"], []),
    ],
    ids=lambda value: " ".join(map(str, value)),
)
def test_options_choose_the_launches(measure, options, expected):
    run = measure("launch gemm count=4; launch relu; sync", *options)
    assert replayed(run) == expected
    assert "no-kernel-matched" not in run.notices


def test_a_replay_that_the_exit_cuts_short_is_reported(measure):
    run = measure(f"launch k; thread t; launch endless us={10**9}; end; sleep 1000; exit 0")
    assert "during its replay" in run.notices["replay-lost-records"]


def test_a_pattern_that_matches_no_kernel_is_named(measure):
    assert "--kernels" in measure("launch gemm; sync", "--kernels", "gemv").notices["no-kernel-matched"]


def test_capture_range_applies_to_replays(measure):
    run = measure("launch tuning; profiler start; launch real; profiler stop; launch after; sync", "--capture-range")
    assert (replayed(run), run.counts) == ([("real", 0)], {"real": 1})


def test_the_budget_ends_the_replays(measure):
    run = measure("launch slow us=200000; launch later; sync", "--replay-budget", "0.1")
    assert (replayed(run), run.counts) == ([("slow", 0)], {"slow": 1, "later": 1})
    assert "--replay-budget" in run.notices["replay-budget"] and "--replay-budget" in why_not(run)["later"]


def test_what_would_hang_or_break_is_never_replayed(measure):
    run = measure(
        "launch ncclDevKernel_AllReduce; launch grid_sync cooperative; launch grid_sync_ex cooperative api=ex;"
        "graph count=2; launch node; end; launch plain; sync",
        "--every-launch",
    )
    assert (replayed(run), run.summary["kernels"]) == ([("plain", 0)], 6)
    causes = {
        "ncclDevKernel_AllReduce": "collective",
        "grid_sync": "cooperative",
        "grid_sync_ex": "cooperative",
        "node": "graph",
    }
    assert {kernel: cause in why_not(run)[kernel] for kernel, cause in causes.items()} == dict.fromkeys(causes, True)


def test_a_capture_on_another_thread_is_not_spoiled(measure):
    run = measure(
        "sync; thread; repeat 20; graph; launch node; sleep 5; end; sleep 5; end; end;"
        "repeat 100; launch k; sleep 2; end; join; sync",
        "--every-launch",
    )
    assert (run.counts, run.summary["lost_records"]) == ({"node": 20, "k": 100}, 0)


def test_other_threads_wait_out_a_replay(measure):
    threads = "".join(f"thread; repeat 30; launch k{i} us=200 stream=1; copy bytes=9; end; end;" for i in range(4))
    run = measure(threads + "join; sync", "--launch-count", "5")
    assert run.counts == {f"k{i}": 30 for i in range(4)}
    assert (len(replayed(run)), run.summary["memcpys"], run.summary["lost_records"]) == (20, 120, 0)


def test_a_replay_that_waits_for_a_collective_lets_the_peers_thread_launch(start):
    first = "launch ncclAllReduce us=3000000000; print queued; launch chosen"
    peer = "device 1; read; sleep 500; launch ncclAllReduce; print launched"
    live = start(
        f"thread; {peer}; end; {first}", "--metrics", BYTES, "--replay-timeout", "9000", env={"STANDIN_GPUS": 2}
    )
    assert live.line() == "queued"
    live.go_on()
    assert live.line() == "launched"


def test_a_replay_gives_up_waiting_for_work_that_does_not_end(measure):
    run = measure("launch ncclAllReduce us=3000000000; launch chosen", "--replay-timeout", "1")
    assert "still running" in {row["kernel"]: row["reason"] for row in run.dump["unmeasured"]}["chosen"]


def test_work_that_a_replay_costs_on_another_gpu_is_counted_and_explained(measure):
    run = measure("launch far us=3000000000; device 1; launch near; sync", "--device", "1", env={"STANDIN_GPUS": 2})
    assert (replayed(run), run.summary["lost_records"]) == ([("near", 0)], 1)
    assert "another GPU" in run.notices["replay-lost-records"]


def test_a_replay_that_does_not_return_is_named_while_it_hangs(start):
    live = start("launch fine; launch waits_for_host", "--metrics", BYTES, "--replay-timeout", "1")
    assert "--exclude-kernels" in next(line for line in live.process.stderr if "waits_for_host" in line)
    live.process.terminate()
    run = live.finish(status=128 + signal.SIGTERM)
    assert ("replay-stuck" in run.notices, list(values(run, BYTES))) == (True, ["fine"])


@each_api
def test_sets_and_nvprof_names(record, api):
    run = record("launch k count=2; sync", "--metrics", "achieved_occupancy,memory,sm__throughput.avg.pct", env=api)
    assert values(run, "achieved_occupancy") == values(run, "sm__throughput.avg.pct") == {"k": 50}
    assert run.report["replays"][0]["passes"] > 1
    for row in run.report["metrics"]:
        assert [type(row[key]) for key in ("kernel", "kernel_ids", "name", "unit")] == [str, list, str, str]


def test_results_state_their_conditions(measure):
    run = measure("launch k; sync")
    assert [run.report["replays"][0][key] for key in ("caches_flushed", "clocks_locked")] == [False, False]
    assert re.search("(?is)cache.*clock", warpglass("report", run.path, "--section", "metrics").stdout)


@each_api
def test_a_metric_that_the_chip_lacks_leaves_the_others(measure, api):
    run = measure("launch k; sync", "--metrics", "rtcore__rays.sum", env=api)
    assert "rtcore__rays.sum" in run.notices["metric-unavailable"]
    assert values(run, BYTES) == {"k": 10_000}


@each_api
@pytest.mark.parametrize(
    ("fault", "remedy"),
    [("busy", "dcgmi"), ("denied", "NVreg_RestrictProfilingToAdminUsers"), ("no-ranges", "--cupti")],
)
def test_without_counters_the_rest_of_the_run_is_whole(measure, api, fault, remedy):
    run = measure("launch a count=20; launch b count=20; sync; print finished", env=api | {"STANDIN_FAULTS": fault})
    assert remedy in run.notices["counters-unavailable"]
    assert (run.done.stdout, run.report["metrics"]) == ("finished\n", [])
    # A launch that was replayed for nothing has no times, and must be accounted for.
    assert run.counts["a"] + run.counts["b"] + run.summary["lost_records"] == 40
    assert run.summary["lost_records"] <= 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--metrics", "achieved_ocupancy"], "achieved_occupancy"),
        (["--collect", "hotspots,throughput"], "throughput and hotspots"),
        (["--collect", "throughput", "--metrics", "ipc"], "throughput and counters"),
        (["--kernels", "gemm"], "counters"),
        (["--metrics", "ipc", "--no-replay", "--force-replay"], "--no-replay"),
        (["--throughput-interval", "100"], "--collect throughput"),
        (["--metrics", "ipc", "--every-launch", "--launch-count", "2"], "--every-launch"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_refused_before_the_program_starts(options, cause, tmp_path):
    assert cause in refusal(warpglass("record", *options, "--", PROGRAM, "print ran"))
    assert list(tmp_path.iterdir()) == []


def test_a_single_replay_with_no_ranges_gives_the_notice_too(measure):
    assert "no ranges" in measure("launch k; sync", env={"STANDIN_FAULTS": "no-ranges"}).notices["counters-unavailable"]
