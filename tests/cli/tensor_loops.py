"""Loops that take tensors from the stand-in's caching allocator. A comment "line: NAME" marks a line."""

import ctypes
import os
import sys
import time

MIB, GIB = 1 << 20, 1 << 30
cuda = ctypes.CDLL("libcuda.so.1")
cuda.standinLaunch(b"start", 1, 1, 1)  # The allocator is loaded after CUDA has started.
allocator = ctypes.CDLL(os.environ["LD_LIBRARY_PATH"] + "/torch/libc10_cuda.so")
allocator.standinTensor.restype = ctypes.c_uint64
allocator.standinTensor.argtypes = allocator.standinFreeTensor.argtypes = [ctypes.c_uint64]
take, free = allocator.standinTensor, allocator.standinFreeTensor


def step(temporary=64 * MIB):
    block = take(temporary) or sys.exit("out of memory")  # line: temporary
    for name in (b"forward", b"backward", b"update"):
        cuda.standinLaunch(name, 500, 1056, 256)
    cuda.cuCtxSynchronize()
    free(block)


def leak(size, steps, start=0):
    take(GIB)  # line: weights
    for index in range(steps):
        step()
        if index >= start and not take(size):  # line: leak
            sys.exit("out of memory")


def late_leak():
    while not os.path.exists("light"):
        step()
    leak(8 * MIB, 3000)


def cache(size, steps):
    for index in range(150):
        step()
        if index < steps:
            take(size)


def leak_beside_others():
    """A large tensor is replaced in each step, and another comes once."""
    rolling = take(2 * GIB)
    for index in range(900):
        step()
        rolling, former = take(2 * GIB), rolling
        free(former)
        take(MIB)  # line: small leak
        if index == 30:
            take(4 * GIB)


def driver_leak():
    leak(MIB, 3, 99)
    while cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(GIB)) == 0:
        step()
    sys.exit(1)


def emptied_cache():
    take(MIB)
    block = take(60 * GIB)
    free(block)
    cuda.cuMemFree_v2(ctypes.c_uint64(block))
    cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(60 * GIB))


def epochs():
    for _ in range(4):
        kept = [(step(), take(16 * MIB))[1] for _ in range(40)]
        for block in kept:
            free(block)


def fragments():
    for _ in range(4):
        free(take(18 * GIB))
        take(GIB)  # line: pin
        take(17 * GIB - MIB)
        step(MIB)
    for block in range(4):
        free(0x7000_0000_0000 + block * (18 * GIB + 1) + GIB)
    take(20 * GIB) or sys.exit("out of memory")


def oversized():
    leak(MIB, 20, 99)
    take(200 * GIB) or os.abort()  # line: oversized


def recovers():
    assert not take(200 * GIB)
    free(take(50 * GIB))
    free(take(60 * GIB))  # The driver refuses it until the cache has been emptied.
    leak(MIB, 20, 99)
    print(allocator.standinReports())


def paused():
    take(GIB)
    print("ready", flush=True)
    input()
    free(take(2 * GIB))
    take(4 * GIB)
    print("allocated", flush=True)
    input()
    time.sleep(0.1)
    leak(MIB, 20, 99)


def long_pause():
    early = take(2 * GIB)
    print("ready", flush=True)
    input()
    while ctypes.CDLL("libcupti.so.13").standinCostsLaunches() == 2:
        step()
    free(early)
    take(256 * MIB)
    print("allocated", flush=True)
    input()
    cuda.standinLaunch(b"resumed", 1, 1, 1)
    time.sleep(0.2)


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
