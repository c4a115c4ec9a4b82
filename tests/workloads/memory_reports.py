"""PyTorch programs modelled on memory mistakes that people report, and healthy ones that look suspicious.

Usage: memory_reports.py NAME | list

A trailing comment marks the lines that allocate the offending memory.
"""

import collections
import random

import torch
import torch.nn.functional as F
from memory_faults import DEVICE, batch, limit_memory, main, mlp, train_step
from torch import nn


def center_average():
    """Updates a moving average of features without no_grad, which keeps their graphs: 6 MiB a step. Finishes."""
    model, probe = mlp(), nn.Linear(1024, 2048).to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    center = torch.zeros(2048, device=DEVICE)
    for _ in range(150):
        train_step(model, optimizer, *batch(256))
        views = torch.randn(512, 1024, device=DEVICE)  # planted: center_average
        features = torch.tanh(probe(views))  # planted: center_average
        center = 0.99 * center + 0.01 * features.mean(0)
    print("center:", center.norm().item())


def stream_state():
    """Carries a recurrent state through a stream and never detaches it: 9 MiB a step. Dies."""
    limit_memory(1.5)
    cell = nn.Linear(2048 + 512, 2048).to(DEVICE)
    state = torch.zeros(512, 2048, device=DEVICE)
    for _ in range(300):
        frame = torch.randn(512, 512, device=DEVICE)
        joined = torch.cat([frame, state], 1)  # planted: stream_state
        state = torch.tanh(cell(joined))  # planted: stream_state
        if state.abs().mean().item() > 0.99:
            print("saturated")


def validation_total():
    """Trains, then sums validation losses without no_grad: 24 MiB a batch. Dies."""
    limit_memory(2)
    encoder, head = nn.Linear(1024, 4096).to(DEVICE), nn.Linear(4096, 1024).to(DEVICE)
    model = nn.Sequential(encoder, nn.ReLU(), head)
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(40):
        train_step(model, optimizer, *batch(1024))
    model.eval()
    total = 0
    for _ in range(140):
        inputs, labels = batch(1024)  # planted: validation_total
        hidden = F.relu(encoder(inputs))  # planted: validation_total
        total += F.cross_entropy(head(hidden), labels)  # planted: validation_total
    print("validation loss:", total.item() / 140)


def weight_history():
    """Copies the weights on the GPU every tenth step, to average them later: 32 MiB a copy. Finishes."""
    model = mlp()
    optimizer = torch.optim.AdamW(model.parameters())
    history = []
    for step in range(300):
        train_step(model, optimizer, *batch(256))
        if step % 10 == 9:
            history.append({key: value.clone() for key, value in model.state_dict().items()})  # planted: weight_history
    model.load_state_dict({key: sum(saved[key] for saved in history[-3:]) / 3 for key in history[0]})


def saliency_logger():
    """Leaves on a backward hook that records a map for each step: 2 MiB a step. Finishes."""
    model = mlp()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    maps = []

    def record(module, input_gradients, output_gradients):
        maps.append(input_gradients[0].abs())  # planted: saliency_logger

    model[2].register_full_backward_hook(record)
    for _ in range(250):
        train_step(model, optimizer, *batch(128))
    print("saliency:", maps[-1].mean().item())


def replay_frames():
    """Stores every observation of an agent in a queue that has no limit: 6 MiB a step. Dies."""
    limit_memory(1)
    policy = nn.Sequential(nn.AvgPool2d(8), nn.Flatten(), nn.Linear(768, 8)).to(DEVICE)
    optimizer = torch.optim.Adam(policy.parameters())
    replay = collections.deque()
    for _ in range(320):
        frames = torch.rand(32, 3, 128, 128, device=DEVICE)  # planted: replay_frames
        with torch.no_grad():
            actions = policy(frames).argmax(1)
        replay.append((frames, actions))
        train_step(policy, optimizer, *random.choice(replay))


def error_archive():
    """Keeps the exceptions of rejected requests, whose tracebacks hold a tensor: 12 MiB each. Finishes."""
    model = mlp().eval()
    errors = []

    @torch.no_grad()
    def serve(length):
        tokens = torch.randn(3072, 1024, device=DEVICE)  # planted: error_archive
        if length > len(tokens):
            raise ValueError("the request is too long")
        return model(tokens[:length]).mean().item()

    for _ in range(240):
        try:
            serve(random.choice([512, 1024, 2048, 4096]))
        except ValueError as error:
            errors.append(error)
    print("rejected:", len(errors))


def confidence_log():
    """Logs a detached score for each token without moving it to the CPU: 128 KiB a step. Finishes."""
    model = nn.Sequential(nn.Embedding(256, 64), nn.Linear(64, 256)).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters())
    log = collections.defaultdict(list)
    for _ in range(800):
        tokens = torch.randint(256, (32768,), device=DEVICE)
        logits = model(tokens)
        loss = F.cross_entropy(logits, tokens.roll(-1))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        log["loss"].append(loss.item())
        log["confidence"].append(logits.detach().amax(1))  # planted: confidence_log
    print("loss:", log["loss"][-1])


def shard_tables():
    """Puts 36 MiB tables in 28 freed blocks of 64 MiB, then needs 512 MiB with 784 MiB unused. Dies."""
    limit_memory(2)
    shards = [torch.rand(16384, 1024, device=DEVICE) for _ in range(28)]
    scales = [shard.max().item() for shard in shards]
    del shards
    tables = [torch.full((9216, 1024), scale, device=DEVICE) for scale in scales]  # planted: shard_tables
    results = torch.zeros(131072, 1024, device=DEVICE)
    for table in tables:
        results[: len(table)] += table


def document_attention():
    """Pads a batch to one very long document, whose attention scores need 8 GiB. Dies."""
    limit_memory(3)
    project = nn.Linear(64, 64).to(DEVICE)
    optimizer = torch.optim.Adam(project.parameters())
    for length in [random.randrange(128, 512) for _ in range(50)] + [8192]:
        tokens = torch.randn(4, 8, length, 64, device=DEVICE)
        scores = project(tokens) @ tokens.transpose(2, 3)  # planted: document_attention
        loss = F.mse_loss((scores / 8).softmax(3) @ tokens, tokens)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def tower_activations():
    """Trains 24 layers on a batch so large that each layer keeps 256 MiB for the backward pass. Dies."""
    limit_memory(3)
    layers = nn.ModuleList(nn.Linear(1024, 1024) for _ in range(24)).to(DEVICE)
    optimizer = torch.optim.SGD(layers.parameters(), lr=0.01)
    for _ in range(5):
        hidden, labels = batch(65536)
        for layer in layers:
            hidden = torch.relu(layer(hidden))  # planted: tower_activations
        optimizer.zero_grad()
        F.cross_entropy(hidden, labels).backward()
        optimizer.step()


def corpus_upload():
    """Puts a whole 1.75 GiB data set on the GPU, which leaves too little for an ordinary training step. Dies."""
    limit_memory(2)
    corpus = torch.randn(458752, 1024, device=DEVICE)  # planted: corpus_upload
    model = mlp()
    optimizer = torch.optim.AdamW(model.parameters())
    for inputs in corpus.split(8192):
        train_step(model, optimizer, inputs, inputs.argmax(1))


def negatives_queue():
    """Trains against a queue of earlier keys, which stops growing after 48 of 300 steps."""
    model = mlp()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    queue = collections.deque(maxlen=48)
    for _ in range(300):
        keys = F.normalize(model(batch(512)[0]))
        queue.append(keys.detach().clone())
        loss = (keys @ random.choice(queue).T).logsumexp(1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def sequence_windows():
    """Builds a recurrent graph over 40 steps at a time, then trains on it and detaches the state."""
    limit_memory(1.5)
    cell = nn.GRUCell(256, 1024).to(DEVICE)
    optimizer = torch.optim.Adam(cell.parameters())
    state, loss = torch.zeros(256, 1024, device=DEVICE), 0
    for step in range(315):
        state = cell(torch.randn(256, 256, device=DEVICE), state)
        loss = loss + state.square().mean()
        if step % 40 == 39:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            state, loss = state.detach(), 0


def checkpoint_shelf():
    """Accumulates gradients over batches of varying size, evaluates, and keeps every checkpoint on the CPU."""
    model = mlp()
    optimizer = torch.optim.AdamW(model.parameters())
    shelf = []
    for step in range(240):
        inputs, labels = batch(random.randrange(128, 2048))
        (F.cross_entropy(model(inputs), labels) / 4).backward()
        if step % 4 == 3:
            optimizer.step()
            optimizer.zero_grad()
        if step % 40 == 39:
            with torch.no_grad():
                score = torch.cat([model(batch(2048)[0]) for _ in range(8)]).std().item()
            shelf.append((score, {key: value.cpu() for key, value in model.state_dict().items()}))


def layer_thaw():
    """Unfreezes one more of six blocks every 30 steps, so gradients and optimizer state rise and then level off."""
    model = nn.Sequential(*(mlp(hidden=2048) for _ in range(6))).requires_grad_(False)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    frozen = list(model)
    for step in range(240):
        if step % 30 == 0 and frozen:
            frozen.pop().requires_grad_(True)
        train_step(model, optimizer, *batch(256))


FAULTS = {
    "center_average": ("memory-growth", center_average),
    "stream_state": ("memory-growth", stream_state),
    "validation_total": ("memory-growth", validation_total),
    "weight_history": ("memory-growth", weight_history),
    "saliency_logger": ("memory-growth", saliency_logger),
    "replay_frames": ("memory-growth", replay_frames),
    "error_archive": ("memory-growth", error_archive),
    "confidence_log": ("memory-growth", confidence_log),
    "shard_tables": ("fragmentation", shard_tables),
    "document_attention": ("out-of-memory", document_attention),
    "tower_activations": ("out-of-memory", tower_activations),
    "corpus_upload": ("out-of-memory", corpus_upload),
}
HEALTHY = {
    "negatives_queue": negatives_queue,
    "sequence_windows": sequence_windows,
    "checkpoint_shelf": checkpoint_shelf,
    "layer_thaw": layer_thaw,
}


if __name__ == "__main__":
    main(FAULTS, HEALTHY, __doc__)
