"""A fourth set of small PyTorch programs with one memory fault each, and healthy ones that look as if they had one.

Usage: memory_incidents.py NAME | list

A trailing comment marks the lines that allocate the offending memory.
"""

import gc
import heapq
import io
import queue
import random

import torch
import torch.nn.functional as F
from memory_faults import DEVICE, batch, limit_memory, main, mlp, train_step
from torch import nn


class Swish(torch.autograd.Function):
    @staticmethod
    def forward(ctx, inputs):
        ctx.save_for_backward(inputs)
        ctx.gate = torch.sigmoid(inputs)  # planted: context_attribute
        return inputs * ctx.gate

    @staticmethod
    def backward(ctx, gradient):
        (inputs,) = ctx.saved_tensors
        return gradient * ctx.gate * (1 + inputs * (1 - ctx.gate))


def context_attribute():
    """A custom function puts a tensor on its context, and the logged losses hold those: 4 MiB a step. Finishes."""
    model = mlp(hidden=2048)
    optimizer = torch.optim.AdamW(model.parameters())
    losses = []
    for _ in range(200):
        inputs, labels = batch(512)
        loss = F.cross_entropy(model[2](Swish.apply(model[0](inputs))), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss)
    print("loss:", torch.stack(losses).mean().item())


def stacked_hooks():
    """Registers a hook with a new pruning mask in each step and never removes the old one: 4 MiB a step. Finishes."""
    model = mlp(hidden=1024)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    weight = model[0].weight
    for step in range(160):
        mask = (weight.detach().abs() > step * 1e-4).float()  # planted: stacked_hooks
        weight.register_hook(lambda gradient, mask=mask: gradient * mask)
        train_step(model, optimizer, *batch(256))


def frame_backlog():
    """Three cameras feed a queue from which a detector takes only two frames at a time: 10.5 MiB a step. Dies."""
    limit_memory(1.5)
    detector = nn.Sequential(nn.AvgPool2d(16), nn.Flatten(), nn.Linear(3 * 45 * 80, 10)).to(DEVICE)
    waiting = queue.SimpleQueue()
    with torch.no_grad():
        for _ in range(400):
            for _ in range(3):
                frame = torch.rand(3, 720, 1280, device=DEVICE)  # planted: frame_backlog
                waiting.put(frame)
            detector(torch.stack([waiting.get(), waiting.get()])).argmax(1).tolist()


def kept_schedulers():
    """A search keeps each trial's scheduler, and so its optimizer and weights: 48 MiB a trial. Finishes."""

    def trial(rate):
        first = nn.Linear(1024, 2048, device=DEVICE)  # planted: kept_schedulers
        second = nn.Linear(2048, 1024, device=DEVICE)  # planted: kept_schedulers
        model = nn.Sequential(first, nn.ReLU(), second)
        optimizer = torch.optim.AdamW(model.parameters(), lr=rate)
        scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
        for _ in range(12):
            inputs, labels = batch(256)
            loss = F.cross_entropy(model(inputs), labels)
            loss.backward()
            optimizer.step()  # planted: kept_schedulers
            optimizer.zero_grad()
            scheduler.step()
        return loss.item(), scheduler

    results = [trial(10 ** random.uniform(-5, -2)) for _ in range(25)]
    score, scheduler = min(results, key=lambda result: result[0])
    print("best loss:", score, "last rate:", scheduler.get_last_lr()[0])


def distances(length):
    positions = torch.arange(length, device=DEVICE)
    return (positions[:, None] - positions).abs()


def attend(bias):
    query, key, value = torch.randn(3, len(bias), bias.shape[-1], 64, device=DEVICE)
    return ((query @ key.transpose(1, 2) / 8 + bias).softmax(-1) @ value).mean().item()


def bias_per_length():
    """Caches an attention bias for each exact text length, and few lengths repeat: about 7 MiB each. Dies."""
    limit_memory(1.25)
    slopes = -(0.25 ** torch.arange(1, 5, device=DEVICE)).view(4, 1, 1)
    biases = {}
    for _ in range(800):
        length = random.randrange(256, 1024)
        if length not in biases:
            biases[length] = slopes * distances(length)  # planted: bias_per_length
        attend(biases[length])


def cancelled_requests():
    """A server frees a request's cache at the end, but not when the client leaves early: 8 MiB each. Finishes."""
    project = nn.Linear(1024, 1024).to(DEVICE)
    active = {}

    @torch.no_grad()
    def answer(request):
        active[request] = torch.zeros(2048, 1024, device=DEVICE)  # planted: cancelled_requests
        token = torch.randn(1024, device=DEVICE)
        for position in range(4):
            token = project(token)
            active[request][position] = token
            yield token.argmax().item()
        del active[request]

    for request in range(600):
        leaves_early = random.random() < 0.15
        for _ in answer(request):
            if leaves_early:
                break
    print("served:", request + 1)


class Sample:
    """A batch whose annotation points back at it, so that only the garbage collector can free the two."""

    def __init__(self, inputs):
        self.inputs = inputs
        self.annotation = {"sample": self, "labels": inputs.argmax(1)}


def collector_off():
    """Turns the garbage collector off for even step times, though batches are in cycles: 3 MiB a step. Dies."""
    limit_memory(1)
    model = mlp(hidden=1024)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    gc.disable()
    for _ in range(600):
        inputs = torch.randn(768, 1024, device=DEVICE)  # planted: collector_off
        sample = Sample(inputs)
        train_step(model, optimizer, sample.inputs, sample.annotation["labels"])


def dropped_teacher():
    """A teacher and its pruned copy are built in turns and share segments, and then the teacher is deleted.

    After that 768 MiB is refused with 960 MiB unused. Dies.
    """
    limit_memory(1.875)
    teacher, student = nn.ModuleList(), nn.ModuleList()
    for index in range(80):
        shape = (2048, 1024) if index % 2 else (1024, 2048)
        teacher.append(nn.Linear(*shape, bias=False, device=DEVICE))
        student.append(nn.Linear(*shape, bias=False, device=DEVICE))  # planted: dropped_teacher
    with torch.no_grad():
        for index in range(80):
            student[index].weight.copy_(F.hardshrink(teacher[index].weight, 0.005))
        del teacher
        torch.cuda.empty_cache()
        features = torch.empty(196608, 1024, device=DEVICE)
        for rows in features.split(8192):
            rows.copy_(nn.Sequential(*student)(batch(8192)[0]))


def upcast_logits():
    """A long batch makes 786 MiB of half-precision logits, and the loss wants a full-precision copy of them. Dies."""
    limit_memory(1.75)
    embed = nn.Embedding(50304, 256, device=DEVICE, dtype=torch.bfloat16)
    head = nn.Linear(256, 50304, bias=False, device=DEVICE, dtype=torch.bfloat16)
    optimizer = torch.optim.SGD([embed.weight, head.weight], lr=0.01)

    def next_token_loss(tokens):
        logits = head(embed(tokens))  # planted: upcast_logits
        logits = logits.float()  # planted: upcast_logits
        return F.cross_entropy(logits, tokens.roll(-1))

    for count in [512, 768, 1024] * 10 + [8192]:
        optimizer.zero_grad()
        next_token_loss(torch.randint(50304, (count,), device=DEVICE)).backward()
        optimizer.step()


def resumed_checkpoint():
    """Trains well, but on resuming loads 512 MiB of weights onto the GPU and keeps that second copy. Dies."""
    limit_memory(1.375)
    model = nn.Sequential(*(nn.Sequential(nn.Linear(4096, 4096, device=DEVICE), nn.ReLU()) for _ in range(8)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(20):
        train_step(model, optimizer, *batch(64, 4096))
    optimizer.zero_grad()
    file = io.BytesIO()
    torch.save({"model": model.state_dict(), "step": 20}, file)
    file.seek(0)
    checkpoint = torch.load(file)  # planted: resumed_checkpoint
    model.load_state_dict(checkpoint["model"])
    for _ in range(checkpoint["step"], 40):
        train_step(model, optimizer, *batch(64, 4096))


def retry_in_handler():
    """Retries in smaller pieces inside the except block, where the traceback still holds 1280 MiB. Dies."""
    limit_memory(1.75)
    up, down = nn.Linear(256, 4096).to(DEVICE), nn.Linear(4096, 16).to(DEVICE)

    @torch.no_grad()
    def classify(inputs):
        hidden = up(inputs)  # planted: retry_in_handler
        return down(F.gelu(hidden)).argmax(1).cpu()

    for size in [2048] * 30 + [81920]:
        inputs = torch.randn(size, 256, device=DEVICE)
        try:
            classes = classify(inputs)
        except torch.OutOfMemoryError:
            torch.cuda.empty_cache()
            classes = torch.cat([classify(piece) for piece in inputs.chunk(4)])
    print("classified:", len(classes))


def dense_adjacency():
    """Trains on small parts of a graph, then makes the whole graph's matrix dense, which asks for 13 GiB. Dies."""
    limit_memory(1.5)
    model = mlp(64, 256)
    optimizer = torch.optim.Adam(model.parameters())

    def neighbour_sums(nodes):
        edges = torch.randint(nodes, (2, 8 * nodes), device=DEVICE)
        adjacency = torch.zeros(nodes, nodes, device=DEVICE)  # planted: dense_adjacency
        adjacency[edges[0], edges[1]] = 1
        features, labels = batch(nodes, 64)
        return adjacency @ features, labels

    for _ in range(80):
        train_step(model, optimizer, *neighbour_sums(2000))
    with torch.no_grad():
        features, labels = neighbour_sums(60000)
        print("accuracy:", (model(features).argmax(1) == labels).float().mean().item())


def scheduled_collection():
    """Turns the garbage collector off and runs it every 50 steps, so batches pile up to 200 MiB and go again."""
    model = mlp(hidden=1024)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    gc.disable()
    for step in range(340):
        sample = Sample(torch.randn(1024, 1024, device=DEVICE))
        train_step(model, optimizer, sample.inputs, sample.annotation["labels"])
        if step % 50 == 49:
            gc.collect()
    gc.enable()


def bias_per_bucket():
    """Caches an attention bias for each of 16 padded lengths. Long texts are rare, so the last ones come late."""
    slopes = -(0.25 ** torch.arange(1, 5, device=DEVICE)).view(4, 1, 1)
    biases = {}
    for _ in range(600):
        length = 128 * min(16, 1 + int(random.expovariate(0.2)))
        if length not in biases:
            biases[length] = slopes * distances(length)
        attend(biases[length])


def hardest_batches():
    """Keeps the 40 batches with the highest loss so far. Each new one that is kept pushes out an old one."""
    model = mlp(hidden=2048)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    hardest = []
    for step in range(400):
        inputs, labels = batch(2048)
        heapq.heappush(hardest, (train_step(model, optimizer, inputs, labels), step, inputs))
        if len(hardest) > 40:
            heapq.heappop(hardest)
    print("hardest step:", max(hardest)[1])


def unrolled_simulation():
    """Learns through 150 steps of a simulation, three times. The graph rises to 900 MiB and goes in each backward."""
    force = nn.Linear(1024, 1024).to(DEVICE)
    optimizer = torch.optim.Adam(force.parameters())
    for _ in range(3):
        state = torch.randn(768, 1024, device=DEVICE)
        for _ in range(150):
            state = state + 0.01 * torch.tanh(force(state))
        optimizer.zero_grad()
        state.square().mean().backward()
        optimizer.step()


def losses_on_device():
    """Keeps an epoch's detached losses on the GPU to avoid waiting for it, and one mean for each epoch."""
    model = mlp(256, 1024)
    optimizer = torch.optim.AdamW(model.parameters())
    means = []
    for _ in range(3):
        losses = []
        for _ in range(200):
            inputs, labels = batch(512, 256)
            loss = F.cross_entropy(model(inputs), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
        means.append(torch.stack(losses).mean())
    print("losses:", torch.stack(means).tolist())


def tight_fit():
    """Filters ever larger volumes close to the limit, so the allocator often has to empty its cache and try again."""
    limit_memory(1.5)

    def contrast(depth):
        volume = torch.rand(depth, 1024, 1024, device=DEVICE)
        return volume.sqrt().mean().item()

    print("contrast:", max(contrast(depth) for depth in range(64, 177, 2)))


FAULTS = {
    "context_attribute": ("memory-growth", context_attribute),
    "stacked_hooks": ("memory-growth", stacked_hooks),
    "frame_backlog": ("memory-growth", frame_backlog),
    "kept_schedulers": ("memory-growth", kept_schedulers),
    "bias_per_length": ("memory-growth", bias_per_length),
    "cancelled_requests": ("memory-growth", cancelled_requests),
    "collector_off": ("memory-growth", collector_off),
    "dropped_teacher": ("fragmentation", dropped_teacher),
    "upcast_logits": ("out-of-memory", upcast_logits),
    "resumed_checkpoint": ("out-of-memory", resumed_checkpoint),
    "retry_in_handler": ("out-of-memory", retry_in_handler),
    "dense_adjacency": ("out-of-memory", dense_adjacency),
}
HEALTHY = {
    "scheduled_collection": scheduled_collection,
    "bias_per_bucket": bias_per_bucket,
    "hardest_batches": hardest_batches,
    "unrolled_simulation": unrolled_simulation,
    "losses_on_device": losses_on_device,
    "tight_fit": tight_fit,
}


if __name__ == "__main__":
    main(FAULTS, HEALTHY, __doc__)
