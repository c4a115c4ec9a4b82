"""A loop over kernels of cuBLAS, cuDNN, Triton and PyTorch. Usage: library_kernels.py STEPS

The last step is between cudaProfilerStart and cudaProfilerStop.
"""

import sys

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, sdpa_kernel


@triton.jit
def tiled_product(a, b, out, size: tl.constexpr, tile: tl.constexpr):
    rows = tl.program_id(0) * tile + tl.arange(0, tile)
    columns = tl.program_id(1) * tile + tl.arange(0, tile)
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, size, tile):
        inner = start + tl.arange(0, tile)
        total += tl.dot(tl.load(a + rows[:, None] * size + inner), tl.load(b + inner[:, None] * size + columns))
    tl.store(out + rows[:, None] * size + columns, total)


def tensor(*shape, dtype=torch.float32):
    return torch.randn(*shape).to(dtype).cuda()


def attention(backend):
    with sdpa_kernel(backend):
        F.scaled_dot_product_attention(heads, heads, heads)


torch.manual_seed(0)
torch.backends.cuda.matmul.allow_tf32 = True
single, half = tensor(2048, 2048), tensor(2048, 2048, dtype=torch.float16)
wide, ragged = tensor(4096, 4096, dtype=torch.bfloat16), tensor(1032, 1032, dtype=torch.bfloat16)
odd_half, odd_single = tensor(1031, 1031, dtype=torch.float16), tensor(1031, 1031)
double = tensor(1024, 1024, dtype=torch.float64)
heads = tensor(8, 8, 1024, 64, dtype=torch.float16)
images = torch.randn(32, 64, 56, 56).half().contiguous(memory_format=torch.channels_last).cuda()
filters = torch.randn(64, 64, 3, 3).half().contiguous(memory_format=torch.channels_last).cuda()
indices = torch.randint(2048, (2048, 2048)).cuda()
product = torch.empty_like(single)

WORK = [
    lambda: wide @ wide,
    lambda: ragged @ ragged.T,
    lambda: half @ half,
    lambda: single @ single,
    lambda: double @ double,
    lambda: tiled_product[32, 32](half, half, product, 2048, 64),
    lambda: F.scaled_dot_product_attention(heads, heads, heads),
    lambda: attention(SDPBackend.FLASH_ATTENTION),
    lambda: attention(SDPBackend.EFFICIENT_ATTENTION),
    lambda: odd_half @ odd_half,
    lambda: odd_half @ odd_half.T,
    lambda: odd_single @ odd_single,
    lambda: F.conv2d(images, filters, padding=1),
    lambda: F.max_pool2d(images, 2),
    lambda: F.layer_norm(single, (2048,)),
    lambda: F.gelu(single),
    lambda: single.softmax(1),
    lambda: single.sum(0),
    lambda: single.argmax(1),
    lambda: single.cumsum(1),
    lambda: single.T.contiguous(),
    lambda: single.gather(0, indices),
    lambda: single.tril(),
    lambda: single.flip(0),
    lambda: single + single,
    lambda: half.tanh(),
    lambda: half.sigmoid(),
    lambda: double.exp(),
]

steps = int(sys.argv[1])
for step in range(steps):
    if step == steps - 1:
        torch.cuda.profiler.start()
    for work in WORK:
        work()
    torch.cuda.synchronize()
torch.cuda.profiler.stop()
