"""Measures the pairs on a GPU: their times without a profiler, their recordings, and Nsight Compute's estimates.

The output folder gets measured.json and a stripped recording of each program. A case with no rule is a control.
WARPGLASS_BUILD names the build folder (default: build/release).
"""

import argparse
import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("WARPGLASS_BUILD", HERE.parents[2] / "build/release")).resolve()
WARPGLASS = BUILD / "bin/warpglass"
SET_UP_KERNEL = "fillRandomly"
STEADY_MICROSECONDS = 80_000
COUNTERS = [
    *("--collect", "trace,hotspots,counters", "--metrics", "speed_of_light,memory,compute,occupancy,control_flow"),
    "--force-replay",
    *("--exclude-kernels", SET_UP_KERNEL, "--launch-skip", "1", "--launch-count", "1"),
]
STARTED = time.monotonic()


def log(text):
    print(f"{time.monotonic() - STARTED:6.1f} {text}", flush=True)


def variants(case):
    return [case["name"], case["name"] + ":fixed"] if case["rule"] else [case["name"]]


def is_python(program):
    return program.endswith(".py")


def command_of(program, *arguments):
    start = [sys.executable, HERE / program] if is_python(program) else [BUILD / "workloads" / program]
    return [*start, *arguments]


class Process:
    """A command in a process group of its own, which can be held still while others are measured."""

    def __init__(self, command):
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def send(self, number):
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)

    def hold_when_ready(self):
        watchdog = threading.Timer(45, self.send, [signal.SIGKILL])
        watchdog.start()
        for line in self.process.stdout:
            if line.strip() == "ready":
                break
            log(line.rstrip())
        watchdog.cancel()
        self.send(signal.SIGSTOP)

    def finish(self, seconds):
        self.send(signal.SIGCONT)
        try:
            output = self.process.communicate("\n", timeout=max(seconds, 0.1))[0]
        except subprocess.TimeoutExpired:
            self.send(signal.SIGKILL)
            output = self.process.communicate()[0]
        if self.process.returncode != 0:
            log(f"failed with status {self.process.returncode}: {output[-600:]}")
        return output


def step_times(output):
    times = {}
    for words in map(str.split, output.splitlines()):
        if len(words) == 2 and words[1].replace(".", "").isdigit():
            times[words[0]] = float(words[1])
    return times


def ncu_estimates(output):
    """For each launch, its rules' estimates in percent."""
    launches = {}
    for row in csv.DictReader(io.StringIO(output[max(output.find('"ID"'), 0) :])):
        if not (row.get("ID") or "").isdigit():
            continue
        estimates = launches.setdefault(int(row["ID"]), [])
        if row.get("Estimated Speedup"):
            kind, percent = row["Estimated Speedup Type"], float(row["Estimated Speedup"])
            estimates.append({"rule": row["Rule Name"], "type": kind, "percent": percent})
    return [launches[number] for number in sorted(launches)]


class Session:
    def __init__(self, cases, folder, seconds):
        self.cases, self.folder, self.seconds = cases, folder, seconds
        self.path = folder / "measured.json"
        self.measured = json.loads(self.path.read_text()) if self.path.exists() else {}
        self.raw = folder / "raw"
        self.raw.mkdir(parents=True, exist_ok=True)

    def left(self, most):
        return min(most, self.seconds - (time.monotonic() - STARTED))

    def note(self, word, **values):
        self.measured.setdefault(word, {}).update(values)
        lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(self.measured.items())]
        self.path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        log(f"{word} {str(values)[:100]}")

    def by_program(self, wanted):
        programs = {}
        for case in filter(wanted, self.cases):
            programs.setdefault(case["program"], []).append(case)
        return programs.items()

    def time(self):
        for program, cases in self.by_program(lambda _: True):
            words = [word for case in cases for word in variants(case)]
            output = Process(command_of(program, "time", *words)).finish(self.left(45))
            for word, microseconds in step_times(output).items():
                self.note(word, step_us=microseconds)

    def start_recording(self, case, word):
        steps = max(12, round(STEADY_MICROSECONDS / self.measured.get(word, {}).get("step_us", 2000)))
        steps = min(steps, 400)
        options = ["--collect", "hotspots", *(COUNTERS if case["counters"] else [])]
        record = [WARPGLASS, "record", "-q", "-f", "-o", self.raw / (word.replace(":", "-") + ".wgp"), *options, "--"]
        return Process([*record, *command_of(case["program"], steps, word)]), steps

    def finish_recording(self, word, process, steps):
        recorded = step_times(process.finish(self.left(15))).get(word)
        if recorded:
            self.note(word, steps=steps, recorded_step_us=recorded)

    def record(self):
        words = [(case, word) for case in self.cases for word in variants(case)]
        importing = [(word, *self.start_recording(case, word)) for case, word in words if is_python(case["program"])]
        for _, process, _ in importing:
            process.hold_when_ready()
        for waiting in importing:
            self.finish_recording(*waiting)
        for case, word in words:
            if not is_python(case["program"]) and self.left(2) >= 2:
                self.finish_recording(word, *self.start_recording(case, word))

    def ncu(self):
        start = ["ncu", "--clock-control", "none", "--set", "full", "--csv", "--print-details", "header"]
        start += ["--kernel-name", f"regex:^(?!{SET_UP_KERNEL}).*"]
        for program, cases in self.by_program(lambda case: case["counters"] and case["rule"]):
            if is_python(program) or self.left(5) < 5:
                continue
            names = [case["name"] for case in cases]
            output = Process([*start, *command_of(program, "once", *names)]).finish(self.left(60))
            (self.raw / f"{program}.csv").write_text(output)
            launches = ncu_estimates(output)
            if len(launches) != len(names):
                log(f"{program}: {len(launches)} launches for {len(names)} cases")
                continue
            for name, estimates in zip(names, launches, strict=True):
                self.note(name, ncu=estimates)

    def strip(self):
        def export(path):
            options = ["--to", "wgp", "--strip", "--keep-own-code", "-f", "-o", self.folder / path.name]
            Process([WARPGLASS, "export", path, *options]).finish(10)
            if path.stat().st_size > 2_000_000 and (self.folder / path.name).exists():
                path.unlink()

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(export, sorted(self.raw.glob("*.wgp"))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="cases, programs or sets (default: all)")
    parser.add_argument("--steps", default="time,record,ncu", help="which of these to do, in order")
    parser.add_argument("--seconds", type=float, default=600, help="begin nothing after this long")
    parser.add_argument("--no-counters", action="store_true", help="record with the default collectors only")
    options = parser.parse_args()

    cases = json.loads((HERE / "cases.json").read_text())
    wanted = set(options.names)
    chosen = [case for case in cases if not wanted or wanted & {case["name"], case["program"], case["set"]}]
    chosen = [{**case, "counters": case["counters"] and not options.no_counters} for case in chosen]
    session = Session(chosen, options.folder, options.seconds)
    for step in options.steps.split(","):
        if step == "ncu" and not shutil.which("ncu"):
            log("there is no ncu on the PATH")
            continue
        try:
            {"time": session.time, "record": session.record, "ncu": session.ncu}[step]()
        except (OSError, ValueError, KeyError) as error:
            log(f"{step} failed: {error!r}")
    session.strip()
    log("done")


if __name__ == "__main__":
    main()
