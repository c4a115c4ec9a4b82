"""The report's formats, which users script against."""

import csv
import io
import json
import os

import pytest
from harness import ROOT, output_of, record_to, refusal, warpglass

OPTIONAL_TEXT = (str, type(None))
OPTIONAL_INT = (int, type(None))
KEYS = {
    "notices": {"code": str, "message": str},
    "kernels": {"id": int, "name": str, "count": int, "total_ns": int, "median_ns": int},
    "hotspots": {
        "function": str,
        "kernel_ids": list,
        "pc_offset": int,
        "samples": int,
        "stalls": dict,
        "file": OPTIONAL_TEXT,
        "line": OPTIONAL_INT,
        "sass": OPTIONAL_TEXT,
    },
    "advice": {
        "rule": str,
        "kernel": OPTIONAL_TEXT,
        "kernel_ids": list,
        "title": str,
        "evidence": str,
        "fix": str,
        "saving_ns": OPTIONAL_INT,
        "file": OPTIONAL_TEXT,
        "line": OPTIONAL_INT,
    },
}


@pytest.fixture(scope="module")
def wasteful(tmp_path_factory):
    """A run that breaks each of the first rules."""
    script = (
        "repeat 10; copy bytes=200000000; launch narrow grid=2 us=20000; launch load_long_scoreboard grid=132 us=15000;"
        "sync; sleep 30; end;" + "".join(f"launch small{i} us={100 + i};" for i in range(15)) + "sync; exit 3"
    )
    return record_to(tmp_path_factory.mktemp("report") / "wasteful.wgp", script, status=3)


def report(recording, *options):
    return output_of(warpglass("report", recording.path, *options))


def test_the_summarys_keys(wasteful):
    assert (wasteful.report["schema"], wasteful.report["metrics"], wasteful.summary["complete"]) == (1, [], True)
    for key in ("kernels", "kernel_time_ns", "memcpys", "gpu_busy_ns", "wall_ns", "processes", "lost_records"):
        assert type(wasteful.summary[key]) is int, key


@pytest.mark.parametrize("section", KEYS)
def test_the_keys_of_each_list(wasteful, section):
    assert wasteful.report[section]
    for row in wasteful.report[section]:
        for key, kind in KEYS[section].items():
            assert isinstance(row[key], kind), key


@pytest.mark.parametrize(
    ("section", "key"), [("kernels", "total_ns"), ("hotspots", "samples"), ("advice", "saving_ns")]
)
def test_lists_are_ranked(wasteful, section, key):
    values = [row[key] or 0 for row in wasteful.report[section]]
    assert values == sorted(values, reverse=True)


def test_each_first_rule_finds_its_kernel(wasteful):
    names = {kernel["id"]: kernel["name"] for kernel in wasteful.report["kernels"]}
    found = {(finding["rule"], *(names[i] for i in finding["kernel_ids"])) for finding in wasteful.report["advice"]}
    expected = {("gpu-idle",), ("pageable-copy",), ("small-grid", "narrow"), ("low-occupancy", "load_long_scoreboard")}
    assert found >= expected


def test_json_is_whole_unless_top_cuts_it(wasteful):
    assert len(wasteful.report["kernels"]) == 17
    cut = json.loads(report(wasteful, "--format", "json", "--section", "kernels,summary", "--top", "2"))
    assert cut == {"schema": 1, "kernels": wasteful.report["kernels"][:2], "summary": wasteful.summary}


def test_text_is_short_and_says_how_to_see_more(wasteful):
    text = report(wasteful, "--section", "kernels")
    assert "narrow" in text and "small0" not in text and "--top" in text
    assert "small0" in report(wasteful, "--section", "kernels", "--top", "17")


@pytest.mark.parametrize("section", KEYS)
def test_csv_has_the_values_of_json(wasteful, section):
    rows = list(csv.DictReader(io.StringIO(report(wasteful, "--format", "csv", "--section", section))))
    for row, expected in zip(rows, wasteful.report[section], strict=True):
        plain = {key: "" if v is None else str(v) for key, v in expected.items() if type(v) in (int, str, type(None))}
        assert {key: row[key] for key in plain} == plain


def test_a_kernels_name_stays_text(record):
    run = record(os.fsdecode(b'launch =cmd|"a,b"\x1b[2J\xff us=9000 grid=1; sync'))
    name = '=cmd|"a,b"\x1b[2J\ufffd'
    assert run.counts == {name: 1}
    assert "\x1b" not in report(run) + run.done.stderr
    assert next(csv.DictReader(io.StringIO(report(run, "--format", "csv"))))["name"] == "'" + name.replace(
        "\x1b", "\\x1b"
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--section", "kernel"], "kernels"), (["--format", "xml"], "xml"), (["--top", "-1"], "--top")],
)
def test_bad_options(wasteful, options, cause):
    assert cause in refusal(warpglass("report", wasteful.path, *options))


def test_sections_with_nothing_in_them_say_so(wasteful):
    assert report(wasteful, "--section", "ranks") == "Ranks\n  None.\n"


def test_the_replays_as_text_say_why_a_kernel_has_no_counters():
    tour = ROOT / "resources/examples/tour.wgp"
    lines = output_of(warpglass("report", tour, "--section", "replays")).splitlines()
    assert any("toneCurve" in line and "inside a CUDA graph" in line for line in lines)
    assert "  measured  histogram: Measured by a replay of 1 warm launch." in lines
    assert "Replays" not in output_of(warpglass("report", tour)).splitlines()


def test_output_that_cannot_be_written_is_an_error(wasteful):
    with open("/dev/full", "w") as full:
        done = warpglass("report", wasteful.path, stdout=full)
    assert (done.returncode, "No space left" in done.stderr) == (2, True)
