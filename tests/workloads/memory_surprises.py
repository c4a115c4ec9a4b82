"""A fifth set of small PyTorch programs with one memory fault each, and healthy ones that look as if they had one.

Usage: memory_surprises.py NAME | list

A trailing comment marks the lines that allocate the offending memory.
"""

import collections
import functools
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.nn.functional as F
from memory_faults import DEVICE, batch, limit_memory, main, mlp, train_step
from torch import nn


def update(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def denoising_trail():
    """An image service records each step of its sampler and never clears the record: 3 MiB a step. Finishes."""
    denoiser = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.SiLU(), nn.Conv2d(16, 3, 3, padding=1)).to(DEVICE)
    trail = []
    with torch.no_grad():
        for _ in range(12):
            images = torch.randn(4, 3, 256, 256, device=DEVICE)
            for _ in range(25):
                noise = denoiser(images)
                images = images - 0.04 * noise  # planted: denoising_trail
                trail.append(images)
            trail[-1].clamp(-1, 1).cpu()
    print("recorded:", len(trail))


def attached_forces():
    """Moves particles along forces that are computed with create_graph, as in training: 8.5 MiB a step. Dies."""
    limit_memory(1.25)
    potential = nn.Linear(256, 2048).to(DEVICE).eval()
    positions = torch.randn(512, 256, device=DEVICE, requires_grad=True)
    for _ in range(400):
        energy = torch.tanh(potential(positions)).sum()  # planted: attached_forces
        (slope,) = torch.autograd.grad(energy, positions, create_graph=True)  # planted: attached_forces
        positions = positions - 0.001 * slope  # planted: attached_forces
    print("energy:", energy.item())


def attached_bank():
    """Writes keys into a bank of fixed size without detaching them, so it holds each graph: 6 MiB a step. Finishes."""
    encoder = mlp(128, 1024)
    key_up, key_down = nn.Linear(1024, 2048).to(DEVICE), nn.Linear(2048, 128).to(DEVICE)
    optimizer = torch.optim.SGD(encoder.parameters(), lr=0.01)
    bank = torch.zeros(4096, 128, device=DEVICE)
    for step in range(170):
        queries = F.normalize(encoder(batch(512, 128)[0]))
        update(optimizer, (queries @ bank.detach().T).logsumexp(1).mean())
        views = torch.randn(512, 1024, device=DEVICE)  # planted: attached_bank
        hidden = F.relu(key_up(views))  # planted: attached_bank
        start = step % 8 * 512
        bank[start : start + 512] = key_down(hidden)


def retained_losses():
    """Two tasks call backward with retain_graph, and their losses are kept for a plot: 12 MiB a step. Dies."""
    limit_memory(1.5)
    trunk, classify, regress = nn.Linear(512, 2048), nn.Linear(2048, 512), nn.Linear(2048, 1)
    model = nn.ModuleList([trunk, classify, regress]).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters())
    curves = []
    for _ in range(400):
        inputs, labels = batch(1024, 512)  # planted: retained_losses
        shared = F.relu(trunk(inputs))  # planted: retained_losses
        class_loss = F.cross_entropy(classify(shared), labels)  # planted: retained_losses
        value_loss = F.mse_loss(regress(shared), inputs[:, :1])
        optimizer.zero_grad()
        class_loss.backward(retain_graph=True)
        value_loss.backward(retain_graph=True)
        optimizer.step()
        curves.append((class_loss, value_loss))


def heatmap_hooks():
    """Each request adds a hook for its heat map, and all the old hooks go on making theirs: 2 MiB each. Finishes."""
    features = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU())
    model = nn.Sequential(features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 10)).to(DEVICE).eval()

    @torch.no_grad()
    def explain(images):
        found = {}

        def record(module, inputs, output):
            found["heat"] = output.amax(1)  # planted: heatmap_hooks

        features.register_forward_hook(record)
        return model(images).argmax(1).tolist(), found["heat"].cpu()

    for _ in range(140):
        explain(torch.rand(8, 3, 256, 256, device=DEVICE))


def cycled_loader():
    """Repeats a loader with itertools.cycle, which saves every batch that it has handed out: 4 MiB a step. Dies."""
    limit_memory(1)
    model = mlp(hidden=1024)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    data = torch.randn(8192, 1024)

    def loader():
        for _ in range(2000):
            start = random.randrange(len(data) - 1024)
            yield data[start : start + 1024].to(DEVICE)  # planted: cycled_loader

    batches = itertools.cycle(loader())
    for _ in range(600):
        inputs = next(batches)
        train_step(model, optimizer, inputs, inputs.argmax(1))


class Recording:
    def __init__(self, seconds):
        self.samples = torch.randn(2, 48000 * seconds, device=DEVICE)  # planted: cached_method

    @functools.cache  # noqa: B019
    def loudness(self):
        return self.samples.square().mean().sqrt().item()


def cached_method():
    """A cache on a method remembers only numbers, but its keys are the recordings: about 5 MiB each. Finishes."""
    encoder = mlp(480, 1024).eval()
    with torch.no_grad():
        for _ in range(180):
            recording = Recording(random.randint(5, 24))
            encoder(recording.samples.view(-1, 480) / recording.loudness()).argmax(1).cpu()


def finished_futures():
    """A server keeps its futures to count the failures, and each holds its result: 4 MiB a request. Finishes."""
    model = mlp(hidden=2048).eval()

    @torch.no_grad()
    def embed(size):
        inputs, _ = batch(size)
        return model(inputs)  # planted: finished_futures

    futures = []
    with ThreadPoolExecutor(2) as pool:
        for _ in range(110):
            futures.extend(pool.submit(embed, 1024) for _ in range(2))
            for future in futures[-2:]:
                future.result().mean().item()
    print("failed:", sum(future.exception() is not None for future in futures))


def shared_history():
    """The key-value cache is not reset between conversations, so one tensor grows by 1 MiB a turn. Finishes."""
    limit_memory(1.75)
    project = nn.Linear(64, 64).to(DEVICE)
    cache = torch.zeros(2, 8, 8, 0, 64, device=DEVICE)

    def attend(query, keys, values):
        return ((query @ keys.transpose(2, 3) / 8).softmax(3) @ values).mean().item()

    with torch.no_grad():
        for _ in range(30):
            for _ in range(8):
                turn = project(torch.randn(2, 8, 8, 32, 64, device=DEVICE))
                cache = torch.cat([cache, turn], 3)  # planted: shared_history
                attend(turn[0, :, :, -1:], cache[0], cache[1])
    print("cached tokens:", cache.shape[3])


def graph_per_size():
    """Captures a CUDA graph with its own buffers for each exact batch size: about 6 MiB each. Finishes."""
    graphs = {}

    def capture(size):
        inputs = torch.zeros(size, 1024, device=DEVICE)  # planted: graph_per_size
        inputs.softmax(1)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            outputs = inputs.softmax(1)  # planted: graph_per_size
        return graph, inputs, outputs

    for _ in range(64):
        size = random.randrange(512, 1024)
        if size not in graphs:
            graphs[size] = capture(size)
        graph, inputs, outputs = graphs[size]
        for _ in range(4):
            inputs.copy_(batch(size)[0])
            graph.replay()
            outputs.max().item()
    print("graphs:", len(graphs))


def scene_codes():
    """Fits a code for each scene with one optimizer, which keeps the old codes and their state: 12 MiB each. Dies."""
    limit_memory(1.25)
    decoder = mlp(hidden=1024)
    optimizer = torch.optim.Adam(decoder.parameters())
    for _ in range(200):
        scene = torch.randn(1024, 1024, device=DEVICE)
        code = torch.zeros(1024, 1024, device=DEVICE, requires_grad=True)  # planted: scene_codes
        optimizer.add_param_group({"params": [code], "lr": 0.1})
        for _ in range(4):
            optimizer.zero_grad()
            F.mse_loss(decoder(code), scene).backward()
            optimizer.step()  # planted: scene_codes


def tracked_crops():
    """A tracker keeps a small crop for each new object, a view that holds the whole frame: 6 MiB each. Finishes."""
    detector = nn.Sequential(nn.AvgPool2d(40), nn.Conv2d(3, 1, 1)).to(DEVICE).eval()
    tracks = []
    with torch.inference_mode():
        for _ in range(700):
            frame = torch.randint(256, (3, 1080, 1920), dtype=torch.uint8, device=DEVICE)  # planted: tracked_crops
            row, column = divmod(detector(frame[None] / 255).argmax().item(), 48)
            if random.random() < 0.2:
                tracks.append(frame[:, 40 * row : 40 * row + 40, 40 * column : 40 * column + 40])
    print("objects:", len(tracks))


def state_after_validation():
    """A validation before training frees 1 GiB, and the optimizer's state of 128 MiB then lands in that block.

    The same validation is refused afterwards, though little is in use. Dies.
    """
    limit_memory(1.875)
    items = nn.Embedding(16384, 1024, device=DEVICE)
    optimizer = torch.optim.Adam(items.parameters())

    @torch.no_grad()
    def validate():
        return (items.weight @ items.weight.T).mean().item()

    print("similarity before:", validate())
    for _ in range(60):
        left, right = torch.randint(16384, (2, 1024), device=DEVICE)
        F.mse_loss(items(left), items(right)).backward()
        optimizer.step()  # planted: state_after_validation
        optimizer.zero_grad()
    torch.cuda.empty_cache()
    print("similarity after:", validate())


def pooled_passages():
    """Token vectors of 768 KiB and pooled ones of 256 KiB share small segments, and only the first are freed.

    After that 768 MiB is refused with 1152 MiB unused. Dies.
    """
    limit_memory(1.875)
    passages, pooled = [], []
    for _ in range(1536):
        passages.append(torch.randn(768, 256, device=DEVICE))
        pooled.append(passages[-1].view(256, 3, 256).mean(1))  # planted: pooled_passages
    print("largest value:", max(passage.max().item() for passage in passages))
    passages.clear()
    torch.cuda.empty_cache()
    scores = torch.zeros(len(pooled), 256, 512, device=DEVICE)
    queries = torch.randn(256, 512, device=DEVICE)
    for index, vectors in enumerate(pooled):
        scores[index] = vectors @ queries


def column_of_predictions():
    """Subtracts a row of targets from a column of predictions, which for the test set asks for 37 GiB. Dies."""
    limit_memory(1.5)
    model = nn.Sequential(nn.Linear(32, 128), nn.ReLU(), nn.Linear(128, 1)).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters())

    def mean_error(rows):
        features = torch.randn(rows, 32, device=DEVICE)
        predictions, targets = model(features), features.sum(1)
        errors = predictions - targets  # planted: column_of_predictions
        return errors.square().mean()

    for _ in range(150):
        update(optimizer, mean_error(256))
    with torch.no_grad():
        print("test error:", mean_error(100000).item())


def whole_photograph():
    """Trains on small patches, then restores a photograph in one piece, whose first feature map needs 4 GiB. Dies."""
    limit_memory(1.75)
    widen, narrow = nn.Conv2d(3, 64, 3, padding=1).to(DEVICE), nn.Conv2d(64, 3, 3, padding=1).to(DEVICE)
    optimizer = torch.optim.Adam([*widen.parameters(), *narrow.parameters()])

    def restore(images):
        features = widen(images)  # planted: whole_photograph
        return narrow(F.relu(features))

    for _ in range(60):
        patches = torch.rand(16, 3, 64, 64, device=DEVICE)
        update(optimizer, F.l1_loss(restore(patches + 0.1 * torch.randn_like(patches)), patches))
    with torch.no_grad():
        print("brightness:", restore(torch.rand(1, 3, 4096, 4096, device=DEVICE)).mean().item())


def swapped_model():
    """A server loads a new version of its 960 MiB model while the variable still holds the old one. Dies."""
    limit_memory(1.5)

    def load():
        layers = [nn.Linear(4096, 4096, device=DEVICE) for _ in range(15)]  # planted: swapped_model
        return nn.Sequential(*layers).eval()

    with torch.no_grad():
        for _ in range(2):
            model = load()
            for _ in range(60):
                model(batch(32, 4096)[0]).argmax(1).tolist()


def unfrozen_backbone():
    """Only the head is trained, but eval does not freeze the backbone, whose gradients need 896 MiB more. Dies."""
    limit_memory(1.5)
    backbone = nn.Sequential(*(nn.Sequential(nn.Linear(4096, 4096, device=DEVICE), nn.ReLU()) for _ in range(14)))
    backbone.eval()
    head = nn.Linear(4096, 10, device=DEVICE)
    optimizer = torch.optim.AdamW(head.parameters())
    for _ in range(50):
        inputs, labels = batch(64, 4096)
        loss = F.cross_entropy(head(backbone(inputs)), labels % 10)
        optimizer.zero_grad()
        loss.backward()  # planted: unfrozen_backbone
        optimizer.step()


def wide_beams():
    """A beam search copies the encoder's cache for each beam, and 12 beams need 192 MiB in each of 12 layers. Dies."""
    limit_memory(1.75)
    layers = nn.ModuleList(nn.Linear(256, 256) for _ in range(12)).to(DEVICE)

    @torch.no_grad()
    def translate(beams):
        source = torch.randn(16, 1024, 256, device=DEVICE)
        caches = []
        for layer in layers:
            keys = layer(source)
            caches.append(keys.repeat_interleave(beams, 0))  # planted: wide_beams
        state = torch.randn(16 * beams, 1, 256, device=DEVICE)
        for cache in caches:
            state = state + (state @ cache.transpose(1, 2) / 16).softmax(2) @ cache
        return state.argmax(2).tolist()

    for beams in [1, 2, 1, 1] * 6 + [12]:
        translate(beams)


def ranking_with_grad():
    """Ranks candidates without no_grad, so a long list keeps 192 MiB of activations in each of 16 layers. Dies."""
    limit_memory(1.75)
    layers = nn.ModuleList(nn.Linear(512, 512) for _ in range(16)).to(DEVICE).eval()

    def rank(candidates):
        hidden = torch.randn(candidates, 128, 512, device=DEVICE)
        for layer in layers:
            hidden = hidden + F.gelu(layer(hidden))  # planted: ranking_with_grad
        return hidden[:, 0].mean(1).argsort().tolist()

    for candidates in [random.randint(8, 32) for _ in range(40)] + [384]:
        rank(candidates)


def curvature_history():
    """Fits an image with L-BFGS, whose history grows by 8 MiB an iteration until it holds 40 of them."""
    target = torch.rand(1024, 1024, device=DEVICE)
    weights = torch.logspace(-4, 0, 1024, device=DEVICE)
    image = torch.zeros_like(target, requires_grad=True)
    optimizer = torch.optim.LBFGS([image], lr=0.5, max_iter=4, history_size=40)

    def closure():
        optimizer.zero_grad()
        loss = (weights * (image - target).square()).sum()
        loss.backward()
        return loss

    for _ in range(35):
        loss = optimizer.step(closure)
    print("loss:", loss.item())


def rush_hour():
    """Requests come faster than they are served for 150 steps, up to 600 MiB, and then the queue drains."""
    model = mlp(hidden=1024).eval()
    waiting = collections.deque()
    with torch.no_grad():
        for arrivals in [2] * 30 + [3] * 150 + [1] * 150 + [2] * 30:
            waiting.extend(batch(1024)[0] for _ in range(arrivals))
            for _ in range(2):
                model(waiting.popleft()).mean().item()
    print("waiting:", len(waiting))


def removed_hooks():
    """Adds hooks in each step to match a teacher's activations, and removes them again."""
    teacher, student = (nn.Sequential(*(mlp(512, 1024) for _ in range(6))) for _ in range(2))
    teacher.requires_grad_(False)
    optimizer = torch.optim.AdamW(student.parameters())

    def activations(model, inputs):
        seen = []
        handles = [block.register_forward_hook(lambda module, _, output: seen.append(output)) for block in model]
        model(inputs)
        for handle in handles:
            handle.remove()
        return seen

    for _ in range(150):
        inputs, _ = batch(2048, 512)
        update(optimizer, sum(map(F.mse_loss, activations(student, inputs), activations(teacher, inputs))))


def densified_points():
    """Adds points to a scene every 15 steps, with a new optimizer each time, until it has as many as it may."""
    limit_memory(1.5)
    points = torch.randn(65536, 16, device=DEVICE, requires_grad=True)
    optimizer = torch.optim.Adam([points])
    for step in range(400):
        update(optimizer, (points.norm(dim=1) - 1).square().mean())
        if step % 15 == 14 and len(points) < 524288:
            points = torch.cat([points.detach(), torch.randn(65536, 16, device=DEVICE)]).requires_grad_()
            optimizer = torch.optim.Adam([points])
    print("points:", len(points))


def offloaded_stages():
    """Three stages of 256 MiB do not fit together, so each comes to the GPU for its turn and then leaves."""
    limit_memory(0.5)
    stages = [nn.Sequential(*(nn.Linear(4096, 4096, device=DEVICE) for _ in range(4))).cpu() for _ in range(3)]
    with torch.no_grad():
        for _ in range(3):
            hidden, _ = batch(32, 4096)
            for stage in stages:
                stage.to(DEVICE)
                for _ in range(20):
                    hidden = torch.tanh(stage(hidden))
                stage.cpu()
            print("mean:", hidden.mean().item())


FAULTS = {
    "denoising_trail": ("memory-growth", denoising_trail),
    "attached_forces": ("memory-growth", attached_forces),
    "attached_bank": ("memory-growth", attached_bank),
    "retained_losses": ("memory-growth", retained_losses),
    "heatmap_hooks": ("memory-growth", heatmap_hooks),
    "cycled_loader": ("memory-growth", cycled_loader),
    "cached_method": ("memory-growth", cached_method),
    "finished_futures": ("memory-growth", finished_futures),
    "shared_history": ("memory-growth", shared_history),
    "graph_per_size": ("memory-growth", graph_per_size),
    "scene_codes": ("memory-growth", scene_codes),
    "tracked_crops": ("memory-growth", tracked_crops),
    "state_after_validation": ("fragmentation", state_after_validation),
    "pooled_passages": ("fragmentation", pooled_passages),
    "column_of_predictions": ("out-of-memory", column_of_predictions),
    "whole_photograph": ("out-of-memory", whole_photograph),
    "swapped_model": ("out-of-memory", swapped_model),
    "unfrozen_backbone": ("out-of-memory", unfrozen_backbone),
    "wide_beams": ("out-of-memory", wide_beams),
    "ranking_with_grad": ("out-of-memory", ranking_with_grad),
}
HEALTHY = {
    "curvature_history": curvature_history,
    "rush_hour": rush_hour,
    "removed_hooks": removed_hooks,
    "densified_points": densified_points,
    "offloaded_stages": offloaded_stages,
}


if __name__ == "__main__":
    main(FAULTS, HEALTHY, __doc__)
