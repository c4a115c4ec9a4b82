"""PyTorch programs for the rules that the first set lacks. Run one with: python examples.py NAME slow|fast"""

from harness import DEVICE, Step, case, main, size

# isort: split
import itertools

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import BertModel

from common import adamw, bert_config, build, mlp, pinned, randint, randn, update


@case()
def written_out_attention(fast: bool) -> Step:
    width, heads = size(1024, 32), 8
    projection = build(nn.Linear, width, 3 * width)
    optimizer = adamw(projection)
    tokens = randn(size(16, 2), size(2048, 8), width)

    def step():
        query, key, value = projection(tokens).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        if fast:
            mixed = F.scaled_dot_product_attention(query, key, value)
        else:
            mixed = (query @ key.mT / query.shape[-1] ** 0.5).softmax(-1) @ value
        update(optimizer, mixed.mean())

    return step


@case()
def changing_lengths(fast: bool) -> Step:
    """cuDNN builds its attention kernel for each new length. The fix pads to one of two lengths."""
    model = build(BertModel, bert_config(1024, 6)).eval()
    lengths = (200 + (37 * i) % 101 for i in itertools.count())

    @torch.inference_mode()
    def step():
        length = next(lengths)
        with sdpa_kernel([SDPBackend.CUDNN_ATTENTION, SDPBackend.MATH], set_priority=True):
            model(randint(8192, size(128, 1), -(-length // 64) * 64 if fast else length))

    return step


@case()
def upload_then_compute(fast: bool) -> Step:
    model = build(mlp, size(4096, 8), size(8192, 8), size(4096, 8))
    optimizer = adamw(model)
    batch = randn(size(16384, 2), size(4096, 8))
    host = pinned(batch) if fast else batch.cpu()

    def step():
        inputs = host.to(DEVICE, non_blocking=True)
        update(optimizer, F.mse_loss(model(inputs), inputs))

    return step


if __name__ == "__main__":
    main("torch")
