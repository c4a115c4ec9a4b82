"""Memory against PyTorch's own figures, and the findings on planted faults and healthy programs."""

import json
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT

MODELS = ["gpt2", "bert", "llama-generation", "vit", "resnet50"]
SETS = ["memory_faults.py", "memory_mistakes.py", "memory_reports.py", "memory_incidents.py", "memory_surprises.py"]
RULES = ("memory-growth", "fragmentation", "out-of-memory")


def record_all(record, commands):
    """They share the GPU, which changes their times but not their memory."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        made = {name: pool.submit(record, name, *words, status=(0, 1)) for name, words in commands.items()}
    return {name: future.result() for name, future in made.items()}


def findings(recording):
    return [finding for finding in recording.section("advice") if finding["rule"] in RULES]


def planted_lines(file, name):
    lines = (ROOT / "tests/workloads" / file).read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if re.search(rf"planted: {name}$", line)]


@pytest.fixture(scope="module")
def models(record, workload, needs):
    for package in ("transformers", "timm", "torchvision"):
        needs(package)
    commands = {f"{name}-default": [workload("models.py", name, 40)] for name in MODELS}
    commands |= {f"{name}-memory": [workload("models.py", name, 8), "--collect", "memory"] for name in MODELS}
    expandable = ["env", "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True", *workload("models.py", "bert", 8)]
    return record_all(record, commands | {"expandable-memory": [expandable, "--collect", "memory"]})


@pytest.mark.parametrize(
    "name", [f"{m}-{mode}" for m in MODELS for mode in ("default", "memory")] + ["expandable-memory"]
)
def test_peaks_are_pytorchs_and_have_owners(models, name):
    recording = models[name]
    (memory,) = recording.section("memory")
    owners = recording.section("memory_owners")
    named = sum(owner["share"] for owner in owners if owner["line"] and owner["category"] != "unknown")
    categories = Counter()
    for owner in owners:
        categories[owner["category"]] += owner["bytes"]
    errors = [
        memory[f"peak_{key}_bytes"] / int(recording.printed(f"peak {key}")) - 1 for key in ("allocated", "reserved")
    ]
    parameters = categories["parameters"] / int(recording.printed("model")) - 1
    print(f"{name}: peaks {errors[0]:+.2%} {errors[1]:+.2%}, {named:.1%} named, parameters {parameters:+.1%}")
    assert max(map(abs, errors)) <= 0.01
    assert memory["peak_bytes"] >= memory["peak_reserved_bytes"]
    assert not findings(recording)
    if name.endswith("-memory"):
        assert named >= 0.95
        assert abs(parameters) <= 0.05


@pytest.fixture(scope="module")
def programs(record, workload, bare):
    """The rule of each fault, and None for each healthy program, with its file and its recording."""
    rules = {("memory_leaks.cu", name): "memory-growth" for name in ("malloc", "pool")}
    rules["memory_leaks.cu", "healthy"] = None
    for file in SETS:
        listed = json.loads(bare(*workload(file, "list")))
        rules |= {(file, name): rule for name, rule in (listed["faults"] | dict.fromkeys(listed["healthy"])).items()}
    made = record_all(record, {f"{file}-{name}": [workload(file.removesuffix(".cu"), name)] for file, name in rules})
    return [(file, name, rule, made[f"{file}-{name}"]) for (file, name), rule in rules.items()]


@pytest.mark.parametrize("python_file", SETS)
def test_nine_of_ten_faults_get_their_cause_and_line(programs, python_file):
    files = (python_file, "memory_leaks.cu") if python_file == SETS[0] else (python_file,)
    faults, right = [program for program in programs if program[2] and program[0] in files], 0
    for file, name, rule, recording in faults:
        found = [(each["rule"], os.path.basename(each["file"] or ""), each["line"]) for each in findings(recording)]
        is_right = bool(found) and found[0] in [(rule, file, line) for line in planted_lines(file, name)]
        right += is_right
        print(f"{name}: {'right' if is_right else f'{found}, not {rule} at {planted_lines(file, name)}'}")
    assert len(faults) >= 10
    assert right >= 0.9 * len(faults)


def test_healthy_programs_get_no_finding(programs):
    healthy = {(file, name): recording for file, name, rule, recording in programs if not rule}
    assert len(healthy) >= 5
    assert {name: findings(recording) for name, recording in healthy.items()} == {name: [] for name in healthy}
    assert not any(row["out_of_memory"] for recording in healthy.values() for row in recording.section("memory"))
