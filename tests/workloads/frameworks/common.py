"""Building blocks shared by the PyTorch programs."""

from harness import DEVICE, TINY, size

# isort: split
import itertools

import torch
from timm.models.vision_transformer import VisionTransformer
from torch import nn
from transformers import BertConfig


def build(factory, *args, dtype=torch.bfloat16, **kwargs):
    """Makes a model with random weights directly on the device."""
    with torch.device(DEVICE):
        return factory(*args, **kwargs).to(dtype)


def randn(*shape, dtype=torch.bfloat16):
    return torch.randn(shape, device=DEVICE, dtype=dtype)


def randint(high, *shape, dtype=torch.int64):
    return torch.randint(high, shape, device=DEVICE, dtype=dtype)


def pinned(tensor):
    """Copies a tensor into page-locked host memory."""
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=not TINY).copy_(tensor)


def adamw(model):
    return torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)


def update(optimizer, loss):
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()


def mlp(*widths):
    layers = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def bert_config(width, layers, **options):
    width = size(width, 64)
    return BertConfig(
        vocab_size=8192,
        hidden_size=width,
        intermediate_size=4 * width,
        num_attention_heads=width // 64,
        num_hidden_layers=size(layers, 1),
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
        use_cache=False,
        **options,
    )


def vit(width, layers, image_size=224, classes=1024):
    width = size(width, 64)
    return build(
        VisionTransformer,
        img_size=image_size,
        num_classes=classes,
        embed_dim=width,
        depth=size(layers, 1),
        num_heads=width // 64,
    )


class Prefetcher:
    """Uploads the next pinned batch on a side stream while the current one is in use."""

    def __init__(self, batches):
        self.runtime = torch.get_device_module(DEVICE)
        self.stream = self.runtime.Stream()
        self.batches = itertools.cycle(batches)
        self.ready, self.spare = (torch.empty_like(batches[0], device=DEVICE) for _ in range(2))
        self.upload(self.ready)

    def upload(self, buffer):
        self.stream.wait_stream(self.runtime.current_stream())
        with self.runtime.stream(self.stream):
            buffer.copy_(next(self.batches), non_blocking=True)

    def __next__(self):
        self.runtime.current_stream().wait_stream(self.stream)
        self.upload(self.spare)
        self.ready, self.spare = self.spare, self.ready
        return self.spare
