"""Records the programs of tests/workloads/loops, on which finding steps is tested. Usage: record_loops.py FOLDER"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARPGLASS_BUILD", ROOT / "build/release"))
SOURCES = ROOT / "tests/workloads/loops"


def record(case, folder):
    program = case["program"]
    command = [sys.executable, SOURCES / program] if program.endswith(".py") else [BUILD / "workloads" / program]
    warpglass, path = BUILD / "bin/warpglass", folder / f"{case['name']}.wgp"
    whole = path.with_suffix(".whole")
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    words = [warpglass, "record", "-q", "-f", "-o", whole, "--collect", "trace", "--", *command, case["name"]]
    subprocess.run(words, check=True, env=environment)
    subprocess.run([warpglass, "export", whole, "--to", "wgp", "--strip", "-f", "-o", path], check=True)
    whole.unlink()


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    # The programs share the GPU. That changes their times, but not the order of their launches.
    with ThreadPoolExecutor(6) as pool:
        runs = [pool.submit(record, case, folder) for case in json.loads((SOURCES / "cases.json").read_text())]
    for run in runs:
        run.result()


if __name__ == "__main__":
    main()
