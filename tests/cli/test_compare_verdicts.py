"""How often the verdicts are right, on separate runs of a real GPU. docs/compare.md says how to record them."""

import itertools
import runpy

from harness import ROOT, comparison

FIXTURES = ROOT / "tests/fixtures/compare"
CHANGES = {"faster", "slower"}

# The kernel that does 5% more work in slowed-NN.wgp.
SLOWED = runpy.run_path(str(ROOT / "tests/gpu/record_comparisons.py"))["SLOWED"]


def plain(number):
    return FIXTURES / f"plain-{number:02}.wgp"


def slowed(number):
    return FIXTURES / f"slowed-{number:02}.wgp"


def raises_alarm(result):
    return bool(CHANGES & {result["verdict"], *(kernel["verdict"] for kernel in result["kernels"])})


def test_a_program_is_the_same_as_itself():
    """No recording is used twice, and the two of a pair were made as far apart as they can be."""
    results = [comparison(plain(number), plain(number + 20)) for number in range(20)]
    verdicts = [result["verdict"] for result in results]
    alarms = list(filter(raises_alarm, results))
    print(f"same: {verdicts.count('same')} of 20; with any faster or slower, for the run or a kernel: {len(alarms)}")
    assert len(alarms) <= 1
    assert verdicts.count("same") >= 16


def test_a_planted_slowdown_of_5_percent_is_ranked_first():
    caught = 0
    for number, name in enumerate(SLOWED):
        kernels = comparison(plain(number + 20), slowed(number))["kernels"]
        assert len(kernels) >= 20
        caught += (kernels[0]["short_name"], kernels[0]["verdict"]) == (name, "slower")
        planted = next(kernel for kernel in kernels if kernel["short_name"] == name)
        print(f"{name}: {planted['ratio']:.3f}, {planted['verdict']}, rank {kernels.index(planted) + 1}")
    assert caught >= 9


def test_three_times_the_steps_is_the_same():
    result = comparison(plain(0), FIXTURES / "longer.wgp")
    assert (result["verdict"], result["basis"]) == ("same", "step")
    assert (result["base"]["steps"], result["new"]["steps"]) == (40, 120)


def test_false_alarms_are_rare_over_every_pair():
    results = [comparison(plain(a), plain(b)) for a, b in itertools.combinations(range(40), 2)]
    same = sum(result["verdict"] == "same" for result in results)
    alarms = sum(map(raises_alarm, results))
    print(f"of all {len(results)} pairs: {same} same; {alarms} with any faster or slower")
    assert alarms <= 0.05 * len(results)


def test_three_recordings_a_side_measure_the_noise():
    for first in range(0, 36, 6):
        result = comparison(
            "--base", *map(plain, range(first, first + 3)), "--new", *map(plain, range(first + 3, first + 6))
        )
        assert (result["verdict"], result["noise_measured"], raises_alarm(result)) == ("same", True, False)
