"""`warpglass compare`, on a real pair of recordings and on the stand-in."""

import pytest
from harness import ROOT, comparison, output_of, refusal, warpglass

SLOW = ROOT / "resources/examples/tour.wgp"
FIXED = ROOT / "resources/examples/tour-fixed.wgp"
WITHOUT_HOTSPOTS = ROOT / "resources/examples/tour-throughput.wgp"


def notices(result):
    return {notice["code"] for notice in result["notices"]}


def steps(count):
    return f"repeat {count}; launch large us=2000; launch small us=400; end; sync"


def test_a_real_fix_is_faster_and_explained():
    result = comparison(SLOW, FIXED)
    first = result["kernels"][0]
    assert (result["schema"], result["verdict"], result["basis"]) == (1, "faster", "step")
    assert "histogram(" in first["name"] and first["verdict"] == "faster"
    assert first["ratio"] == pytest.approx(first["new_median_ns"] / first["base_median_ns"], rel=1e-3)
    assert first["ratio_low"] < first["ratio"] < first["ratio_high"] < 1
    assert "grid 4 → 1024" in first["moved"]
    renamed = next(kernel for kernel in result["kernels"] if kernel["short_name"] == "transposeTiled")
    assert "transposeByColumn" in renamed["base_name"]
    assert (renamed["matched_by"], renamed["verdict"]) == ("position", "faster")
    assert ("resolved", "pageable-copy") in {(finding["status"], finding["rule"]) for finding in result["findings"]}
    for side in (result["base"], result["new"]):
        assert side["kernel_ns"] + side["copy_ns"] + side["idle_ns"] == pytest.approx(side["time_ns"], abs=3)


def test_text_and_markdown_lead_with_the_answer():
    text = output_of(warpglass("compare", SLOW, FIXED))
    assert "as fast" in text.splitlines()[0] and "assumed, not measured" in text
    markdown = output_of(warpglass("compare", SLOW, FIXED, "--format", "markdown", "--top", "1"))
    assert markdown.startswith("## ") and "| faster |" in markdown and "more." in markdown


def test_repeated_recordings_measure_the_noise(record):
    runs = [record(steps(10 + number)).path for number in range(6)]
    once = comparison(runs[0], runs[5])
    assert "noise-assumed" in notices(once) and not once["noise_measured"]
    result = comparison("--base", *runs[:2], "--base", runs[2], "--new", *runs[3:])
    assert (result["noise_measured"], result["base"]["recordings"], result["new"]["recordings"]) == (True, 3, 3)
    assert "noise-assumed" not in notices(result)
    assert [kernel["verdict"] for kernel in result["kernels"]] == ["same", "same"]


@pytest.mark.parametrize(
    ("base", "new", "options", "status"),
    [
        (FIXED, SLOW, ["--fail-above", "5"], 1),
        (FIXED, SLOW, ["--fail-above", "1000"], 1),
        (FIXED, SLOW, ["--fail-above", "1000", "--fail-on", "run"], 0),
        (FIXED, SLOW, ["--fail-above", "100000"], 0),
        (FIXED, SLOW, ["--fail-above", "5", "--smallest-effect", "100000"], 0),
        (FIXED, SLOW, [], 0),
        (SLOW, FIXED, ["--fail-above", "0"], 0),
        (SLOW, SLOW, ["--fail-above", "0"], 0),
    ],
)
def test_the_gate_fails_only_on_a_regression_above_its_size(base, new, options, status):
    done = warpglass("compare", base, new, *options)
    assert done.returncode == status
    assert ("is slower by more than" in done.stderr) == (status == 1)
    assert "Kernels" in done.stdout


def test_the_gate_ignores_a_regression_that_is_not_significant(record):
    done = warpglass("compare", *(record(f"launch a us={us}; sync").path for us in (100, 300)), "--fail-above", "5")
    assert done.returncode == 0 and "inconclusive" in done.stderr and "×3" in done.stdout


def test_a_cut_recording_is_compared_as_far_as_it_goes(tmp_path):
    whole = SLOW.read_bytes()
    verdicts = set()
    for tenths in range(1, 10):
        (tmp_path / "cut.wgp").write_bytes(whole[: len(whole) * tenths // 10])
        result = comparison("cut.wgp", FIXED)
        assert "recording-cut" in notices(result)
        verdicts.add(result["verdict"])
    assert verdicts - {"inconclusive"} == {"faster"}


def test_what_one_side_lacks_is_not_measured():
    result = comparison(FIXED, WITHOUT_HOTSPOTS)
    assert "collectors-differ" in notices(result)
    stalls = [stall for kernel in result["kernels"] for stall in kernel["stalls"]]
    assert stalls and all(stall["base"] > 0 and stall["new"] is None for stall in stalls)
    assert ("resolved", "memory-latency") not in {(found["status"], found["rule"]) for found in result["findings"]}


def test_runs_with_nothing_in_common_say_so_until_they_are_paired(record):
    base, new = (record(f"launch {name} count=30 us={us}; sync").path for name, us in (("before", 400), ("after", 100)))
    result = comparison(base, new, "--fail-above", "0")
    assert (result["verdict"], result["ratio"]) == ("inconclusive", None)
    assert "nothing-in-common" in notices(result)
    assert [(k["verdict"], k["base_median_ns"], k["new_median_ns"]) for k in result["kernels"]] == [
        ("removed", 400_000, None),
        ("added", None, 100_000),
    ]
    (kernel,) = comparison(base, new, "--pair", "before=after")["kernels"]
    assert (kernel["verdict"], kernel["ratio"], kernel["matched_by"]) == ("faster", 0.25, "user")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "BASE NEW"),
        ([SLOW], "BASE NEW"),
        (["--base", SLOW], "BASE NEW"),
        ([SLOW, FIXED, "--base", SLOW, "--new", FIXED], "BASE NEW"),
        ([SLOW, "missing.wgp"], "missing.wgp"),
        ([__file__, SLOW], "test_compare.py"),
        ([SLOW, FIXED, "--format", "xml"], "--format"),
        ([SLOW, FIXED, "--fail-above", "-1"], "--fail-above"),
        ([SLOW, FIXED, "--fail-above", "nan"], "--fail-above"),
        ([SLOW, FIXED, "--smallest-effect", "0"], "--smallest-effect"),
        ([SLOW, FIXED, "--pair", "denoise"], "OLD=NEW"),
        ([SLOW, FIXED, "--pair", "denoise=relu"], "relu"),
    ],
)
def test_bad_usage_is_refused_with_its_cause(arguments, cause):
    assert cause in refusal(warpglass("compare", *arguments))
