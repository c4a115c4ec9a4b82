import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARPGLASS_BUILD", ROOT / "build/release")).resolve()
sys.path.insert(0, str(BUILD / "python"))

PRELUDE = """
import ctypes, os, re, sys, threading, time, warnings
import pytest
import activity_trace, autorange_profiling, pc_sampling, warpglass

def launch(name, us=100, count=1):
    for _ in range(count):
        assert ctypes.CDLL("libcuda.so.1").standinLaunch(name.encode(), us, 1056, 256) == 0

def keep_launching(thread_count, rest_s=0):
    "Starts threads that launch, and returns a function that stops them and checks that none is stuck."
    stopping = threading.Event()
    def work():
        while not stopping.wait(rest_s):
            launch("busy", 5000)
    threads = [threading.Thread(target=work, daemon=True) for _ in range(thread_count)]
    for thread in threads:
        thread.start()
    def stop():
        stopping.set()
        for thread in threads:
            thread.join(20)
            assert not thread.is_alive()
    return stop
"""


@pytest.fixture
def script(tmp_path):
    """Runs Python code in a new process on the stand-in GPU (tests/standin/README.md). It must end well."""

    def run(code, before=(), **variables):
        environment = {"PYTHONPATH": BUILD / "python", "LD_LIBRARY_PATH": BUILD / "standin"} | variables
        command = [*before, sys.executable, "-W", "error", "-c", PRELUDE + textwrap.dedent(code)]
        done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done

    return run
