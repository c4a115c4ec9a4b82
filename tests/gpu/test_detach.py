"""Detaching from CUPTI in long pauses, with each CUPTI of test_cupti_versions.py."""

import contextlib
import sqlite3
import subprocess
import time

import pytest
from conftest import TIMEOUT_S, WARPGLASS, Recording
from test_cupti_versions import FOLDERS


def count_of(recording, warpglass, query):
    database = recording.path.with_suffix(".db")
    warpglass("export", recording.path, "--to", "sqlite", "-o", database, "--force")
    with contextlib.closing(sqlite3.connect(database)) as tables:
        return tables.execute(f"SELECT count(*) FROM {query}").fetchone()[0]


def detachments(recording, warpglass):
    return count_of(recording, warpglass, "ranges WHERE name = 'Detaching from CUPTI'")


@pytest.fixture
def start(keep):
    with contextlib.ExitStack() as stack:

        def starting(name, command, *options):
            recording = Recording(keep / f"{name}.wgp", "")
            words = [WARPGLASS, "record", "-q", "-f", "-o", recording.path, *options, "--", *command]
            recorder = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            stack.enter_context(recorder)
            stack.callback(recorder.terminate)
            return recording, recorder

        yield starting


def test_one_thread_is_detached_and_a_second_thread_or_a_graph_prevents_it(start, workload, warpglass):
    """The programs share the GPU, which widens any race and spoils their durations."""
    cycles = 6
    runs = {"own": start("detach-own", workload("launches", "alone"), "--collect", "trace")}
    for mode in ("polled", "graphs"):
        runs[mode] = start(f"detach-{mode}", workload("launches", mode), "--collect", "trace")
    for folder in FOLDERS:
        options = ["--collect", "trace", "--cupti", folder]
        runs[folder.name] = start(f"detach-{folder.name}", workload("launches", "alone"), *options)
    time.sleep(3)
    for verb in ["pause", "resume"] * cycles:
        warpglass(verb, *(recording.path for recording, recorder in runs.values() if recorder.poll() is None))
        time.sleep(1.9 if verb == "pause" else 0.4)
    results = {}
    for name, (recording, recorder) in runs.items():
        recorder.communicate(timeout=TIMEOUT_S)
        notices = set(recording.notices) - {"gpu-shared"}
        results[name] = (recorder.returncode, recording.section("summary")["lost_records"], notices)
        results[name] += (detachments(recording, warpglass),)
        print(name, results[name])
    stays = (0, 0, {"stays-attached"}, 0)
    assert results == {
        name: stays if name in ("polled", "graphs", "12.4.127") else (0, 0, set(), cycles) for name in runs
    }


def test_training_has_calls_stacks_and_sass_after_it_was_detached(start, workload, warpglass):
    recording, recorder = start("detach-training", workload("train_turns.py"))

    def train(line, seconds):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            print(line, file=recorder.stdin, flush=True)
            assert recorder.stdout.readline()

    train("launch-bound 5", 0.01)
    for _ in range(2):
        warpglass("pause", recording.path)
        train("launch-bound 5", 2.5)
        warpglass("resume", recording.path)
        train("launch-bound 5", 1.5)
    recorder.communicate(timeout=TIMEOUT_S)
    assert (recorder.returncode, recording.notices, detachments(recording, warpglass)) == (0, {}, 2)
    since = "(SELECT max(start_ns) FROM ranges WHERE name = 'Detaching from CUPTI')"
    assert count_of(recording, warpglass, f"launches WHERE start_ns > {since} AND stack_id IS NOT NULL") > 1000
    assert count_of(recording, warpglass, f"pc_samples WHERE begin_ns > {since}") > 1000
    joined = "launches l JOIN calls c USING (correlation) WHERE l.start_ns - c.start_ns BETWEEN -1e5 AND 1e9"
    assert count_of(recording, warpglass, joined) == recording.section("summary")["kernels"]
    assert recording.section("listing", "--kernel", recording.section("kernels")[0]["name"])
