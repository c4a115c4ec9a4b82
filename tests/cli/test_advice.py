"""The advice on real recordings of PyTorch and JAX programs, whose fixes and savings are known."""

import json
import os
import sys
from pathlib import Path

import pytest
from harness import ROOT, WARPGLASS, comparison, output_of, refusal, warpglass

sys.path.insert(0, str(ROOT / "tests/bench"))

import advice_sets

FIXTURES = ROOT / "tests/fixtures"
FOLDER = FIXTURES / "frameworks"
MEASURED = json.loads((FOLDER / "measured.json").read_text())
CASES = [
    case
    for case in json.loads((ROOT / "tests/workloads/frameworks/cases.json").read_text())
    if (FOLDER / f"{case['name']}.wgp").exists()
]


def report(path, section, *options, env=None):
    return json.loads(
        output_of(warpglass("report", path, "--format", "json", "--section", section, *options, env=env))
    )[section]


def advice(name, *options):
    return report(FOLDER / f"{name}.wgp", "advice", *options)


def rules(findings):
    return [finding["rule"] for finding in findings]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_top_finding_is_the_known_fix_with_its_saving(case):
    outcome = advice_sets.judge(WARPGLASS, case, FOLDER / f"{case['name']}.wgp", MEASURED[case["name"]])
    if case["rules"]:
        assert outcome.is_right
        assert outcome.low <= outcome.measured <= outcome.high
        assert abs(outcome.predicted - outcome.measured) < 10
    else:
        assert outcome.predicted < advice_sets.LARGEST_IN_CONTROL


@pytest.mark.parametrize(
    ("built_ms", "is_right", "measured"),
    [({"unaligned-matmul": 4}, True, 60), ({"unaligned-matmul": 6}, False, 50), ({"divergence": 4}, False, 50)],
)
def test_another_finding_scores_only_if_its_own_fix_saves_as_much(built_ms, is_right, measured):
    case, times = {"name": "other", "rules": ["gpu-idle"]}, {"slow_ms": 10, "fast_ms": 5, "built_ms": built_ms}
    outcome = advice_sets.judge(WARPGLASS, case, FOLDER / "gpt2_pretraining.wgp", times)
    assert (outcome.rule, outcome.is_right, outcome.measured) == ("unaligned-matmul", is_right, measured)


def test_the_score_is_refused_without_nvdisasm(monkeypatch):
    monkeypatch.setenv("WARPGLASS_NVDISASM", "/nowhere/nvdisasm")
    with pytest.raises(SystemExit, match="does not find nvdisasm"):
        advice_sets.judge(WARPGLASS, {"name": "planted", "rules": []}, FIXTURES / "planted.wgp", {})


def test_one_fix_is_one_finding_with_its_kernels_line_and_example():
    (finding,) = (each for each in advice("gpt2_pretraining", "--all-findings") if each["rule"] == "unaligned-matmul")
    assert len(finding["kernel_ids"]) == 3 and "50,257 to 50,304" in finding["fix"]
    source = (ROOT / "tests/workloads/frameworks" / Path(finding["file"]).name).read_text().splitlines()
    assert "model(inputs)" in source[finding["line"] - 1]
    assert finding["saving_low_ns"] < finding["saving_ns"] < finding["saving_high_ns"]
    assert finding["steady_share"] < finding["kernel_gain"] < 1
    assert (finding["basis"], finding["changes_results"]) == ("estimated", False)
    text = output_of(warpglass("report", FOLDER / "gpt2_pretraining.wgp", "--section", "advice", "--top", "1"))
    assert "of each step (" in text and f"After  {finding['after']}" in text


def test_a_jax_program_gets_jax_and_is_told_that_results_change():
    (finding,) = advice("jax_autoencoder_training")
    assert finding["changes_results"] and "jax." in finding["after"]
    for each in advice("jax_calibrated_scoring", "--all-findings"):
        assert "cuda" not in (each["fix"] + each["after"]).lower() and "torch" not in each["fix"]


def test_what_is_already_done_is_not_advised():
    assert "fused=True" in advice("large_encoder_finetuning")[0]["after"]
    assert not any("fused=True" in each["after"] for each in advice("large_encoder_finetuning-fast", "--all-findings"))
    assert not any("num_workers" in each["fix"] for each in advice("vit_linear_probe"))
    compiled = advice("compiled_small_model", "--all-findings")
    assert "already runs in CUDA graphs" in compiled[0]["fix"]
    assert "recompilation" not in rules(compiled) and not any("reduce-overhead" in each["after"] for each in compiled)


def test_what_builds_the_model_or_saves_it_once_is_no_part_of_a_step():
    assert not any(each["file"].endswith("common.py") for each in advice("llama_short_answers") if each["file"])
    findings = report(FIXTURES / "memory/resumed_checkpoint.wgp", "advice", "--all-findings")
    assert not any("checkpoints" in each["title"] or "optimiser" in each["title"] for each in findings)


def test_gradients_that_are_reduced_for_each_micro_batch():
    top = advice("accumulating_ranks")[0]
    assert (top["rule"], top["title"]) == ("redundant-collective", "Gradients are all-reduced 4 times for one update")
    assert top["kernel_gain"] == pytest.approx(0.75) and "no_sync" in top["after"]


def test_an_autotuners_trials_are_neither_steps_nor_findings():
    path = FIXTURES / "triton-autotune.wgp"
    assert abs(report(path, "steps")["total_steps"] - 300) <= 1
    assert report(path, "advice") == []


def test_a_rule_can_be_left_out_and_what_it_took_then_goes_to_others():
    assert rules(advice("resnet50_training", "--ignore-rule", "memory-layout"))[0] != "memory-layout"
    both = advice(
        "gpt2_pretraining", "--ignore-rule", "unaligned-matmul", "--ignore-rule", "launch-bound", "--all-findings"
    )
    assert not {"unaligned-matmul", "launch-bound"} & set(rules(both))
    launching = [
        next(
            each["saving_ns"]
            for each in advice("vit_finetuning", "--all-findings", *options)
            if each["rule"] == "launch-bound"
        )
        for options in ((), ("--ignore-rule", "excess-sync"))
    ]
    assert 2 * launching[0] < launching[1]
    message = refusal(warpglass("report", FOLDER / "gpt2_pretraining.wgp", "--ignore-rule", "unaligned"))
    assert 'no rule "unaligned"' in message and "unaligned-matmul" in message


def test_folded_findings_show_for_all_and_for_their_kernel():
    path = FIXTURES / "tour-samples.wgp"
    shown, every = report(path, "advice"), report(path, "advice", "--all-findings")
    assert every[: len(shown)] == shown and len(every) > len(shown)
    (own,) = report(path, "advice", "--kernel", "histogram")[:1]
    assert own["rule"] == "small-grid" and own in every
    assert report(path, "advice", "--kernel", "denoise") == []


def test_a_run_that_cannot_be_judged_says_so_in_json():
    def unjudged(name, **env):
        return [n["message"] for n in report(FIXTURES / name, "notices", env=env) if n["code"] == "not-judged"]

    (message,) = unjudged("planted.wgp", WARPGLASS_NVDISASM="/nowhere/nvdisasm")
    assert "nvdisasm was not found" in message
    assert unjudged("frameworks/gpt2_pretraining.wgp") == [], "a library's code is not judged anyway"
    assert "nvdisasm" in report(FIXTURES / "planted.wgp", "steps", env={"WARPGLASS_NVDISASM": "/no"})["advice_limits"]


def test_compare_sets_the_measured_saving_beside_the_predicted_one():
    result = comparison(FOLDER / "large_encoder_finetuning.wgp", FOLDER / "large_encoder_finetuning-fast.wgp")
    (resolved,) = (each for each in result["findings"] if each["status"] == "resolved")
    times = MEASURED["large_encoder_finetuning"]
    assert resolved["measured_ns"] == pytest.approx((times["slow_ms"] - times["fast_ms"]) * 1e6, rel=0.05)
    assert resolved["predicted_low_ns"] < resolved["measured_ns"] < resolved["predicted_high_ns"]


def test_a_finding_whose_evidence_is_unchanged_is_not_resolved():
    """The tour's twin has the same host code, though another cure suits it there."""
    result = comparison(ROOT / "resources/examples/tour.wgp", ROOT / "resources/examples/tour-fixed.wgp")
    assert [each["status"] for each in result["findings"] if each["rule"] == "gpu-idle"] == ["remains"]


@pytest.mark.skipif("WARPGLASS_TEST_TRACES" not in os.environ, reason="needs the public traces")
def test_an_imported_trace_gets_the_framework_rules():
    top = report(Path(os.environ["WARPGLASS_TEST_TRACES"]) / "kineto_2025_h100_qwen_shapes.json.gz", "advice")[0]
    assert top["rule"] == "unfused-elementwise" and "torch.compile" in top["fix"]


def test_a_table_in_constant_memory_that_each_thread_indexes(record):
    """The stand-in's samples wait at 0x40. There, nvcc -arch=sm_90 -cubin put the load from the table in:

    __constant__ unsigned char table[256];
    extern "C" __global__ void lookup_mio_throttle(int* out) { out[0] = table[threadIdx.x]; }
    """
    launch = f"launch lookup_mio_throttle cubin={FIXTURES / 'constant_lookup.cubin'} us=5000 count=20"
    top = record(f"{launch}; sync", "--collect", "hotspots").report["advice"][0]
    assert top["rule"] == "scattered-constants" and 0.6 < top["kernel_gain"] <= 0.75


def test_a_kernel_that_is_mostly_powf(record):
    """The stand-in's samples issue in the first block of this, built with nvcc -arch=sm_90 -cubin:

    extern "C" __global__ void power_selected(float* x) { x[0] = powf(x[0], x[1]); }
    """
    launch = f"launch power_selected cubin={FIXTURES / 'precise_power.cubin'} us=5000 count=20"
    top = record(f"{launch}; sync", "--collect", "hotspots").report["advice"][0]
    assert (top["rule"], top["changes_results"]) == ("slow-math", True)
    assert "`powf`" in top["evidence"] and "__powf" in top["after"] and top["kernel_gain"] > 0.5
