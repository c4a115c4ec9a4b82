"""How often the verdicts are right, on separate runs of a real GPU. tests/bench/README.md says how to record them.

The two sets are of one program in two sittings. In the noisy one a quarter of the steps were held up, and the
runs are too short to rule out a change of 2%: there the verdict for the run is inconclusive, and must not be wrong.
"""

import itertools
import runpy

import pytest
from harness import ROOT, comparison

QUIET = ROOT / "tests/fixtures/compare/quiet"
NOISY = ROOT / "tests/fixtures/compare/noisy"
CHANGES = {"faster", "slower"}

# The kernel that does 5% more work in slowed-NN.wgp.
SLOWED = runpy.run_path(str(ROOT / "tests/gpu/record_comparisons.py"))["SLOWED"]

on_both_sets = pytest.mark.parametrize("runs", [QUIET, NOISY], ids=["quiet", "noisy"])


def plain(runs, number):
    return runs / f"plain-{number:02}.wgp"


def raises_alarm(result):
    return bool(CHANGES & {result["verdict"], *(kernel["verdict"] for kernel in result["kernels"])})


def tally(runs, results):
    """How many are the same, and how many have a faster or slower for the run or for any kernel."""
    same = sum(result["verdict"] == "same" for result in results)
    alarms = sum(map(raises_alarm, results))
    print(f"{runs.name}: of {len(results)} comparisons, {same} same and {alarms} with a false alarm")
    return same, alarms


def twenty_pairs(runs):
    """No recording is used twice, and the two of a pair were made as far apart as they can be."""
    return [comparison(plain(runs, number), plain(runs, number + 20)) for number in range(20)]


def test_a_program_is_the_same_as_itself():
    same, alarms = tally(QUIET, twenty_pairs(QUIET))
    assert (same, alarms) == (20, 0)


def test_a_noisy_host_raises_no_alarm():
    results = twenty_pairs(NOISY)
    assert ({result["verdict"] for result in results}, tally(NOISY, results)[1]) == ({"inconclusive"}, 0)


@on_both_sets
def test_false_alarms_are_rare_over_every_pair(runs):
    pairs = list(itertools.combinations(range(40), 2))
    same, alarms = tally(runs, [comparison(plain(runs, a), plain(runs, b)) for a, b in pairs])
    assert alarms <= 0.05 * len(pairs)
    assert runs == NOISY or same >= 0.9 * len(pairs)


@on_both_sets
def test_three_recordings_a_side_measure_the_noise(runs):
    threes = [[plain(runs, number) for number in range(first, first + 3)] for first in range(0, 36, 3)]
    results = [comparison("--base", *base, "--new", *new) for base, new in zip(threes[::2], threes[1::2], strict=True)]
    same, alarms = tally(runs, results)
    assert all(result["noise_measured"] for result in results)
    assert alarms == 0
    assert runs == NOISY or same == len(results)


@on_both_sets
def test_a_planted_slowdown_of_5_percent_is_ranked_first(runs):
    verdicts = []
    for number, name in enumerate(SLOWED):
        kernels = comparison(plain(runs, number + 20), runs / f"slowed-{number:02}.wgp")["kernels"]
        assert len(kernels) >= 20
        assert kernels[0]["short_name"] == name
        verdicts.append(kernels[0]["verdict"])
        print(f"{name}: {kernels[0]['ratio']:.3f}, {kernels[0]['verdict']}")
    assert len(verdicts) == 10 and set(verdicts) <= {"slower", "inconclusive"}
    assert verdicts.count("slower") >= (10 if runs == QUIET else 9)


def test_three_times_the_steps_is_the_same():
    result = comparison(plain(QUIET, 0), QUIET / "longer.wgp")
    assert (result["verdict"], result["basis"]) == ("same", "step")
    assert (result["base"]["steps"], result["new"]["steps"]) == (40, 120)
