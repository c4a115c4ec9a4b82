"""Waits between streams: how they are recorded and imported, and what `report --what-if` makes of them."""

import sys

import pytest
from harness import BUILD, ROOT, output_of, refusal, run, warpglass
from traces import Program, query, save_database, section

REAL = ROOT / "tests/fixtures/dependencies"
BRANCHES = """launch first us=100 stream=1; record fork stream=1; await fork stream=2;
    launch long us=3000 stream=1; launch short us=2000 stream=2;
    record join stream=2; await join stream=1; launch last us=100 stream=1"""


def gain_us(path, *what_ifs):
    predicted = section(path, "what_if", *(word for each in what_ifs for word in ("--what-if", each)))
    return (predicted["step_ns"] - predicted["predicted_step_ns"]) / 1000


def test_a_wait_names_its_stream_and_the_record_that_it_waits_for(record):
    recording = record(BRANCHES + "; sync stream=1", "--collect", "trace")
    one, two = (recording.events("kernel", name)[0]["stream"] for name in ("long", "short"))
    records, waits = recording.events("call", "cuEventRecord"), recording.events("call", "cuStreamWaitEvent")
    assert [call["arguments"]["stream"] for call in records] == [[one], [two]]
    assert [call["arguments"]["stream"] for call in waits] == [[two], [one]]
    assert [call["awaits"] for call in waits] == [call["correlation"] for call in records]
    streams = "SELECT value FROM arguments a JOIN calls c ON c.rowid = event_rowid WHERE c.name = 'cuStreamSynchronize'"
    assert query(recording.path, streams + " AND event_table = 'calls' AND a.name = 'stream'") == [(one,)]


@pytest.mark.parametrize("body", [f"repeat 40; {BRANCHES}; end; sync", f"graph count=40; {BRANCHES}; end; sync"])
def test_a_faster_branch_gains_until_the_other_is_longer(record, body):
    path = record(body, "--collect", "trace").path
    assert gain_us(path, "long=10") == pytest.approx(1000, abs=60)
    assert gain_us(path, "short=10") == pytest.approx(0, abs=60)
    assert gain_us(path, "long=10", "short=2") == pytest.approx(2000, abs=60)


def test_without_dependencies_the_report_says_so(record):
    path = record(f"repeat 10; {BRANCHES}; end; sync", "--collect", "trace", "--no-dependencies").path
    assert section(path, "steps")["dependencies"] == "observed"
    assert "the order that was observed" in " ".join(output_of(warpglass("report", path)).split())


def test_a_host_function_runs_once_and_is_timed(record):
    recording = record("repeat 5; launch a us=100; host-function us=2000; end; sync", "--collect", "trace")
    ran, launches = recording.events("call", "Host function"), recording.events("call", "cuLaunchHostFunc")
    assert [call["correlation"] for call in ran] == [call["correlation"] for call in launches]
    assert len(ran) == 5 and all(call["end"] - call["start"] >= 2_000_000 for call in ran)


@pytest.mark.parametrize("name", ["events", "graph", "blocking-streams"])
def test_a_real_branch_gains_until_the_other_is_longer(name):
    assert gain_us(REAL / f"{name}.wgp", "longBranch=10") == pytest.approx(600, abs=25)
    assert gain_us(REAL / f"{name}.wgp", "shortBranch=10") == pytest.approx(0, abs=5)


def test_a_copy_of_a_recording_keeps_its_dependencies():
    output_of(warpglass("export", REAL / "graph.wgp", "--to", "wgp", "--strip", "-o", "copy.wgp"))
    assert gain_us("copy.wgp", "longBranch=10") == gain_us(REAL / "graph.wgp", "longBranch=10")


def test_predictions_match_changes_that_were_really_made():
    done = run(sys.executable, ROOT / "tests/bench/what_if.py", "score", REAL.with_name("what_if"), "--build", BUILD)
    assert done.returncode == 0, done.stdout + done.stderr


def fork_and_join():
    program = Program()
    for _ in range(20):
        program.launch("product", 10_000)
        program.launch("reduction", 9_500, stream=20)
        program.wait(7, on=20)
        program.launch("update", 1000)
        program.sync()
    return program


def test_torch_profilers_waits_are_imported():
    path = fork_and_join().save("a.json")
    steps = section(path, "steps")
    assert (steps["dependencies"], steps["limits"]) == ("recorded", None)
    assert gain_us(path, "product=5") == pytest.approx(500, abs=15)
    assert gain_us(path, "reduction=5", "product=5") == pytest.approx(8000, abs=15)


def test_a_wait_whose_event_is_not_named_keeps_the_observed_order():
    program = fork_and_join()
    for event in program.events:
        if event["cat"] == "cuda_sync":
            event["args"] |= {"wait_on_stream": -1, "wait_on_cuda_event_record_corr_id": -1}
    assert gain_us(program.save("a.json"), "product=5") == pytest.approx(500, abs=15)
    assert "does not say what some waits" in section("a.json", "steps")["limits"]


def test_nsight_systems_waits_are_imported():
    events, pid = fork_and_join().events, 11 << 24
    ids = {name: number for number, name in enumerate({event["name"] for event in events})}

    def rows(category, columns):
        def common(event):
            times = {"start": 1000 * event["ts"], "end": 1000 * (event["ts"] + event["dur"])}
            return times | {"globalPid": pid, "correlationId": event["args"]["correlation"]}

        return [common(e) | columns(ids[e["name"]], e["args"]) for e in events if e["cat"] == category]

    def record_of(_, args):
        return {"correlationId": args["wait_on_cuda_event_record_corr_id"], "streamId": 20, "eventId": 4}

    path = save_database(
        "a.sqlite",
        StringIds=[{"id": number, "value": name} for name, number in ids.items()],
        CUPTI_ACTIVITY_KIND_KERNEL=rows("kernel", lambda name, a: {"demangledName": name, "streamId": a["stream"]}),
        CUPTI_ACTIVITY_KIND_RUNTIME=rows("cuda_runtime", lambda name, _: {"nameId": name, "globalTid": pid + 1}),
        CUPTI_ACTIVITY_KIND_CUDA_EVENT=rows("cuda_sync", record_of),
        CUPTI_ACTIVITY_KIND_SYNCHRONIZATION=rows("cuda_sync", lambda *_: {"streamId": 7, "eventId": 4, "syncType": 2}),
    )
    assert section(path, "steps")["limits"] is None
    assert gain_us(path, "product=5") == pytest.approx(500, abs=15)


@pytest.mark.parametrize("what_if", ["longBranch", "longBranch=0", "longBranch=-2", "longBranch=nan", "=2", "absent=2"])
def test_a_what_if_that_means_nothing_is_refused(what_if):
    assert what_if.removesuffix("=2") in refusal(warpglass("report", REAL / "events.wgp", "--what-if", what_if))
