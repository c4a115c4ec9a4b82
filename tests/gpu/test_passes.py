"""Counters by one pass a step, in loops that make it hard."""

import pytest


@pytest.fixture
def loop(record, workload, bare):
    def replays(mode):
        command = workload("counted_loops", mode)
        run = record(f"passes-{mode}", command, "--collect", "trace,hotspots,counters", "--no-replay")
        assert run.output == bare(*command)
        assert (run.section("summary")["lost_records"], run.notices) == (0, {})
        assert set(run.counts.values()) <= ({8} if mode == "reset" else {60, 120})
        names = {row["id"]: row["short_name"] for row in run.section("kernels")}
        return {names[row["kernel_ids"][0]]: row for row in run.section("replays")}

    return replays


def is_whole(row):
    return row["method"] == "steps" and row["steps"] == row["passes"] and not row["steps_differ"]


def test_kernels_that_wait_for_each_other_are_left_out(loop):
    rows = loop("pair")
    assert is_whole(rows["add"]) and is_whole(rows["spin"])
    assert ["wait" in rows[name]["not_measured"] for name in ("consume", "produce")] == [True, True]


def test_a_graph_between_the_launches_runs_and_its_kernels_are_labelled(loop):
    rows = loop("graph")
    assert is_whole(rows["add"]) and is_whole(rows["spin"])
    assert (rows["add"]["outside_graph"], rows["spin"]["outside_graph"]) == (True, False)
    assert "graph" in rows["addInGraph"]["not_measured"]


def test_work_that_changes_with_each_step_is_flagged(loop):
    rows = loop("changing")
    assert is_whole(rows["add"]) and rows["spin"]["steps_differ"]


def test_a_reset_during_a_round_keeps_its_passes(loop):
    assert [0 < row["steps"] < row["passes"] for row in loop("reset").values()] == [True, True]


def test_three_launches_are_enough_for_the_main_metrics(record, workload):
    run = record("passes-short", workload("planted", "stridedCopy", 3), "--collect", "counters", "--no-replay")
    assert run.section("replays")[0]["steps"] == 1
    values = {row["name"]: row["value"] for row in run.section("metrics")}
    assert values["dram_throughput"] > 50 and values["achieved_occupancy"] > 50
    assert values["global_load_bytes"] == pytest.approx(32 * (1 << 23), rel=0.01)  # A sector for each element.


def test_a_round_goes_on_across_the_gaps_of_a_capture_range(record, workload):
    options = ["--collect", "trace,hotspots,counters", "--capture-range", "--no-replay", "--launch-skip", 40]
    run = record("passes-range", workload("harm", "rounds"), *options)
    assert (run.counts, run.notices) == ({"inside": 150}, {})
    assert is_whole(run.section("replays")[0])


def test_a_pinned_data_loader_gets_counters_and_the_same_losses(record, workload, bare):
    command = workload("hazards/pinned_loader.py")
    run = record("passes-loader", command, "--metrics", "occupancy,control_flow")
    assert run.output == bare(*command)
    report = run.report("kernels,replays")
    repeating = {row["id"] for row in report["kernels"] if row["count"] >= 16}
    assert len(repeating) > 8 and not any(row["replayed_launches"] for row in report["kernels"])
    assert {row["kernel_ids"][0] for row in report["replays"] if row["steps"] == row["passes"] is not None} == repeating
