"""`warpglass export --to wgp`: a whole file or none, and the same figures after stripping."""

import os
import resource
import signal
from pathlib import Path

import pytest
from harness import ROOT, Recording, output_of, refusal, warpglass

PLANTED = ROOT / "tests/fixtures/planted.wgp"


def export(source, output, *options, **keywords):
    return warpglass("export", source, "--to", "wgp", "-o", output, *options, **keywords)


def test_stripping_keeps_the_figures_and_drops_the_code():
    output_of(export(PLANTED, "shared.wgp", "--strip"))
    before, after = Recording(PLANTED), Recording(Path("shared.wgp"))
    assert after.report["kernels"] == before.report["kernels"]
    assert after.samples == before.samples
    assert any(row["file"] for row in before.report["hotspots"])
    assert {(row["file"], row["sass"]) for row in after.report["hotspots"]} == {(None, None)}


def test_stripping_a_fresh_recording_drops_its_folder(record, tmp_path):
    recording = record("launch saxpy")
    output_of(export(recording.path, "shared.wgp", "--strip"))
    assert "/standin-program" in output_of(warpglass("report", recording.path))
    assert "/standin-program" not in output_of(warpglass("report", "shared.wgp"))
    assert Recording(tmp_path / "shared.wgp").counts == {"saxpy": 1}


def test_own_code_stays_readable():
    done = export(PLANTED, "shared.wgp", "--strip", "--keep-own-code")
    assert "kept 1 cubin and 1 source file" in done.stderr
    assert any("planted:" in (row["source"] or "") for row in Recording(Path("shared.wgp")).report["lines"])


def test_an_existing_file_needs_force():
    Path("out.wgp").write_text("mine")
    assert "--force" in refusal(export(PLANTED, "out.wgp"))
    assert Path("out.wgp").read_text() == "mine"
    output_of(export(PLANTED, "out.wgp", "--force"))
    assert "the recording itself" in refusal(export("out.wgp", "./out.wgp", "--force", "--strip"))
    assert Recording(Path("out.wgp")).summary["complete"]


def test_a_full_disk_leaves_the_old_file_and_nothing_else():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    Path("out.wgp").write_text("mine")
    assert "out.wgp" in refusal(export(PLANTED, "out.wgp", "--force", preexec_fn=limit_files))
    assert os.listdir() == ["out.wgp"]
    assert Path("out.wgp").read_text() == "mine"


def test_a_cut_recording_is_copied_as_far_as_it_goes():
    Path("cut.wgp").write_bytes(PLANTED.read_bytes()[:-10])
    done = export("cut.wgp", "out.wgp", "--strip")
    assert done.returncode == 0 and "incomplete" in done.stderr
    assert Recording(Path("out.wgp")).summary == Recording(Path("cut.wgp")).summary


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("missing.wgp", "out.wgp"), "missing.wgp"),
        ((__file__, "out.wgp"), "not a Warpglass recording"),
        ((PLANTED, "nowhere/out.wgp"), "nowhere/out.wgp"),
        ((PLANTED, "-"), "standard output"),
        ((PLANTED, ".", "--force"), "not a regular file"),
        ((PLANTED, "out.wgp", "--keep-own-code"), "--strip"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(arguments, cause):
    assert cause in refusal(export(*arguments))
    assert os.listdir() == []
