"""Every piece of GPU work is in the recording once, with its own times."""

import sys

import pytest
from harness import STANDIN, wait_for


def test_counts_and_durations_are_exact(record):
    run = record(
        "launch _Z5saxpyifPfS_ count=700 us=20; launch ex api=ex count=5; launch runtime api=runtime count=3 us=7;"
        "launch together cooperative; sync"
    )
    assert run.counts == {"saxpy(int, float, float*, float*)": 700, "ex": 5, "runtime": 3, "together": 1}
    assert run.summary["kernel_time_ns"] == 700 * 20_000 + 6 * 10_000 + 3 * 7_000
    assert run.report["kernels"][0]["median_ns"] == 20_000
    assert (run.summary["complete"], run.summary["lost_records"], run.notices) == (True, 0, {})


def test_graph_nodes_count_for_each_launch_and_not_for_the_capture(record):
    run = record("graph count=25; launch first count=3; launch second; end; launch first; sync")
    assert run.totals("kernels", "name", "graph_launches") == {"first": 75, "second": 25}
    assert run.counts == {"first": 76, "second": 25}


def test_a_deep_queue_keeps_its_times_through_many_flushes(record):
    run = record("launch queued count=600 us=1000; sync")
    assert (run.counts, run.summary["lost_records"]) == ({"queued": 600}, 0)
    assert {event["end"] - event["start"] for event in run.events("kernel")} == {1_000_000}


def test_work_that_is_unfinished_at_exit_is_counted_as_lost(record):
    run = record("launch done; sync; launch abandoned us=3000000000 count=2")
    assert (run.counts, run.summary["lost_records"]) == ({"done": 1}, 2)
    assert "Synchronise" in run.notices["records-lost"]


def test_variants_differ_by_shape_and_by_code(record):
    run = record("launch k code=a count=2; launch k code=b count=3; launch k code=a grid=8 count=4; sync")
    assert sorted(kernel["count"] for kernel in run.report["kernels"]) == [2, 3, 4]


def test_copies_memsets_and_allocations(record):
    run = record(
        "alloc bytes=4096; alloc bytes=1024 free; copy bytes=1000 count=3; copy dtoh pinned bytes=500;"
        "copy dtod bytes=24; memset; sync"
    )
    assert [run.summary[key] for key in ("memcpys", "memcpy_bytes", "memsets")] == [5, 3524, 1]
    allocated = run.dump["tracks"]["trace.memory_allocated"]
    assert (max(allocated), allocated[-1]) == (5120, 4096)


def test_overlapping_streams_are_busy_once(record):
    run = record("launch left stream=1 us=400000; launch right stream=2 us=400000; sync")
    left, right = run.events("kernel")
    assert left["lane"] != right["lane"]
    overlap = max(left["end"] - right["start"], 0)
    assert run.summary["gpu_busy_ns"] == run.summary["kernel_time_ns"] - overlap


def test_each_launch_is_linked_to_one_call_on_its_thread(record):
    run = record("thread one; launch a count=200; end; thread two; launch b count=300 api=runtime; end; join; sync")
    calls = {call["correlation"]: call for call in run.events("call")}
    assert len(calls) == len(run.events("call"))
    for kernel, origin, count in [("a", ("one", "cuLaunchKernel"), 200), ("b", ("two", "cudaLaunchKernel"), 300)]:
        linked = [calls[launch["correlation"]] for launch in run.events("kernel", kernel)]
        assert [(call["thread"], call["name"]) for call in linked] == [origin] * count


def test_two_gpus(record):
    run = record("launch a count=2; sync; device 1; launch b count=3; sync", env={"STANDIN_GPUS": 2})
    assert (run.counts, run.summary["gpus"]) == ({"a": 2, "b": 3}, 2)


def test_python_through_ctypes(record):
    script = "import ctypes; c = ctypes.CDLL('libcuda.so.1'); c.standinLaunch(b'py', 50, 1, 32); c.cuCtxSynchronize()"
    assert record([sys.executable, "-c", script]).counts == {"py": 1}


def test_kernels_are_readable_while_the_program_runs(start):
    live = start("launch early count=3; sync; print ready; read; launch late; sync")
    assert live.line() == "ready"
    wait_for(lambda: live.so_far().counts == {"early": 3})
    assert live.so_far().summary["complete"] is False
    assert live.finish().counts == {"early": 3, "late": 1}


def test_a_launch_with_its_call_takes_under_20_bytes(record):
    run = record(
        "repeat 10; repeat 1000; launch a count=5 us=1 jitter_ns=900; launch b count=5 us=2 jitter_ns=900; end;"
        "sync; sleep 30; end"
    )
    assert run.summary["kernels"] == 100_000
    assert run.path.stat().st_size < 20 * 100_000


def test_cupti_12_0_traces_the_same_calls(record):
    script = "launch k count=4; copy; sync"
    old = record(script, env={"STANDIN_DRIVER_VERSION": 12020, "STANDIN_CUPTI_VERSION": 18})
    assert old.counts == {"k": 4}
    assert [call["name"] for call in old.events("call")] == [call["name"] for call in record(script).events("call")]


@pytest.mark.parametrize("choice", [STANDIN, STANDIN / "libcupti.so.12"], ids=["folder", "file"])
def test_a_named_cupti_beats_the_one_that_would_be_found(record, choice, tmp_path):
    decoy = tmp_path / "cuda"
    (decoy / "lib64").mkdir(parents=True)
    (decoy / "lib64/libcupti.so.13").write_text("not a library")
    assert "trace-unavailable" in record("launch k; sync", env={"CUDA_HOME": decoy}).notices
    assert record("launch k; sync", "--cupti", choice, env={"CUDA_HOME": decoy}).counts == {"k": 1}


def test_dropped_records_are_counted(record):
    run = record("launch k count=10; sync", env={"STANDIN_DROP": 4})
    assert (run.counts, run.summary["lost_records"]) == ({"k": 6}, 4)
    assert run.notices["records-lost"].startswith("4 ")


@pytest.mark.parametrize(("fault", "remedy"), [("subscribed", "torch.profiler"), ("old-driver", "--cupti")])
def test_a_cupti_that_does_not_start_leaves_the_program_whole(record, fault, remedy):
    run = record("launch k; sync; print finished", env={"STANDIN_FAULTS": fault})
    assert (run.done.stdout, run.counts) == ("finished\n", {})
    assert list(run.notices) == ["trace-unavailable"]
    assert remedy in run.notices["trace-unavailable"]
    assert remedy in run.done.stderr


def test_a_fatal_error_of_cupti_is_reported(record):
    assert "CUPTI_ERROR_OUT_OF_MEMORY" in record("launch fatal_to_cupti; sync").notices["cupti-failed"]


def test_a_gpu_fault_is_named_and_earlier_work_is_kept(record):
    run = record("launch k count=3; sync; launch faults", status=70)
    assert run.counts == {"k": 3}
    assert "illegal address" in run.notices["gpu-fault"]


@pytest.mark.parametrize(("collect", "loaded"), [("trace", False), ("hotspots", True)])
def test_the_large_nvperf_library_is_loaded_only_for_counters(record, collect, loaded):
    script = "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0); print(open('/proc/self/maps').read())"
    assert ("libnvperf" in record([sys.executable, "-c", script], "--collect", collect).done.stdout) == loaded
