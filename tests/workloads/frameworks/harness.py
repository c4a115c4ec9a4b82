"""Runs one case: python FILE NAME slow|fast.

TINY=1 runs on the CPU with tiny sizes. GPU_LOCK names a file that is locked from set-up until the process exits.
Case files import this module first, and name every class they need in their top-level imports.
"""

import argparse
import fcntl
import importlib
import json
import os
import sys
import time
from collections.abc import Callable

TINY = os.environ.get("TINY") == "1"
DEVICE = "cpu" if TINY else "cuda"
WARMUP_STEPS, TIMED_STEPS = (1, 2) if TINY else (5, 40)

os.environ.setdefault("HF_HUB_OFFLINE", "1")
# Libraries ask whether CUDA is available while they are imported; NVML answers without initialising it.
os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
os.environ.setdefault("JAX_PLATFORMS", DEVICE)
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# cuBLAS alone keeps XLA's compilation short.
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_enable_triton_gemm=false")

Step = Callable[[], None]
Setup = Callable[[bool], Step]
CASES: dict[str, tuple[Setup, tuple[str, ...]]] = {}


def case(*lazy_modules: str) -> Callable[[Setup], Setup]:
    """Registers a case, with the modules that it would otherwise import on first use."""

    def register(setup: Setup) -> Setup:
        CASES[setup.__name__] = (setup, lazy_modules)
        return setup

    return register


def size(full: int, tiny: int) -> int:
    return tiny if TINY else full


def lock_gpu() -> None:
    if path := os.environ.get("GPU_LOCK"):
        # The descriptor is never closed, so the lock lasts as long as the process.
        fcntl.flock(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), fcntl.LOCK_EX)


def synchronize(framework: str) -> None:
    library = sys.modules[framework]
    if framework == "jax":
        library.block_until_ready(library.live_arrays())
    elif not TINY:
        library.cuda.synchronize()


def import_lazy_modules(name: str, framework: str) -> None:
    # Optimizers import torch._dynamo when the first one is built.
    for module in (*(["torch._dynamo"] if framework == "torch" else []), *CASES[name][1]):
        importlib.import_module(module)


def warm_up(name: str, variant: str, framework: str) -> Step:
    if framework == "torch":
        sys.modules["torch"].manual_seed(0)
    step = CASES[name][0](variant == "fast")
    for _ in range(WARMUP_STEPS):
        step()
    synchronize(framework)
    return step


def time_steps(step: Step, framework: str) -> float:
    """Returns the milliseconds that a step takes."""
    start = time.perf_counter()
    for _ in range(TIMED_STEPS):
        step()
    synchronize(framework)
    return (time.perf_counter() - start) * 1000 / TIMED_STEPS


def main(framework: str) -> None:
    parser = argparse.ArgumentParser(description="Times one case.")
    parser.add_argument("name", choices=sorted(CASES))
    parser.add_argument("variant", choices=["slow", "fast"])
    args = parser.parse_args()
    import_lazy_modules(args.name, framework)
    lock_gpu()
    print(json.dumps({"step_ms": time_steps(warm_up(args.name, args.variant, framework), framework)}), flush=True)
