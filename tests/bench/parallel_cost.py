"""What the `mpi` and `openmp` collectors add to a call or a region. It needs no GPU.

Bare and recorded runs take turns. The programs do nothing else, so all the collector's work competes with them.

libgomp's own speed depends on where in a cache line its data begins, and loading any library can move that. So both
kinds of run take all four places, and a round's figure is their mean.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CASES = [
    ("Open MPI, a call", "mpi", ["mpicc.openmpi"], "mpi_program.c", 1),
    ("MPICH, a call", "mpi", ["mpicc.mpich"], "mpi_program.c", 1),
    ("libgomp, a region", "openmp", ["gcc", "-fopenmp"], "openmp_program.c", 1),
    ("libgomp, a region", "openmp", ["gcc", "-fopenmp"], "openmp_program.c", 2),
    ("libomp, a region", "openmp", ["clang", "-fopenmp"], "openmp_program.c", 1),
    ("libomp, a region", "openmp", ["clang", "-fopenmp"], "openmp_program.c", 2),
]


def mean_time(command, threads):
    settings = [{"OMP_NUM_THREADS": str(threads), "HEAP_OFFSET": str(offset)} for offset in range(0, 64, 16)]
    return statistics.mean(float(subprocess.check_output(command, env=os.environ | each)) for each in settings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--only", choices=["mpi", "openmp"])
    parser.add_argument("--warpglass", type=Path, default=ROOT / "build/release/bin/warpglass")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for title, collector, compiler, source, threads in CASES:
            if options.only not in (None, collector):
                continue
            program = [f"{folder}/program", "cost"]
            subprocess.run([*compiler, "-O2", "-w", ROOT / "tests/parallel" / source, "-o", program[0]], check=True)
            recorder = [options.warpglass, "record", "-qf", "-o", f"{folder}/run.wgp", "--collect", collector, "--"]
            pairs = [[mean_time(before + program, threads) for before in ([], recorder)] for _ in range(options.repeat)]
            added = sorted((recorded - bare) / threads for bare, recorded in pairs)
            print(
                f"{title:20}{threads} thread(s): {statistics.median(bare for bare, _ in pairs):5.0f} ns bare, and "
                f"{statistics.median(added):4.0f} ns more for each thread ({added[0]:.0f} to {added[-1]:.0f})"
            )


if __name__ == "__main__":
    main()
