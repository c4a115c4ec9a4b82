"""Small traces in other profilers' formats, and the public ones that WARPGLASS_TEST_TRACES names."""

import contextlib
import json
import os
import sqlite3
from collections import defaultdict
from pathlib import Path

import pytest
from harness import output_of, warpglass

BASE_NS = 1_719_853_884_000_000_000
PUBLIC = Path(os.environ["WARPGLASS_TEST_TRACES"]).resolve() if os.environ.get("WARPGLASS_TEST_TRACES") else None
needs_public = pytest.mark.skipif(not PUBLIC, reason="WARPGLASS_TEST_TRACES does not name the folder of public traces")
EXPECTED = json.loads((PUBLIC / "expected.json").read_text()) if PUBLIC else [{"file": "none"}]


def report(*files):
    return json.loads(output_of(warpglass("report", *files, "--format", "json")))


def section(file, name, *options):
    return json.loads(output_of(warpglass("report", file, "--format", "json", "--section", name, *options)))[name]


def query(file, sql):
    """Asks the SQL export of a file."""
    output_of(warpglass("export", file, "--to", "sqlite", "-f", "-o", "query.sqlite"))
    with contextlib.closing(sqlite3.connect("query.sqlite")) as database:
        return database.execute(sql).fetchall()


def event(category, name, ts, dur, pid=100, tid=100, **args):
    return {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args}


def kernel(name, ts, dur, correlation=0, **args):
    shape = {"grid": [4, 2, 1], "block": [128, 1, 1], "registers per thread": 32}
    return event("kernel", name, ts, dur, 0, 7, device=0, stream=7, correlation=correlation, **shape | args)


def pytorch(rank=0, base_ns=BASE_NS):
    """Two kernels of 4.928 and 10 µs, one copy and one memset, with GPU events first and names last."""
    events = [
        kernel("void gemm<float>(float*)", 40.5, 4.928, 1),
        kernel("memset_like é", 50, 10, 2),
        event("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 70, 3, 0, 7, device=0, stream=7, bytes=4096),
        event("gpu_memset", "Memset (Device)", 75, 1, 0, 7, device=0, stream=7, bytes=64),
        event("gpu_user_annotation", "step", 40, 40, 0, 7),
        event("cuda_sync", "Stream Sync", 60, 20, 0, 7, device=0, stream=7),
        event("cuda_runtime", "cudaLaunchKernel", 14, 2, correlation=1),
        event("cuda_driver", "cuLaunchKernel", 32, 2, correlation=2),
        event("cpu_op", "aten::linear", 12, 8, **{"Input Dims": [[2, 3], []], "note": 'a "}] \\'}),
        event("cpu_op", "aten::addmm", 12, 8),
        event("python_function", "train.py(3): forward", 11, 28),
        event("user_annotation", "step", 10, 80),
        {"ph": "s", "id": 1, "pid": 100, "tid": 100, "ts": 14, "cat": "ac2g", "name": "ac2g"},
        {"ph": "M", "name": "process_name", "pid": 100, "tid": 0, "args": {"name": "python"}},
        {"ph": "M", "name": "thread_name", "pid": 100, "tid": 100, "args": {"name": "thread 100 (main)"}},
    ]
    return {
        "deviceProperties": [{"id": 0, "name": "Some GPU", "numSms": 80}, {"id": 1, "name": "Unused GPU"}],
        "distributedInfo": {"rank": rank},
        "traceEvents": events,
        "baseTimeNanoseconds": base_ns,
    }


class Program:
    """Writes the trace that torch.profiler would of a program's calls. Times are in microseconds."""

    def __init__(self):
        self.events, self.now, self.calls, self.busy_until = [], 0, 0, defaultdict(int)

    def add(self, *arguments, **args):
        self.events.append(event(*arguments, **args))

    def call(self, name, until=0):
        self.calls += 1
        begin, self.now = self.now, max(self.now, until) + 3
        self.add("cuda_runtime", name, begin, self.now - begin, correlation=self.calls)
        return self.calls

    def launch(self, name, us, stream=7, grid=1000):
        call = self.call("cudaLaunchKernel")
        start = max(self.now + 4, self.busy_until[stream] + 1)
        self.busy_until[stream] = start + us
        self.add("kernel", name, start, us, 0, stream, device=0, stream=stream, correlation=call, grid=[grid, 1, 1])

    def wait(self, stream, on):
        awaited = {"wait_on_stream": on, "wait_on_cuda_event_record_corr_id": self.call("cudaEventRecord")}
        call = {"correlation": self.call("cudaStreamWaitEvent"), "cuda_sync_kind": "Stream Wait Event"}
        self.add("cuda_sync", "Stream Wait Event", self.now - 2, 1, 0, stream, stream=stream, **call | awaited)
        self.busy_until[stream] = max(self.busy_until[stream], self.busy_until[on])

    def sync(self):
        self.call("cudaDeviceSynchronize", max(self.busy_until.values()))

    @contextlib.contextmanager
    def range(self, name):
        begin = self.now
        yield
        if name:
            self.add("user_annotation", name, begin, self.now - begin)

    def save(self, name):
        return save(name, {"traceEvents": self.events})


def save(name, content):
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
    Path(name).write_bytes(content)
    return name


def save_database(name, **tables):
    """Each table is a list of rows, and each row a dict."""
    with contextlib.closing(sqlite3.connect(name)) as database:
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE {table} ({','.join(f'[{column}]' for column in rows[0])})")
            marks = ",".join("?" * len(rows[0]))
            database.executemany(f"INSERT INTO {table} VALUES ({marks})", [list(row.values()) for row in rows])
        database.commit()
    return name
