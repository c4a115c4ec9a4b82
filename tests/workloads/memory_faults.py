"""Small PyTorch programs with one memory fault each, and healthy ones that look as if they had one.

Usage: memory_faults.py NAME | list

A trailing comment marks the lines that a profiler should name.
"""

import collections
import functools
import json
import random
import sys

import torch
import torch.nn.functional as F
from torch import nn

DEVICE = "cuda"


def limit_memory(gib):
    torch.cuda.set_per_process_memory_fraction(gib * 2**30 / torch.cuda.get_device_properties(0).total_memory)


def mlp(width=1024, hidden=4096):
    return nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)).to(DEVICE)


def batch(size, width=1024):
    return torch.randn(size, width, device=DEVICE), torch.randint(width, (size,), device=DEVICE)


def train_step(model, optimizer, inputs, labels):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(inputs), labels)
    loss.backward()
    optimizer.step()
    return loss.item()


def kept_outputs():
    """Segments images and keeps all the logits on the GPU: 8 MiB a step. Finishes."""
    from torchvision.models.segmentation import lraspp_mobilenet_v3_large

    model = lraspp_mobilenet_v3_large(weights=None, weights_backbone=None).to(DEVICE).eval()
    results = []
    with torch.no_grad():
        for _ in range(150):
            images = torch.randn(2, 3, 224, 224, device=DEVICE)
            logits = model(images)["out"]  # planted: kept_outputs
            results.append(logits)
    print("background:", sum((logits.argmax(1) == 0).sum().item() for logits in results))


def kept_graph():
    """Validates without no_grad and sums the losses, so every graph stays: 18 MiB a step. Dies."""
    limit_memory(3)
    model = mlp().eval()
    inputs, labels = batch(8192)
    total = 0
    for step in range(400):
        rows = slice(step % 16 * 512, (step % 16 + 1) * 512)
        logits = model(inputs[rows])  # planted: kept_graph
        loss = F.cross_entropy(logits, labels[rows])  # planted: kept_graph
        total += loss
    print("loss:", total.item() / 400)


class FeedForward(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(1024, 4096)
        self.activation = nn.GELU()
        self.down = nn.Linear(4096, 1024)

    def forward(self, inputs):
        hidden = self.up(inputs)
        hidden = self.activation(hidden)  # planted: forgotten_hook
        return self.down(hidden)


def forgotten_hook():
    """A hook for one look at the activations stays on during training: 16 MiB a step. Dies."""
    limit_memory(2.5)
    model = FeedForward().to(DEVICE)
    seen = []
    model.activation.register_forward_hook(lambda module, inputs, output: seen.append(output.detach()))
    model(batch(1024)[0])
    print("mean activation:", seen[0].mean().item())
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(400):
        train_step(model, optimizer, *batch(1024))


def kept_view():
    """Keeps the first token of each text, a view that holds the whole hidden state: 2 MiB a step. Finishes."""
    from transformers import BertConfig, BertModel

    config = BertConfig(hidden_size=256, num_hidden_layers=2, num_attention_heads=4, intermediate_size=1024)
    model = BertModel(config).to(DEVICE).eval()
    embeddings = []
    with torch.inference_mode():
        for _ in range(200):
            tokens = torch.randint(1, config.vocab_size, (16, 128), device=DEVICE)
            hidden = model(input_ids=tokens).last_hidden_state  # planted: kept_view
            embeddings.append(hidden[:, 0])
    print("embeddings:", torch.cat(embeddings).shape)


def kept_gradients():
    """Logs the gradients of every tenth step and leaves them on the GPU: 32 MiB each time. Finishes."""
    model = mlp()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    history = {}
    for step in range(300):
        inputs, labels = batch(256)
        optimizer.zero_grad()
        loss = F.cross_entropy(model(inputs), labels)
        loss.backward()  # planted: kept_gradients
        optimizer.step()
        if step % 10 == 0:
            history[step] = {name: parameter.grad for name, parameter in model.named_parameters()}
    print("logged:", len(history))


def slow_metric():
    """A metric that is never reset keeps the top predictions: only 80 KiB a step. Finishes."""
    model = mlp(256, 1024)
    optimizer = torch.optim.AdamW(model.parameters())
    predictions = []
    for _ in range(400):
        inputs, labels = batch(2048, 256)
        logits = model(inputs)
        F.cross_entropy(logits, labels).backward()
        optimizer.step()
        optimizer.zero_grad()
        best = logits.detach().topk(5).indices  # planted: slow_metric
        predictions.append(best)
    print("batches:", len(predictions))


def growing_bank():
    """A bank of negatives is cut along the wrong axis, so one tensor grows by 128 KiB a step. Finishes."""
    model = mlp(128, 1024)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    bank = torch.randn(1024, 128, device=DEVICE)
    for _ in range(300):
        features = F.normalize(model(torch.randn(256, 128, device=DEVICE)))
        negatives = bank[torch.randint(len(bank), (1024,), device=DEVICE)]
        (features @ negatives.T).logsumexp(1).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        bank = torch.cat([features.detach(), bank])[:, :1024]  # planted: growing_bank
    print("bank:", bank.shape)


def cache_never_hits():
    """Caches masks by a tensor, which hashes by identity, so each call adds one: 16 MiB a step. Dies."""
    limit_memory(2)
    positions = torch.arange(1024, device=DEVICE)
    causal = positions[:, None] >= positions

    @functools.cache
    def attention_mask(lengths):
        visible = positions < lengths.to(DEVICE)[:, None]
        return visible[:, None, None, :] & causal  # planted: cache_never_hits

    for _ in range(400):
        lengths = torch.tensor([1024, 768, 512, 256] * 4)
        query, key, value = torch.randn(3, 16, 4, 1024, 64, device=DEVICE, dtype=torch.bfloat16)
        F.scaled_dot_product_attention(query, key, value, attn_mask=attention_mask(lengths)).sum().item()


def pinned_segments():
    """Frames of 8 MiB and previews of 2 MiB share segments of 20 MiB, and only the frames are freed.

    Then 2.5 GiB are reserved and 2 GiB of them are unused, but 1 GiB cannot be had. Dies.
    """
    limit_memory(3)
    frames, previews = [], []
    for _ in range(256):
        frames.append(torch.rand(1, 1024, 2048, device=DEVICE))
        preview = F.avg_pool2d(frames[-1], 2)  # planted: pinned_segments
        previews.append(preview)
    print("brightest:", max(frame.mean().item() for frame in frames))
    frames.clear()
    torch.cuda.empty_cache()
    volume = torch.zeros(512, 512, 1024, device=DEVICE)
    for index, preview in enumerate(previews):
        volume[2 * index : 2 * index + 2] = preview


def oversized_broadcast():
    """Trains, then finds nearest neighbours by broadcasting, which asks for 32 GiB at once. Dies."""
    limit_memory(3)
    model = mlp(128, 1024)
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(100):
        train_step(model, optimizer, *batch(512, 128))
    with torch.no_grad():
        queries, gallery = model(batch(8192, 128)[0]), model(batch(8192, 128)[0])
        differences = queries[:, None] - gallery[None]  # planted: oversized_broadcast
        print("nearest:", differences.norm(dim=2).argmin(1))


def optimizer_state():
    """The weights and the gradients fit, with 1 GiB each, but Adam's 2 GiB of state do not. Dies in the first step."""
    limit_memory(3.75)
    model = nn.Sequential(*(nn.Sequential(nn.Linear(4096, 4096, device=DEVICE), nn.ReLU()) for _ in range(16)))
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(100):
        inputs, labels = batch(64, 4096)
        F.cross_entropy(model(inputs), labels).backward()
        optimizer.step()  # planted: optimizer_state
        optimizer.zero_grad()


def warm_up():
    """Unfreezes one more block every fifth step, so gradients and optimizer state grow for 60 steps of 250."""
    model = nn.Sequential(*(mlp(512, 2048) for _ in range(12))).requires_grad_(False)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    for step in range(250):
        if step % 5 == 0 and step // 5 < len(model):
            model[-1 - step // 5].requires_grad_(True)
        train_step(model, optimizer, *batch(256, 512))


def bounded_cache():
    """A server's cache of answers fills to 128 entries of 4 MiB, and then drops the one used longest ago."""
    model = mlp().eval()
    cache = collections.OrderedDict()
    with torch.no_grad():
        for _ in range(400):
            key = random.randrange(1000)
            if key not in cache:
                cache[key] = model(batch(1024)[0])
            cache.move_to_end(key)
            if len(cache) > 128:
                cache.popitem(last=False)
            cache[key].mean().item()


def preallocated_pool():
    """Takes 2 GiB of pages at the start, as an inference server does, and writes into a few of them."""
    model = mlp().eval()
    layers = [torch.zeros(64, 256, 1024, device=DEVICE) for _ in range(32)]
    with torch.no_grad():
        for step in range(300):
            page = layers[step % 32][step // 32]
            page.copy_(model(batch(256)[0]))
            page.mean().item()


def sorted_lengths():
    """Trains on batches sorted by length, so every step needs more than the one before, and keeps nothing."""
    model = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True, device=DEVICE)
    optimizer = torch.optim.AdamW(model.parameters())
    for length in sorted(random.randint(32, 512) for _ in range(200)):
        tokens = torch.randn(16, length, 256, device=DEVICE)
        F.mse_loss(model(tokens), tokens).backward()
        optimizer.step()
        optimizer.zero_grad()


def retry_smaller():
    """Runs out of memory, catches that, and halves the batch until it fits."""
    limit_memory(2)
    model = mlp(64, 4096)
    optimizer = torch.optim.AdamW(model.parameters())
    size, steps = 131072, 0
    while steps < 100:
        try:
            train_step(model, optimizer, *batch(size, 64))
            steps += 1
        except torch.OutOfMemoryError:
            if size == 1:
                raise
            size //= 2
    print("batch size:", size)


def generation():
    """Answers three prompts. The key-value cache grows with each token and goes with each answer."""
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=8000, hidden_size=512, intermediate_size=1024, num_hidden_layers=4, num_attention_heads=8
    )
    model = LlamaForCausalLM(config).to(DEVICE).eval()
    for length in (32, 64, 48):
        prompt = torch.randint(3, config.vocab_size, (16, length), device=DEVICE)
        answer = model.generate(
            prompt, attention_mask=torch.ones_like(prompt), min_new_tokens=100, max_new_tokens=100, pad_token_id=0
        )
        print("tokens:", answer.shape)


def epochs():
    """Trains and evaluates in turns. Each evaluation gathers 200 MiB of outputs and then clears them."""
    model = mlp()
    optimizer = torch.optim.AdamW(model.parameters())
    outputs = []
    for _ in range(4):
        model.train()
        for _ in range(40):
            train_step(model, optimizer, *batch(512))
        model.eval()
        with torch.no_grad():
            for _ in range(50):
                outputs.append(model(batch(1024)[0]))
        print("confidence:", torch.cat(outputs).softmax(1).amax(1).mean().item())
        outputs.clear()


FAULTS = {
    "kept_outputs": ("memory-growth", kept_outputs),
    "kept_graph": ("memory-growth", kept_graph),
    "forgotten_hook": ("memory-growth", forgotten_hook),
    "kept_view": ("memory-growth", kept_view),
    "kept_gradients": ("memory-growth", kept_gradients),
    "slow_metric": ("memory-growth", slow_metric),
    "growing_bank": ("memory-growth", growing_bank),
    "cache_never_hits": ("memory-growth", cache_never_hits),
    "pinned_segments": ("fragmentation", pinned_segments),
    "oversized_broadcast": ("out-of-memory", oversized_broadcast),
    "optimizer_state": ("out-of-memory", optimizer_state),
}
HEALTHY = {
    "warm_up": warm_up,
    "bounded_cache": bounded_cache,
    "preallocated_pool": preallocated_pool,
    "sorted_lengths": sorted_lengths,
    "retry_smaller": retry_smaller,
    "generation": generation,
    "epochs": epochs,
}


def main(faults, healthy, usage):
    name = sys.argv[1] if len(sys.argv) == 2 else None
    if name == "list":
        print(json.dumps({"faults": {fault: rule for fault, (rule, _) in faults.items()}, "healthy": list(healthy)}))
        return
    if name not in faults and name not in healthy:
        sys.exit(usage)
    random.seed(0)
    torch.manual_seed(0)
    program = faults[name][1] if name in faults else healthy[name]
    program()
    torch.cuda.synchronize()


if __name__ == "__main__":
    main(FAULTS, HEALTHY, __doc__)
