"""Programs that a profiler can harm, or misread with no error. They are in tests/workloads/hazards."""

import json
import sys
from pathlib import Path

import pytest
from conftest import WARPGLASS

MIB = 1 << 20
COUNTERS = ["--collect", "trace,hotspots,counters", "--metrics", "speed_of_light"]
each_range_collector = pytest.mark.parametrize("collect", ["trace", "hotspots"])


@pytest.fixture
def hazard(record, workload):
    def recording(program, mode, *options):
        name = "-".join([mode, *(option.strip("-").replace(",", "-") for option in options)])
        return record(name, workload(program, mode), *options)

    return recording


def by(recording, section, key):
    return {row[key]: row for row in recording.section(section)}


def test_by_default_no_write_to_pinned_memory_is_undone(hazard):
    run = hazard("harm", "loader", *COUNTERS)
    assert (run.printed("undone writes"), run.printed("count"), run.counts) == ("0", "3", {"tick": 3})
    assert "--force-replay" in run.notices["replay-unsafe"]
    assert [row["method"] for row in run.section("replays")] == ["steps"]


def test_a_forced_replay_measures_and_warns(hazard):
    run = hazard("harm", "loader", *COUNTERS, "--force-replay")
    assert run.section("replays")[0]["not_measured"] is None
    assert "may have changed" in run.notices["replay-unsafe"]


def test_a_kernel_that_prints_is_not_replayed(hazard):
    run = hazard("harm", "printing", *COUNTERS)
    assert (run.output.count("hello"), run.printed("count"), set(run.notices)) == (3, "3", {"kernel-prints"})
    assert {row["short_name"]: row["replayed_launches"] for row in run.section("kernels")} == {"greet": 0, "tick": 1}


def test_a_full_gpu_is_not_replayed(hazard):
    run = hazard("harm", "full-memory", *COUNTERS)
    assert (run.printed("count"), run.counts, set(run.notices)) == ("10", {"tick": 10}, {"replay-no-memory"})


@pytest.mark.parametrize("options", [["--capture-range"], COUNTERS], ids=["range", "counters"])
def test_no_wait_of_ours_holds_a_gate_shut(hazard, options):
    run = hazard("harm", "gated", *options)
    assert (run.printed("count"), run.counts["nothing"], run.section("summary")["lost_records"]) == ("3", 30, 0)


@each_range_collector
def test_a_capture_range_has_its_calls(hazard, collect):
    run = hazard("harm", "rounds", "--capture-range", "--collect", collect)
    calls = {row["name"]: row["count"] for row in run.section("calls")}
    assert (run.counts, run.notices) == ({"inside": 150}, {})
    assert (calls["cudaLaunchKernel"], calls["cudaDeviceSynchronize"]) == (150, 150)


@each_range_collector
def test_a_range_has_true_durations_up_to_its_last_graph(hazard, collect):
    run = hazard("harm", "early-graph", "--capture-range", "--collect", collect)
    ((tick,), (copies,)) = run.section("kernels"), run.section("copies")
    assert (tick["count"], copies["count"], by(run, "calls", "name")["cudaGraphLaunch"]["count"]) == (100, 40, 20)
    assert tick["max_ns"] < 20_000 and copies["total_ns"] < 40 * 200_000


@pytest.mark.parametrize("mode", ["unload", "equal-size"])
def test_each_module_keeps_its_name_and_samples(hazard, mode):
    run = hazard("misread", mode)
    assert (run.counts, run.notices) == ({f"job{number}": 5 for number in range(40)}, {})
    stalls = run.section("stalls")
    mean = sum(row["samples"] for row in stalls) / 40
    assert len(stalls) == 40 and all(abs(row["samples"] / mean - 1) < 0.1 for row in stalls)


def test_long_names_are_demangled(hazard):
    run = hazard("misread", "long-names")
    kernels = sorted((row["count"], row["name"]) for row in run.section("kernels"))
    assert [(count, name[:22], name[-21:]) for count, name in kernels] == [
        (30, "void longNamed<Layout<", "Tile<149> >, 1>(int*)"),
        (50, "void longNamed<Layout<", "Tile<149> >, 2>(int*)"),
    ]
    assert len({row["function"] for row in run.section("hotspots") if row["line"]}) == 2


@pytest.mark.parametrize("mode", ["kernels", "graphs"])
def test_work_that_the_gpu_launches_is_unknown_time_and_gets_no_advice(hazard, warpglass, mode):
    run = hazard("device_launches", mode)
    assert run.section("summary")["gpu_unknown_ns"] >= 20 * 2_000_000
    assert "Unknown 9" in warpglass("report", run.path, "--section", "steps")
    assert "device-launches" in run.notices and run.section("advice") == []


def test_whole_graphs_show_those_that_the_gpu_launches(hazard):
    kernels = hazard("device_launches", "graphs", "--whole-graphs").section("kernels")
    (launched,) = [row for row in kernels if row["name"].startswith("Device-launched")]
    assert (launched["count"], launched["median_ns"]) == (20, pytest.approx(2_000_000, rel=0.05))


def test_a_conditional_graph_has_samples_or_says_why_not(hazard):
    run = hazard("misread", "graph-loop")
    assert run.counts == {"loopBody": 500, "decide": 500}
    assert "loopBody" in by(run, "stalls", "short_name") or "conditional" in run.notices["samples-missing"]


def test_page_migrations_are_traced(hazard):
    run = hazard("misread", "managed")
    copies = by(run, "copies", "name")
    assert (run.printed("value"), run.counts, run.notices) == ("60", {"increment": 30}, {})
    assert (copies["Page migration to GPU"]["bytes"], copies["Page migration to host"]["bytes"]) == (120 * MIB,) * 2


def test_a_green_context_counts_its_own_sms(hazard):
    run = hazard("misread", "green")
    assert run.counts == {"inContext<0>": 50, "inContext<1>": 50}
    fill = {row["short_name"]: row["gpu_fill"] for row in run.section("kernels")}
    assert fill["inContext<1>"] == 0.5 > 4 * fill["inContext<0>"]
    assert [row["kernel"] for row in run.section("advice") if "inContext<1>" in row["title"]] == []


def test_a_child_that_lost_our_variables_is_named(hazard):
    run = hazard("misread", "scrubbed-child")
    assert (run.counts, set(run.notices)) == ({"known": 50}, {"process-not-recorded"})
    assert "without our environment variables" in run.notices["process-not-recorded"]


@pytest.fixture(scope="module")
def bare_losses(bare, workload):
    return bare(*workload("hazards/pinned_loader.py"))


@pytest.mark.parametrize(
    "collect", ["auto", "trace", "hotspots", "isolated", "counters", "throughput", "stacks", "operators", "memory"]
)
def test_training_from_pinned_memory_gives_the_same_bits(record, workload, bare_losses, collect):
    run = record(f"pinned-loader-{collect}", workload("hazards/pinned_loader.py"), "--collect", collect)
    assert run.output == bare_losses and len(set(run.printed("losses").split())) == 16
    assert set(run.notices) <= (
        {"replay-unsafe", "kernel-prints", "replay-host-memory"} if collect == "counters" else set()
    )


PRODUCT = """
import torch
a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
for _ in range(3):
    a @ a
torch.cuda.synchronize()
"""


def test_a_large_bf16_product_is_near_its_roof(record, needs):
    needs("torch")
    options = ["--collect", "counters", "--metrics", "roofline", "--kernels", "nvjet|gemm", "--force-replay"]
    (point,) = record("bf16-product", [sys.executable, "-c", PRODUCT], *options).section("roofline")
    print(f"BF16 product: {point['share_of_roof']:.1%} of its roof")
    assert point["roof"] == "Tensor BF16" and 0.7 <= point["share_of_roof"] <= 1


MUTE_CUPTI = """
#include <dlfcn.h>
int cuptiActivityEnable(int kind)
{
    const int isGpuWork = kind == 1 || kind == 2 || kind == 3 || kind == 10;
    return isGpuWork ? 0 : ((int (*)(int))dlsym(dlopen(REAL, RTLD_NOW), "cuptiActivityEnable"))(kind);
}
"""


def test_a_cupti_that_delivers_no_kernels_is_noticed(record, workload, bare, tmp_path):
    checks = json.loads(bare(WARPGLASS, "doctor", "--format", "json", status=(0, 1)))["checks"]
    real = Path(next(check["detail"] for check in checks if check["id"] == "cupti").split(" at ")[1])
    source, mute = tmp_path / "mute.c", tmp_path / real.name
    source.write_text(MUTE_CUPTI)
    linking = ["-Wl,-soname,libmute.so", "-Wl,--no-as-needed", real, f"-Wl,-rpath,{real.parent}"]
    bare("cc", "-shared", "-fPIC", f'-DREAL="{real}"', source, "-o", mute, *linking)
    run = record("mute", workload("launches", "storm", 200), "--cupti", mute)
    assert "200 launches" in run.notices["gpu-work-missing"] and run.section("summary")["kernels"] is None


NUMBA = """
import numpy
numpy.row_stack, numpy.trapz = numpy.vstack, numpy.trapezoid  # numba-cuda still uses them.
from numba import cuda

@cuda.jit(lineinfo=True)
def gather(a, b):
    i = cuda.grid(1)
    b[i] = a[(i * 33) & (a.size - 1)]  # hottest

a, b = cuda.to_device(numpy.ones(1 << 24, "f")), cuda.device_array(1 << 24, "f")
for _ in range(100):
    gather[1 << 16, 256](a, b)
cuda.synchronize()
"""


def test_a_numba_kernel_has_a_plain_name_and_its_python_line(record, needs, tmp_path):
    needs("numba")
    (tmp_path / "gather.py").write_text(NUMBA)
    run = record("numba", [sys.executable, tmp_path / "gather.py"])
    assert run.counts == {"gather": 100}
    assert run.section("lines")[0]["line"] == next(
        i for i, line in enumerate(NUMBA.split("\n"), 1) if "hottest" in line
    )
