"""Repeats a step on the stand-in. Each line of input names the step's kernel from then on; the end of input ends it.

With the argument "never-wait" it does not wait for the GPU, and with "second-thread" another thread launches too. With
"tell-cost" it prints "free", "cheap" or "costly" whenever the cost of a launch changes. With "unload" it first unloads
a module. At the end it prints how often it launched each kernel.
"""

import ctypes
import json
import select
import sys
import threading
import time
from collections import Counter

cuda = ctypes.CDLL("libcuda.so.1")
launches = Counter()


def load():
    time.sleep(0.005)


def keep_launching():
    while True:
        cuda.standinLaunch(b"other", 10, 1056, 256)
        time.sleep(0.05)


def compute(kernel):
    cuda.standinLaunch(kernel.encode(), 5000, 1056, 256)
    launches[kernel] += 1


if "second-thread" in sys.argv:
    threading.Thread(target=keep_launching, daemon=True).start()
if "unload" in sys.argv:
    compute("first")
    module = ctypes.c_void_p()
    assert cuda.cuModuleLoadData(ctypes.byref(module), b"code") == cuda.cuModuleUnload(module) == 0
kernel, cost = "first", 2
while kernel:
    load()
    compute(kernel)
    if "never-wait" not in sys.argv:
        cuda.cuCtxSynchronize()
    if "tell-cost" in sys.argv and cost != (now := ctypes.CDLL("libcupti.so.13").standinCostsLaunches()):
        cost = now
        print(["free", "cheap", "costly"][cost], flush=True)
    if select.select([sys.stdin], [], [], 0)[0]:
        kernel = sys.stdin.readline().strip()
cuda.cuCtxSynchronize()
print(json.dumps(launches))
