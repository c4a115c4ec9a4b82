"""The set-up and CI scripts, run in a copy of them, with stubs for the tools that would change this machine."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Checkout:
    real_build = Path(os.environ.get("WARPGLASS_BUILD", ROOT / "build/release")).resolve()

    def __init__(self, root, machine):
        self.root = root
        self.machine = machine
        for folder in ("packaging", ".ci"):
            shutil.copytree(ROOT / folder, root / folder)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def stub(self, name, script=""):
        """A program on PATH, or at a path, that tells of each call on standard error."""
        path = self.write(self.machine / name, f'#!/bin/sh\necho "ran ${{0##*/}} $*" >&2\n{script}\n')
        path.chmod(0o755)

    def run(self, script, *arguments, **variables):
        env = {"PATH": f"{self.machine}:{os.environ['PATH']}", "HOME": os.environ.get("HOME", "/")}
        env |= {"WARPGLASS_CACHE": str(self.machine / "cache")} | variables
        command = [self.root / script, *arguments]
        return subprocess.run(command, env=env, cwd=self.root, capture_output=True, text=True, timeout=120)


@pytest.fixture
def clone(tmp_path):
    """clone(name) makes a checkout. All share one machine: its stubs and its cache."""
    return lambda name: Checkout(tmp_path / name, tmp_path / "machine")


@pytest.fixture
def checkout(clone):
    return clone("a checkout")
