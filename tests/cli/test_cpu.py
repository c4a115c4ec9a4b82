"""The `cpu` collector."""

import json
import sqlite3
import sys

import pytest
from harness import WARPGLASS, Recording, output_of, run, warpglass

# A worker, as of a data loader, prints what the kernel counted for it. It ends idle, as its last 20 ms are not seen.
PROGRAM = """
import json, mmap, multiprocessing, os, resource, time

def work():
    while time.thread_time() < 0.4:
        pass
    pages = mmap.mmap(-1, 3000 * 4096)
    for at in range(0, len(pages), 4096):
        pages[at] = 1
    for _ in range(200):
        time.sleep(0.001)
    used = resource.getrusage(resource.RUSAGE_THREAD)
    print(json.dumps([os.getpid(), time.thread_time_ns(), used.ru_nvcsw + used.ru_nivcsw, used.ru_minflt]), flush=True)
    time.sleep(1)
    os._exit(0)

worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
"""

# Runs a command for which the kernel refuses perf_event_open, as under a container's default filter.
REFUSING = """
import ctypes, os, struct, sys
load, is_perf, refuse, allow = (0x20, 0, 0, 0), (0x15, 0, 1, 298), (0x06, 0, 0, 0x50001), (0x06, 0, 0, 0x7FFF0000)
rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in (load, is_perf, refuse, allow)))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == libc.prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(rules)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_a_worker_that_never_uses_cuda_has_what_the_kernel_counted(record):
    recorded = record([sys.executable, "-c", PROGRAM], "--collect", "cpu")
    pid, time_ns, switches, faults = json.loads(recorded.done.stdout)
    row = recorded.report["cpu"][0]
    assert (row["pid"], row["name"]) == (pid, "main")
    counted = [row["cpu_ns"], row["context_switches"], row["page_faults"]]
    assert counted == pytest.approx([time_ns, switches, faults], rel=0.05)
    assert (row["cycles"] is None) == ("cpu-counters-unavailable" in recorded.notices)
    assert "no-cuda" not in recorded.notices

    output_of(warpglass("export", recorded.path, "--to", "sqlite", "-o", "run.db"))
    query = "SELECT max(value) FROM thread_points WHERE pid = ? AND name = 'cpu.time'"
    assert sqlite3.connect("run.db").execute(query, [pid]).fetchone()[0] > 20
    output_of(warpglass("export", recorded.path, "--to", "perfetto", "-o", "run.json"))
    output_of(warpglass("export", recorded.path, "--to", "wgp", "--strip", "-o", "stripped.wgp"))
    assert Recording("stripped.wgp").report["cpu"][0]["cpu_ns"] == row["cpu_ns"]


def test_a_refusal_gives_the_remedy_and_costs_only_the_hardware_counters():
    recorder = [WARPGLASS, "record", "-o", "run.wgp", "--collect", "cpu", "--"]
    output_of(run(sys.executable, "-c", REFUSING, *recorder, sys.executable, "-c", PROGRAM))
    recorded = Recording("run.wgp")
    assert "kernel.perf_event_paranoid=2" in recorded.notices["cpu-counters-unavailable"]
    assert recorded.report["cpu"][0]["cycles"] is None and recorded.report["cpu"][0]["cpu_ns"] > 0
