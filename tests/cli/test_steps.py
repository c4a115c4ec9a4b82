"""Steps, as `report` and `compare` find them in real recordings and in traces whose answers are plain."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT, comparison, output_of, refusal, warpglass
from traces import Program, query, report, section

FIXTURES = ROOT / "tests/fixtures"


def own_counts():
    """By set: each recording of a program that says how many steps it makes, and that number."""

    def cases(name):
        return json.loads((ROOT / f"tests/workloads/{name}/cases.json").read_text())

    pairs = json.loads((FIXTURES / "pairs/measured.json").read_text())
    warm_up = 2
    counts = {
        "pairs": {f"pairs/{word.replace(':', '-')}": its["steps"] + warm_up for word, its in pairs.items()},
        "loops": {f"loops/{case['name']}": case["steps"] for case in cases("loops")},
        "what_if": {f"what_if/{case['name']}": case["steps"] for case in cases("what_if")},
        "dependencies": {
            f"dependencies/{path.stem}": 6 if path.stem == "full-queue" else 30
            for path in FIXTURES.glob("dependencies/*.wgp")
        },
        "compare": {
            f"compare/{path.parent.name}/{path.stem}": 120 if path.stem == "longer" else 40
            for path in FIXTURES.glob("compare/*/*.wgp")
        },
    }
    return {
        name: {path: count for stem, count in its.items() if (path := FIXTURES / f"{stem}.wgp").exists()}
        for name, its in counts.items()
    }


@pytest.fixture(scope="module")
def found():
    """For every recording in the project: the steps of `report`, and those of `compare` with itself."""

    def both(path):
        return section(path, "steps")["total_steps"], comparison(path, path)["base"]["steps"]

    paths = [*FIXTURES.rglob("*.wgp"), *ROOT.glob("resources/examples/*.wgp")]
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(paths, pool.map(both, paths), strict=True))


def test_report_and_compare_agree_on_every_recording(found):
    assert len(found) > 300
    benchmarks = ["counters.wgp", "planted-counters.wgp", "planted-replays.wgp", "planted.wgp"]
    no_steps = (0, None)
    differing = {path.name: both for path, both in found.items() if both[0] != both[1]}
    assert differing == dict.fromkeys(benchmarks, no_steps)


def test_the_count_is_the_programs_own(found):
    right = total = 0
    for name, counts in own_counts().items():
        wrong = {
            path.stem: (found[path][0], own) for path, own in counts.items() if abs((found[path][0] or 0) - own) > 1
        }
        print(f"{name}: {len(counts) - len(wrong)} of {len(counts)} within one; wrong (found, own): {wrong}")
        right, total = right + len(counts) - len(wrong), total + len(counts)
    print(f"all: {right} of {total}")
    assert right >= 0.95 * total


def layers(name, forward, marks):
    program = Program()
    for step in range(30):
        with program.range(f"ProfilerStep#{step}" if marks else None):
            for kernel in ["forward"] * forward + ["backward"] * 40 + ["adam"]:
                program.launch(kernel, 49)
            program.sync()
    return program.save(name)


@pytest.mark.parametrize("marks", [True, False])
def test_a_step_with_fewer_layers_is_faster(marks):
    before, after = layers("before.json", 20, marks), layers("after.json", 10, marks)
    forwards, backwards = comparison(before, after), comparison(after, before)
    assert (forwards["verdict"], backwards["verdict"]) == ("faster", "slower")
    assert (forwards["base"]["steps"], forwards["new"]["steps"]) == (30, 30)
    assert forwards["ratio"] == pytest.approx(51 / 61, abs=0.005)
    assert section(before, "steps")["source"] == ("marks" if marks else "pattern")


def test_a_kernel_whose_grid_grows_leads_every_list():
    program = Program()
    for step in range(200):
        program.launch("attention", 600, grid=200 + step)
        for small in range(12):
            program.launch(f"small{small}", 20)
    found = report(program.save("a.json"))
    first = found["kernel_totals"][0]
    assert (first["name"], first["variants"], first["count"], len(first["kernel_ids"])) == ("attention", 200, 200, 200)
    assert first["share"] == pytest.approx(600 / 840, abs=0.001)
    assert (found["steps"]["total_steps"], found["critical_path"][0]["name"]) == (200, "attention")
    assert output_of(warpglass("report", "a.json")).count("attention") >= 2


def test_one_process_pausing_leaves_anothers_idle_time():
    program = Program()
    for _ in range(20):
        program.launch("work", 2000)
        program.sync()
        program.now += 8000
    alone = report(program.save("alone.json"))["summary"]
    program.add("profiler_pause", "Not capturing", 0, program.now - 8000, pid=200, tid=200)
    beside = report(program.save("beside.json"))["summary"]
    assert beside["gpu_idle_ns"] == alone["gpu_idle_ns"] == pytest.approx(19 * 8e6, rel=0.01)
    assert (beside["paused_ns"], beside["processes"]) == (0, 1)


NESTED = (
    "repeat 6; range request; launch prefill us=300; repeat 10; range token; launch decode us=100; sync; "
    "end; end; end; end"
)


def test_the_user_picks_a_range_or_a_level(record):
    path = record(NESTED, "--collect", "trace").path
    assert [section(path, "steps", "--step-range", name)["total_steps"] for name in ("request", "tok")] == [6, 60]
    levels = section(path, "step_levels")
    assert sum(level["chosen"] for level in levels) == 1
    for level in levels:
        option = ("--step-level", str(level["level"]))
        assert section(path, "steps", *option)["total_steps"] == level["count"]
        assert comparison(path, path, *option)["new"]["steps"] == level["count"]
    assert comparison(path, path, "--step-range", "token")["base"]["steps"] == 60


@pytest.mark.parametrize("command", ["report", "compare"])
def test_a_step_that_is_not_there_is_refused(command):
    files = [FIXTURES / "dependencies/events.wgp"] * (2 if command == "compare" else 1)
    assert '"absent("' in refusal(warpglass(command, *files, "--step-range", "absent("))
    assert "step_levels" in refusal(warpglass(command, *files, "--step-level", "40"))
    assert "--step-level" in refusal(warpglass(command, *files, "--step-level", "0"))


def test_the_tables_are_the_same_in_json_csv_and_sql(record):
    script = "repeat 8; range step; copy h2d bytes=4096; launch a us=200; launch b us=100; sync; end; end"
    run = record(script, "--collect", "trace")
    for name in ("kernel_totals", "calls", "ranges", "copies", "step_list", "critical_path"):
        rows, key = run.report[name], "index" if name == "step_list" else "name"
        text = output_of(warpglass("report", run.path, "--format", "csv", "--section", name))
        assert [row[key] for row in csv.DictReader(io.StringIO(text))] == [str(row[key]) for row in rows]
        assert query(run.path, f'SELECT "{key}" FROM report_{name}') == [(row[key],) for row in rows]
    assert [(row["name"], row["count"], row["gpu_ns"] > 8 * 300_000) for row in run.report["ranges"]] == [
        ("step", 8, True)
    ]
    assert [(row["count"], row["bytes"]) for row in run.report["copies"]] == [(8, 8 * 4096)]
    assert run.totals("calls", "name", "count")["cuLaunchKernel"] == 16
    assert [row["kind"] for row in run.report["step_list"]][::7] == ["warm-up", "light"]


def test_the_text_report_is_short_and_leads_with_the_step():
    for path in ROOT.glob("resources/examples/*.wgp"):
        lines = output_of(warpglass("report", path)).splitlines()
        assert len(lines) <= 100 and lines[0].startswith("Step"), path.name
    assert len(output_of(warpglass("report", path, "--section", "all")).splitlines()) > len(lines)
