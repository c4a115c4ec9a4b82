"""The Perfetto, SQL and CSV exports."""

import csv
import io
import json
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, WARPGLASS, output_of, refusal, wait_for, warpglass
from traces import kernel, query, report, save

EXAMPLES = ROOT / "resources/examples"
AWKWARD = "=cmd|\"a\",'b';\\\n\x1b--"


def export(file, kind):
    output_of(warpglass("export", file, "--to", kind, "-o", kind))
    return Path(kind)


@pytest.mark.parametrize("example", ["tour.wgp", "train.wgp", "planted-counters.wgp"])
def test_perfetto_reads_back_with_the_same_totals(example):
    before, after = (report(file)["summary"] for file in (EXAMPLES / example, export(EXAMPLES / example, "perfetto")))
    for summary in (before, after):
        for key in ("cupti", "driver", "command", "exit_code"):
            del summary[key]
    assert before == after


def test_perfetto_slices_nest_and_each_arrow_has_a_tail():
    events = json.loads(export(EXAMPLES / "tour.wgp", "perfetto").read_text())["traceEvents"]
    open_ends = {}
    for each in sorted((each for each in events if each["ph"] == "X"), key=lambda each: (each["ts"], -each["dur"])):
        start, duration = round(each["ts"] * 1000), round(each["dur"] * 1000)
        ends = [end for end in open_ends.get((each["pid"], each["tid"]), []) if end > start]
        assert all(start + duration <= end for end in ends), each
        open_ends[each["pid"], each["tid"]] = [*ends, start + duration]
    heads, tails = ({each["id"] for each in events if each["ph"] == phase} for phase in "fs")
    assert heads and heads <= tails


def test_perfetto_gets_no_empty_names_which_it_counts_as_errors():
    events = json.loads(export(save("a.json", [kernel("k", 0, 1)]), "perfetto").read_text())["traceEvents"]
    names = [each["args"]["name"] for each in events if each["ph"] == "M"]
    assert names and all(names)


def test_sql_agrees_with_the_report():
    example = EXAMPLES / "tour.wgp"
    rows = sorted((row["id"], row["count"], row["total_ns"]) for row in report(example)["kernels"])
    assert query(example, "SELECT kernel_id, count(*), sum(duration_ns) FROM launches GROUP BY 1 ORDER BY 1") == rows
    assert query(example, "SELECT id, count, total_ns FROM report_kernels ORDER BY id") == rows
    assert query(example, "PRAGMA foreign_key_check") == []


def test_the_manual_has_the_whole_schema_and_its_queries_run():
    manual = (ROOT / "docs/export.md").read_text()
    example = EXAMPLES / "tour.wgp"
    queries = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    assert queries and all(query(example, sql) for sql in queries)
    columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.name NOT LIKE 'report%'"
    for table, column in query(example, columns):
        assert re.search(rf"^\| `{table}` .*`{column}`", manual, re.MULTILINE), (table, column)


def test_names_stay_text(record):
    assert report(export(save("a.json", [kernel(AWKWARD, 0, 1)]), "perfetto"))["kernels"][0]["name"] == AWKWARD
    assert query("a.json", "SELECT name FROM kernels") == [(AWKWARD,)]
    table = output_of(warpglass("report", "a.json", "--format", "csv"))
    assert next(csv.DictReader(io.StringIO(table)))["name"] == "'" + AWKWARD.replace("\x1b", "\\x1b")

    invalid = record(os.fsdecode(b"launch bad\xffname"), errors="replace").path
    os.remove("perfetto")
    assert "bad\ufffdname" in {
        each["name"] for each in json.loads(export(invalid, "perfetto").read_bytes())["traceEvents"]
    }
    assert query(invalid, "SELECT name FROM kernels") == [("bad\ufffdname",)]


def test_every_table_of_the_report_is_a_csv_file():
    example = EXAMPLES / "planted-counters.wgp"
    for section, rows in report(example).items():
        if section != "schema":
            text = output_of(warpglass("report", example, "--section", section, "--format", "csv"))
            assert len(list(csv.DictReader(io.StringIO(text)))) == (len(rows) if isinstance(rows, list) else 1), section


@pytest.mark.parametrize("kind", ["perfetto", "sqlite"])
def test_an_export_that_does_not_fit_leaves_the_old_file(kind):
    save("out", "old")
    arguments = ["export", EXAMPLES / "tour.wgp", "--to", kind, "-f", "-o", "out"]
    line = refusal(warpglass(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))))
    assert "out: " in line and os.listdir() == ["out"] and Path("out").read_text() == "old"


@pytest.mark.parametrize("kind", ["wgp", "perfetto", "sqlite", "folded"])
def test_a_failed_export_names_the_output_and_not_its_temporary_file(kind):
    arguments = ["export", EXAMPLES / "tour.wgp", "--to", kind, "-o", "mine"]
    line = refusal(warpglass(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))))
    assert "mine: " in line and "warpglass-export" not in line and os.listdir() == []


def test_an_interrupted_export_leaves_nothing():
    # Its one message blocks on a full pipe, which holds it between making its temporary file and renaming it.
    save("cut.json", json.dumps([kernel("k", 0, 1)] * 2)[:-9])
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    os.write(writer, bytes(1 << 20))
    os.set_blocking(writer, True)
    with subprocess.Popen([WARPGLASS, "export", "cut.json", "--to", "perfetto", "-o", "out"], stderr=writer) as process:
        wait_for(lambda: any(path.stat().st_size for path in Path().glob(".warpglass-export-*")))
        process.terminate()
    os.close(reader)
    os.close(writer)
    assert (process.returncode, os.listdir()) == (-signal.SIGTERM, ["cut.json"])
