"""Trains for a turn at each line of input, "MODEL STEPS", and prints the milliseconds that a step took.

With the argument torch.profiler, each turn runs under it. Starting and stopping it are not timed.
"""

import contextlib
import functools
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


def main():
    profile = torch.profiler.profile if sys.argv[1:] == ["torch.profiler"] else contextlib.nullcontext
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])  # Its first use imports much.
    for name, steps in map(str.split, sys.stdin):
        with profile():
            train_step(*prepared(name)).item()
            start = time.perf_counter()
            for _ in range(int(steps)):
                train_step(*prepared(name))
            torch.cuda.synchronize()
            seconds = time.perf_counter() - start
        print(seconds * 1000 / int(steps), flush=True)


if __name__ == "__main__":
    main()
