"""NVTX ranges, through the real nvtx3 headers."""


def holds(outer, inner):
    return outer["start"] <= inner["start"] and inner["end"] <= outer["end"]


def test_nested_ranges_hold_their_launches(record):
    run = record("repeat 3; range step; range forward; launch k; end; mark half; sync; end; end")
    steps, forwards, kernels = run.events("range", "step"), run.events("range", "forward"), run.events("kernel")
    assert (len(steps), len(run.events("range", "half"))) == (3, 3)
    for step, forward, kernel in zip(steps, forwards, kernels, strict=True):
        assert (step["row"], forward["row"]) == (0, 1)
        assert holds(step, forward) and holds(step, kernel)


def test_domains_and_spanning_ranges(record):
    run = record("range load domain=io; range request spanning; launch k; sync; end; end")
    assert [event["name"] for event in run.events("range")] == ["io: load", "request"]


def test_threads_keep_their_own_ranges(record):
    run = record("sync; range outer; thread worker; range inner; launch k; end; end; join; end; sync")
    assert {(e["name"], e["thread"], e["row"]) for e in run.events("range")} == {
        ("outer", "main", 0),
        ("inner", "worker", 0),
    }


def test_a_range_that_is_open_at_exit_is_kept(record):
    assert len(record("range unfinished; launch k; sync; exit 0; end").events("range", "unfinished")) == 1


def test_a_forked_child_does_not_repeat_its_parents_ranges(record):
    run = record("range parent; end; fork; launch k; sync; end; wait")
    assert (len(run.events("range", "parent")), run.counts) == (1, {"k": 1})
