"""Repeats a step on the stand-in. Each line of input names the step's kernel from then on; the end of input ends it.

With the argument "never-wait" it does not wait for the GPU, and with "second-thread" another thread launches too. With
"tell-cost" it prints "free", "cheap" or "costly" whenever the cost of a launch changes. With "unload" it first unloads
a module. With "holes" it leaves 25,000 holes in the heap of each of two threads, and prints "filled" once most are
gone. The second thread only takes tensors. At the end it prints how often it launched each kernel.
"""

import ctypes
import json
import os
import select
import sys
import threading
import time
from collections import Counter

cuda = ctypes.CDLL("libcuda.so.1")
libc = ctypes.CDLL(None)
launches = Counter()


class HeapCounts(ctypes.Structure):
    """struct mallinfo2"""

    _fields_ = (
        ("bytes", ctypes.c_size_t),
        ("holes", ctypes.c_size_t),
        ("small_holes", ctypes.c_size_t),
        ("rest", ctypes.c_size_t * 7),
    )


def count_holes():
    libc.mallinfo2.restype = HeapCounts
    counts = libc.mallinfo2()
    return counts.holes + counts.small_holes


def load():
    time.sleep(0.005)


def keep_launching():
    while True:
        cuda.standinLaunch(b"other", 10, 1056, 256)
        time.sleep(0.05)


def compute(kernel):
    cuda.standinLaunch(kernel.encode(), 5000, 1056, 256)
    launches[kernel] += 1


def leave_holes():
    libc.malloc.restype = ctypes.c_void_p
    for block in [libc.malloc(24) for _ in range(50_000)][::2]:
        libc.free(ctypes.c_void_p(block))


def take_tensors(has_holes):
    leave_holes()
    has_holes.set()
    while True:
        allocator.standinFreeTensor(ctypes.c_uint64(allocator.standinTensor(512)))
        time.sleep(0.01)


if "second-thread" in sys.argv:
    threading.Thread(target=keep_launching, daemon=True).start()
if "unload" in sys.argv:
    compute("first")
    module = ctypes.c_void_p()
    assert cuda.cuModuleLoadData(ctypes.byref(module), b"code") == cuda.cuModuleUnload(module) == 0
if "holes" in sys.argv:
    allocator = ctypes.CDLL(os.environ["LD_LIBRARY_PATH"] + "/torch/libc10_cuda.so")
    allocator.standinTensor.restype = ctypes.c_uint64
    compute("first")
    allocator.standinFreeTensor(ctypes.c_uint64(allocator.standinTensor(512)))  # The second thread needs no CUDA call.
    leave_holes()
    threading.Thread(target=take_tensors, args=[has_holes := threading.Event()], daemon=True).start()
    has_holes.wait()
    assert count_holes() > 40_000
kernel, cost = "first", 2
while kernel:
    load()
    compute(kernel)
    if "never-wait" not in sys.argv:
        cuda.cuCtxSynchronize()
    if "tell-cost" in sys.argv and cost != (now := ctypes.CDLL("libcupti.so.13").standinCostsLaunches()):
        cost = now
        print(["free", "cheap", "costly"][cost], flush=True)
    if "holes" in sys.argv and count_holes() < 5000:
        print("filled", flush=True)
    if select.select([sys.stdin], [], [], 0)[0]:
        kernel = sys.stdin.readline().strip()
cuda.cuCtxSynchronize()
print(json.dumps(launches))
