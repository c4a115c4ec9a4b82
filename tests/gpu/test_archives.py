"""Each archive of packaging/package records a program. WARPGLASS_PACKAGES names their folder."""

import json
import os
from pathlib import Path

import pytest


@pytest.mark.parametrize("pattern", ["warpglass-recorder-*.tar.gz", "warpglass-[0-9]*.tar.gz"], ids=["cli", "window"])
def test_an_archive_records(bare, workload, record, keep, tmp_path, pattern):
    folder = os.environ.get("WARPGLASS_PACKAGES") or pytest.skip("WARPGLASS_PACKAGES is not set")
    bare("tar", "-xf", max(Path(folder).glob(pattern), key=os.path.getmtime), "-C", tmp_path)
    programs = next(tmp_path.iterdir()) / "bin"
    launcher = [programs / "warpglass", "record"]
    if (programs / "warpglass-gui").exists():
        launcher = [programs / "warpglass-gui", "--screenshot", keep / "archive.png"]
    program = workload("tour", "slow", 5)
    bare(*launcher, "-o", tmp_path / "a.wgp", "--", *program)
    summary = json.loads(bare(programs / "warpglass", "report", tmp_path / "a.wgp", "--format", "json"))["summary"]
    assert summary["complete"]
    assert summary["kernels"] == record("archive-reference", program).section("summary")["kernels"] > 0
