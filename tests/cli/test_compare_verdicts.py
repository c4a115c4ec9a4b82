"""How often the verdicts are right, on separate runs of a real GPU. docs/compare.md says how to record them."""

import runpy

import pytest
from harness import ROOT, comparison

FIXTURES = ROOT / "tests/fixtures/compare"
CHANGES = {"faster", "slower"}

pytestmark = pytest.mark.skipif(not FIXTURES.exists(), reason="tests/fixtures/compare has not been recorded")

# The kernel that does 5% more work in slowed-NN.wgp.
SLOWED = runpy.run_path(str(ROOT / "tests/gpu/record_comparisons.py"))["SLOWED"]


def plain(number):
    return FIXTURES / f"plain-{number:02}.wgp"


def slowed(number):
    return FIXTURES / f"slowed-{number:02}.wgp"


def test_a_program_is_the_same_as_itself():
    """No recording is used twice, and the two of a pair were made as far apart as they can be."""
    results = [comparison(plain(number), plain(number + 20)) for number in range(20)]
    verdicts = [result["verdict"] for result in results]
    alarms = [r for r in results if CHANGES & {r["verdict"], *(kernel["verdict"] for kernel in r["kernels"])}]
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
