"""Runs the real `warpglass` on the stand-in GPU (tests/standin/README.md).

WARPGLASS_BUILD  the build folder (default: build/release)
"""

import json
import os
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARPGLASS_BUILD", ROOT / "build/release")).resolve()
WARPGLASS = BUILD / "bin/warpglass"
INJECTED = BUILD / "lib/warpglass/libwarpglass-inject.so"
STANDIN = BUILD / "standin"
PROGRAM = STANDIN / "standin-program"

# Only a hang takes this long.
TIMEOUT_S = 120


def environment(**variables):
    """Nothing of this machine's CUDA or of a surrounding job gets through."""
    kept = {name: os.environ[name] for name in ("HOME", "PATH", "TMPDIR", "TSAN_OPTIONS") if name in os.environ}
    return kept | {"LD_LIBRARY_PATH": str(STANDIN)} | {name: str(value) for name, value in variables.items()}


def run(*command, env=None, **options):
    """Runs any command on the stand-in. `env` adds to the environment."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"} | options
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run(command, env=environment(**env or {}), timeout=TIMEOUT_S, **options)


def warpglass(*arguments, **options):
    return run(WARPGLASS, *arguments, **options)


def output_of(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def comparison(*arguments):
    return json.loads(output_of(warpglass("compare", *arguments, "--format", "json")))


def refusal(done, status=2):
    """The one line with which a command was refused."""
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert done.stderr.startswith("warpglass: ") and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@dataclass
class Recording:
    path: Path
    done: subprocess.CompletedProcess | None = None

    @cached_property
    def report(self):
        return json.loads(output_of(warpglass("report", self.path, "--format", "json")))

    @cached_property
    def dump(self):
        """What no report has: events, tracks, pauses and so on. See dump_run.cpp."""
        return json.loads(output_of(run(STANDIN / "dump-run", self.path)))

    @property
    def summary(self):
        return self.report["summary"]

    @property
    def notices(self):
        """Those about the capture. The stand-in gives most kernels no samples, so the advice cannot judge them."""
        return {each["code"]: each["message"] for each in self.report["notices"] if each["code"] != "not-judged"}

    @property
    def counts(self):
        """Launches by kernel name."""
        return self.totals("kernels", "name", "count")

    @property
    def samples(self):
        """PC samples by function."""
        return self.totals("hotspots", "function", "samples")

    def totals(self, section, key, value):
        totals = Counter()
        for row in self.report[section]:
            totals[row[key]] += row[value]
        return dict(totals)

    def events(self, kind, name=None):
        found = [event for event in self.dump["events"] if event["kind"] == kind and name in (None, event["name"])]
        return sorted(found, key=lambda event: event["start"])


def command_of(program):
    """A string is a script for standin-program; a list is a command."""
    return [PROGRAM, program] if isinstance(program, str) else program


def record_to(path, program, *options, status=0, **keywords):
    done = warpglass("record", "-o", path, *options, "--", *command_of(program), **keywords)
    assert done.returncode == status, done.stderr
    return Recording(path, done)
