"""Operators and modules of unmodified models under the default, against torch.profiler and FlopCounterMode."""

import json
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

EAGER = {"gpt2": 60, "bert": 80, "llama-generation": 70, "vit": 70, "convnext-inference": 250, "resnet50": 70}
OTHERS = {"graphed-resnet18": 200, "compiled-gpt2": 100, "compiled-graphed-vit": 1000}


@pytest.fixture(scope="module")
def runs(record, workload, bare, needs, keep):
    """All import their libraries at once, and then take turns on the GPU. Those that are not timed share it."""
    for package in ("transformers", "timm", "torchvision"):
        needs(package)
    turns = ["env", f"GPU_TURN={keep / 'turn'}"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        references = {name: pool.submit(bare, *turns, *workload("models.py", "reference", name)) for name in EAGER}
        made = {
            name: pool.submit(record, name, turns + workload("models.py", name, steps)) for name, steps in EAGER.items()
        }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        made |= {name: pool.submit(record, name, workload("models.py", name, steps)) for name, steps in OTHERS.items()}
    return made | {"references": references}


@pytest.fixture(scope="module")
def reference(runs):
    return {name: json.loads(run.result().splitlines()[-1]) for name, run in runs["references"].items()}


@pytest.mark.parametrize("name", EAGER | OTHERS)
def test_gpu_time_has_an_operator_and_a_line(runs, name):
    recording = runs[name].result()
    rows = [row for row in recording.section("operators") if (row["file"] or "").endswith("models.py")]
    share = sum(row["share"] for row in rows if name not in EAGER or row["shapes"])
    by_kernel = sum(row["share"] for row in rows if "::" not in row["name"])
    print(f"{name}: {share:.2%} has an operator and a line; {by_kernel:.2%} is named by its kernel")
    assert share - by_kernel >= 0.97
    assert "operators-unavailable" not in recording.notices


@pytest.mark.parametrize("name", EAGER)
def test_times_and_flops_are_pytorchs(runs, reference, name):
    report, expected, steps = runs[name].result().report("operators,flops"), reference[name], EAGER[name]
    ours = Counter()
    for row in report["operators"]:
        ours[row["name"]] += row["gpu_ns"] / steps
    errors = {operator: ours[operator] / ns - 1 for operator, ns in (+Counter(expected["operators"])).most_common(10)}
    flops = sum(row["flops"] or 0 for row in report["operators"]) / steps / expected["flops"] - 1
    print(
        f"{name}: FLOPs {flops:+.2%}, MFU {report['flops']['mfu']:.1%};",
        *(f"{k[6:]} {v:+.1%}" for k, v in errors.items()),
    )
    assert abs(flops) <= 0.01
    assert max(map(abs, errors.values())) <= 0.03


@pytest.mark.parametrize("name", EAGER)
def test_modules_have_their_names_and_forward_times(runs, reference, name):
    rows, expected = runs[name].result().section("modules"), reference[name]
    ours = {row["name"]: row["forward_ns"] / EAGER[name] for row in rows if row["model"] == rows[0]["model"]}
    assert set(ours) <= set(expected["names"])
    large = {path: ns for path, ns in expected["modules"].items() if ns > 0.03 * expected["modules"][""]}
    errors = {path: ours[path] / ns - 1 for path, ns in large.items()}
    print(f"{name}: {len(errors)} modules, off by {max(errors.values(), key=abs):+.1%} at most")
    assert max(map(abs, errors.values())) <= 0.05, errors


@pytest.mark.parametrize("name", OTHERS)
def test_compiled_and_graphed_work_has_its_module(runs, name):
    report = runs[name].result().report("operators,modules")
    outside = sum(row["share"] for row in report["operators"] if row["phase"] == "optimiser")
    assert report["modules"][0]["share"] + outside > 0.9
    if name.startswith("compiled"):
        assert any(
            row["category"] == "compiled" and "aten::native_layer_norm" in row["name"] for row in report["operators"]
        )


def test_a_triton_kernel_has_its_line(record, workload, needs):
    needs("triton")
    rows = record("operators-triton", workload("triton_gather.py")).section("operators")
    (gather,) = (row for row in rows if row["name"] == "gather")
    assert gather["category"] == "custom kernel" and gather["file"].endswith("triton_gather.py")


def test_a_profiled_block_has_operators(bare, needs):
    needs("warpglass")
    program = """
import torch, warpglass
model, x = torch.nn.Sequential(torch.nn.Linear(256, 512)).cuda(), torch.ones(128, 256, device="cuda")
model(x).sum().backward()
for collect in ("operators", "auto"):
    with warpglass.profile(collect) as run:
        model(x).sum().backward()
    print([(row["name"], row["module"], row["phase"]) for row in run.operators if row["flops"]])
"""
    for printed in bare(sys.executable, "-c", program).splitlines():
        assert "('aten::addmm', '0', 'forward')" in printed and "('aten::mm', '0', 'backward')" in printed
