"""Scores the advice on a set of programs with known fixes, through the command line.

LABELS is a JSON list of cases, each with its `name` and the `rules` that name its fix, or none for a control. A case
may also have a `set`, and a regular expression `mentions` that the advice's words must match.
FOLDER holds NAME.wgp for each, and measured.json with each one's `slow_ms` and `fast_ms` without a profiler.
Where a finding other than the known fix was tried, `built_ms` gives the time with that fix, by its rule.
"""

import argparse
import json
import re
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SMALLEST_GAIN = 3  # A pair whose fix saves fewer points than this has no known fix on this GPU.
LARGEST_IN_CONTROL = 5


@dataclass
class Outcome:
    """The top finding on one program. Savings are in percent of a step."""

    name: str
    rule: str = "nothing"
    is_right: bool = False
    predicted: float = 0
    low: float = 0
    high: float = 0
    measured: float | None = None
    is_built: bool = False  # It is right because its own fix saved at least as much as the known one.

    def line(self):
        found = f"{self.name:34}{self.rule:22}{self.predicted:4.0f} ({self.low:.0f} to {self.high:.0f})"
        if self.measured is None:
            return f"{found:74}control"
        verdict = "right, as built" if self.is_built else "right" if self.is_right else "WRONG"
        return f"{found:74}{self.measured:4.0f}  {verdict}"


def judge(warpglass, case, recording, times):
    outcome = Outcome(case["name"], measured=100 * (1 - times["fast_ms"] / times["slow_ms"]) if case["rules"] else None)
    command = [warpglass, "report", recording, "--format", "json", "--section", "advice", "--section", "notices"]
    report = json.loads(subprocess.check_output(command))
    # Most kernel rules would find nothing, and that would be scored as a miss.
    if any("nvdisasm was not found" in notice["message"] for notice in report["notices"]):
        raise SystemExit(f"{recording} cannot be scored: {warpglass} does not find nvdisasm")
    findings = [f for f in report["advice"] if f["saving_ns"]]
    if not findings:
        return outcome
    top = findings[0]
    outcome.rule, outcome.predicted = top["rule"], 100 * top["steady_share"]
    outcome.low, outcome.high = (
        outcome.predicted * top.get(key, top["saving_ns"]) / top["saving_ns"]
        for key in ("saving_low_ns", "saving_high_ns")
    )
    has_words = re.search(case.get("mentions", ""), f"{top['title']}. {top['fix']}", re.IGNORECASE)
    # A fix that no rule was known for when it was labelled is judged by the words alone.
    outcome.is_right = bool(has_words) and (
        top["rule"] in case["rules"] or case["rules"] == ["other"] and "mentions" in case
    )
    built_ms = times.get("built_ms", {}).get(top["rule"])
    if case["rules"] and not outcome.is_right and built_ms is not None and built_ms <= times["fast_ms"]:
        outcome.is_right = outcome.is_built = True
        outcome.measured = 100 * (1 - built_ms / times["slow_ms"])
    return outcome


def score(warpglass, cases, folder, suffix=""):
    measured = json.loads((folder / "measured.json").read_text())

    def has_gain(case):
        times = measured[case["name"]]
        return not case["rules"] or times["fast_ms"] <= (1 - SMALLEST_GAIN / 100) * times["slow_ms"]

    def outcome_of(case):
        return judge(warpglass, case, folder / f"{case['name']}{suffix}.wgp", measured[case["name"]])

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(outcome_of, filter(has_gain, cases)))


def summary(outcomes):
    pairs = [each for each in outcomes if each.measured is not None]
    controls = [each for each in outcomes if each.measured is None]
    return (
        f"{sum(p.is_right for p in pairs)} of {len(pairs)} right, {sum(p.is_built for p in pairs)} of them as built; "
        f"median error {statistics.median(abs(p.predicted - p.measured) for p in pairs):.1f} points; "
        f"{sum(p.low <= p.measured <= p.high for p in pairs)} in range; "
        f"median width {statistics.median(p.high - p.low for p in pairs):.1f} points; "
        f"{sum(c.predicted > LARGEST_IN_CONTROL for c in controls)} of {len(controls)} controls "
        f"with a finding over {LARGEST_IN_CONTROL}%"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", help="only the cases of these sets")
    parser.add_argument("--suffix", default="", help="score the recordings NAME + SUFFIX + .wgp")
    parser.add_argument("--warpglass", type=Path, default=ROOT / "build/release/bin/warpglass")
    options = parser.parse_args()
    cases = [c for c in json.loads(options.labels.read_text()) if not options.sets or c["set"] in options.sets]
    outcomes = score(options.warpglass, cases, options.folder, options.suffix)
    print(f"{'program':34}{'top finding':22}{'predicted, %':18}measured")
    print(*(each.line() for each in outcomes), summary(outcomes), sep="\n")


if __name__ == "__main__":
    main()
