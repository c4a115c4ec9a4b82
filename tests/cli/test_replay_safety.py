"""By default no replay may change what a program does."""

import pytest
from cubins import write_cubin

OTHER_THREAD = "thread; read; end"
GIB = 1 << 30


@pytest.fixture
def measure(start):
    """Runs the script, whose other threads can `read` to stay alive until its main thread is done."""

    def measuring(script, *options):
        live = start(f"{script}; print done", "--metrics", "dram__bytes.sum", *options)
        assert live.line() == "done"
        return live.finish()

    return measuring


def measured(run):
    return {row["kernel"] for row in run.dump["measurements"] if not row["steps"]}


@pytest.mark.parametrize("memory", ["pinned", "managed"])
def test_memory_that_another_thread_could_write_rules_replay_out(measure, memory):
    run = measure(f"alloc {memory}; launch alone; {OTHER_THREAD}; launch once; launch beside count=3; sync")
    assert (measured(run), run.counts) == ({"alone"}, {"alone": 1, "once": 1, "beside": 3})
    assert "pin_memory=True" in run.notices["replay-unsafe"] and "--force-replay" in run.notices["replay-unsafe"]
    assert "another thread" in next(row for row in run.report["replays"] if row["kernel"] == "once")["not_measured"]


@pytest.mark.parametrize("memory", ["alloc", "alloc pinned free", "alloc pinned; reset"])
def test_other_threads_alone_do_not(measure, memory):
    run = measure(f"{memory}; {OTHER_THREAD}; launch k; sync")
    assert (measured(run), run.notices) == ({"k"}, {})


@pytest.mark.parametrize("options", [["--force-replay"], ["--every-launch"], ["--launch-count", "1"]], ids=str)
def test_asking_for_replay_still_replays_and_warns(measure, options):
    run = measure(f"alloc pinned; {OTHER_THREAD}; launch k; sync", *options)
    assert measured(run) == {"k"}
    assert "may have changed" in run.notices["replay-unsafe"] and "may have changed" in run.done.stderr


def test_a_kernel_that_prints_is_named(measure):
    write_cubin("k.cubin", {"greets": ["helper"], "helper": ["vprintf"], "quiet": ["malloc"]})
    script = "launch greets cubin=k.cubin; launch quiet cubin=k.cubin; sync"
    run, forced = measure(script), measure(script, "--force-replay")
    assert (measured(run), measured(forced)) == ({"quiet"}, {"greets", "quiet"})
    assert "printf" in run.notices["kernel-prints"] and "printf" in forced.notices["kernel-prints"]


def test_a_kernel_that_may_wait_for_the_host_is_neither_replayed_nor_waited_for(measure):
    run = measure("launch gate pinned us=3000000; launch behind; mark queued; sync; launch later; sync")
    assert (measured(run), set(run.notices)) == ({"later"}, {"replay-host-memory"})
    assert run.events("range", "queued")[0]["start"] < run.events("kernel", "gate")[0]["end"]


@pytest.mark.parametrize(("used", "default", "forced"), [(40, True, True), (50, False, True), (78, False, False)])
def test_a_gpu_without_room_to_save_its_memory_is_not_replayed(measure, used, default, forced):
    for options, replays in [([], default), (["--force-replay"], forced)]:
        run = measure(f"alloc bytes={used * GIB}; launch k; sync", *options)
        assert (measured(run), set(run.notices)) == (({"k"}, set()) if replays else (set(), {"replay-no-memory"}))


def test_a_managed_variable_is_managed_memory(measure):
    write_cubin("k.cubin", {"k": []}, managed=["flag"])
    run = measure(f"{OTHER_THREAD}; launch k cubin=k.cubin; sync")
    assert (measured(run), set(run.notices)) == (set(), {"replay-unsafe"})
