"""Times `warpglass report` on JSON traces beside Python's json.load, and gives the peak memory of each.

Without a TRACE it generates one, in the form and with the mix of events that PyTorch writes.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WARPGLASS = Path(os.environ.get("WARPGLASS_BUILD", ROOT / "build/release")) / "bin/warpglass"
OPERATORS_PER_STEP = 400

# Only json.load is timed: not Python's start, nor freeing the result.
LOAD = """
import gzip, json, os, sys, time
start = time.perf_counter()
trace = json.load((gzip.open if sys.argv[1].endswith(".gz") else open)(sys.argv[1], "rb"))
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""


def step_template():
    """One step. "@" stands for the leading digits of its times and ids."""

    def event(category, name, place, us, duration, arguments):
        return (
            f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", {place},\n'
            f'    "ts": @{us:05}.{us * 7 % 1000:03}, "dur": {duration}.{us * 13 % 1000:03},\n'
            f'    "args": {{\n      {arguments}\n    }}\n  }},\n'
        )

    def flow(phase, number, place, us):
        return (
            f'  {{\n    "ph": "{phase}", "id": {number}, {place}, "ts": @{us:05}.{us * 7 % 1000:03},\n'
            '    "cat": "ac2g", "name": "ac2g"\n  },\n'
        )

    host, gpu = '"pid": 1102, "tid": 1102', '"pid": 0, "tid": 7'
    operators, work = [], []
    for i in range(OPERATORS_PER_STEP):
        us, number = i * 200, f"@{i:03}"
        for depth in range(4):
            arguments = f'"External id": {number},"Sequence number": {i}, "Fwd thread id": 1, "Ev Idx": {number}'
            name = f"aten::operator_{(i + depth) % 90}"
            operators.append(event("cpu_op", name, host, us + depth * 2, 100 - depth * 10, arguments))
        name = f"void at::native::vectorized_elementwise_kernel<4, at::native::Functor{i % 120}<float> >(int, float*)"
        launch = f'"External id": {number}, "correlation": {number}'
        shape = f'"registers per thread": 30, "shared memory": 0, "grid": [{1 + i % 5}, 106, 1], "block": [128, 1, 1]'
        work += [
            event("kernel", name, gpu, us + 40, 5 + i % 90, f'{launch}, "device": 0, "stream": 7,\n      {shape}'),
            flow("f", number, gpu, us + 40),
            event("cuda_runtime", "cudaLaunchKernel", host, us + 20, 9, f'{launch}, "cbid": 211'),
            flow("s", number, host, us + 20),
        ]
    return "".join(operators), "".join(work)


def generate(path, megabytes):
    """Returns the number of kernels. As in PyTorch's files, all operators come before all GPU work."""
    parts = step_template()
    first = 100_000
    steps = max(round(megabytes * 1e6 / len("".join(parts).replace("@", str(first)))), 1)
    with open(path, "w") as file:
        file.write('{\n  "schemaVersion": 1,\n  "traceEvents": [\n')
        for part in parts:
            file.writelines(part.replace("@", str(first + step)) for step in range(steps))
        file.write('  {}\n  ],\n  "baseTimeNanoseconds": 1719853884000000000\n}\n')
    return steps * OPERATORS_PER_STEP


def measure(*command):
    """The output, the seconds, and the peak resident bytes. GNU time keeps this script's own memory out of those."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True, check=True)
    return done.stdout, time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024


def text_bytes(path):
    if path.suffix != ".gz":
        return path.stat().st_size
    with gzip.open(path) as file:
        return file.seek(0, os.SEEK_END)


def compare(path, options):
    """Returns the number of kernels that Warpglass found."""
    size = text_bytes(path)
    ours, theirs = [], []
    for _ in range(options.repeat):
        ours.append(measure(WARPGLASS, "report", path, "--section", "summary", "--format", "json"))
        if not options.without_python:
            output, _, peak = measure(sys.executable, "-c", LOAD, path)
            theirs.append((float(output), peak))
    seconds, peak = min(run[1] for run in ours), max(run[2] for run in ours)
    print(f"{path.name}: {size / 1e6:,.0f} MB of text, best of {options.repeat}")
    print(f"  warpglass  {seconds:7.3f} s  {peak / 1e6:6,.0f} MB  {peak / size:.0%} of the text (target: 25% or less)")
    if theirs:
        slow, peak = min(theirs)
        print(
            f"  json.load  {slow:7.3f} s  {peak / 1e6:6,.0f} MB  {slow / seconds:.1f} times as long (target: 3 or more)"
        )
    return json.loads(ours[0][0])["summary"]["kernels"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", metavar="TRACE", nargs="*", type=Path)
    parser.add_argument("--megabytes", type=float, default=300, help="the size of the generated trace")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--without-python", action="store_true", help="json.load needs several times the file's size")
    options = parser.parse_args()
    for path in options.traces:
        compare(path, options)
    if not options.traces:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "generated.json"
            written = generate(path, options.megabytes)
            if (found := compare(path, options)) != written:
                sys.exit(f"{found} kernels were read of {written}")


if __name__ == "__main__":
    main()
