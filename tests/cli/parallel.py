"""Builds and launches the programs of tests/parallel."""

import shutil
import subprocess

import pytest
from harness import ROOT

SOURCES = ROOT / "tests/parallel"
MPI_ENV = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1, "OMPI_MCA_rmaps_base_oversubscribe": 1}


def build(folder, compiler, source, *options):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    output = folder / f"{compiler}-{len(list(folder.iterdir()))}"
    subprocess.run([compiler, "-O2", "-g", "-w", SOURCES / source, *options, "-o", output], check=True)
    return output


def by_name(rows, key="name"):
    return {row[key]: row for row in rows}


def line_of(source, mark):
    return next(number for number, line in enumerate((SOURCES / source).read_text().splitlines(), 1) if mark in line)
