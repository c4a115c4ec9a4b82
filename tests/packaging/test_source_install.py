"""What a build from source says and pins."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_every_missing_library_is_named_with_its_package(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "SQLite3")]
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-GNinja", "-DWARPGLASS_GUI=OFF", "-DWARPGLASS_TESTS=OFF", *hidden]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "sudo apt-get install libfmt-dev libsqlite3-dev\n" in done.stderr
    assert "sudo dnf install fmt-devel sqlite-devel\n" in done.stderr


def test_the_extras_pin_the_versions_that_the_build_and_the_tests_use():
    pins = set(re.findall(r"nvidia-[\w-]+==[\d.]+", (ROOT / "pyproject.toml").read_text()))
    assert len(pins) == 3 and pins <= set((ROOT / "packaging/nvidia-packages").read_text().split())
