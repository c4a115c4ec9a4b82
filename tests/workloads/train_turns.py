"""Trains for a turn at each line of input, "MODEL STEPS", and prints the milliseconds that a step took.

The model "imports" only loads the libraries, and does not start CUDA. "graph" only captures and launches a CUDA graph.
"fill-heap" fills the holes in the heaps of the main and the autograd thread, as the default does.
With the argument torch.profiler, each turn runs under it. Starting and stopping it are not timed.
"""

import contextlib
import ctypes
import functools
import importlib
import itertools
import sys
import time

import torch
from train import SEQUENCE, VOCABULARY, LanguageModel, train_step

MODELS = {"launch-bound": (32, 512, 4), "gpu-bound": (96, 2048, 4)}  # Batch, width and layers.


@functools.cache
def prepared(name):
    batch, width, layers = MODELS[name]
    model = LanguageModel(width, layers).cuda()
    return model, torch.optim.AdamW(model.parameters()), torch.randint(VOCABULARY, (batch, SEQUENCE + 1)).cuda()


def step(name):
    """The model "prefetching" is the launch-bound one, with each batch uploaded on a side stream."""
    if name in ("resnet", "decoding"):
        return other_model(name)()
    if name != "prefetching":
        return train_step(*prepared(name))
    model, optimiser, _ = prepared("launch-bound")
    side, pinned = prefetcher()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        tokens = pinned.cuda(non_blocking=True)
    torch.cuda.current_stream().wait_stream(side)
    tokens.record_stream(torch.cuda.current_stream())
    return train_step(model, optimiser, tokens)


@functools.cache
def other_model(name):
    if name == "resnet":
        return importlib.import_module("resnet").trainer()
    transformers = importlib.import_module("transformers")
    with torch.device("cuda"):
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config()).bfloat16().eval()
    prompt = torch.randint(VOCABULARY, (1, 32)).cuda()
    return lambda: model.generate(prompt, min_new_tokens=8, max_new_tokens=8, pad_token_id=0).sum()


@functools.cache
def prefetcher():
    return torch.cuda.Stream(), prepared("launch-bound")[2].cpu().pin_memory()


def launch_a_graph():
    values, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values += 1
    graph.replay()
    torch.cuda.synchronize()


def fill_heaps():
    def fill(_gradient=None):
        malloc = ctypes.CDLL(None).malloc
        for size in itertools.chain([*range(24, 1040, 16)] * 7, itertools.repeat(24, 1 << 18)):
            malloc(size)

    fill()
    value = torch.zeros(1, device="cuda", requires_grad=True)
    doubled = value + value
    doubled.register_hook(fill)
    doubled.backward(value.detach())


UNTIMED = {"imports": lambda: importlib.import_module("resnet"), "graph": launch_a_graph, "fill-heap": fill_heaps}


def main():
    profile = {
        "torch.profiler": torch.profiler.profile,
        "torch.profiler, shapes, stacks": functools.partial(
            torch.profiler.profile, record_shapes=True, with_stack=True
        ),
    }.get(" ".join(sys.argv[1:]), contextlib.nullcontext)
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])  # Its first use imports much.
    for name, steps in map(str.split, sys.stdin):
        if name in UNTIMED:
            UNTIMED[name]()
            print(0, flush=True)
            continue
        with profile():
            step(name).item()
            start = time.perf_counter()
            for _ in range(int(steps)):
                step(name)
            torch.cuda.synchronize()
            seconds = time.perf_counter() - start
        print(seconds * 1000 / int(steps), flush=True)


if __name__ == "__main__":
    main()
