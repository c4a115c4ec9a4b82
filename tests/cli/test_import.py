"""Other profilers' traces, wherever a recording is taken."""

import gzip
import json
import lzma
import pickle
import sqlite3
from pathlib import Path

import pytest
from harness import BUILD, output_of, refusal, run, warpglass
from traces import BASE_NS, EXPECTED, PUBLIC, event, kernel, needs_public, pytorch, query, report, save, save_database

WINDOW = BUILD / "bin/warpglass-gui"


def totals(*files):
    summary = report(*files)["summary"]
    return summary["kernels"], summary["kernel_time_ns"], summary["memcpys"]


def codes(*files):
    return [notice["code"] for notice in report(*files)["notices"]]


@needs_public
@pytest.mark.parametrize("expected", EXPECTED, ids=lambda expected: expected["file"])
def test_a_public_trace_gives_its_right_answer(expected):
    file = PUBLIC / expected["file"]
    right = (expected["kernels"], expected["kernel_time_ns"], expected["memcpys"])
    assert (totals(file), codes(file)) == (right, [])
    if "steps" in expected:
        assert report(file)["steps"]["total_steps"] == expected["steps"]
    for kind in ("wgp", "perfetto"):
        output_of(warpglass("export", file, "--to", kind, "-o", kind))
        assert totals(kind) == right


def test_pytorch_events_are_told_apart_by_category():
    summary = report(save("a.json", pytorch()))["summary"]
    assert totals("a.json") == (2, 14_928, 1)
    assert [summary[key] for key in ("memsets", "gpu", "wall_ns", "exit_code")] == [1, "Some GPU", 80_000, None]
    assert query("a.json", "SELECT start_epoch_ns, pid, p.name, t.name FROM run, processes p, threads t") == [
        (BASE_NS + 10_000, 100, "python", "main")
    ]
    assert query("a.json", "SELECT kind, bytes, from_memory FROM transfers")[0] == ("HtoD", 4096, "Pageable")


def test_ranges_python_and_operators_make_the_flame_graph():
    output_of(warpglass("export", save("a.json", pytorch()), "--to", "folded", "-o", "folded"))
    paths = {line.rpartition(";")[0] for line in Path("folded").read_text().splitlines()}
    assert {"step;train.py(3): forward;aten::linear;aten::addmm", "step;train.py(3): forward"} <= paths


def test_times_since_1970_keep_their_nanoseconds():
    line = '{"ph":"X","cat":"Kernel","name":"k","pid":0,"tid":"stream 9","ts":%s,"dur":%s}'
    times = [("1712195495505583.001", "13.311999999999999"), ("1712195495505683.004", "1.5e-2")]
    save("a.json", "[" + ",".join(line % pair for pair in times) + "]")
    assert query("a.json", "SELECT start_epoch_ns + start_ns, duration_ns, stream FROM run, launches") == [
        (1712195495505583001, 13312, 9),
        (1712195495505683004, 15, 9),
    ]


def halves_in_gzip(text):
    return gzip.compress(text[:100].encode()) + gzip.compress(text[100:].encode())


SAVED_AS = {
    "mark": lambda trace: "\ufeff" + json.dumps(trace, ensure_ascii=False),
    "crlf": lambda trace: json.dumps(trace, indent="\t").replace("\n", "\r\n"),
    "sorted keys": lambda trace: json.dumps(trace, sort_keys=True, separators=(",", ":")),
    "keys backwards": lambda trace: json.dumps(
        json.loads(json.dumps(trace), object_pairs_hook=lambda p: dict(p[::-1]))
    ),
    "gzip": lambda trace: halves_in_gzip("\ufeff" + json.dumps(trace)),
    "last comma": lambda trace: json.dumps(trace).replace('}}], "base', '}},], "base'),
    "bad argument": lambda trace: json.dumps(trace).replace("[[2, 3], []]", "-inf"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_trace_reads_the_same_however_it_was_saved(way):
    assert report(save("mon modèle #1?.wgp", SAVED_AS[way](pytorch()))) == report(save("a.json", pytorch()))


def test_what_a_killed_run_wrote_is_read_and_marked():
    events = json.dumps(pytorch()["traceEvents"])
    assert (totals(save("a", events[:-1] + ",")), codes("a")) == ((2, 14_928, 1), ["trace-unclosed"])
    for content in ('{"traceEvents":' + events[:-1], events[:-20], gzip.compress(events.encode())[:-12], events + "[]"):
        assert (totals(save("a", content)), codes("a")) == ((2, 14_928, 1), ["recording-cut"])
        assert not report("a")["summary"]["complete"]


def test_a_name_that_is_not_valid_json_costs_no_event():
    text = json.dumps([kernel("NAME", 0, 1), kernel("PATH", 5, 1)]).encode()
    save("a.json", text.replace(b"NAME", b"a\xff\x01b").replace(b"PATH", rb"C:\src"))
    assert {row["name"] for row in report("a.json")["kernels"]} == {"a\ufffd b", r"C:\src"}


def test_events_with_impossible_times_are_left_out_and_counted():
    now = 1_700_000_000_000_000
    times = [(now, 1), (now + 5, 2), (now + 9, 3), (0, 0), (now, -4), (1e300, 1), (now, None)]
    save("a.json", [kernel("k", *each) for each in times])
    assert totals("a.json") == (3, 6000, 0)
    assert "4 events" in report("a.json")["notices"][0]["message"]


def test_graph_work_and_memory_are_recognised():
    memory = {"Device Type": 1, "Device Id": 0, "Bytes": 512, "Total Allocated": 2048}
    events = [event("cuda_runtime", "cudaGraphLaunch", 0, 1, correlation=4), kernel("a", 2, 1, 4), kernel("b", 4, 1, 5)]
    save("a.json", [*events, {"ph": "i", "name": "[memory]", "ts": 1, "args": memory}])
    assert query("a.json", "SELECT in_graph FROM launches ORDER BY start_ns") == [(1,), (0,)]
    assert query("a.json", "SELECT max(value) FROM track_points") == [(2048,)]


def test_rocm_work_takes_its_size_and_shape_from_its_call():
    def call(name, correlation, **args):
        return event("cuda_runtime", name, correlation, 1, correlation=correlation, **args)

    def work(category, name, correlation):
        return event(category, name, 10 * correlation, 1, 2, 0, device=2, stream=0, correlation=correlation)

    events = [
        work("gpu_memcpy", "Memcpy HtoD (Host -> Device)", 1),
        work("kernel", "in blocks", 2),
        work("kernel", "in threads", 3),
        call("hipMemcpyWithStream", 1, size="2560"),
        call("hipLaunchKernel", 2, grid=[512, 8, 1], block=[256, 1, 1]),
        call("hipExtModuleLaunchKernel", 3, grid=[512, 8, 1], block=[256, 1, 1]),
    ]
    assert report(save("a.json", events))["summary"]["memcpy_bytes"] == 2560
    shapes = query("a.json", "SELECT name, grid_x, grid_y, block_x FROM kernels ORDER BY name")
    assert shapes == [("in blocks", 512, 8, 256), ("in threads", 2, 8, 256)]


def test_a_copy_of_unknown_size_is_not_shown_as_empty():
    save("a.json", [event("gpu_memcpy", "Memcpy 2 (0x7f00 -> 0x5500)", 0, 9, 0, 7)])
    assert report("a.json")["summary"]["memcpy_bytes"] is None
    assert "unknown size" in output_of(warpglass("report", "a.json"))
    assert query("a.json", "SELECT kind, bytes FROM transfers") == [("DtoH", None)]


@pytest.mark.parametrize("category", ["Operator", "cpu_op"])
def test_the_call_stacks_of_older_operators_make_the_flame_graph(category):
    def operator(name, ts, dur, stack=None, tid=100):
        return event(category, name, ts, dur, tid=tid, **({"Call stack": stack} if stack else {}))

    forward = "/src/model (v2).py(12): forward;train.py(54): <module>"
    events = [
        operator("a step", 0, 100, "train.py(50): <module>"),
        operator("aten::linear", 10, 20, forward),
        operator("aten::addmm", 12, 10, forward),
        operator("MmBackward", 40, 20, tid=101),
        operator("aten::mm", 42, 10, tid=101),
        event("cuda_runtime", "cudaLaunchKernel", 14, 2, correlation=1),
        event("cuda_runtime", "cudaLaunchKernel", 44, 2, tid=101, correlation=2),
        kernel("forth", 20, 5, 1),
        kernel("back", 50, 7, 2),
    ]
    output_of(warpglass("export", save("a.json", events), "--to", "folded", "-o", "folded"))
    assert sorted(Path("folded").read_text().splitlines()) == [
        "<module> (train.py:54);forward (model (v2).py:12);aten::linear;aten::addmm;forth 5000",
        "MmBackward;aten::mm;back 7000",
    ]


def test_a_trace_of_the_legacy_profiler_says_why_it_has_no_kernels():
    rows = ("CPU functions", "CUDA functions")
    save("a.json", [{"name": "aten::add", "ph": "X", "ts": 1, "dur": 2, "tid": 0, "pid": pid} for pid in rows])
    assert (totals("a.json"), codes("a.json")) == ((0, 0, 0), ["trace-without-kernels"])


@pytest.mark.parametrize("stream", ["Stream #13(Compute)", "renamed"])
def test_xla_work_is_found_by_rows_that_are_named_last(stream):
    def row(pid, tid, name, ts, **args):
        return {"ph": "X", "pid": pid, "tid": tid, "name": name, "ts": ts, "dur": 2, "args": args}

    def named(what, pid, tid, name):
        return {"ph": "M", "name": f"{what}_name", "pid": pid, "tid": tid, "args": {"name": name}}

    events = [
        row(1, 13, "fusion", 10, correlation_id="1", kernel_details="regs:16 grid:8,2,1 block:64,1,1"),
        row(1, 13, "MemcpyD2H", 20, memcpy_details="kind_src:device kind_dst:pinned size:400 dest:0"),
        row(1, 3735928559, "a step", 10),
        row(7, 1, "fusion", 5, correlation_id="1"),
        row(7, 1, "$model.py:3 step", 4.5),
        named("process", 1, 0, "/device:GPU:2"),
        named("thread", 1, 13, stream),
        {},
    ]
    assert totals(save("a.json", {"traceEvents": events})) == (1, 2000, 1)
    assert query("a.json", "SELECT grid_y, block_x, ordinal, bytes, to_memory FROM kernels, devices, transfers") == [
        (2, 64, 2, 400, "Pinned")
    ]
    assert query("a.json", "SELECT c.name, r.name, kind FROM calls c JOIN launches USING (correlation), ranges r") == [
        ("cuLaunchKernel", "model.py:3 step", "python")
    ]


def nsight(name):
    """Two processes with the same correlation id, each on its own GPU 0."""
    one, two = 11 << 24, 12 << 24
    work = {"deviceId": 0, "correlationId": 5, "demangledName": 1, "gridX": 3}
    call = {"start": -50, "end": 0, "correlationId": 5, "nameId": 2}
    return save_database(
        name,
        StringIds=[{"id": 1, "value": "k(int)"}, {"id": 2, "value": "cudaLaunchKernel_v7000"}, {"id": 3, "value": "r"}],
        CUPTI_ACTIVITY_KIND_KERNEL=[work | {"globalPid": pid, "end": 300, "start": 100} for pid in (one, two)],
        CUPTI_ACTIVITY_KIND_RUNTIME=[call | {"globalTid": one + 7, "eventClass": kind} for kind in (0, 67)],
        CUPTI_ACTIVITY_KIND_GRAPH_TRACE=[{"start": 400, "end": 900, "globalPid": one}],
        NVTX_EVENTS=[{"start": -60, "end": None, "eventType": 59, "textId": 3, "globalTid": one + 7}],
        TARGET_INFO_GPU=[{"id": 0, "name": "first", "cuDevice": 0}, {"id": 1, "name": "second", "cuDevice": 1}],
        TARGET_INFO_CUDA_DEVICE=[{"gpuId": 1, "cudaId": 0, "pid": 12}],
        META_DATA_CAPTURE=[{"name": "PROCESS_0:ENVIRONMENT_VARIABLE", "value": "TOKEN=secret"}],
    )


def test_nsight_tables_are_read_by_name():
    file = nsight("100% sûr?#.db")
    assert (totals(file), codes(file)) == ((2, 400, 0), ["graphs-not-traced"])
    assert query(file, "SELECT name, thread FROM calls") == [("cudaLaunchKernel", 7)]
    assert query(file, "SELECT kind, duration_ns FROM ranges") == [("nvtx", 960), ("pause", 500)]
    gpus = "SELECT pid, d.name FROM launches JOIN processes p ON p.id = process_id JOIN devices d ON d.id = device_id"
    assert sorted(query(file, gpus)) == [(11, "first"), (12, "second")]
    assert b"secret" not in Path("query.sqlite").read_bytes()


def test_a_view_in_a_database_is_never_run():
    database = sqlite3.connect(save_database("a.db", StringIds=[{"id": 1, "value": "k"}]))
    endless = "WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start FROM n) SELECT start FROM n WHERE start = 0"
    database.execute(f"CREATE VIEW NVTX_EVENTS AS {endless}")
    database.close()
    assert "a.db" in refusal(warpglass("report", "a.db"))


def test_files_of_ranks_are_one_job_on_one_clock():
    files = [save("r1.json", pytorch(1, BASE_NS + 5_000)), save("r0.json", pytorch(0))]
    output_of(warpglass("export", files[0], "--to", "wgp", "-o", "r1.wgp"))
    output_of(warpglass("export", *files, "--to", "wgp", "-o", "job.wgp"))
    for job in (files, ["r1.wgp", files[1]], ["job.wgp"]):
        summary = report(*job)["summary"]
        assert [summary[key] for key in ("kernels", "processes", "gpus", "wall_ns")] == [4, 2, 2, 85_000]
        assert summary["complete"] and not codes(*job)
    starts = "SELECT rank, min(start_ns) FROM launches JOIN processes ON id = process_id GROUP BY rank"
    assert query("job.wgp", starts) == [(0, 30_500), (1, 35_500)]


def test_recordings_join_too(record):
    files = [record(f"launch saxpy count={count}").path for count in (3, 4)]
    assert (totals(*files)[0], codes(*files)) == (7, ["files-apart"])


def test_a_job_names_the_file_that_is_wrong():
    good = save("good.json", pytorch())
    assert "missing.json" in refusal(warpglass("report", good, "missing.json"))
    assert "days apart" in refusal(warpglass("report", good, save("old.json", pytorch(base_ns=0))))
    cut = report(good, save("cut.json", json.dumps(pytorch(1), sort_keys=True)[:-9]))
    assert cut["summary"]["kernels"] == 4 and "cut.json" in cut["notices"][0]["message"]


REFUSED = {
    "Nsight Compute's CSV": lambda: 'hello\n"ID","Process ID","Process Name","Host Name","Kernel Name"\n',
    "is rocprof's": lambda: '"Kind","Agent_Id","Queue_Id","Kernel_Id"\n',
    "rocprof's output": lambda: '{ "traceEvents":[{}\n,{"args":{"name":"CPU HIP API"},"ph":"M","pid":2}]}',
    "of ROCm": lambda: {"rocprofiler-sdk-tool": [{"metadata": {}}]},
    "database of rocprof": lambda: Path(save_database("rocpd.db", rocpd_string_0a1b=[{"id": 1}])).read_bytes(),
    "Proton": lambda: json.dumps([{"children": [], "frame": {"name": "ROOT"}, "metrics": {}}], indent=4),
    "memory snapshot": lambda: pickle.dumps({"segments": [], "device_traces": [[]]}),
    "unxz": lambda: lzma.compress(b"[]"),
    "neither JSON": lambda: "// saved today\n[]",
    "Nsight Compute": lambda: b"NVR\0\0\0\0",
    "iconv": lambda: json.dumps(pytorch()).encode("utf-16"),
    "gunzip": lambda: gzip.compress(b"SQLite format 3\0"),
    "no trace events": lambda: '{"name": "a package", "files": [{"ph": 7.5}]}',
    "before its first": lambda: '{"traceEvents": [{"ph": "X"',
    "128 levels": lambda: "[" * 100_000,
    "64.0 MiB": lambda: gzip.compress(b'[{"name": "' + b"x" * (65 << 20), 1),
    "4,096 processes": lambda: [event("cpu_op", "op", 0, 1, pid) for pid in range(5000)],
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_cannot_be_read_is_refused_by_name(words):
    line = refusal(warpglass("report", save("input", REFUSED[words]())))
    assert "input " in line and words in line


def test_a_stripped_copy_has_no_paths_or_host():
    events = [event("python_function", "/home/ada/secret/train.py(3): step", 0, 9), kernel("k", 1, 1)]
    save("a.json", {"host_name": "adas-box", "traceEvents": [*events, event("cpu_op", "on adas-box", 1, 1)]})
    output_of(warpglass("export", "a.json", "--to", "wgp", "--strip", "-o", "a.wgp"))
    names = str(query("a.wgp", "SELECT name FROM ranges"))
    assert "train.py" in names and "ada" not in names


def test_compare_takes_traces():
    for name, duration in (("base.json", 100), ("new.json", 200)):
        save(name, [kernel("k", i * 300, duration + i % 3) for i in range(60)])
    result = json.loads(output_of(warpglass("compare", "base.json", "new.json", "--format", "json")))
    assert result["kernels"][0]["ratio"] == pytest.approx(2, rel=0.02)


@pytest.mark.skipif(not WINDOW.exists(), reason="the window was not built")
def test_the_window_takes_a_job_and_tells_of_a_late_refusal():
    files = [save("r0.json", pytorch(0)), save("r1.json", pytorch(1))]
    output_of(run(WINDOW, *files, "--page", "timeline", "--screenshot", "job.png"))
    assert Path("job.png").read_bytes().startswith(b"\x89PNG")
    done = run(WINDOW, save("large", REFUSED["64.0 MiB"]()), "--screenshot", "large.png")
    assert done.returncode == 2 and "large has an event" in done.stderr
