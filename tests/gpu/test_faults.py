"""Programs that end badly, fork, or share their GPU."""

import os
import signal
import subprocess
import sys

import pytest
from conftest import WARPGLASS

WORKERS = """
import multiprocessing, os, sys, torch

def work(rank, together):
    os.environ["RANK"] = str(rank)
    x = torch.ones(1 << 24, device="cuda")
    together.wait()
    for _ in range(500):
        x.sin_()
    torch.cuda.synchronize()
    together.wait()

together = multiprocessing.get_context("fork").Barrier(2)
workers = [multiprocessing.get_context("fork").Process(target=work, args=(rank, together)) for rank in range(2)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
sys.exit(any(worker.exitcode for worker in workers))
"""


def test_a_kill_behind_a_deep_queue_costs_at_most_250_ms(record, workload):
    killed = record("killed", workload("launches", "killed", 1600), status=128 + signal.SIGKILL)
    (kernel,) = killed.section("kernels")
    lost_ms = (800 - kernel["count"]) * kernel["median_ns"] / 1e6
    print(f"lost to SIGKILL: {lost_ms:.0f} ms")
    assert lost_ms <= 250
    assert "signal 9" in killed.notices["program-failed"]


@pytest.mark.parametrize("collect", ["hotspots", "hotspots,counters"])
def test_a_device_reset_loses_nothing(record, workload, collect):
    reset = record(f"reset-{collect}", workload("launches", "reset", 2000), "--collect", collect)
    assert (reset.section("summary")["kernels"], reset.section("summary")["lost_records"]) == (2000, 0), reset.notices


def test_a_gpu_fault_keeps_what_ran_before(record, workload):
    faulted = record("fault", workload("launches", "fault", 2000), status=1)
    print(faulted.notices)
    assert faulted.counts["empty"] == 2000
    assert "gpu-fault" in faulted.notices


def test_a_tool_in_another_container_costs_only_the_samples(record, workload, keep):
    apart = ["unshare", "--map-root-user", "--net"] if os.geteuid() else ["unshare", "--net"]
    holder = [*apart, WARPGLASS, "record", "-q", "-f", "-o", keep / "holder.wgp", "--", *workload("launches", "turns")]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:
        print(file=other.stdin, flush=True)
        assert other.stdout.readline()
        second = record("second", workload("launches", "single", 100))
        other.communicate()
    assert second.counts == {"spin": 100}
    assert "holds the GPU's counters" in second.notices["hotspots-unavailable"]


def test_forked_workers_keep_their_last_moment_and_share_the_sampler(record, needs):
    needs("torch")
    job = record("workers", [sys.executable, "-c", WORKERS])
    print(job.notices)
    assert sum(count for name, count in job.counts.items() if "sin" in name) == 1000
    assert "ended-abruptly" not in job.notices
    assert "shares the GPU" in job.notices["hotspots-unavailable"]
    assert job.section("hotspots")
