"""PC samples in the same run as the trace. The stand-in gives one for each microsecond of a kernel."""

import random

import pytest
from harness import wait_for, warpglass

ENDLESS = f"launch endless us={10**9}"


def test_every_sample_arrives_once_with_its_stall_reason(record):
    run = record("repeat 4; launch load_long_scoreboard us=60000; launch tile_barrier us=4000; sync; end")
    assert run.samples == {"load_long_scoreboard": 240_000, "tile_barrier": 16_000}
    top = run.report["hotspots"][0]
    assert (top["pc_offset"], top["stalls"]) == (0x40, {"long_scoreboard": 180_000})
    assert top["kernel_ids"] == [run.report["kernels"][0]["id"]]


def test_more_pcs_than_one_read_holds(record):
    run = record(";".join(f"launch k{i} code=shared us=8" for i in range(2100)) + "; sync")
    assert (len(run.report["hotspots"]), sum(run.samples.values())) == (4200, 2100 * 8)


def test_a_cubin_is_kept_once_however_many_processes_load_it(record, tmp_path):
    (tmp_path / "big.cubin").write_bytes(b"big" + random.Random(1).randbytes(200_000))
    run = record("repeat 3; fork; repeat 2; launch k cubin=big.cubin us=100; end; sync; end; end; wait")
    assert [cubin[:3] for cubin in run.dump["cubins"]] == ["big"]
    assert 200_000 < run.path.stat().st_size < 300_000


def test_variants_of_one_name_keep_their_own_samples_and_code(record):
    run = record("launch k code=slow us=4000 unload; launch k code=fast us=400 unload")
    ids = {kernel["total_ns"]: kernel["id"] for kernel in run.report["kernels"]}
    hot = {row["samples"]: row["kernel_ids"] for row in run.report["hotspots"] if row["pc_offset"] == 0x40}
    assert hot == {3000: [ids[4_000_000]], 300: [ids[400_000]]}
    assert sorted(run.dump["cubins"]) == ["fast", "slow"]


def test_samples_survive_a_reset_of_the_context(record):
    run = record("launch before us=400; reset; launch after us=800; sync")
    assert (run.samples, run.notices) == ({"before": 400, "after": 800}, {})


def test_a_trace_alone_keeps_no_samples_or_code(record):
    run = record("launch k us=400; sync", "--collect", "trace")
    assert (run.counts, run.samples, run.dump["cubins"]) == ({"k": 1}, {}, [])


def test_the_sampling_period_is_the_one_asked_for(record):
    assert set(record("launch k us=400; sync", "--sampling-period", "21").dump["periods"]) == {21}


def test_only_the_chosen_gpu_is_sampled(record):
    run = record("launch a us=40; sync; device 1; launch b us=80; sync", "--device", "1", env={"STANDIN_GPUS": 2})
    assert (run.counts, run.samples) == ({"a": 1, "b": 1}, {"b": 80})


@pytest.mark.parametrize(
    ("env", "remedy"),
    [
        ({"STANDIN_FAULTS": "denied"}, "NVreg_RestrictProfilingToAdminUsers=0"),
        ({"STANDIN_FAULTS": "denied", "KUBERNETES_SERVICE_HOST": "set"}, "only the host's owner"),
        ({"STANDIN_FAULTS": "busy"}, "dcgmi profile --pause"),
        ({"STANDIN_CUPTI_VERSION": 24}, "nvidia-cuda-cupti-cu12==12.9.79"),
    ],
    ids=["denied", "denied-in-a-container", "busy", "old-cupti"],
)
def test_without_samples_the_trace_and_its_advice_still_work(record, env, remedy):
    run = record("launch narrow grid=1 count=20 us=10000; sync", env=env)
    assert (run.counts, run.samples) == ({"narrow": 20}, {})
    assert "small-grid" in [finding["rule"] for finding in run.report["advice"]]
    assert remedy in run.notices["hotspots-unavailable"]
    assert remedy in run.done.stderr


def test_cupti_12_8_samples(record):
    assert record("launch k us=400; sync", env={"STANDIN_CUPTI_VERSION": 26}).samples == {"k": 400}


def test_dropped_samples_are_reported(record):
    run = record("launch k us=400; sync", env={"STANDIN_FAULTS": "dropped-samples"})
    assert "100 PC samples" in run.notices["samples-dropped"]


@pytest.mark.parametrize(("asked", "after"), [(11, 16), (20, 20)])
def test_after_an_overflow_sampling_goes_on_from_the_programs_next_wait(start, asked, after):
    live = start(
        "launch lost us=400; sync; print ready; read; sync; launch kept us=800; sync",
        "--sampling-period",
        str(asked),
        env={"STANDIN_FAULTS": "sample-overflow"},
    )
    assert live.line() == "ready"
    wait_for(lambda: "samples-lost" in live.so_far().notices)
    run = live.finish()
    assert (run.samples, run.dump["periods"][-1]) == ({"kept": 800}, after)
    assert ("--collect isolated" in run.notices["samples-lost"]) == (asked != after)
    assert [pause["name"] for pause in run.dump["pauses"]] == ["Restarting PC sampling"]


def test_an_overflow_in_the_last_moment_is_reported_too(record):
    run = record("launch k us=400; sync", env={"STANDIN_FAULTS": "sample-overflow"})
    assert "samples-lost" in run.notices
    assert "overflowed" in warpglass("report", run.path, "--section", "hotspots").stdout


@pytest.mark.parametrize("collect", ["hotspots", "isolated"])
@pytest.mark.parametrize("ending", ["exit", "_exit"])
def test_an_exit_does_not_wait_for_a_kernel_that_never_ends(record, collect, ending):
    run = record(f"launch k count=5 us=400; {ENDLESS}; {ending} 0", "--collect", collect)
    assert (run.counts, run.samples, run.summary["lost_records"]) == ({"k": 5}, {"k": 2000}, 1)
    assert "the GPU was busy" in run.notices["samples-lost"]


@pytest.mark.parametrize(
    ("script", "options", "env"),
    [
        (f"{ENDLESS}; thread t; launch held; end; sleep 200", ["--collect", "isolated"], {}),
        (f"profiler start; {ENDLESS}; thread t; profiler stop; end; sleep 200", ["--capture-range"], {}),
        (ENDLESS, [], {"STANDIN_DROP": 1}),
        (f"launch k us=400; sync; {ENDLESS} stream=1; sleep 400; copy dtoh", [], {"STANDIN_FAULTS": "sample-overflow"}),
    ],
    ids=["held-launch", "profiler-stop", "dropped-record", "overflow"],
)
def test_nothing_else_of_ours_waits_for_that_kernel(record, script, options, env):
    assert "samples-lost" in record(f"{script}; exit 0", *options, env=env).notices
