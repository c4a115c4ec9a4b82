"""Allocations, their owners and the findings about them, on the stand-in GPU and in real traces."""

import gzip
import json
import sys
from pathlib import Path

import pytest
from harness import comparison, output_of, run, wait_for, warpglass
from traces import PUBLIC, event, kernel, needs_public, query, report, save

LOOPS = Path(__file__).with_name("tensor_loops.py")
MIB, GIB = 1 << 20, 1 << 30
RULES = ("memory-growth", "fragmentation", "out-of-memory")


def loop(*arguments):
    return [sys.executable, LOOPS, *map(str, arguments)]


def line(name):
    return next(i for i, text in enumerate(LOOPS.read_text().splitlines(), 1) if text.endswith(f"# line: {name}"))


def findings(recording):
    return [(each["rule"], each["line"]) for each in recording.report["advice"] if each["rule"] in RULES]


def memory(recording):
    (row,) = recording.report["memory"]
    return row


def test_the_drivers_allocations_have_a_kind_an_address_and_a_life(record):
    recording = record(
        "alloc bytes=4096; alloc bytes=3000 free; alloc bytes=2000 managed;"
        "alloc bytes=1000 pinned; alloc bytes=500 pool",
        *("--collect", "memory"),
    )
    rows = recording.report["allocations"]
    assert [(row["bytes"], row["allocator"], row["end_ns"] is not None) for row in rows] == [
        (4096, "cudaMalloc", False),
        (3000, "cudaMalloc", True),
        (2000, "cudaMallocManaged", False),
        (1000, "cudaHostAlloc", False),
        (500, "cudaMallocAsync", False),
    ]
    assert len({row["address"] for row in rows}) == 5
    assert [memory(recording)[f"peak_{key}_bytes"] for key in ("allocated", "reserved", "pinned")] == [7096, None, 1000]
    assert sum(owner["bytes"] for owner in recording.report["memory_owners"]) == 7096
    assert all("allocate" in owner["owner"] for owner in recording.report["memory_owners"])


def test_memory_from_a_pool_is_held_until_its_kernel_has_run(record):
    recording = record("repeat 3; alloc bytes=4096 pool for=uses us=20000 free; end; sync")
    lives = sorted((row["begin_ns"], row["end_ns"]) for row in recording.report["allocations"])
    for (begin, end), launch in zip(lives, recording.events("kernel"), strict=True):
        assert begin <= launch["start"] and end >= launch["start"] + 19_000_000
    assert recording.dump["tracks"]["trace.memory_allocated"] == [4096, 0] * 3


def test_a_destroyed_context_gives_its_memory_back(record):
    assert record("alloc bytes=4096; reset").dump["tracks"]["trace.memory_allocated"] == [4096, 0]


@pytest.mark.parametrize("collect", ["trace", "auto", "memory"])
def test_allocated_and_reserved_are_the_allocators_own_figures(record, collect):
    recording = record(loop("leak", MIB, 20, 99), "--collect", collect)
    assert [memory(recording)[f"peak_{key}_bytes"] for key in ("allocated", "reserved")] == [GIB + 64 * MIB] * 2
    assert recording.dump["tracks"]["trace.memory_allocated"][-1] == GIB
    owners = [(owner["bytes"], owner["line"], owner["category"]) for owner in recording.report["memory_owners"]]
    named = [(GIB, line("weights"), "other"), (64 * MIB, line("temporary"), "other")]
    assert owners == ([(GIB + 64 * MIB, None, "unknown")] if collect == "trace" else named)
    assert (memory(recording)["growth_per_step_bytes"], findings(recording)) == (0, [])


def test_a_leak_has_its_line_its_rate_and_the_steps_left(record):
    recording = record(loop("leak", 100 * MIB, 100), "--collect", "auto")
    assert findings(recording) == [("memory-growth", line("leak"))]
    assert recording.report["advice"][0]["saving_ns"] is None
    assert memory(recording)["growth_per_step_bytes"] == pytest.approx(100 * MIB, rel=0.05)
    assert memory(recording)["steps_left"] == pytest.approx((79 * 1024 - 100 * 100) / 100, rel=0.06)
    assert not memory(recording)["out_of_memory"]


def test_a_leak_that_begins_in_the_light_steps_is_named_too(start):
    live = start(loop("late_leak"), "--collect", "auto")
    wait_for(lambda: [step["kind"] for step in live.so_far().report["step_list"]].count("light") > 20)
    Path("light").touch()
    recording = live.finish()
    assert line("leak") in [owner["line"] for owner in recording.report["memory_owners"]]
    assert findings(recording) == [("memory-growth", line("leak"))]


def test_a_small_leak_is_named_beside_a_tensor_that_is_replaced_and_one_that_comes_once(record):
    assert findings(record(loop("leak_beside_others"), "--collect", "auto")) == [("memory-growth", line("small leak"))]


def test_a_leak_in_the_last_steps_alone(record):
    assert findings(record(loop("leak", 512 * MIB, 400, 330), "--collect", "memory")) == [
        ("memory-growth", line("leak"))
    ]


def test_the_drivers_allocations_count_beside_tensors_without_stacks_too(record):
    recording = record(loop("driver_leak"), "--collect", "trace", status=1)
    assert findings(recording) == [("memory-growth", None)]
    assert sum(owner["bytes"] for owner in recording.report["memory_owners"]) == 79 * GIB + 64 * MIB


def test_an_emptied_cache_is_no_longer_reserved(record):
    assert memory(record(loop("emptied_cache"), "--collect", "auto"))["peak_bytes"] == 60 * GIB + MIB


@pytest.mark.parametrize("kind", ["", "pool"])
def test_a_leak_of_a_host_that_is_far_ahead_of_the_gpu(record, kind):
    recording = record(f"repeat 100; launch a us=3000; launch b; alloc {kind} bytes={GIB // 2}; end; sync")
    assert memory(recording)["growth_per_step_bytes"] == pytest.approx(GIB / 2, rel=0.05)
    assert findings(recording) == [("memory-growth", None)]
    dying = record(f"repeat 100; launch a us=3000; alloc {kind} bytes={GIB}; end", status=70)
    assert memory(dying)["out_of_memory"]


def test_record_ends_with_what_held_the_memory(record):
    recording = record(loop("leak", GIB, 100), "--collect", "auto", status=1)
    request, state, owners = (
        text
        for text in recording.done.stderr.splitlines()[-6:]
        if "  " not in text and "wrote" not in text and text != "out of memory"
    )
    assert (
        request
        == f"warpglass: Out of GPU memory: PyTorch could not allocate 64.0 MiB at tensor_loops.py:{line('temporary')}."
    )
    assert "80.0 GiB was allocated" in state and "of 80.0 GiB free" in state
    assert f"Held by: 79.0 GiB from tensor_loops.py:{line('leak')} (79 tensors)" in owners
    assert memory(recording)["out_of_memory"] and findings(recording) == [("memory-growth", line("leak"))]


def test_a_failure_survives_an_abort(record):
    recording = record(loop("oversized"), "--collect", "auto", status=134)
    assert (memory(recording)["out_of_memory"], memory(recording)["requested_bytes"]) == (True, 200 * GIB)
    assert findings(recording) == [("out-of-memory", line("oversized"))]


def test_fragmentation_names_what_pins_the_segments(record):
    recording = record(loop("fragments"), "--collect", "memory", status=1)
    assert findings(recording) == [("fragmentation", line("pin"))]
    assert memory(recording)["largest_free_block_bytes"] == 17 * GIB


def test_a_native_leak_until_the_gpu_is_full(record):
    recording = record(f"repeat 100; alloc bytes={GIB}; launch a; launch b; sync; end", "--collect", "auto", status=70)
    assert [rule for rule, _ in findings(recording)] == ["memory-growth"]
    assert "cudaMalloc that is never freed" in recording.report["advice"][0]["evidence"]
    assert memory(recording)["out_of_memory"]


def test_failures_from_which_the_program_recovers_are_not_fatal(record):
    recording = record(loop("recovers"), "--collect", "auto")
    assert (memory(recording)["out_of_memory"], memory(recording)["failed_requests"], findings(recording)) == (
        False,
        4,
        [],
    )
    assert recording.done.stdout == output_of(run(*loop("recovers"))), "PyTorch's own profiler still gets every report"


@pytest.mark.parametrize("program", [("cache", 64 * MIB, 3), ("cache", 8 * MIB, 122), ("cache", 512, 150), ("epochs",)])
def test_warm_up_a_cache_a_few_numbers_and_a_list_that_is_cleared_are_no_leaks(record, program):
    assert findings(record(loop(*program), "--collect", "auto")) == []


def paused_while_allocating(start, program):
    live = start(loop(program), "--collect", "memory")
    assert live.line() == "ready"
    live.control("pause")
    live.go_on()
    assert live.line() == "allocated"
    live.control("resume")
    live.go_on()
    return live.finish()


def test_what_a_pause_leaves_alive_is_known_after_it(start):
    recording = paused_while_allocating(start, "paused")
    tensors = [row["bytes"] for row in recording.report["allocations"] if row["allocator"] == "PyTorch"]
    assert tensors[:3] == [4 * GIB, GIB, GIB]
    assert memory(recording)["peak_allocated_bytes"] == 6 * GIB + 64 * MIB


def test_releases_and_totals_are_followed_while_the_trace_is_off(start):
    recording = paused_while_allocating(start, "long_pause")
    (early,) = (row for row in recording.report["allocations"] if row["allocator"] == "PyTorch" and row["bytes"] > GIB)
    assert early["end_ns"] is not None
    assert recording.dump["tracks"]["trace.memory_allocated"][-1] == 256 * MIB


def test_a_part_of_a_run_has_what_was_alive_when_it_began(record):
    recording = record(f"alloc bytes={GIB}; alloc bytes=4096 free; sleep 1500; alloc bytes={MIB}; launch k; sync")
    begin = max(row["begin_ns"] for row in recording.report["allocations"]) - 500_000_000
    part = output_of(
        warpglass(
            "report", recording.path, "--range", f"{begin / 1e9}:99", "--section", "allocations", "--format", "csv"
        )
    )
    assert [int(row.split(",")[0]) for row in part.splitlines()[1:]] == [GIB, MIB]


def test_compare_has_the_peaks_and_the_owners_that_differ(record):
    base, new = (record(loop("leak", 10 * MIB, 30, start), "--collect", "memory") for start in (0, 99))
    changes = comparison(base.path, new.path)["memory"]
    assert changes["allocated"] == {"base_bytes": GIB + 354 * MIB, "new_bytes": GIB + 64 * MIB}
    assert [owner["base_bytes"] - owner["new_bytes"] for owner in changes["owners"]] == [290 * MIB]
    assert "−290 MiB" in output_of(warpglass("compare", base.path, new.path))


def test_an_imported_trace_has_owners_and_its_failure():
    def memory_event(name, ts, size, allocated):
        totals = {"Total Allocated": allocated, "Total Reserved": 20 * MIB}
        arguments = {"Device Type": 1, "Device Id": 0, "Addr": 1 << 40, "Bytes": size} | totals
        return {"ph": "i", "name": name, "pid": 100, "tid": 100, "ts": ts, "args": arguments}

    events = [
        event("python_function", "train.py(12): step", 100, 500),
        event("cpu_op", "aten::mm", 110, 50),
        memory_event("[memory]", 115, MIB, 3 * MIB),
        kernel("gemm", 130, 20),
        memory_event("[OutOfMemory]", 300, 4 * GIB, 3 * MIB),
        memory_event("[memory]", 400, -MIB, 2 * MIB),
    ]
    save("trace.json", {"traceEvents": events})
    tables = report("trace.json")
    assert [(row["bytes"], row["line"]) for row in tables["memory_owners"]] == [(2 * MIB, None), (MIB, 12)]
    keys = ("peak_allocated_bytes", "peak_reserved_bytes", "requested_bytes")
    assert [tables["memory"][0][key] for key in keys] == [3 * MIB, 20 * MIB, 4 * GIB]
    sql = "SELECT bytes, end_ns - begin_ns, function FROM allocations JOIN stacks ON stacks.id = stack_id"
    assert query("trace.json", sql) == [(MIB, 285_000, "aten::mm")]


@needs_public
def test_the_peak_of_a_public_trace_is_its_highest_total():
    file = PUBLIC / "kineto_2025_h100_qwen_shapes.json.gz"
    events = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
    totals = [e["args"]["Total Allocated"] for e in events if e["name"] == "[memory]" and e["args"]["Device Type"] == 1]
    tables = report(file)
    assert tables["memory"][0]["peak_allocated_bytes"] == max(totals)
    assert sum(owner["bytes"] for owner in tables["memory_owners"]) == max(totals)
    assert tables["memory_owners"][1]["count"] == 24, "a cached key or value for each layer"
