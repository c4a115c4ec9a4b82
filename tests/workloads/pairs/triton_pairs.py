"""Slow Triton kernels and their fixed twins, and a control. The usage is that of torch_pairs.py."""

import torch
import triton
import triton.language as tl
from torch_pairs import run_cases


@triton.jit
def scale_lines(source, target, line_stride, item_stride, LENGTH: tl.constexpr):
    at = tl.program_id(0) * line_stride + tl.arange(0, LENGTH) * item_stride
    values = tl.load(source + at)
    tl.store(target + at, values / tl.sum(values, axis=0))


def strided_lines(fixed):
    """Each line is scaled to a sum of one. The slow twin keeps its lines as the columns of a row-major matrix."""
    lines, length = 16384, 2048
    source = torch.rand(lines * length, device="cuda")
    target = torch.empty_like(source)
    strides = (length, 1) if fixed else (1, lines)
    return lambda: scale_lines[(lines,)](source, target, *strides, LENGTH=length)


@triton.jit
def multiply(a, b, c, SIDE: tl.constexpr, TILE: tl.constexpr, DEPTH: tl.constexpr, PRECISION: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    sums = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, SIDE, DEPTH):
        inner = first + tl.arange(0, DEPTH)
        of_a = tl.load(a + rows[:, None] * SIDE + inner[None, :])
        of_b = tl.load(b + inner[:, None] * SIDE + columns[None, :])
        sums += tl.dot(of_a, of_b, input_precision=PRECISION)
    tl.store(c + rows[:, None] * SIDE + columns[None, :], sums)


def exact_dot(fixed):
    side, tile = 4096, 64
    a, b, c = (torch.rand(side, side, device="cuda") for _ in range(3))
    grid = (side // tile, side // tile)
    return lambda: multiply[grid](a, b, c, SIDE=side, TILE=tile, DEPTH=32, PRECISION="tf32" if fixed else "ieee")


@triton.jit
def softmax_rows(source, target, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    values = tl.load(source + at)
    powers = tl.exp(values - tl.max(values, axis=0))
    tl.store(target + at, powers / tl.sum(powers, axis=0))


def fused_softmax(_):
    source = torch.rand(32768, 4096, device="cuda")
    target = torch.empty_like(source)
    return lambda: softmax_rows[(len(source),)](source, target, WIDTH=4096, num_warps=8)


if __name__ == "__main__":
    run_cases({"triton-strided-lines": strided_lines, "triton-exact-dot": exact_dot, "triton-softmax": fused_softmax})
