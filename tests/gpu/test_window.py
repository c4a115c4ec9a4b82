"""The window launches a program, and shows its kernels while they run."""

import json
import subprocess
import time

import pytest
from conftest import BUILD, TIMEOUT_S

WINDOW = BUILD / "bin/warpglass-gui"


@pytest.mark.parametrize("program", [("tour", "slow", 400), ("train.py", "--steps", 200)], ids=["native", "pytorch"])
def test_kernels_are_on_screen_before_the_program_ends(workload, warpglass, keep, request, program):
    if not WINDOW.exists():
        pytest.skip("the window was not built")
    name = f"live-{request.node.callspec.id}"
    picture, recording = keep / f"{name}.png", keep / f"{name}.wgp"
    picture.unlink(missing_ok=True)
    recording.unlink(missing_ok=True)

    def summary():
        return json.loads(warpglass("report", recording, "--format", "json", "--section", "summary"))["summary"]

    options = ["--page", "timeline", "--screenshot", picture, "--screenshot-live", "-o", recording]
    with subprocess.Popen([WINDOW, *options, "--", *workload(*program)], stdout=subprocess.DEVNULL) as window:
        deadline = time.monotonic() + TIMEOUT_S
        while not picture.exists() and window.poll() is None and time.monotonic() < deadline:
            time.sleep(0.02)
        then = summary()
        assert window.wait(TIMEOUT_S) == 0
    print(f"{name}: picture taken at {then['kernels']} of {summary()['kernels']} kernels")
    assert not then["complete"]
    assert 0 < then["kernels"] < summary()["kernels"]
