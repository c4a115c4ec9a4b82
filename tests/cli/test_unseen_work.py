"""What CUPTI gets wrong or leaves out with no error is corrected, or said."""

import os
import shutil

import pytest
from cubins import write_cubin
from harness import PROGRAM, STANDIN, warpglass

MS, MIB = 1_000_000, 1 << 20


def rules(run):
    return {finding["rule"] for finding in run.report["advice"]}


@pytest.mark.parametrize("unload", ["unload", ""])
def test_modules_of_equal_size_keep_their_names_code_and_samples(record, unload):
    run = record("; ".join(f"launch job{n} code=text{n} count={n} us=100 {unload}" for n in (1, 2, 3)) + "; sync")
    assert (run.counts, run.samples) == ({"job1": 1, "job2": 2, "job3": 3}, {"job1": 100, "job2": 200, "job3": 300})
    assert sorted(run.dump["cubins"]) == ["text1", "text2", "text3"]
    assert sorted(len(row["kernel_ids"]) for row in run.report["stalls"]) == [1, 1, 1]


def test_one_name_in_modules_of_equal_size_is_told_apart_or_said_not_to_be(record):
    in_turn = record("launch k code=one us=100 unload; launch k code=two us=300 unload")
    assert sorted((row["samples"], row["time_ns"]) for row in in_turn.report["stalls"]) == [
        (100, 100_000),
        (300, 300_000),
    ]
    assert "samples-ambiguous" in record("launch k code=one us=100; launch k code=two us=300; sync").notices


def test_the_time_after_a_kernel_that_launches_work_is_unknown(record):
    write_cubin("k.cubin", {"parent": ["__cudaCDP2LaunchDeviceV2"], "plain": []})
    script = "repeat 10; launch {} cubin=k.cubin grid=1 us=5000; sync; sleep 20; launch next; sync; end"
    run, control = record(script.format("parent")), record(script.format("plain"))
    assert run.summary["gpu_unknown_ns"] >= 200 * MS and control.summary["gpu_unknown_ns"] == 0
    steps = warpglass("report", run.path, "--section", "steps").stdout
    assert "Unknown" in steps and "Unknown" not in warpglass("report", control.path, "--section", "steps").stdout
    assert "parent can launch work" in run.notices["device-launches"]
    assert {"small-grid", "gpu-idle"} & rules(run) == set() and {"small-grid", "gpu-idle"} <= rules(control)


def test_whole_graphs_show_those_that_the_gpu_launches(record):
    run = record("graph count=3; launch a; launch launches_graph; end; sync; launch plain; sync", "--whole-graphs")
    assert (run.counts, run.notices) == ({"CUDA graph 1": 3, "Device-launched CUDA graph 2": 3, "plain": 1}, {})


def test_page_migrations_are_traced_in_few_events(record):
    script = f"alloc managed; repeat 5; migrate bytes={4 * MIB}; launch k; sync; migrate dtoh bytes={MIB}; end"
    run = record(script)
    assert run.totals("copies", "name", "bytes") == {
        "Page migration to GPU": 20 * MIB,
        "Page migration to host": 5 * MIB,
    }
    assert len(run.events("transfer")) < 30 and run.report["steps"]["total_steps"] == 5
    assert "migrations-unavailable" in record(script, env={"STANDIN_FAULTS": "no-migrations"}).notices


def test_a_migration_before_the_first_kernel_is_not_also_start_up(record):
    run = record(f"alloc managed; migrate bytes={500 * MIB}; launch k; sync")
    assert run.report["load"][0]["kernel_share"] < 0.001


def test_a_green_context_counts_only_its_own_sms(record):
    script = "launch k grid=16 block=1024 us=1000 count=50 stream=1 {}; sync"
    assert "small-grid" not in rules(record(script.format("sms=16")))
    assert "16 of 64 SMs" in record(script.format("sms=64")).report["advice"][0]["title"]


def test_launches_without_kernels_are_not_measured(record):
    run = record("launch k count=200; sync", env={"STANDIN_FAULTS": "mute"})
    assert "200 launches" in run.notices["gpu-work-missing"] and "pip install" in run.notices["gpu-work-missing"]
    assert [run.summary[key] for key in ("kernels", "gpu_busy_ns", "lost_records")] == [None, None, 200]
    assert "GPU work not measured" in run.done.stderr
    assert record("graph count=0; launch k; end; sync").notices == {}


def test_long_kernels_without_samples_are_not_measured(record):
    run = record("launch k count=200 us=100; sync", env={"STANDIN_FAULTS": "no-samples"})
    assert "pip install" in run.notices["samples-missing"]
    assert "--sampling-period" not in warpglass("report", run.path, "--section", "stalls").stdout
    assert record("launch brief count=20; sync", env={"STANDIN_FAULTS": "no-samples"}).notices == {}


def test_a_graph_without_samples_is_explained(record):
    script = "graph count=200; launch body us=100; end; launch after us=100; sync"
    run = record(script, env={"STANDIN_FAULTS": "conditional-graphs"})
    assert run.samples == {"after": 100}
    assert "for body" in run.notices["samples-missing"] and "conditional nodes" in run.notices["samples-missing"]


def test_patched_counters_that_count_nothing_are_not_measured(record):
    run = record("launch k; sync", "--metrics", "gld_efficiency,ipc", env={"STANDIN_FAULTS": "no-patching"})
    names = {row["name"] for row in run.report["metrics"] if row["value"] is not None}
    assert ("ipc" in names, "gld_efficiency" in names) == (True, False)
    assert "nvidia-cuda-cupti==13.0.85" in run.notices["counters-incomplete"]


def test_a_kernel_that_outlasts_the_wait_for_it_has_no_time(record):
    run = record("launch outlasts_wait; launch sound us=5000; sync")
    assert (run.counts, run.summary["lost_records"]) == ({"sound": 1}, 1)
    assert "longer than the program's wait" in run.notices["records-lost"]


@pytest.mark.parametrize("seconds", [3600, -3600])
def test_a_step_of_the_clock_makes_no_gap(record, seconds):
    script = f"range all; launch before; sync; sleep 500; step-clock {seconds}; launch after stream=1; sleep 100; end"
    run = record(script, "--collect", "trace")
    (before, after), (whole,) = run.events("kernel"), run.events("range")
    assert (before["name"], after["name"]) == ("before", "after")
    assert whole["start"] <= before["start"] < after["end"] <= whole["end"] <= run.summary["wall_ns"] < 600_000 * MS
    assert set(run.notices) == {"clock-stepped"}


def test_an_exception_of_ours_is_a_notice_and_the_program_runs_on(record):
    run = record("launch k; sync; print finished", env={"STANDIN_FAULTS": "absurd-count"})
    assert (run.counts, run.done.stdout) == ({"k": 1}, "finished\n")
    assert "CUPTI callback" in run.notices["profiler-failed"]


@pytest.mark.parametrize("script", ["ranges 300 open", "repeat 300; range r spanning; ranges 1 open; end; end"])
def test_ranges_past_a_limit_are_a_notice(record, script):
    assert "256" in record(script).notices["nvtx-limit"]


@pytest.mark.parametrize(
    "finds_driver",
    [f"LD_LIBRARY_PATH={STANDIN}", f"/lib64/ld-linux-x86-64.so.2 --library-path {STANDIN}"],
    ids=["few", "none"],
)
def test_a_child_without_our_variables_is_named_and_not_taken_for_a_stranger(record, finds_driver):
    child = f'env -i {finds_driver} "$0" "launch lost; sleep 2500"'
    command = ["sh", "-c", f'"$0" "launch a; sync; sleep 2000; launch a; sync" & {child}; wait', PROGRAM]
    run = record(command, env={"STANDIN_FAULTS": "shared"})
    assert (run.counts, set(run.notices)) == ({"a": 2}, {"process-not-recorded"})
    assert ("ld-linux" if "ld-linux" in finds_driver else "standin-program") in run.notices["process-not-recorded"]
    assert run.summary["gpu_unknown_ns"] > 0


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="needs root and setpriv")
def test_a_program_that_changes_user_is_told_why_it_is_not_recorded(record):
    run = record(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "true"])
    assert (
        set(run.notices) == {"process-not-recorded"}
        and "another user (uid 65534)" in run.notices["process-not-recorded"]
    )
    assert run.path.stat().st_mode & 0o077 == 0


def test_mig_slices_of_one_card_are_different_gpus(record):
    run = record("launch a; device 1; launch b; sync; sleep 300", env={"STANDIN_GPUS": 2, "STANDIN_FAULTS": "mig"})
    assert [row["uuid"][:4] for row in run.report["load"]] == ["MIG-"] * 2
    assert "telemetry-unavailable" not in run.notices
