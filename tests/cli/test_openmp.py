"""The `openmp` collector, on GCC's libgomp and LLVM's libomp."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import output_of, run, warpglass
from parallel import build, line_of
from traces import report

STEPS = 20
PASSIVE = {"OMP_WAIT_POLICY": "passive"}
BUILDS = {
    "libgomp": ("gcc", "-fopenmp"),
    "libomp": ("clang", "-fopenmp"),
    "gcc-on-libomp": ("gcc", "-fopenmp", "-Wl,--as-needed", "-l:libomp.so.5"),
}


@pytest.fixture(scope="module", params=BUILDS)
def program(request, tmp_path_factory):
    if "libomp" in request.param and not shutil.which("clang"):
        pytest.skip("needs clang and libomp")
    compiler, *options = BUILDS[request.param]
    return build(tmp_path_factory.mktemp("openmp"), compiler, "openmp_program.c", *options)


def region(recorded, mark):
    (row,) = (row for row in recorded.report["openmp"] if abs(row["line"] - line_of("openmp_program.c", mark)) <= 1)
    return row


@pytest.mark.parametrize("gpu", [{}, {"WITH_GPU": 1}], ids=["host", "gpu"])
def test_a_planted_imbalance_is_measured(record, program, gpu):
    recorded = record([program, "imbalance"], "--collect", "openmp", env=PASSIVE | gpu)
    row = region(recorded, "/* uneven */")
    assert (row["count"], row["threads"], Path(row["file"]).name) == (STEPS, 4, "openmp_program.c")
    assert row["name"].startswith("imbalance (openmp_program.c:")
    planted_ns = 1e9 * float(recorded.done.stdout.split()[1])
    assert row["imbalance_ns"] == pytest.approx(planted_ns, rel=0.1)
    assert 0.9 * 4 * planted_ns < row["wait_ns"] < row["thread_ns"]
    assert len(recorded.events("range", "Barrier")) == STEPS * 4 * 2
    assert (recorded.counts, recorded.notices) == ({"relax": STEPS} if gpu else {}, {})

    output_of(warpglass("export", recorded.path, "--to", "digest", "-o", "rank.digest"))
    assert report("rank.digest")["openmp"] == recorded.report["openmp"]


def test_every_construct_is_counted_and_gives_the_same_result(record, program):
    recorded = record([program], "--collect", "openmp", env=PASSIVE)
    assert recorded.done.stdout == output_of(run(program, env=PASSIVE))
    assert sum(row["count"] for row in recorded.report["openmp"]) == 5 * STEPS
    assert sorted((row["threads"], row["wait_ns"] is None) for row in recorded.report["openmp"]) == [
        (1, False),
        (2, False),
        (4, False),
        (4, False),
        (4, True),  # Threads at a barrier may be running its tasks.
    ]


def test_each_library_keeps_its_own_copy_of_libgomp(record, tmp_path):
    """As in Python's wheels. A region that ran in the other copy would find thread 0 everywhere."""
    original = Path(subprocess.check_output(["gcc", "-print-file-name=libgomp.so.1"], text=True).strip())
    (tmp_path / "libgomq.so.1").write_bytes(original.read_bytes().replace(b"libgomp.so.1", b"libgomq.so.1"))
    folder = tmp_path / "libraries"
    folder.mkdir()
    first = build(folder, "gcc", "openmp_program.c", "-fopenmp", "-shared", "-fPIC", f"-Wl,-rpath,{tmp_path}")
    second = folder / "second"
    second.write_bytes(first.read_bytes().replace(b"libgomp.so.1", b"libgomq.so.1"))
    script = f"""
import ctypes
private, shared = ctypes.CDLL("{second}"), ctypes.CDLL("{first}", ctypes.RTLD_GLOBAL)
print(private.constructs(), shared.constructs())"""
    recorded = record([sys.executable, "-c", script], "--collect", "openmp", env=PASSIVE)
    assert recorded.done.stdout == output_of(run(sys.executable, "-c", script, env=PASSIVE)) == "100100 100100\n"
    assert sum(row["count"] for row in recorded.report["openmp"]) == 2 * 5 * STEPS


def test_another_tool_keeps_ompt(record, tmp_path_factory):
    program = build(tmp_path_factory.mktemp("openmp"), "clang", "openmp_program.c", "-fopenmp")
    recorded = record([program], "--collect", "openmp", env=PASSIVE | {"OMP_TOOL_LIBRARIES": "libm.so.6"})
    assert set(recorded.notices) == {"openmp-other-tool", "no-openmp"}
