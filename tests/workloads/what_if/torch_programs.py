"""PyTorch programs with changes whose size is known by construction. cases.json lists them.

Usage: torch_programs.py run STEPS NAME         runs exactly that many steps
       torch_programs.py time NAME[:CHANGE]...  prints the microseconds that a step takes
"""

import gc
import statistics
import sys
import time

import torch
from torch import nn
from torch.cuda import nvtx
from torch.nn.functional import mse_loss

# A float32 layer of this width, on as many rows, takes about 0.35 ms on an H100.
WIDTH = 2048


class Change:
    """The change that was asked for, if any."""

    def __init__(self, name):
        self.name = name
        self.known = not name

    def amount(self, usual, **changed):
        """The amount of work: the usual one, unless this change has its own."""
        self.known = self.known or self.name in changed
        return changed.get(self.name, usual)


def layers(count, width=WIDTH):
    blocks = [nn.Sequential(nn.Linear(width, width, device="cuda"), nn.Tanh()) for _ in range(count)]
    return nn.Sequential(*blocks)


def pinned_rows(rows, width=WIDTH):
    return torch.rand(rows, width).pin_memory()


def compute_on_host(rounds):
    value = 1
    for _ in range(rounds):
        value = (value * 31 + 7) % 1_000_003
    return value


def trainer(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)

    def train(inputs, targets):
        optimizer.zero_grad(set_to_none=True)
        mse_loss(model(inputs), targets).backward()
        optimizer.step()

    return train


def train_gpu_bound(change):
    """Distillation with gradient accumulation."""
    rounds = change.amount(8000, faster_sampling=4000)
    teacher = layers(change.amount(8, faster_teacher=4))
    micro_batches = change.amount(2, faster_student=1)
    student = layers(2)
    optimizer = torch.optim.SGD(student.parameters(), lr=1e-3)
    inputs = torch.randn(WIDTH, WIDTH, device="cuda")
    # Gradients exist from the start, so that every micro-batch does the same work.
    for parameter in student.parameters():
        parameter.grad = torch.zeros_like(parameter)

    def step():
        with nvtx.range("choose_samples"):
            compute_on_host(rounds)
        with nvtx.range("teacher_layers"), torch.no_grad():
            targets = teacher(inputs)
        with nvtx.range("student_passes"):
            for _ in range(micro_batches):
                mse_loss(student(inputs), targets).backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none=False)

    return step


def train_host_bound(change):
    """A small head on a deep and narrow frozen model."""
    rounds = change.amount(24000, faster_tokenizing=12000)
    encoder = layers(change.amount(32, faster_encoder=16), 128)
    host = pinned_rows(change.amount(32768, faster_upload=16384), 128)
    table = torch.empty_like(host, device="cuda")
    train = trainer(layers(3, 128))
    targets = torch.rand(64, 128, device="cuda")

    def step():
        table.copy_(host, non_blocking=True)
        with nvtx.range("tokenize_text"):
            compute_on_host(rounds)
        inputs = table[:64]
        with nvtx.range("frozen_encoder"), torch.no_grad():
            features = encoder(inputs)
        train(features, targets)

    return step


def prefetch_stream(change):
    """The next batch is uploaded while this one is trained on."""
    host = pinned_rows(change.amount(8192, faster_upload=4096, slower_upload=32768))
    backbone = layers(change.amount(8, faster_backbone=4))
    train = trainer(layers(1))
    batches = [torch.rand(host.shape, device="cuda") for _ in range(2)]
    targets = torch.rand(WIDTH, WIDTH, device="cuda")
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()

    def step():
        main.wait_stream(side)
        side.wait_stream(main)
        with torch.cuda.stream(side):
            batches[1].copy_(host, non_blocking=True)
        inputs = batches[0][:WIDTH]
        with nvtx.range("frozen_backbone"), torch.no_grad():
            features = backbone(inputs)
        train(features, targets)
        batches.reverse()

    return step


def side_stream_compute(change):
    """Running sums, which need few blocks, beside layers that fill the GPU."""
    tower = layers(change.amount(10, faster_tower=5))
    count = change.amount(4, faster_sums=2)
    head = layers(1)
    images = torch.randn(WIDTH, WIDTH, device="cuda")
    history = torch.rand(4, 512, 1024, device="cuda")
    sums = torch.zeros_like(history)
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()

    @torch.no_grad()
    def step():
        side.wait_stream(main)
        with torch.cuda.stream(side), nvtx.range("history_sums"):
            for index in range(count):
                torch.cumsum(history[index], dim=0, out=sums[index])
        with nvtx.range("image_tower"):
            features = tower(images)
        main.wait_stream(side)
        head(features + sums[0, -1].mean())

    return step


def cuda_graph(change):
    """One graph for a frozen model and one for training its head."""
    encoder = layers(change.amount(6, faster_encoder=3))
    host = pinned_rows(change.amount(4096, slower_upload=8192))
    batch = torch.rand(host.shape, device="cuda")
    targets = torch.rand(WIDTH, WIDTH, device="cuda")
    train = trainer(layers(2))
    rows = batch[:WIDTH]

    @torch.no_grad()
    def encode():
        return encoder(rows)

    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            train(encode(), targets)
    torch.cuda.current_stream().wait_stream(side)
    encoding, training = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(encoding):
        features = encode()
    with torch.cuda.graph(training):
        train(features, targets)

    def step():
        batch.copy_(host, non_blocking=True)
        with nvtx.range("encoder_replay"):
            encoding.replay()
        with nvtx.range("head_replay"):
            training.replay()

    # The graphs use this memory but do not own it.
    step.keep_alive = (encoder, train, features, targets)
    return step


PROGRAMS = {
    program.__name__: program
    for program in (train_gpu_bound, train_host_bound, prefetch_stream, side_stream_compute, cuda_graph)
}


def set_up(word):
    name, _, change_name = word.partition(":")
    if name not in PROGRAMS:
        sys.exit(f"There is no program {word}")
    torch.manual_seed(0)
    change = Change(change_name)
    step = PROGRAMS[name](change)
    if not change.known:
        sys.exit(f"There is no change {word}")
    torch.cuda.synchronize()
    return step


def run(step, steps):
    """Returns the microseconds that a step took."""
    begin = time.perf_counter()
    for _ in range(steps):
        nvtx.range_push("step")
        step()
        nvtx.range_pop()
    torch.cuda.synchronize()
    return (time.perf_counter() - begin) * 1e6 / max(steps, 1)


def steady_microseconds(step):
    run(step, 30)
    steps = max(5, round(60_000 / run(step, 10)))
    return statistics.median(run(step, steps) for _ in range(5))


def main(arguments):
    if len(arguments) == 3 and arguments[0] == "run":
        run(set_up(arguments[2]), int(arguments[1]))
    elif len(arguments) > 1 and arguments[0] == "time":
        for word in arguments[1:]:
            print(f"{word} {steady_microseconds(set_up(word)):.3f}", flush=True)
            gc.collect()
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
