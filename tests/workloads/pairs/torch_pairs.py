"""Slow PyTorch programs and their fixed twins.

Usage: torch_pairs.py time|STEPS CASE[:fixed]...

It prints "ready" after its imports and waits for a line or the end of its input before it touches the GPU, so that
several can start at once and then run in turn.
"""

import statistics
import sys
import time

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

WIDTH = 4096


def network(layers, dtype=torch.bfloat16):
    parts = [nn.Linear(WIDTH, WIDTH, bias=False, device="cuda", dtype=dtype) for _ in range(layers)]
    return nn.Sequential(*(module for part in parts for module in (part, nn.ReLU())))


def batch_of(rows, dtype=torch.bfloat16):
    return torch.randn(rows, WIDTH, device="cuda", dtype=dtype)


class SlowFiles(Dataset):
    def __len__(self):
        return 1 << 20

    def __getitem__(self, index):
        time.sleep(0.0005)
        return torch.tensor(index % 256)


def slow_loader(fixed):
    batches = iter(DataLoader(SlowFiles(), 8, num_workers=4 if fixed else 0))
    model, inputs = network(6), batch_of(8192)

    def step():
        rows = next(batches).cuda(non_blocking=True)
        return model(inputs)[rows]

    return step


def logged_loss(fixed):
    model, inputs = network(1), batch_of(1024)

    def step():
        losses = []
        for _ in range(20):
            loss = model(inputs).mean()
            losses.append(loss if fixed else loss.item())
        return torch.stack(losses).tolist() if fixed else losses

    return step


def small_cell(fixed):
    state, gate = torch.rand(64, 256, device="cuda"), torch.rand(64, 256, device="cuda")

    def step():
        hidden = state
        for _ in range(50):
            hidden = torch.tanh(hidden * gate + state)
        return hidden

    if not fixed:
        return step
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return lambda: (graph.replay(), step)  # The graph reads the tensors that `step` keeps alive.


def unpinned_batch(fixed):
    model = network(4)
    inputs = torch.ones(4096, WIDTH, dtype=torch.bfloat16, pin_memory=fixed)
    return lambda: model(inputs.cuda())


def full_precision(fixed):
    torch.set_float32_matmul_precision("high" if fixed else "highest")
    model, inputs = network(2, torch.float32), batch_of(2048, torch.float32)
    return lambda: model(inputs)


def emptied_cache(fixed):
    model, inputs = network(4), batch_of(8192)

    def step():
        model(inputs)
        if not fixed:
            torch.cuda.empty_cache()

    return step


def healthy_training(_):
    model, inputs = network(4), batch_of(16384)
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-4)

    def step():
        with torch.enable_grad():
            model(inputs).mean().backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


CASES = {
    "torch-slow-loader": slow_loader,
    "torch-logged-loss": logged_loss,
    "torch-small-cell": small_cell,
    "torch-unpinned-batch": unpinned_batch,
    "torch-full-precision": full_precision,
    "torch-emptied-cache": emptied_cache,
    "torch-training": healthy_training,
}


def microseconds_per_step(step, steps):
    begin = time.perf_counter()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - begin) / steps * 1e6


def median_step_microseconds(step):
    steps = max(5, int(50_000 / microseconds_per_step(step, 3)))
    return statistics.median(microseconds_per_step(step, steps) for _ in range(3))


def run_cases(cases):
    mode, *words = sys.argv[1:]
    torch.set_grad_enabled(False)
    torch.optim.SGD([torch.zeros(1)])  # The first optimiser imports much of the compiler.
    print("ready", flush=True)
    sys.stdin.readline()
    for word in words:
        name, _, variant = word.partition(":")
        step = cases[name](variant == "fixed")
        microseconds_per_step(step, 2)
        result = median_step_microseconds(step) if mode == "time" else microseconds_per_step(step, int(mode))
        print(f"{word} {result:.3f}", flush=True)
        del step
        if len(words) > 1:
            torch.cuda.empty_cache()


if __name__ == "__main__":
    run_cases(CASES)
