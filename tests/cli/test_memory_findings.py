"""The findings about memory on real recordings of tests/workloads/memory_*, from an H200. Lines are as recorded."""

import pytest
from harness import ROOT, comparison
from traces import section

RULES = ("memory-growth", "fragmentation", "out-of-memory")
FOUND = {
    "kept_graph": [("memory-growth", 63)],
    "growing_bank": [("memory-growth", 153)],
    "pool": [("memory-growth", 66)],
    "validation_with_grad": [("memory-growth", 48)],  # It leaks after the main loop.
    "optimizer_state": [("out-of-memory", 214)],  # In these two, the loop is over the layers of one step.
    "deep_activations": [("out-of-memory", 187)],
    "pinned_segments": [("fragmentation", 183)],  # What grew was given back before the failure.
    "idle_sessions": [("fragmentation", 142)],
    "shard_tables": [("fragmentation", 146)],  # Its segments are less than half free.
    "slow_metric": [("memory-growth", 137)],  # It is slow, but much of the program's memory.
    "dropped_teacher": [("fragmentation", 170)],  # Half of what grew is gone, and left the holes.
    "resumed_checkpoint": [("out-of-memory", 210)],  # A copy as large as the model comes before the model.
    "retry_smaller": [],
    "bounded_cache": [],
}


@pytest.mark.parametrize("name", FOUND)
def test_the_cause_and_its_line(name):
    advice = section(ROOT / f"tests/fixtures/memory/{name}.wgp", "advice")
    assert [(each["rule"], each["line"]) for each in advice if each["rule"] in RULES] == FOUND[name]


def test_a_librarys_memory_on_one_line_is_one_owner():
    owners = section(ROOT / "tests/fixtures/memory/deep_activations.wgp", "memory_owners")
    libraries = [(owner["owner"], owner["count"]) for owner in owners if owner["library"]]
    assert libraries == [("cuBLAS at memory_mistakes.py:187", 6), ("cuBLAS workspace at memory_mistakes.py:187", 2)]


def test_compare_says_when_an_owner_stands_for_several_lines():
    base, new = (ROOT / f"tests/fixtures/memory/{name}.wgp" for name in ("bounded_cache", "pinned_segments"))
    owners = comparison(base, new)["memory"]["owners"]
    assert owners[0]["owner"] == "memory_faults.py:182, with other lines of its function"
