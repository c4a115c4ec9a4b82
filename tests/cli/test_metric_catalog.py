"""`warpglass metrics` against the real CUPTI, whose host API needs no GPU.

WARPGLASS_REAL_CUPTI  that library; CTest sets it
"""

import json
import os

import pytest
from harness import PROGRAM, output_of, refusal, warpglass

CHIPS = ["TU102", "TU104", "GA100", "GA102", "AD102", "GH100", "GB100", "GB202"]
NVPROF_NAMES = [
    "ipc", "achieved_occupancy", "sm_efficiency", "warp_execution_efficiency", "warp_nonpred_execution_efficiency",
    "gld_efficiency", "gst_efficiency", "shared_efficiency", "l1_cache_global_hit_rate", "l2_l1_read_hit_rate",
    "dram_read_throughput", "dram_write_throughput", "branch_efficiency", "divergent_branch",
]  # fmt: skip


def with_real_cupti(command, *arguments):
    named = ["--cupti", os.environ["WARPGLASS_REAL_CUPTI"]] if "WARPGLASS_REAL_CUPTI" in os.environ else []
    return warpglass(command, *named, *arguments, env={"LD_LIBRARY_PATH": ""})


def catalog(*arguments):
    return json.loads(output_of(with_real_cupti("metrics", "--format", "json", *arguments)))


@pytest.mark.parametrize("chip", CHIPS)
def test_every_set_configures_with_its_members(chip):
    listed = catalog("--chip", chip)
    named = {metric["name"] for metric in listed["metrics"] if metric["kind"] == "named"}
    assert len(listed["sets"]) >= 7
    for metric_set in listed["sets"]:
        assert metric_set["passes"] >= 1 and metric_set["hardware_metrics"] > 1, metric_set["name"]
        # Tensor cores differ by chip, so no chip has a counter for every type.
        lacking = [m for m in metric_set["members"].split(",") if m not in named and "tensor" not in m]
        assert [m for m in lacking if chip == "GB100" or not m.endswith("_packed")] == []
    assert named >= set(NVPROF_NAMES)
    tracks = listed["chip"]["throughput_tracks"]
    assert [track for track in ("pm.sm_activity", "pm.dram_read", "pm.pcie_read") if track not in tracks] == []


def test_a_search_gives_units_and_descriptions():
    found = {metric["name"]: metric for metric in catalog("--chip", "ad102", "dram__bytes")["metrics"]}
    assert (found["dram__bytes.sum"]["unit"], "DRAM" in found["dram__bytes.sum"]["description"]) == ("B", True)
    assert len(found) < 20


def test_the_cost_of_a_selection():
    one = catalog("--chip", "GH100", "--metrics", "smsp__cycles_elapsed.avg")["selection"]
    assert one["passes"] == 1 < catalog("--chip", "GH100", "--metrics", "full")["selection"]["passes"]


def test_the_local_chip_is_asked_of_a_cupti_that_the_driver_can_run():
    assert json.loads(output_of(warpglass("metrics", "--format", "json")))["chip"]["local"] is True
    assert "nvidia-cuda-cupti-cu12" in refusal(warpglass("metrics", env={"STANDIN_DRIVER_VERSION": 12000}))


def test_an_unknown_chip_is_refused_with_the_known_ones():
    assert "GH100" in refusal(with_real_cupti("metrics", "--chip", "H100"))


@pytest.mark.parametrize("name", ["dram__bytez.sum", "dram__bytes.total"])
def test_an_unknown_metric_is_refused_with_the_nearest_before_the_program_starts(name):
    assert "dram__bytes.sum" in refusal(with_real_cupti("record", "--metrics", name, "--", PROGRAM, "print ran"))
