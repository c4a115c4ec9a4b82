"""Launches kernels on the stand-in GPU from many kinds of Python stack. Runs on Python 3.9 and later.

Each launch prints its kernel's name and the stack that Python itself reports.
"""

import asyncio
import ctypes
import json
import os
import sys
import threading
import time

cuda = ctypes.CDLL("libcuda.so.1")
libc = ctypes.CDLL(None)


def stack_of(frame):
    code = frame.f_code
    place = [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno]
    return [*(stack_of(frame.f_back) if frame.f_back else []), place]


def launch(name):
    print(json.dumps([name, cuda.standinLaunch(name.encode(), 10, 1, 32), stack_of(sys._getframe())]))


class Größe:
    def __init__(self):
        launch("constructor")

    def 前向(self):  # noqa: N802
        return (
            1,
            launch("second_line"),
        )


def generator():
    yield launch("generator")


async def coroutine():
    await asyncio.sleep(0)
    launch("coroutine")


def recurse(depth):
    return recurse(depth - 1) if depth else launch("recursion")


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(first, second):
    launch("callback")
    return 0


def shapes():
    Größe().前向()
    list(generator())
    asyncio.run(coroutine())
    recurse(40)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, compare)
    thread = threading.Thread(target=lambda: launch("thread"))
    thread.start()
    thread.join()
    for number in range(20):  # Each is freed before the next is made, often at the same address.
        exec(compile("\n" * number + f"launch('generated{number}')", f"made{number}.py", "exec"))
    exec(compile("x = 1\n" * 3000 + "launch('far_line')", "long.py", "exec"))


def load_by_sleeping():
    time.sleep(0.05)


def load_by_computing():
    end = time.monotonic() + 0.05
    while time.monotonic() < end:
        pass


def starve(load):
    for _ in range(12):
        cuda.standinLaunch(b"step", 100, 1056, 256)
        cuda.cuCtxSynchronize()
        globals()[load]()


def backward():
    """As PyTorch does it: one thread waits inside torch.autograd while a thread with this name launches."""
    read, write = os.pipe()
    scope = {}
    exec(compile("def run(wait, file): wait(file, 1)", "/site-packages/torch/autograd/graph.py", "exec"), scope)

    def engine():
        libc.prctl(15, b"pt_autograd_0")
        while sys._current_frames()[threading.main_thread().ident].f_code.co_name != "run":
            time.sleep(0.001)
        cuda.standinLaunch(b"gradient", 10, 1, 32)
        os.write(write, b"x")

    cuda.standinLaunch(b"forward", 10, 1, 32)
    threading.Thread(target=engine).start()
    scope["run"](os.read, read)


def churn():
    """Threads, frames and processes come and go while they are sampled, and daemons still launch at exit."""
    holding_gil = ctypes.PyDLL("libcuda.so.1")

    def work(depth, name=b"churn"):
        if depth:
            return sum(work(depth - 1, name) for _ in range(1))
        return (holding_gil if time.monotonic_ns() % 2 else cuda).standinLaunch(name, 1, 1, 32)

    def forever():
        while True:
            work(5, b"daemon")
            time.sleep(0.0002)

    work(1)
    for turn in range(60):
        threads = [threading.Thread(target=work, args=(20 * number,)) for number in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if turn % 10 == 0:
            if os.fork() == 0:
                ctypes.CDLL("libresolv.so.2")
                os._exit(0)
            os.wait()
    threading.Thread(target=forever, daemon=True).start()


globals()[sys.argv[1]](*sys.argv[2:])
cuda.cuCtxSynchronize()
