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
    # The capture plan's wait for the GPU would empty the queue.
    killed = record(
        "killed", workload("launches", "killed", 1600), "--collect", "hotspots", status=128 + signal.SIGKILL
    )
    (kernel,) = killed.section("kernels")
    lost_ms = (800 - kernel["count"]) * kernel["median_ns"] / 1e6
    print(f"lost to SIGKILL: {lost_ms:.0f} ms")
    assert -50 <= lost_ms <= 250
    assert "signal 9" in killed.notices["program-failed"]


@pytest.mark.parametrize("collect", ["hotspots", "isolated"])
@pytest.mark.parametrize("launches_per_ms", [1, 1000])
def test_an_exit_while_another_thread_launches_ends_the_program(record, workload, collect, launches_per_ms):
    command = workload("launches", "abandon", launches_per_ms)
    either = (0, 128 + signal.SIGSEGV)  # Without a profiler too, the thread can crash in the runtime's teardown.
    abandoned = record(f"abandon-{collect}-{launches_per_ms}", command, "--collect", collect, status=either)
    assert abandoned.counts["spin"] > 0
    assert "ended-abruptly" not in abandoned.notices


@pytest.mark.parametrize("collect", ["trace", "hotspots", "isolated"])
def test_an_exit_does_not_wait_for_a_running_kernel(record, workload, collect):
    left = record(f"endless-{collect}", workload("launches", "endless", 12_000), "--collect", collect)
    assert left.counts == {"empty": 1, "spin": 1}
    assert left.section("summary")["wall_ns"] < 10e9


def test_sampling_goes_on_after_its_buffer_overflows(record, workload):
    overflowed = record("overflow", workload("planted", "all", 1000), "--collect", "hotspots", "--sampling-period", 11)
    assert "overflowed" in overflowed.notices["samples-lost"]
    assert overflowed.section("summary")["kernels"] == 7000
    assert {row["short_name"]: row["samples"] for row in overflowed.section("stalls")}["inlinedGather"] > 0


@pytest.mark.parametrize("collect", ["hotspots", "isolated", "hotspots,counters"])
def test_a_device_reset_loses_nothing(record, workload, collect):
    reset = record(f"reset-{collect}", workload("launches", "reset", 2000), "--collect", collect)
    assert (reset.section("summary")["kernels"], reset.section("summary")["lost_records"]) == (2000, 0), reset.notices


def test_a_gpu_fault_behind_a_deep_queue_costs_at_most_250_ms(record, workload):
    faulted = record("fault", workload("launches", "fault", 800), "--collect", "hotspots", status=1)
    (kernel,) = faulted.section("kernels")
    lost_ms = (800 - kernel["count"]) * kernel["median_ns"] / 1e6
    print(f"lost to a fault: {lost_ms:.0f} ms")
    assert lost_ms <= 250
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


@pytest.mark.parametrize("collect", ["hotspots", "isolated"])
def test_forked_workers_keep_their_last_moment_and_share_the_sampler(record, needs, collect):
    needs("torch")
    job = record(f"workers-{collect}", [sys.executable, "-c", WORKERS], "--collect", collect)
    print(job.notices)
    assert sum(count for name, count in job.counts.items() if "sin" in name) == 1000
    assert "ended-abruptly" not in job.notices
    assert "shares the GPU" in job.notices["hotspots-unavailable"]
    assert job.section("hotspots")
