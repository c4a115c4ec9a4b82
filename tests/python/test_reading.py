"""Reading recordings, which needs no GPU."""

import json
import os
import subprocess

import pandas as pd
import pytest
import warpglass
from conftest import BUILD, ROOT

TOUR = ROOT / "resources/examples/tour.wgp"
FIXED = ROOT / "resources/examples/tour-fixed.wgp"


def command_line(*arguments):
    return json.loads(subprocess.check_output([BUILD / "bin/warpglass", *arguments, "--format", "json"]))


@pytest.fixture(scope="module")
def run():
    return warpglass.open(TOUR)


@pytest.mark.parametrize("name", ["summary", "notices", "kernels", "hotspots", "metrics", "advice"])
def test_tables_are_those_of_the_report(run, name):
    assert getattr(run, name) == command_line("report", TOUR, "--section", name)[name]


def test_a_jobs_files_may_come_as_a_list():
    assert warpglass.open([TOUR, FIXED]).summary == warpglass.open(TOUR, FIXED).summary
    with pytest.raises(ValueError, match="the list is empty"):
        warpglass.open([])


def test_a_job_has_ranks_and_one_run_has_none(run):
    assert (run.ranks, run.straggler) == ([], None)
    job, expected = warpglass.open(TOUR, FIXED), command_line("report", TOUR, FIXED, "--section", "ranks,straggler")
    assert (job.ranks, [job.straggler]) == (expected["ranks"], expected["straggler"])
    assert (len(job.ranks), job.straggler["verdict"]) == (2, "no-collectives")


def test_pandas_takes_tables_and_events(run):
    kernels = pd.DataFrame(run.kernels).set_index("id")
    events = pd.DataFrame(run.events)
    assert events["start_ns"].is_monotonic_increasing
    totals = events[events["kind"] == "kernel"].groupby("kernel_id")["duration_ns"].sum()
    assert totals.to_dict() == kernels["total_ns"].to_dict()
    assert events[events["kind"] == "memcpy"]["bytes"].sum() == run.summary["memcpy_bytes"]
    assert "decode" in set(events[events["kind"] == "range"]["name"])


def test_kernels_are_found_by_substring_or_expression(run):
    assert [kernel["short_name"] for kernel in run.find_kernels("histogram(float")] == ["histogram"]
    assert len(run.find_kernels("blur|denoise")) == 2
    assert run.find_kernels("(((") == []


def test_compare_is_that_of_the_command_line(run):
    assert warpglass.compare(run, FIXED) == command_line("compare", TOUR, FIXED)


def test_findings_can_be_narrowed_and_rules_left_out(run):
    assert run.findings() == run.advice and len(run.findings(all_findings=True)) > len(run.advice)
    assert run.findings(kernel="histogram")[0]["rule"] == "small-grid"
    assert run.findings(ignore_rules=["pageable-copy"])[0]["rule"] != run.advice[0]["rule"] == "pageable-copy"
    with pytest.raises(ValueError, match="no rule"):
        run.findings(ignore_rules=["pageable"])


def test_repr_is_readable_and_escaped(run):
    assert "histogram" in repr(run)
    assert '"decode"' in repr(run) and "&quot;decode&quot;" in run._repr_html_()


def test_steps_and_what_if_are_those_of_the_command_line():
    path = TOUR.parents[2] / "tests/fixtures/dependencies/events.wgp"
    run, theirs = warpglass.open(path), command_line("report", path, "--what-if", "longBranch=10")
    assert (run.steps, run.kernel_totals) == (theirs["steps"], theirs["kernel_totals"])
    assert run.critical_path[0]["short_name"] == "longBranch"
    assert run.what_if({"longBranch": 10}) == theirs["what_if"]
    for wrong, words in (({"absent": 2}, "absent"), ({"longBranch": 0}, "longBranch=0"), ({}, "at least one")):
        with pytest.raises(ValueError, match=words):
            run.what_if(wrong)


def test_another_level_of_steps_can_be_chosen():
    path = TOUR.parents[2] / "tests/fixtures/loops/smoke.wgp"
    assert [warpglass.open(path, step_level=level).steps["total_steps"] for level in (None, 2)] == [96, 3840]
    for wrong in ({"step_level": 0}, {"step_level": 99}, {"step_range": "absent"}):
        with pytest.raises(ValueError, match=r"step.(level|range)"):
            warpglass.open(path, **wrong)


def test_bad_input_names_its_cause(run, tmp_path):
    with pytest.raises(FileNotFoundError):
        warpglass.open(tmp_path / "absent.wgp")
    (tmp_path / "notes.txt").write_text("not a recording")
    with pytest.raises(ValueError, match="notes.txt"):
        warpglass.open(tmp_path / "notes.txt")
    with pytest.raises(ValueError, match="no section"):
        run.section("kernals")


def test_view_starts_the_window_or_says_that_there_is_none(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RuntimeError, match="warpglass-gui is not on PATH"):
        run.view()
    os.mkfifo(tmp_path / "arguments")
    window = tmp_path / "warpglass-gui"
    window.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/arguments\n')
    window.chmod(0o755)
    run.view("advice")
    assert (tmp_path / "arguments").read_text() == f"{TOUR} --page advice\n"
