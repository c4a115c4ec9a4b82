"""Frameworks other than eager PyTorch, and programs that use CUPTI themselves."""

import json
import sys

import pytest
from conftest import WARPGLASS

JAX = """
import contextlib, os, tempfile
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import jax

def work():
    x = jax.numpy.ones(1 << 22)
    for _ in range(50):
        x = step(x)
    x.block_until_ready()

step = jax.jit(lambda x: jax.numpy.tanh(x) * 2)
work()
with {profiler}:
    work()
work()
"""

CUPY = """
import cupy
source = 'extern "C" __global__ void cubes(float* x) { float& v = x[blockIdx.x * 256 + threadIdx.x]; v = v * v * v; }'
cubes, x = cupy.RawKernel(source, "cubes"), cupy.ones(1 << 26, "float32")
for _ in range(150):
    cubes((1 << 18,), (256,), (x,))
print(x.sum())
"""

COMPILED = """
import torch
step, x = torch.compile(lambda x: (x.sin() * 2).tanh()), torch.ones(1 << 26, device="cuda")
for _ in range(150):
    x = step(x)
print(x.sum())
"""

TORCH_PROFILER = """
import torch

def work():
    x = torch.ones(1 << 22, device="cuda")
    for _ in range(50):
        x.tanh_()
    torch.cuda.synchronize()

{before}
with torch.profiler.profile() as theirs:
    work()
work()
print("theirs:", sum(event.count for event in theirs.key_averages() if "tanh_kernel" in event.key))
"""


FIRST = """
import ctypes, torch
cupti, nothing = ctypes.CDLL("libcupti.so.13"), ctypes.CFUNCTYPE(None)(lambda: None)
assert cupti.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), nothing, None) == 0
print(torch.ones(9, device="cuda").sum())
"""

RANK = """
import os, torch
x = torch.ones(1 << 22, device="cuda")
for _ in range(100 * (1 + int(os.environ["RANK"]))):
    x.sin_()
torch.cuda.synchronize()
"""


def launches(recording, word):
    return sum(row["count"] for row in recording.section("kernels") if word in row["name"])


@pytest.mark.parametrize(
    ("package", "script", "kernel"),
    [
        ("jax", JAX.format(profiler="contextlib.nullcontext()"), "multiply"),
        ("cupy", CUPY, "cubes"),
        ("torch", COMPILED, "triton"),
    ],
    ids=["jax", "cupy", "compile"],
)
def test_a_framework_is_traced_and_sampled(record, needs, package, script, kernel):
    needs(package)
    run = record(f"framework-{package}", [sys.executable, "-c", script])
    print(run.counts, run.notices)
    assert launches(run, kernel) >= 150
    assert any(kernel in row["function"] and row["sass"] for row in run.section("hotspots"))


@pytest.mark.parametrize(
    ("package", "script"),
    [
        ("torch", TORCH_PROFILER.format(before="work()")),
        ("torch", TORCH_PROFILER.format(before="")),
        ("torch", FIRST),
        ("jax", JAX.format(profiler="jax.profiler.trace(tempfile.mkdtemp())")),
    ],
    ids=["torch-after", "torch-early", "before-cuda", "jax"],
)
def test_another_profiler_is_named(record, needs, request, package, script):
    needs(package)
    run = record(f"conflict-{request.node.callspec.id}", [sys.executable, "-c", script])
    print(run.output, run.counts, run.notices)
    assert any("profiler" in message for message in run.notices.values())


def test_the_ranks_of_torchrun_open_as_one_job(bare, warpglass, needs, tmp_path):
    needs("torch")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--nproc-per-node", 2]
    recorder = [WARPGLASS, "record", "-q", "-o", tmp_path / "rank-%q{RANK}.wgp", "--"]
    bare(*torchrun, "--no-python", *recorder, sys.executable, "-c", RANK)
    files = [tmp_path / f"rank-{rank}.wgp" for rank in range(2)]
    job = json.loads(warpglass("report", *files, "--format", "json", "--section", "ranks,kernels"))
    assert sorted(row["rank"] for row in job["ranks"]) == [0, 1]
    assert sum(row["count"] for row in job["kernels"] if "sin_kernel" in row["name"]) == 300
