"""`--collect stacks` on a real GPU."""

import re

import pytest

STACKS = ("--collect", "trace,stacks")
PYTHON_LINE = re.compile(r"\.py:\d+\)")
AUTOGRAD_NODE_OR_STEP = re.compile(r";(\w+Backward\w*|AccumulateGrad|CopySlices|\(\w+ gradients\));")


@pytest.fixture(scope="module")
def folded(warpglass):
    """Nanoseconds of GPU time by path."""

    def paths(recording):
        output = recording.path.with_suffix(".folded")
        warpglass("export", recording.path, "--to", "folded", "-o", output, "--force")
        lines = (line.rsplit(" ", 1) for line in output.read_text().splitlines())
        return {path: int(ns) for path, ns in lines}

    return paths


def share(paths, accepts):
    return sum(ns for path, ns in paths.items() if accepts(path)) / sum(paths.values())


def test_training_time_belongs_to_python_lines_and_autograd_nodes(record, workload, folded):
    paths = folded(record("train_stacks", workload("train.py"), *STACKS))
    assert share(paths, PYTHON_LINE.search) >= 0.95
    assert share(paths, lambda path: "train_step (train.py:" in path) >= 0.9
    backward = {path: ns for path, ns in paths.items() if "_engine_run_backward" in path}
    assert share(paths, backward.__contains__) > 0.3
    assert share(backward, AUTOGRAD_NODE_OR_STEP.search) >= 0.95


def test_a_slow_data_loader_is_named(record, workload):
    training = record("slow_loader_stacks", workload("train.py", "--load-ms", 20), *STACKS)
    evidence = next(finding["evidence"] for finding in training.section("advice") if finding["rule"] == "gpu-idle")
    assert "RandomTokens.__getitem__ (train.py:" in evidence
    assert "DataLoader" in evidence


def test_native_launches_have_their_callers_and_no_frames_of_the_profiler(record, workload, folded):
    paths = folded(record("mixed_stacks", workload("launches", "mixed", 200), *STACKS))
    assert not [path for path in paths if re.search("no stack|cupti|warpglass|wg::", path)]
    assert all(path.startswith("main") for path in paths if path.endswith(("advance<2u>", "rotate")))
    assert [path for path in paths if path.endswith("advance<1u>") and not path.startswith("main")]


def test_graph_kernels_have_the_stack_of_their_capture(record, workload, folded):
    paths = folded(record("graph_stacks", workload("graph_capture", 20), *STACKS))
    assert [path.split(";")[1:] for path in paths if path.endswith("scale")] == [["captureScale", "scale"]]
    assert [path.split(";")[1:] for path in paths if path.endswith("shift")] == [["captureShift", "shift"]]


def test_stacks_change_neither_results_nor_the_count_of_launches(record, workload, bare):
    command = workload("launches", "mixed", 200)
    recording = record("mixed_stacks", command, *STACKS)
    assert f"checksum: {recording.printed('checksum')}" in bare(*command)
    assert recording.section("summary")["kernels"] == 5 * 200 + 1
