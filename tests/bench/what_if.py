"""Checks replay and `report --what-if` against changes that are really made (tests/workloads/what_if).

record FOLDER  needs a GPU and PyTorch: times each program and change with no profiler, and records each program
score FOLDER   needs neither: predicts each change from the unchanged program's recording, and prints the errors
bare FOLDER    needs a GPU and PyTorch: records each program by default, and sets its step beside the unprofiled one
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/workloads/what_if"
CASES = json.loads((SOURCES / "cases.json").read_text())
REPLAY_LIMIT = 0.02
BARE_LIMIT = 0.05
MEDIAN_LIMITS = {"gpu": 0.03, "host": 0.08}


def output_of(*command):
    return subprocess.check_output([str(word) for word in command], text=True)


def command_of(build, program):
    return [sys.executable, SOURCES / program] if program.endswith(".py") else [build / "workloads" / program]


def record_stripped(build, collect, command, path):
    warpglass, whole = build / "bin/warpglass", path.with_suffix(".whole")
    output_of(warpglass, "record", "-q", "-f", "-o", whole, "--collect", collect, "--", *command)
    output_of(warpglass, "export", whole, "--to", "wgp", "--strip", "-f", "-o", path)
    whole.unlink()


def record(options):
    options.folder.mkdir(parents=True, exist_ok=True)
    words = defaultdict(list)
    for case in CASES:
        words[case["program"]] += [case["name"], *(f"{case['name']}:{change['name']}" for change in case["changes"])]
    times = defaultdict(list)
    for program, its_words in words.items():
        for line in output_of(*command_of(options.build, program), "time", *its_words * options.repeat).splitlines():
            word, microseconds = line.split()
            times[word].append(float(microseconds))
    (options.folder / "measured.json").write_text(json.dumps(times, indent=0).replace("\n", " ") + "\n")
    for case in CASES:
        command = [*command_of(options.build, case["program"]), "run", case["steps"], case["name"]]
        record_stripped(options.build, options.collect, command, options.folder / f"{case['name']}.wgp")


def score(options):
    measured = json.loads((options.folder / "measured.json").read_text())
    measured_ns = {word: 1000 * statistics.median(times) for word, times in measured.items()}
    replay_errors, errors, unchanged_errors = [], defaultdict(list), defaultdict(list)
    for case in CASES:
        report = [options.build / "bin/warpglass", "report", options.folder / f"{case['name']}.wgp", "--format", "json"]
        replay = json.loads(output_of(*report, "--section", "steps"))["steps"]
        replay_errors.append(replay["replayed_step_ns"] / replay["recorded_step_ns"] - 1)
        bare_ns = measured_ns[case["name"]]
        print(f"{case['name']} ({case['bound']}-bound, {bare_ns / 1e6:.2f} ms): replay {replay_errors[-1]:+.2%}")
        for change in case["changes"]:
            flags = [word for what_if in change["what_if"] for word in ("--what-if", what_if)]
            predicted = json.loads(output_of(*report, "--section", "what_if", *flags))["what_if"]
            real_ns = measured_ns[f"{case['name']}:{change['name']}"]
            error = predicted["predicted_step_ns"] / real_ns - 1
            errors[case["bound"]].append(abs(error))
            unchanged_errors[case["bound"]].append(abs(bare_ns / real_ns - 1))
            print(
                f"  {change['name']:28} measured {real_ns / bare_ns - 1:+7.1%}"
                f"  predicted {predicted['predicted_step_ns'] / predicted['step_ns'] - 1:+7.1%}  error {error:+7.1%}"
            )
    within = sum(abs(error) <= REPLAY_LIMIT for error in replay_errors)
    print(f"Replay within 2%: {within} of {len(replay_errors)}; worst {max(map(abs, replay_errors)):.1%}")
    for bound, values in errors.items():
        print(
            f"{bound}-bound: {len(values)} changes, median error {statistics.median(values):.1%}, worst "
            f"{max(values):.1%}; predicting no change gives {statistics.median(unchanged_errors[bound]):.1%}"
        )
    return within < 12 or any(statistics.median(errors[bound]) > limit for bound, limit in MEDIAN_LIMITS.items())


def bare(options):
    options.folder.mkdir(parents=True, exist_ok=True)
    warpglass = options.build / "bin/warpglass"
    errors, recorded_errors = [], []
    for program in dict.fromkeys(case["program"] for case in CASES):
        command = command_of(options.build, program)
        names = [case["name"] for case in CASES if case["program"] == program]
        times = [line.split() for line in output_of(*command, "time", *names * options.repeat).splitlines()]
        for name in names:
            bare_ns = 1000 * statistics.median(float(microseconds) for word, microseconds in times if word == name)
            path = options.folder / f"{name}.wgp"
            output_of(warpglass, "record", "-q", "-f", "-o", path, "--", *command, "run", round(1.5e9 / bare_ns), name)
            steps = json.loads(output_of(warpglass, "report", path, "--format", "json", "--section", "steps"))["steps"]
            errors.append(steps["step_ns"] / bare_ns - 1)
            recorded_errors.append(steps["recorded_step_ns"] / bare_ns - 1)
            print(f"{name:24}{bare_ns / 1e6:6.2f} ms  recorded {recorded_errors[-1]:+.1%}  predicted {errors[-1]:+.1%}")
    for title, values in (("Recorded", recorded_errors), ("Predicted", errors)):
        print(f"{title}: median error {statistics.median(map(abs, values)):.1%}, worst {max(map(abs, values)):.1%}")
    return statistics.median(map(abs, errors)) > BARE_LIMIT


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["record", "score", "bare"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build/release")
    parser.add_argument("--collect", default="trace")
    parser.add_argument("--repeat", type=int, default=3, help="timings of each change")
    options = parser.parse_args()
    return {"record": record, "score": score, "bare": bare}[options.action](options)


if __name__ == "__main__":
    sys.exit(main())
