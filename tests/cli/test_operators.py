"""The `operators` table, from PyTorch's traces and from NVTX ranges. tests/torch has the collector."""

import gzip
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import STANDIN, output_of, warpglass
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


def test_the_flops_of_a_call_go_to_its_product_and_not_to_a_copy_or_a_cast_before_it():
    shapes = [[32], [8, 16], [16, 32], [], []]
    outer, inner = operator("addmm", shapes, ["float"] * 3 + ["Scalar"] * 2), operator("addmm", shapes)
    copy = operator("copy_", [[8, 16], [8, 16], []])
    ranges = [(outer, 0, 90), (copy, 1, 9), (inner, 20, 60), (copy, 21, 9)]
    events = [event(category, name, ts, dur, **args) for (category, name, args), ts, dur in ranges]
    for i, (ts, microseconds) in enumerate([(2, 40), (22, 40), (40, 10)], 1):
        events += [
            event("cuda_runtime", "cudaLaunchKernel", ts, 2, correlation=i),
            kernel("k", 100 * i, microseconds, i),
        ]
    Path("trace.json").write_text(json.dumps({"traceEvents": events}))
    rows = section("trace.json", "operators")
    assert [(row["name"], row["count"], row["flops"]) for row in rows] == [
        ("aten::copy_", 2, None),
        ("aten::addmm", 1, 8192),
    ]


def test_a_call_counts_although_its_first_launch_gives_the_gpu_nothing():
    category, name, args = operator("mm", [[8, 16], [16, 32]])
    events = [event(category, name, 0, 90, **args), event("cuda_runtime", "cudaMemsetAsync", 2, 2, correlation=1)]
    events += [event("cuda_runtime", "cudaLaunchKernel", 9, 2, correlation=2), kernel("k", 20, 5, 2)]
    Path("trace.json").write_text(json.dumps({"traceEvents": events}))
    assert [(row["count"], row["flops"]) for row in section("trace.json", "operators")] == [(1, 8192)]


def training_trace():
    """A forward product in a module, its backward pass on another thread, and an optimiser, in one step."""
    inputs = {"Input Dims": [[8, 16], [16, 32]], "Input type": [HALF] * 2, "Input Strides": [[16, 1], [1, 16]]}
    node = {"Sequence number": 7, "Fwd thread id": 1}
    events = [
        event("user_annotation", "ProfilerStep#1", 0, 900),
        event("python_function", "train.py(3): step", 1, 890),
        event("python_function", "nn.Module: Qwen2Model_0", 2, 200),
        event("python_function", "nn.Module: Qwen2MLP_4", 3, 190),
        event("python_function", "torch/nn/modules/linear.py(124): forward", 4, 180),
        event("cpu_op", "aten::linear", 5, 100, **{"Sequence number": 7, "Fwd thread id": 0}),
        event("cpu_op", "aten::mm", 6, 90, **inputs),
        event("cpu_op", "autograd::engine::evaluate_function: MmBackward0", 300, 100, tid=101, **node),
        event("cpu_op", "MmBackward0", 301, 90, tid=101, **node),
        event("cpu_op", "aten::bmm", 302, 80, tid=101),
        event("user_annotation", "Optimizer.step#SGD.step", 500, 100),
        event("cpu_op", "aten::_foreach_add_", 501, 90),
    ]
    for i, (ts, thread) in enumerate([(10, 100), (310, 101), (510, 100)], 1):
        events += [
            event("cuda_runtime", "cudaLaunchKernel", ts, 2, tid=thread, correlation=i),
            kernel(f"k{i}", ts + 5, 10 * i, i),
        ]
    Path("trace.json").write_text(json.dumps({"traceEvents": events}))
    return "trace.json"


def test_a_trace_has_modules_phases_lines_and_layouts():
    rows = section(training_trace(), "operators")
    assert [(row["name"], row["phase"], row["module"], row["forward"], row["line"]) for row in rows] == [
        ("aten::_foreach_add_", "optimiser", None, None, 3),
        ("aten::bmm", "backward", "Qwen2MLP_4", "aten::linear", 3),
        ("aten::mm", "forward", "Qwen2MLP_4", None, 3),
    ]
    assert rows[2]["layouts"] == "[contiguous, transposed]"
    assert [
        (row["name"], row["class"], row["forward_ns"], row["backward_ns"]) for row in section("trace.json", "modules")
    ] == [
        ("", "Qwen2Model", 10_000, 20_000),
        ("Qwen2MLP_4", "Qwen2MLP", 10_000, 20_000),
    ]
    assert section("trace.json", "flops")["uncounted_share"] == pytest.approx(1 / 3)


def test_the_backward_pass_of_a_trace_lies_in_its_step():
    assert all(path.startswith("ProfilerStep#;") for path in flame_of(training_trace()))


def test_shapes_survive_an_export_to_perfetto():
    output_of(warpglass("export", training_trace(), "--to", "perfetto", "-o", "again.json"))
    (product,) = (row for row in section("again.json", "operators") if row["name"] == "aten::mm")
    assert (product["inputs"], product["flops"]) == ("bf16[8, 16], bf16[16, 32]", 8192)


def test_xla_names_its_own_operators():
    def thunk(name):
        return "user_annotation", f"TSL: Thunk:#name={name},hlo_op=dot.1#", {}

    module = "user_annotation", "TSL: XlaModule:#hlo_module=jit_step,program_id=4#", {}
    rows = section(trace_of((30, module, thunk("jit(step)/dot_general")), (10, module, thunk(""))), "operators")
    assert [(row["name"], row["category"]) for row in rows] == [
        ("jit(step)/dot_general", "compiled"),
        ("k", "compiled"),
    ]


def test_a_pytorch_that_is_not_known_gets_a_notice(record):
    library = shutil.copy(STANDIN / "libnvperf_host.so", Path("libtorch_cpu.so").resolve())
    recording = record("launch k count=3; sync", "--collect", "auto", env={"LD_PRELOAD": library})
    assert "lacks the function" in recording.notices["operators-unavailable"]
    assert recording.counts == {"k": 3}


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
