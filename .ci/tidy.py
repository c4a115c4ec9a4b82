#!/usr/bin/env python3
"""Runs clang-tidy on the project's C++, and remembers which files passed.

A pass is keyed by content: clang-tidy's version, its configuration, the compiler and its flags, and the text of the
file and of every project header that it includes. No path is in the key, so all checkouts share one cache.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(rb'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
TIDY_OPTIONS = ["--quiet", "--extra-arg=-Wno-unknown-warning-option"]

# clang reports these against our code: libstdc++ 12's stable_sort calls a function that it deprecates itself (GCC still
# rejects our own uses), and Google Benchmark's macros use __COUNTER__. Silencing cannot turn a pass into a failure, so
# this is not in the key.
SILENCED = ["--extra-arg=-Wno-deprecated-declarations", "--extra-arg=-Wno-c2y-extensions"]

# Options whose value says where things are, not how to compile.
PLACES = {"-o", "-c", "-MF", "-MT", "-isystem"}


@dataclass(frozen=True)
class Unit:
    source: Path
    command: tuple[str, ...]
    in_database: bool = True


def read_units(build: Path) -> dict[Path, Unit]:
    """What the build compiles, apart from generated code."""
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if not source.is_relative_to(build):
            units.setdefault(source, Unit(source, tuple(shlex.split(entry["command"]))))
    return units


def cuda_units() -> dict[Path, Unit]:
    """The workloads, which nvcc builds. clang parses them only with a whole toolkit."""
    sources = list(ROOT.glob("tests/workloads/**/*.cu"))
    toolkit = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
    if not all((toolkit / part).exists() for part in ("bin/nvcc", "include/curand_mtgp32_kernel.h")):
        print(f"tidy: {len(sources)} .cu files are left out, because {toolkit} is no CUDA Toolkit", file=sys.stderr)
        return {}
    flags = ["-xcuda", "-std=c++17", "--cuda-host-only", "-nocudalib", "-Wno-unknown-cuda-version"]
    places = [f"-I{ROOT}/tests/workloads", f"--cuda-path={toolkit}", "-isystem", f"{toolkit}/include/cccl"]
    return {source: Unit(source, (f"{toolkit}/bin/nvcc", *flags, *places), in_database=False) for source in sources}


@cache
def direct_includes(file: Path) -> list[Path]:
    names = [name.decode() for name in INCLUDE.findall(file.read_bytes())]
    return [path.resolve() for name in names for path in (ROOT / name, file.parent / name) if path.is_file()]


def with_includes(source: Path) -> set[Path]:
    found = {source}
    waiting = [source]
    while waiting:
        fresh = set(direct_includes(waiting.pop())) - found
        found |= fresh
        waiting += fresh
    return found


@cache
def version_of(program: str) -> str:
    """Only the line with the number: others name the machine's CPU."""
    lines = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout.splitlines()
    return next(line for line in lines if re.search(r"\d+\.\d+", line))


def key_of(unit: Unit, tidy: str) -> str:
    compiler, *words = unit.command
    flags = [word for before, word in zip(["", *words], words, strict=False) if not PLACES & {before, word}]
    settings = [version_of(tidy), version_of(compiler), *TIDY_OPTIONS, *flags]
    digest = hashlib.sha256("\0".join(settings).replace(str(ROOT), "").encode())
    configurations = {folder / ".clang-tidy" for folder in unit.source.parents if folder.is_relative_to(ROOT)}
    for file in sorted(with_includes(unit.source) | set(filter(Path.exists, configurations))):
        digest.update(os.path.relpath(file, ROOT).encode() + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def parse_arguments() -> argparse.Namespace:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT], help="files or folders (default: all)")
    parser.add_argument("--clang-tidy", default="clang-tidy")
    parser.add_argument("--build", type=Path, default=ROOT / "build/lint")
    parser.add_argument("--cache", type=Path, default=os.environ.get("WARPGLASS_CACHE") or user_cache / "warpglass")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--list", action="store_true", help="only name the files that have not passed yet")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    passed = arguments.cache / "tidy"
    passed.mkdir(parents=True, exist_ok=True)

    known = read_units(build) | cuda_units()
    units: set[Unit] = set()
    for path in map(Path.resolve, arguments.paths):
        matching = {u for u in known.values() if u.source.is_relative_to(path) or path in with_includes(u.source)}
        if not matching:
            sys.exit(f"tidy: {build} compiles nothing in {path}. Configure it again.")
        units |= matching

    keys = {unit: key_of(unit, arguments.clang_tidy) for unit in units}
    due = sorted((unit for unit in units if not (passed / keys[unit]).exists()), key=lambda unit: unit.source)
    if arguments.list:
        sys.stdout.writelines(f"{unit.source.relative_to(ROOT)}\n" for unit in due)
        return 0

    def check(unit: Unit) -> bool:
        flags = ["-p", str(build)] if unit.in_database else ["--", *unit.command[1:]]
        command = [arguments.clang_tidy, *TIDY_OPTIONS, unit.source, *SILENCED, *flags]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        if done.returncode != 0:
            print(f"{unit.source.relative_to(ROOT)} failed:\n{done.stdout}", flush=True)
        elif key_of(unit, arguments.clang_tidy) == keys[unit]:  # It may have been edited meanwhile.
            (passed / keys[unit]).touch()
        return done.returncode == 0

    with ThreadPoolExecutor(arguments.jobs) as pool:
        failures = list(pool.map(check, due)).count(False)
    print(f"tidy: {len(units) - len(due)} passed before, {len(due) - failures} passed now, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
