import contextlib
import itertools
import os
import select
import signal
import subprocess

import pytest

pytest.register_assert_rewrite("harness")

from harness import TIMEOUT_S, WARPGLASS, Recording, command_of, environment, output_of, record_to, wait_for, warpglass  # noqa: E402


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def collecting():
    """Completes the options. Without --collect a test gets samples throughout, which no timing of the plan changes."""
    return lambda options: options if "--collect" in options else ("--collect", "trace,hotspots", *options)


@pytest.fixture
def record(tmp_path, collecting):
    """record(script or command, *options, env={}, status=0) runs to the end, and returns the Recording."""
    numbers = itertools.count(1)

    def recording(program, *options, **keywords):
        return record_to(tmp_path / f"run{next(numbers)}.wgp", program, *collecting(options), **keywords)

    return recording


class Live:
    """A recorder that is still running. Its program can `print` to the test, and `read` to wait for it."""

    def __init__(self, path, program, options, env):
        self.path = path
        command = [WARPGLASS, "record", "-o", path, *options, "--", *command_of(program)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, env=environment(**env), text=True, start_new_session=True, **pipes)

    def line(self):
        assert select.select([self.process.stdout], [], [], TIMEOUT_S)[0], "the program printed nothing"
        return self.process.stdout.readline().strip()

    def go_on(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def control(self, command):
        """`pause` or `resume`; on return every process has followed."""
        assert output_of(warpglass(command, self.path)) == ""

    def so_far(self):
        wait_for(lambda: self.path.exists() and self.path.stat().st_size > 0)
        return Recording(self.path)

    def finish(self, status=0):
        output, errors = self.process.communicate(timeout=TIMEOUT_S)
        assert self.process.returncode == status, errors
        return Recording(self.path, subprocess.CompletedProcess([], status, output, errors))


@pytest.fixture
def start(tmp_path, collecting):
    """start(script or command, *options, env={}) returns a Live."""
    started = []

    def starting(program, *options, env=None):
        started.append(Live(tmp_path / f"live{len(started)}.wgp", program, collecting(options), env or {}))
        return started[-1]

    yield starting
    for live in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(live.process.pid, signal.SIGKILL)
        live.process.wait()
