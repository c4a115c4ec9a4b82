"""Fixtures for the tests that need a real GPU.

WARPGLASS_BUILD    the build folder, with bin/ and workloads/ (default: build/release)
WARPGLASS_KEEP     a folder in which to keep the recordings
WARPGLASS_CUPTI12  a CUPTI 12.9 library or folder, for the tests of the second major version
"""

import glob
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARPGLASS_BUILD", ROOT / "build/release")).resolve()
WARPGLASS = BUILD / "bin/warpglass"
TIMEOUT_S = 240


def run(*command, status=0, **options):
    """Runs a command that must end with this status, or one of these, and returns its output."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=TIMEOUT_S, **options)
    assert done.returncode in (status if isinstance(status, tuple) else (status,)), (
        done.stdout[-2000:] + done.stderr[-2000:]
    )
    return done.stdout


@dataclass
class Recording:
    path: Path
    output: str

    def report(self, sections, *options):
        return json.loads(run(WARPGLASS, "report", self.path, "--format", "json", "--section", sections, *options))

    def section(self, name, *options):
        return self.report(name, *options)[name]

    @property
    def notices(self):
        """Those about the capture, and not about what the advice could judge."""
        return {each["code"]: each["message"] for each in self.section("notices") if each["code"] != "not-judged"}

    @property
    def counts(self):
        """Launches by short name."""
        counts = Counter()
        for row in self.section("kernels"):
            counts[row["short_name"]] += row["count"]
        return counts

    def printed(self, label):
        """The value that the program printed after "label:"."""
        return next(line.split(":")[1].strip() for line in self.output.splitlines() if line.startswith(label + ":"))


@pytest.fixture(scope="session", autouse=True)
def gpu():
    doctor = subprocess.run([WARPGLASS, "doctor", "--format", "json"], capture_output=True, text=True)
    for check in json.loads(doctor.stdout)["checks"]:
        if check["id"] in ("driver", "gpu") and check["result"] != "ok":
            pytest.skip(f"needs a GPU: {check['detail']}")


@pytest.fixture(scope="session")
def warpglass():
    """Runs the command line, and returns its output."""
    return lambda *arguments: run(WARPGLASS, *arguments)


@pytest.fixture(scope="session")
def workload():
    """The command for a workload: workload("planted", "all", 2) or workload("train.py", "--steps", 5)."""

    def command(name, *arguments):
        if not name.endswith(".py"):
            program = [BUILD / "workloads" / name]
            if not program[0].exists():
                pytest.skip("the workloads were not built, for lack of nvcc")
        elif importlib.util.find_spec("torch"):
            program = [sys.executable, ROOT / "tests/workloads" / name]
        else:
            pytest.skip("needs PyTorch")
        return [str(word) for word in (*program, *arguments)]

    return command


@pytest.fixture(scope="session")
def needs():
    """Skips the test without this Python package."""
    return lambda package: importlib.util.find_spec(package) or pytest.skip(f"needs {package}")


@pytest.fixture(scope="session")
def keep(tmp_path_factory):
    """The folder for recordings and other results."""
    folder = Path(os.environ.get("WARPGLASS_KEEP") or tmp_path_factory.mktemp("recordings"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def record(keep):
    """record(name, command, *options) makes NAME.wgp. Tests that give the same name share one run."""
    made = {}

    def recording(name, command, *options, status=0):
        if name not in made:
            path = keep / f"{name}.wgp"
            words = ["record", "-q", "-f", "-o", path, *options, "--", *command]
            made[name] = Recording(path, run(WARPGLASS, *words, status=status))
        return made[name]

    return recording


@pytest.fixture(scope="session")
def bare():
    """Runs a command without Warpglass, and returns its output."""
    return run


@pytest.fixture(scope="session")
def cupti12():
    return os.environ.get("WARPGLASS_CUPTI12") or pytest.skip("WARPGLASS_CUPTI12 is not set")


@pytest.fixture(scope="session")
def nsys():
    inside_ncu = glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")
    return shutil.which("nsys") or next(iter(inside_ncu), None) or pytest.skip("needs Nsight Systems")


@pytest.fixture(scope="session")
def ncu():
    """The start of an Nsight Compute command that leaves clocks and caches as they are."""
    program = shutil.which("ncu") or pytest.skip("needs Nsight Compute")
    return [program, "--clock-control", "none", "--cache-control", "none"]
