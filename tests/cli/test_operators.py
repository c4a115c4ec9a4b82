"""The `operators` table, from PyTorch's traces and from the ranges of emit_nvtx."""

import gzip
import json
from collections import Counter
from pathlib import Path

import pytest
from harness import output_of, warpglass
from traces import PUBLIC, event, kernel, needs_public, section

HALF = "c10::BFloat16"


def trace_of(*launches):
    """Each launch is its microseconds on the GPU, and then its ranges, outermost first."""
    events = []
    for i, (microseconds, *ranges) in enumerate(launches, 1):
        for depth, (category, name, args) in enumerate(ranges):
            events.append(event(category, name, 1000 * i + depth, 100 - 2 * depth, **args))
        events.append(event("cuda_runtime", "cudaLaunchKernel", 1000 * i + 50, 2, correlation=i))
        events.append(kernel("k", 1000 * i + 60, microseconds, i))
    Path("trace.json").write_text(json.dumps({"traceEvents": events}, indent=1))
    return "trace.json"


def operator(name, shapes, dtypes=None, values=None):
    dtypes = dtypes or [HALF if shape else "Scalar" for shape in shapes]
    return "cpu_op", f"aten::{name}", {"Input Dims": shapes, "Input type": dtypes, "Concrete Inputs": values or []}


def flame_of(trace):
    output_of(warpglass("export", trace, "--to", "folded", "-f", "-o", "out.folded"))
    return [line.rsplit(" ", 1)[0] for line in Path("out.folded").read_text().splitlines()]


def test_work_belongs_to_the_innermost_operator_by_shapes_and_types():
    linear = operator("linear", [[2, 4, 16], [32, 16]])
    small, large = operator("mm", [[8, 16], [16, 32]]), operator("mm", [[64, 16], [16, 32]])
    single = operator("mm", [[8, 16], [16, 32]], ["float", "float"])
    rows = section(trace_of((10, linear, small), (10, small), (50, large), (5, single), (25,)), "operators")
    assert [(row["name"], row["count"], row["gpu_ns"], row["share"]) for row in rows] == [
        ("aten::mm", 1, 50_000, 0.5),
        ("aten::mm", 2, 20_000, 0.2),
        ("aten::mm", 1, 5000, 0.05),
    ]
    assert (rows[1]["shapes"], rows[1]["dtypes"]) == ("[[8, 16], [16, 32]]", f"[{HALF}, {HALF}]")
    assert (rows[1]["flops"], rows[1]["bytes"]) == (2 * 2 * 8 * 16 * 32, 2 * 2 * (8 * 16 + 16 * 32 + 8 * 32))
    assert rows[1]["flops_per_second"] == pytest.approx(rows[1]["flops"] / 20e-6)
    assert "25.0% of the GPU time" in output_of(warpglass("report", "trace.json", "--section", "operators"))


SETTINGS = ["[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "1"]
IMAGES, FILTERS, OUTPUT = [2, 3, 16, 16], [8, 3, 3, 3], [2, 8, 8, 8]
QUERIES, KEYS = [2, 4, 16, 8], [2, 4, 32, 8]


@pytest.mark.parametrize(
    ("name", "shapes", "values", "flops", "elements"),
    [
        ("addmm", [[32], [8, 16], [16, 32], [], []], [], 8192, 32 + 128 + 512 + 256),
        ("bmm", [[3, 8, 16], [3, 16, 32]], [], 3 * 8192, 3 * (128 + 512 + 256)),
        ("convolution", [IMAGES, FILTERS, *[[]] * 7], ["", "", "", *SETTINGS], 55_296, 1536 + 216 + 1024),
        (
            "convolution_backward",
            [OUTPUT, IMAGES, FILTERS, *[[]] * 8],
            ["", "", "", "[0]", *SETTINGS, "[False, True, False]"],
            55_296,
            1024 + 1536 + 2 * 216,
        ),
        ("_scaled_dot_product_flash_attention", [QUERIES, KEYS, KEYS], [], 131_072, 2 * 1024 + 2 * 2048),
        (
            "_scaled_dot_product_cudnn_attention_backward",
            [QUERIES, QUERIES, KEYS, KEYS],
            [],
            327_680,
            3 * 1024 + 4 * 2048,
        ),
        ("add_", [[8, 16], [16], []], [], None, 128 + 16 + 128),
        ("copy_", [[8, 16], [8, 16], []], [], None, 256),
        ("convolution", [IMAGES, FILTERS], [], None, None),
        ("mm", [[8], [[1, 2], [3]]], [], None, None),
        ("unknown", [[8, 16]], [], None, None),
    ],
)
def test_flops_and_bytes_follow_from_the_inputs(name, shapes, values, flops, elements):
    (row,) = section(trace_of((10, operator(name, shapes, values=values))), "operators")
    assert (row["flops"], row["bytes"]) == (flops, elements and 2 * elements)


def test_a_type_that_is_not_known_gives_no_bytes():
    (row,) = section(trace_of((10, operator("mul", [[8], [8]], ["float", "c10::complex<float>"]))), "operators")
    assert row["bytes"] is None


def test_the_flops_of_a_convolution_go_to_the_library_operator_inside_it():
    outer = operator("convolution", [IMAGES, FILTERS, *[[]] * 7], values=["", "", "", *SETTINGS])
    trace = trace_of((10, outer, operator("cudnn_convolution", [IMAGES, FILTERS])))
    assert [(row["name"], row["flops"]) for row in section(trace, "operators")] == [("aten::cudnn_convolution", 55_296)]


def test_the_names_of_emit_nvtx_give_operators_and_keep_their_shapes():
    def named(i, rows):
        name = f"aten::mm, seq = {i}, op_id = {i + 7}, sizes = [[{rows}, 4], [4, 2]], input_op_ids = [({i},0), (3,0)]"
        return "user_annotation", name, {}

    trace = trace_of(*((10 + i % 2, named(i, 8 << i % 2)) for i in range(20)))
    assert [(row["shapes"], row["count"], row["flops"], row["bytes"]) for row in section(trace, "operators")] == [
        ("[[16, 4], [4, 2]]", 10, 2560, None),
        ("[[8, 4], [4, 2]]", 10, 1280, None),
    ]
    assert sorted(flame_of(trace)) == ["aten::mm [[16, 4], [4, 2]];k", "aten::mm [[8, 4], [4, 2]];k"]


def test_a_series_keeps_the_numbers_that_do_not_change():
    launches = [
        (10, ("user_annotation", f"Qwen2MLP_{i}", {}), operator("conv2d", [[i + 1, 3], [3, 3]])) for i in range(10)
    ]
    assert flame_of(trace_of(*launches)) == ["Qwen2MLP_#;aten::conv2d;k"]


@needs_public
@pytest.mark.parametrize("name", ["kineto_2025_h100_qwen_shapes.json.gz", "kineto_2024_v100_ns_resolution.json.gz"])
def test_gpu_times_are_those_that_pytorch_links_to_each_operator(name):
    events = json.loads(gzip.decompress((PUBLIC / name).read_bytes()))["traceEvents"]
    operators = {e["args"]["External id"]: e["name"] for e in events if e.get("cat") == "cpu_op"}
    expected, ours = Counter(), Counter()
    for work in (e for e in events if e.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")):
        if work["args"].get("External id") in operators:
            expected[operators[work["args"]["External id"]]] += round(work["dur"] * 1000)
    for row in section(PUBLIC / name, "operators"):
        ours[row["name"]] += row["gpu_ns"]
    assert ours == expected and len(ours) > 5
