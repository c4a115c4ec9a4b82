"""Repeats a step on the stand-in. Each line of input names the step's kernel from then on; the end of input ends it.

With the argument "never-wait" it does not wait for the GPU. With "tell-cost" it prints "free" or "costly" whenever the
cost of a launch changes. At the end it prints how often it launched each kernel.
"""

import ctypes
import json
import select
import sys
import time
from collections import Counter

cuda = ctypes.CDLL("libcuda.so.1")
launches = Counter()


def load():
    time.sleep(0.005)


def compute(kernel):
    cuda.standinLaunch(kernel.encode(), 5000, 1056, 256)
    launches[kernel] += 1


kernel, was_costly = "first", 1
while kernel:
    load()
    compute(kernel)
    if "never-wait" not in sys.argv:
        cuda.cuCtxSynchronize()
    if "tell-cost" in sys.argv and was_costly != ctypes.CDLL("libcupti.so.13").standinCostsLaunches():
        was_costly = 1 - was_costly
        print("costly" if was_costly else "free", flush=True)
    if select.select([sys.stdin], [], [], 0)[0]:
        kernel = sys.stdin.readline().strip()
cuda.cuCtxSynchronize()
print(json.dumps(launches))
