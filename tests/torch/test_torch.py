"""The `operators` collector against real CPU builds of PyTorch, whose operators launch kernels on the stand-in GPU.

WARPGLASS_TORCH_PYTHONS  Python programs that have PyTorch, separated by colons
"""

import json
import os
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "cli"))

from harness import output_of, record_to, run, warpglass  # noqa: E402

PROGRAMS = HERE / "programs.py"
PYTHONS = [path for path in os.environ.get("WARPGLASS_TORCH_PYTHONS", "").split(":") if path]
ENVIRONMENT = {"PYTHONPATH": HERE / "site-packages", "PYTHONWARNINGS": "ignore", "PYTHONDONTWRITEBYTECODE": 1}


@pytest.fixture(scope="module", params=PYTHONS, ids=[Path(path).parents[1].name for path in PYTHONS])
def python(request):
    return request.param


@pytest.fixture(scope="module")
def record(python, tmp_path_factory):
    def recording(*arguments, collect="operators"):
        path = tmp_path_factory.mktemp("torch") / "run.wgp"
        return record_to(path, [python, PROGRAMS, *arguments], "-q", "--collect", collect, env=ENVIRONMENT)

    return recording


@pytest.fixture(scope="module")
def bare(python):
    return lambda *arguments: run(python, PROGRAMS, *arguments, env=ENVIRONMENT)


@pytest.fixture(scope="module")
def training(record):
    return record("train")


def line(name):
    return next(i for i, text in enumerate(PROGRAMS.read_text().splitlines(), 1) if text.endswith(f"# line: {name}"))


def row_of(recording, name, shapes=""):
    (row,) = (r for r in recording.report["operators"] if r["name"] == name and (r["shapes"] or "").startswith(shapes))
    return row


def modules_of(recording, model):
    return {row["name"]: row for row in recording.report["modules"] if row["model"] == model}


def test_results_and_output_are_those_of_the_bare_program(training, bare):
    alone = bare("train")
    assert (training.done.stdout, training.done.stderr) == (alone.stdout, alone.stderr)
    assert not training.notices


def test_a_launch_has_its_operator_inputs_module_and_line(training):
    head = row_of(training, "aten::addmm", "[[10], [8, 16], [16, 10]")
    assert (head["count"], head["gpu_ns"], head["flops"]) == (3, 90_000, 3 * 2 * 8 * 16 * 10)
    assert head["dtypes"] == "[float, float, float, Scalar, Scalar]"
    assert head["inputs"] == "fp32[10], fp32[8, 16], fp32[16, 10] transposed"
    assert (head["module"], head["phase"], head["file"], head["line"]) == (
        "head",
        "forward",
        str(PROGRAMS),
        line("head"),
    )
    assert row_of(training, "aten::convolution")["layouts"].startswith("[channels_last, contiguous")
    assert row_of(training, "aten::addmm", "[[64]")["modules"] == 2
    assert sum(row["share"] for row in training.report["operators"]) == pytest.approx(1)


def test_backward_work_belongs_to_its_forward_operator(training):
    gradient = row_of(training, "aten::mm", "[[8, 10], [10, 16]]")
    assert (gradient["phase"], gradient["forward"], gradient["module"]) == ("backward", "aten::linear", "head")
    assert gradient["line"] == line("head")
    steps = [row for row in training.report["operators"] if row["phase"] == "optimiser"]
    assert {(row["line"], row["module"]) for row in steps} == {(line("optimiser"), None)}


def test_native_frames_do_not_change_where_operators_belong(training, record):
    # Without them, an outermost operator's Python frames are read once, and shared by all that it launches.
    def places(recording):
        keys = ("name", "shapes", "phase", "forward", "module", "modules", "file", "line", "count")
        return sorted(str([row[key] for key in keys]) for row in recording.report["operators"])

    assert places(training) == places(record("train", collect="operators,stacks")) != []


def test_flops_are_those_of_pytorchs_counter(training):
    assert (
        sum(row["flops"] or 0 for row in training.report["operators"]) == 3 * json.loads(training.done.stdout)["flops"]
    )


def test_modules_have_their_names_and_their_childrens_time(training):
    modules = modules_of(training, "Model")
    assert sorted(modules) == sorted(json.loads(training.done.stdout)["modules"])
    assert (modules["head"]["class"], modules["blocks"]["class"]) == ("Linear", "ModuleList")
    # Backward: two products and the sum for the bias.
    assert (modules["head"]["forward_ns"], modules["head"]["backward_ns"]) == (3 * 30_000, 3 * 105_000)
    assert modules["blocks"]["forward_ns"] == 2 * modules["blocks.1"]["forward_ns"] > 0
    for key in ("forward_ns", "backward_ns"):
        assert modules[""][key] >= sum(modules[name][key] for name in ("stem", "blocks", "head"))
    assert {row["model"] for row in training.report["modules"]} == {"Model", "MSELoss"}


def test_kernels_and_the_timeline_lead_to_operators(training):
    (kernel,) = (row for row in training.report["kernel_totals"] if row["name"] == "convolution_kernel")
    assert (kernel["operator"], kernel["module"], kernel["file"]) == ("aten::convolution", "stem", str(PROGRAMS))
    assert len(training.events("range", "aten::conv2d")) == 3
    assert len(training.events("range", "stem (Conv2d)")) == 6  # Forward and backward.
    assert training.report["steps"]["source"] == "framework"


def test_the_default_carries_operators_to_its_light_steps(record):
    recording = record("train", "120", "0.008", collect="auto")
    head = row_of(recording, "aten::addmm", "[[10]")
    assert 0.1 < head["carried_share"] < 1
    assert head["count"] == pytest.approx(120, abs=2) and head["line"] == line("head")
    flops = json.loads(recording.done.stdout)["flops"]
    assert recording.report["flops"]["step_flops"] == pytest.approx(flops, rel=0.02)
    assert recording.report["steps"]["total_steps"] == pytest.approx(120, abs=1)
    assert 0 < len(recording.events("range", "aten::conv2d")) < 110


def test_the_default_sees_every_layer_of_a_slow_step(record):
    layers = modules_of(record("slow_layers", collect="auto"), "Sequential")
    assert [layers[str(i)]["forward_ns"] for i in range(12)] == pytest.approx([7 * 30_000] * 12, rel=0.15)


def test_the_kernels_of_a_graph_keep_the_operators_of_their_capture(record):
    recording = record("graphed", collect="auto")
    head = row_of(recording, "aten::addmm", "[[10]")
    assert (head["count"], head["module"], head["line"]) == (7, "head", line("head"))


def test_models_that_are_alike_changed_or_entered_by_a_method(record):
    recording = record("odd_models")
    teacher, student = modules_of(recording, "Block"), modules_of(recording, "Block #2")
    assert teacher["up"]["backward_ns"] == 0
    assert student["up"]["forward_ns"] == 30_000 and student["up"]["backward_ns"] >= 130_000  # With its recomputation.
    assert (
        modules_of(recording, "Model")["blocks.1.up"]["forward_ns"]
        == 2 * modules_of(recording, "Model")["blocks.2.up"]["forward_ns"]
    )
    assert set(modules_of(recording, "Sequential")) == {"", "0", "<b>late</b>"}
    custom = row_of(recording, "my_kernel")
    assert (custom["category"], custom["count"], custom["module"], custom["line"]) == (
        "custom kernel",
        2,
        "0",
        line("custom"),
    )
    assert row_of(recording, "aten::neg")["inputs"] == "bf16[7, 6, 5, 4, 3, 2, 1] transposed"
    assert row_of(recording, "aten::cat")["shapes"].startswith("[[[2, 3], [4, 3]]")


@pytest.mark.parametrize("program", ["unusual_tensors", "compiled", "own_profiler"])
def test_the_program_notices_nothing(record, bare, program):
    """`compiled` prints the graphs that were compiled, so a recompilation or a graph break would show."""
    recording, alone = record(program, collect="auto"), bare(program)
    assert recording.done.stdout == output_of(alone) != ""
    assert recording.done.stderr.count("\n") == alone.stderr.count("\n")
    assert not {"operators-unavailable", "internal-error"} & set(recording.notices)


def test_a_compiled_kernel_is_named_by_its_source_operators(record, tmp_path):
    path = tmp_path / f"c{'a7' * 25}z.py"
    path.write_text(
        "def call():\n"
        "    # Topologically Sorted Source Nodes: [x, y], Original ATen: [aten.add, aten.native_layer_norm]\n"
        "    stream0 = None\n"
        "    launch('triton_per_fused_add_native_layer_norm_0')\n"
    )
    row = row_of(record("generated", path), "aten::add, aten::native_layer_norm")
    assert (row["category"], row["count"], row["line"]) == ("compiled", 1, line("generated"))


def test_compare_goes_by_operator_and_module(training):
    changes = json.loads(output_of(warpglass("compare", training.path, training.path, "--format", "json")))
    linear = {row["backward"]: row for row in changes["operators"] if row["name"] == "aten::linear"}
    assert linear[False]["base_ns"] == linear[False]["new_ns"] == 3 * 30_000 + 2 * 50_000
    assert linear[True]["base_ns"] > linear[False]["base_ns"]
    assert "blocks.0.up" in {row["name"] for row in changes["modules"]}


def test_pytorch_may_be_imported_after_cuda_has_started(python, tmp_path):
    program = """
import ctypes, time
cuda = ctypes.CDLL("libcuda.so.1")
cuda.standinLaunch(b"early", 5, 8, 128)
import torch, standin_gpu
cuda.cuModuleLoadData(ctypes.byref(ctypes.c_void_p()), b"the first of PyTorch's kernels")
with standin_gpu.Gpu():
    for _ in range(200):
        torch.ones(4).neg()
        time.sleep(0.01)
"""
    recording = record_to(
        tmp_path / "run.wgp",
        [python, "-c", program],
        "-q",
        "--collect",
        "operators",
        env=ENVIRONMENT | {"MALLOC_PERTURB_": 165, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"},
    )
    assert row_of(recording, "aten::neg")["count"] > 0
    assert "callback" not in recording.done.stderr  # PyTorch has gone by the time that we stop.


@pytest.mark.parametrize("collect", ["memory", "auto"])
def test_tensors_have_a_line_a_module_and_a_category(record, collect):
    recording = record("tensors", collect=collect)
    gradients, *others = ((row["category"], row["module"], row["line"]) for row in recording.report["memory_owners"])
    assert others == [("activations", "1", line("activation")), ("parameters", None, line("parameter"))]
    assert gradients[0] == "gradients"
    assert "tensors-unavailable" not in recording.notices
