"""Small PyTorch programs for the stand-in GPU. The first argument names one. A comment "line: NAME" marks a line."""

import ctypes
import json
import os
import sys
import threading
import time

import torch
from standin_gpu import Gpu, launch, synchronize
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(16, 64), nn.Linear(64, 16, bias=False)

    def forward(self, x):
        hidden = self.up(x).relu()  # line: up
        return x + self.down(hidden)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 4, 3, stride=2, padding=1)
        self.blocks = nn.ModuleList([Block(), Block()])
        self.head = nn.Linear(16, 10)

    def forward(self, images):
        x = self.stem(images).flatten(2).contiguous()
        for block in self.blocks:
            x = block(x)
        return self.head(x)  # line: head

    def generate(self, x):
        return (lambda: self.blocks[1](x))()  # A closure keeps `self` in a cell.


def trainer():
    torch.manual_seed(0)
    model = Model()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    images = torch.randn(2, 3, 8, 8).contiguous(memory_format=torch.channels_last)

    def step():
        loss = nn.MSELoss()(model(images), torch.ones(2, 4, 10))
        loss.backward()
        optimiser.step()  # line: optimiser
        optimiser.zero_grad()
        return loss.item()

    return model, step


def train(steps="3", pause="0"):
    model, step = trainer()
    with FlopCounterMode(display=False) as counter:
        step()
    losses = []
    with Gpu():
        for _ in range(int(steps)):
            losses.append(step().hex())
            synchronize()
            time.sleep(float(pause))
    names = [name for name, _ in model.named_modules()]
    print(json.dumps({"losses": losses, "flops": counter.get_total_flops(), "modules": names}))


def graphed():
    model, _ = trainer()
    with Gpu() as gpu:
        for _ in range(150):  # Until the capture plan has turned the operators off.
            launch("other", 2000)
            synchronize()
            time.sleep(0.004)
        with gpu.graph(replays=7), torch.no_grad():
            model(torch.zeros(2, 3, 8, 8))


def slow_layers():
    """A step takes longer than the capture plan waits for new kernels, and its later layers bring none."""
    model = nn.Sequential(*(nn.Linear(8, 8) for _ in range(12)))
    for layer in model:
        layer.register_forward_hook(lambda *_: (synchronize(), time.sleep(0.04))[1])
    with Gpu(), torch.no_grad():
        for _ in range(7):
            model(torch.ones(4, 8))


class Custom(nn.Module):
    def forward(self, x):
        result = torch.empty_like(x)
        launch("my_kernel", 40)  # line: custom
        return result


def odd_models():
    teacher, student, whole = Block(), Block(), Model()
    outer = nn.Sequential(Custom())
    with Gpu():
        x = torch.ones(4, 16, requires_grad=True)
        teacher(x)
        checkpoint(student, x, use_reentrant=False).sum().backward()
        whole.generate(x)
        outer(x)
        outer.add_module("<b>late</b>", nn.Linear(16, 2))
        outer(x)
        whole.blocks.append(Block())
        whole(torch.ones(2, 3, 8, 8))
        torch.ones(1, 2, 3, 4, 5, 6, 7, dtype=torch.bfloat16).permute(6, 5, 4, 3, 2, 1, 0).neg()
        torch.cat([torch.ones(2, 3), torch.ones(4, 3)])
    synchronize()


def unusual_tensors():
    """Asking any of these for its sizes or strides throws, or runs Python."""
    torch.nested.nested_tensor([torch.ones(2), torch.ones(3)]).relu()
    torch.eye(3).to_sparse().mul(2)
    torch.ones(3, device="meta").add(1)
    torch.vmap(torch.sin)(torch.ones(2, 3))
    threads = [threading.Thread(target=lambda: [trainer()[1]() for _ in range(3)]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if os.fork() == 0:
        Block()(torch.ones(16))
        os._exit(0)
    print(os.wait()[1])


def compiled():
    graphs = []

    def backend(graph, _inputs):
        graphs.append(len(graph.graph.nodes))
        return lambda *inputs: (launch("fused", 20), graph(*inputs))[1]

    model = torch.compile(nn.Sequential(Block(), Block()), backend=backend, fullgraph=True, dynamic=True)
    for rows in range(2, 60):
        model(torch.ones(rows, 16)).sum().backward()
        time.sleep(0.01)
    synchronize()
    print(graphs)


def generated(path):
    """Runs a file as if torch.compile had written it."""
    code = {"launch": launch}
    with open(path) as source:
        exec(compile(source.read(), path, "exec"), code)
    with Gpu():
        torch.ones(2)
    code["call"]()  # line: generated
    synchronize()


def own_profiler():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], record_shapes=True) as profile:
        trainer()[1]()
    print(sorted((event.key, event.count) for event in profile.key_averages()))


class Hungry(nn.Module):
    """Takes GPU memory from the stand-in's allocator, which reports to the real libc10.so."""

    def __init__(self, take):
        super().__init__()
        self.take, self.inner = take, nn.Linear(4, 4)
        take(1 << 20)  # line: parameter

    def forward(self, x):
        x = self.inner(x)
        x.register_hook(lambda _: self.take(4 << 20) and None)
        self.take(2 << 20)  # line: activation
        return x


def tensors():
    take = ctypes.CDLL(os.environ["LD_LIBRARY_PATH"] + "/torch/libc10_cuda.so").standinTensor
    model = nn.Sequential(nn.ReLU(), Hungry(take))
    model(torch.ones(4)).sum().backward()
    synchronize()


launch("start", 0)  # The operator that starts CUDA began before our callbacks.
globals()[sys.argv[1]](*sys.argv[2:])
