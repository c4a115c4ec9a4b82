"""Instruction counts, cache roofs and the reading of tensor cores, on real recordings from an H200."""

import shutil

import pytest
from harness import ROOT, comparison, warpglass
from traces import query, section

PLANTED = ROOT / "resources/examples/planted-counters.wgp"
LIBRARIES = ROOT / "tests/fixtures/library-kernels.wgp"
WARPS = 2048 * 256 // 32


@pytest.fixture
def nvdisasm():
    if section(PLANTED, "hotspots", "--top", "1")[0]["sass"] is None and not shutil.which("nvdisasm"):
        pytest.skip("needs nvdisasm")


def test_each_wasteful_access_is_on_its_planted_line(nvdisasm):
    found = {(row["short_name"], row["line"], row["message"]) for row in section(PLANTED, "accesses")}
    assert found == {
        ("stridedCopy", 22, "This load touches 32 sectors where 4 would do."),
        ("bankConflict", 37, "This load takes 32 wavefronts of shared memory where 1 would do."),
        ("inlinedGather", 101, "This load touches 32 sectors where 4 would do."),
    }
    text = warpglass("report", PLANTED, "--section", "accesses").stdout
    assert text.count("planted.cu:37") == 1


def test_lines_loops_and_opcodes_add_up_to_what_the_code_must_do(nvdisasm):
    options = ("--kernel", "bankConflict")
    listing, lines = section(PLANTED, "listing", *options), section(PLANTED, "lines", *options)
    (load,) = (row for row in lines if row["line"] == 37)
    assert (load["executed"], load["wavefronts"], load["ideal_wavefronts"]) == (
        256 * WARPS,
        32 * 256 * WARPS,
        256 * WARPS,
    )
    opcodes = {row["opcode"]: row["executed"] for row in section(PLANTED, "opcodes", *options)}
    assert opcodes["LDS"] == 256 * WARPS
    assert sum(opcodes.values()) == sum(row["executed"] for row in listing) == sum(row["executed"] for row in lines)
    loop = section(PLANTED, "loops", *options)[0]
    assert (loop["line"], loop["iterations"], loop["wavefronts"]) == (36, 256 // 32 * WARPS, load["wavefronts"])


def test_instruction_counts_agree_with_the_hardwares_total():
    counted = query(PLANTED, "SELECT kernel_id, sum(executed) FROM instruction_counts GROUP BY 1")
    totals = {
        row["kernel_ids"][0]: row["value"] for row in section(PLANTED, "metrics") if row["name"] == "instructions"
    }
    assert len(totals) == 7 and dict(counted) == pytest.approx(totals, rel=0.01)


def test_compare_sets_the_counts_of_a_line_side_by_side(nvdisasm):
    files = [ROOT / f"tests/fixtures/{name}.wgp" for name in ("tour-counts", "tour-fixed-counts")]
    (histogram,) = (kernel for kernel in comparison(*files)["kernels"] if kernel["short_name"] == "histogram")
    (line,) = (line for line in histogram["lines"] if line["new_place"] == "tour.cu:74")
    assert (line["base"]["sectors"], line["new"]["sectors"]) == (4 * 32, 1024 * 32)  # Each block adds 256 bins.
    assert "sectors 128 → 32.8 k" in warpglass("compare", *files).stdout


def test_padding_and_waves_of_a_product_of_odd_matrices():
    rows = {row["short_name"]: row for row in section(LIBRARIES, "tensor_kernels")}
    odd = rows["cutlass_75_tensorop_s1688gemm_f16_128x128_nn_align1"]
    assert odd["tile_fill"] == pytest.approx(1031**3 / (1152 * 1152 * 1056))
    assert odd["wave_fill"] == pytest.approx(odd["waves"] / 2) and "padding" in odd["message"]
    large = rows["nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT"]
    assert (large["tile_fill"], large["wave_fill"]) == (1, 1) and large["message"].startswith("The tensor pipe is 9")
    assert "L2 is at" in rows["tiled_product"]["message"] and not any("elementwise" in name for name in rows)


def test_a_kernel_that_l2_limits_is_nearest_that_roof():
    (row,) = (row for row in section(LIBRARIES, "roofline") if row["short_name"] == "tiled_product")
    assert row["share_of_roof"] < 0.45 and row["l1_share_of_roof"] < 0.45 and 0.65 < row["l2_share_of_roof"] < 0.8
