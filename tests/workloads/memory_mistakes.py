"""A second set of small PyTorch programs with one memory fault each, and healthy ones that look as if they had one.

Usage: memory_mistakes.py NAME | list

A trailing comment marks the lines that a profiler should name.
"""

import collections
import random

import torch
import torch.nn.functional as F
from memory_faults import DEVICE, batch, limit_memory, main, mlp, train_step
from torch import nn


def update(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def undetached_state():
    """Runs a recurrent model over a stream and never detaches its state: 4 MiB a step. Dies."""
    limit_memory(1)
    project, recur = nn.Linear(1024, 1024).to(DEVICE), nn.Linear(1024, 1024).to(DEVICE)
    state = torch.zeros(512, 1024, device=DEVICE)
    for _ in range(600):
        readings = torch.randn(512, 1024, device=DEVICE)  # planted: undetached_state
        state = torch.tanh(project(readings) + recur(state))  # planted: undetached_state
        state.abs().max().item()


def validation_with_grad():
    """Trains, then sums validation losses without no_grad: 20 MiB a batch. Dies."""
    limit_memory(2)
    body, head = nn.Linear(256, 4096).to(DEVICE), nn.Linear(4096, 768).to(DEVICE)
    model = nn.Sequential(body, nn.ReLU(), head)
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(60):
        train_step(model, optimizer, *batch(1024, 256))
    model.eval()
    total = 0
    for _ in range(250):
        inputs, labels = batch(1024, 256)  # planted: validation_with_grad
        hidden = F.relu(body(inputs))  # planted: validation_with_grad
        total = total + F.cross_entropy(head(hidden), labels)  # planted: validation_with_grad
    print("validation loss:", total.item() / 250)


def running_variance():
    """Keeps a moving average of feature variance that is still attached to the graph: 8 MiB a step. Finishes."""
    body, head = nn.Linear(1024, 1024).to(DEVICE), nn.Linear(1024, 1024).to(DEVICE)
    optimizer = torch.optim.SGD([*body.parameters(), *head.parameters()], lr=0.01)
    variance = torch.ones(1024, device=DEVICE)
    for _ in range(150):
        inputs, labels = batch(2048)
        features = body(inputs)  # planted: running_variance
        variance = 0.99 * variance + 0.01 * features.var(0)
        update(optimizer, F.cross_entropy(head(F.relu(features)), labels))
    print("variance:", variance.mean().item())


def weight_snapshots():
    """Copies the weights on the GPU every fifth step to average them at the end: 16 MiB a copy. Finishes."""
    model = mlp(hidden=2048)
    optimizer = torch.optim.AdamW(model.parameters())
    snapshots = []
    for step in range(400):
        train_step(model, optimizer, *batch(256))
        if step % 5 == 4:
            snapshots.append({k: v.clone() for k, v in model.state_dict().items()})  # planted: weight_snapshots
    model.load_state_dict({k: sum(s[k] for s in snapshots) / len(snapshots) for k in snapshots[0]})


def saliency_log():
    """A backward hook logs a whole saliency map where a number was meant: 6 MiB a step. Dies."""
    limit_memory(1.25)
    model = mlp(hidden=2048)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    log = collections.defaultdict(list)

    def record(module, grad_input, grad_output):
        log["saliency"].append(grad_output[0].abs())  # planted: saliency_log

    model[1].register_full_backward_hook(record)
    for _ in range(500):
        train_step(model, optimizer, *batch(768))


def endless_replay():
    """An agent's replay buffer lives on the GPU and has no capacity: 1.7 MiB a step. Finishes."""
    policy = nn.Sequential(nn.Flatten(), nn.Linear(4 * 84 * 84, 64), nn.ReLU(), nn.Linear(64, 6)).to(DEVICE)
    optimizer = torch.optim.Adam(policy.parameters(), lr=1e-4)
    replay = []
    for _ in range(400):
        frames = torch.randint(256, (64, 4, 84, 84), dtype=torch.uint8, device=DEVICE)  # planted: endless_replay
        replay.append((frames, random.random()))
        sample, reward = random.choice(replay)
        update(optimizer, (policy(sample / 255).amax(1) - reward).square().mean())


def saved_exceptions():
    """A server keeps the errors of bad requests, whose tracebacks hold the inputs: 12 MiB an error. Finishes."""
    model = mlp(hidden=1024).eval()

    @torch.no_grad()
    def serve(top):
        inputs = torch.randn(3072, 1024, device=DEVICE)  # planted: saved_exceptions
        if top < 1:
            raise ValueError("top must be positive")
        return model(inputs).topk(top).indices.cpu()

    errors = []
    for _ in range(300):
        try:
            serve(random.choice([0, 1, 3, 5]))
        except ValueError as error:
            errors.append(error)
    print("rejected:", len(errors))


def tensor_keys():
    """Stores the latest predictions of 16 shards under tensor keys, which never match: 0.5 MiB a step. Finishes."""
    model = mlp(512, 2048)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    latest = {}
    for _ in range(40):
        for shard in torch.randperm(16):
            inputs, labels = batch(256, 512)
            logits = model(inputs)
            update(optimizer, F.cross_entropy(logits, labels))
            latest[shard] = logits.detach().softmax(1)  # planted: tensor_keys
    print("shards:", len(latest))


def idle_sessions():
    """Every fifth chat session stays open and holds its segment: 640 MiB is refused with 1280 MiB unused. Dies."""
    limit_memory(2)
    caches = [torch.zeros(2, 8, 512, 128, device=DEVICE) for _ in range(400)]  # planted: idle_sessions
    for _ in range(3):
        for cache in caches:
            cache.add_(1)
    caches = caches[4::5]
    long_context = torch.zeros(2, 8, 81920, 128, device=DEVICE)
    print(len(caches), long_context.sum().item())


def thumbnails_between_scans():
    """Thumbnails end up between scans in one freed block: 768 MiB is refused with 1344 MiB unused. Dies."""
    limit_memory(2)
    calibration = torch.rand(384, 1024, 1024, device=DEVICE)
    offset = calibration[0, 0].mean().item()
    del calibration
    scans, thumbnails = [], []
    for _ in range(48):
        scans.append(torch.rand(1, 4, 1024, 1024, device=DEVICE).sub_(offset))
        thumbnails.append(F.avg_pool2d(scans[-1], 2))  # planted: thumbnails_between_scans
    scans.clear()
    volume = torch.zeros(192, 1024, 1024, device=DEVICE)
    print(len(thumbnails), volume.sum().item())


def long_document():
    """Attention written out by hand meets one long document and asks for 8 GiB of scores. Dies."""
    limit_memory(3)
    project = nn.Linear(512, 3 * 512).to(DEVICE)
    with torch.no_grad():
        for length in [512, 384, 640, 256] * 10 + [16384]:
            tokens = torch.randn(length, 512, device=DEVICE)
            query, key, value = project(tokens).view(length, 3, 8, 64).permute(1, 2, 0, 3)
            scores = (query / 8) @ key.transpose(1, 2)  # planted: long_document
            (scores.softmax(-1) @ value).mean().item()


def deep_activations():
    """A dry run fits, but at the real batch size 48 layers keep 64 MiB of activations each. Dies."""
    limit_memory(2)
    layers = nn.ModuleList(nn.Linear(1024, 1024) for _ in range(48)).to(DEVICE)
    optimizer = torch.optim.SGD(layers.parameters(), lr=0.01)
    for size in [64] * 5 + [16384]:
        optimizer.zero_grad()
        hidden, labels = batch(size)
        for layer in layers:
            hidden = F.relu(layer(hidden))  # planted: deep_activations
        F.cross_entropy(hidden, labels).backward()
        optimizer.step()


def truncated_backprop():
    """Keeps a recurrent graph for 40 steps at a time, then learns from it and detaches the state."""
    cell = nn.GRUCell(256, 512).to(DEVICE)
    optimizer = torch.optim.Adam(cell.parameters())
    state, loss = torch.zeros(512, 512, device=DEVICE), 0
    for step in range(480):
        state = cell(torch.randn(512, 256, device=DEVICE), state)
        loss = loss + state.square().mean()
        if step % 40 == 39:
            update(optimizer, loss)
            state, loss = state.detach(), 0


def negatives_queue():
    """A queue of contrastive negatives fills for the first third of the run and then stays at 480 MiB."""
    encoder = mlp(hidden=2048)
    optimizer = torch.optim.SGD(encoder.parameters(), lr=0.01)
    queue = collections.deque(maxlen=120)
    for _ in range(360):
        keys = F.normalize(encoder(batch(1024)[0]))
        queue.append(keys.detach())
        update(optimizer, (keys @ random.choice(queue).T).logsumexp(1).mean())


def accumulate_and_save():
    """Accumulates gradients, averages the weights in place and keeps every checkpoint on the CPU."""
    model = mlp(hidden=2048)
    optimizer = torch.optim.AdamW(model.parameters())
    average = [p.detach().clone() for p in model.parameters()]
    checkpoints = []
    for step in range(60):
        optimizer.zero_grad()
        for _ in range(8):
            inputs, labels = batch(512)
            (F.cross_entropy(model(inputs), labels) / 8).backward()
        optimizer.step()
        for index, parameter in enumerate(model.parameters()):
            average[index].lerp_(parameter.detach(), 0.01)
        if step % 6 == 5:
            checkpoints.append({k: v.cpu() for k, v in model.state_dict().items()})


def batch_ramp():
    """Raises the batch size in stages, so that each stage's peak is higher than the last."""
    model = mlp(hidden=2048)
    optimizer = torch.optim.AdamW(model.parameters())
    for size in range(512, 6145, 512):
        for _ in range(15):
            train_step(model, optimizer, *batch(size))


def width_sweep():
    """Trains ever wider models in turn, evaluates each and keeps only its score."""

    def trial(hidden):
        model = mlp(hidden=hidden)
        optimizer = torch.optim.AdamW(model.parameters())
        for _ in range(30):
            train_step(model, optimizer, *batch(512))
        with torch.no_grad():
            logits = [model(batch(1024)[0]) for _ in range(20)]
            return torch.cat(logits).softmax(1).amax(1).mean().item()

    scores = {hidden: trial(hidden) for hidden in range(1024, 8193, 1024)}
    print("best width:", max(scores, key=scores.get))


FAULTS = {
    "undetached_state": ("memory-growth", undetached_state),
    "validation_with_grad": ("memory-growth", validation_with_grad),
    "running_variance": ("memory-growth", running_variance),
    "weight_snapshots": ("memory-growth", weight_snapshots),
    "saliency_log": ("memory-growth", saliency_log),
    "endless_replay": ("memory-growth", endless_replay),
    "saved_exceptions": ("memory-growth", saved_exceptions),
    "tensor_keys": ("memory-growth", tensor_keys),
    "idle_sessions": ("fragmentation", idle_sessions),
    "thumbnails_between_scans": ("fragmentation", thumbnails_between_scans),
    "long_document": ("out-of-memory", long_document),
    "deep_activations": ("out-of-memory", deep_activations),
}
HEALTHY = {
    "truncated_backprop": truncated_backprop,
    "negatives_queue": negatives_queue,
    "accumulate_and_save": accumulate_and_save,
    "batch_ramp": batch_ramp,
    "width_sweep": width_sweep,
}


if __name__ == "__main__":
    main(FAULTS, HEALTHY, __doc__)
