"""Records resources/examples and the fixtures of the planted workloads anew. Needs a GPU and PyTorch.

Usage: record_examples.py BUILD_FOLDER OUTPUT_FOLDER [NAME...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1] / "workloads"
EVERYTHING = ["--collect", "trace,hotspots,counters,stacks"]
RECORDINGS = {
    "tour": [*EVERYTHING, "--", "./tour", "slow", "1000"],
    "tour-fixed": [*EVERYTHING, "--", "./tour", "fixed", "1000"],
    "tour-throughput": ["--collect", "throughput", "--", "./tour", "fixed", "300"],
    "train": ["--", "python3", SCRIPTS / "train.py", "--steps", "100"],
    "train-stacks": ["--collect", "trace,hotspots,stacks", "--", "python3", SCRIPTS / "train.py", "--steps", "100"],
    "planted-counters": ["--collect", "hotspots", "--metrics", "full", "--", "./planted"],
    "tour-counts": ["--collect", "hotspots", "--metrics", "occupancy", "--", "./tour", "slow", "30"],
    "tour-fixed-counts": ["--collect", "hotspots", "--metrics", "occupancy", "--", "./tour", "fixed", "30"],
    "library-kernels": [
        "--metrics",
        "full",
        "--kernels",
        ".",
        "--no-replay",
        "--",
        "python3",
        SCRIPTS / "library_kernels.py",
        "40",
    ],
    "planted": ["--collect", "hotspots", "--", "./planted"],
    "triton": ["--collect", "hotspots", "--", "python3", SCRIPTS / "triton_gather.py"],
}


def main():
    build, output = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
    warpglass = build / "bin/warpglass"
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[3:] or RECORDINGS:
            raw = Path(folder) / f"{name}.wgp"
            subprocess.run([warpglass, "record", "-o", raw, *RECORDINGS[name]], cwd=build / "workloads", check=True)
            strip = ["--to", "wgp", "--strip", "--keep-own-code", "--force"]
            subprocess.run([warpglass, "export", raw, *strip, "-o", output / raw.name], check=True)


if __name__ == "__main__":
    main()
