"""A Triton kernel with one slow line, run as two variants that share a name and a launch shape."""

import torch
import triton
import triton.language as tl

ELEMENTS = 1 << 26
OUTPUTS = 1 << 23
BLOCK = 1024
REPEATS = 100


@triton.jit
def gather(table, out, stride: tl.constexpr, size: tl.constexpr, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    slots = (offsets * stride) % size
    values = tl.load(table + slots)  # planted: gather
    scaled = values * 2.0 + 1.0
    tl.store(out + offsets, scaled)


def main():
    table = torch.empty(ELEMENTS, device="cuda")
    out = torch.empty(OUTPUTS, device="cuda")
    for stride in (33, 3):
        for _ in range(REPEATS):
            gather[(OUTPUTS // BLOCK,)](table, out, stride, ELEMENTS, BLOCK)
    torch.cuda.synchronize()
    print(f"launches: {2 * REPEATS}")


if __name__ == "__main__":
    main()
