"""The packages that packaging/package and packaging/wheel made, used as a user would, outside the checkout.

WARPGLASS_PACKAGES      the folder that holds them
WARPGLASS_INSTALL       set to 1 to install the .deb on this machine for the test (as root); otherwise it is unpacked
WARPGLASS_WHEEL_PYTHON  a Python of version 3.12 or later, for the wheel
"""

import fcntl
import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
STANDIN = Path(os.environ.get("WARPGLASS_BUILD", ROOT / "build/release")).resolve() / "standin"
SYSTEM_LIBRARIES = ("libc.so", "libm.so", "libstdc++.so", "libgcc_s.so", "libresolv.so", "libexpat.so")
SYSTEM_LIBRARIES += ("libdl.so", "libpthread.so", "librt.so")


def run(*command, **variables):
    """With none of this machine's settings."""
    env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8"} | variables
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def package(pattern):
    folder = os.environ.get("WARPGLASS_PACKAGES") or pytest.skip("WARPGLASS_PACKAGES is not set")
    return max(Path(folder).resolve().glob(pattern), key=os.path.getmtime)


def unpacked(pattern, folders):
    folder = folders.mktemp("moved to é")
    run("tar", "-xf", package(pattern), "-C", folder)
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def window(tmp_path_factory):
    return unpacked("warpglass-[0-9]*.tar.gz", tmp_path_factory)


@pytest.fixture(scope="module")
def recorder(tmp_path_factory):
    return unpacked("warpglass-recorder-*.tar.gz", tmp_path_factory)


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    file = package("warpglass_*.deb")
    with open(Path(tempfile.gettempdir()) / f"warpglass-deb-{os.geteuid()}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Someone's own install is left alone.
        if os.environ.get("WARPGLASS_INSTALL") != "1" or os.geteuid() != 0 or Path("/usr/bin/warpglass").exists():
            folder = tmp_path_factory.mktemp("deb")
            run("dpkg-deb", "--extract", file, folder)
            yield folder / "usr"
            return
        apt = ["apt-get", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=200"]
        apt += ["-o", "Dir::Etc::SourceList=/dev/null", "-o", "Dir::Etc::SourceParts=-"]  # The build has all it needs.
        run(*apt, "install", file)
        yield Path("/usr")
        run(*apt, "purge", "warpglass")
        assert not Path("/usr/lib/warpglass").exists()


@pytest.fixture(params=["deb", "window", "recorder"])
def prefix(request):
    return request.getfixturevalue(request.param)


def kernels_in(prefix, file):
    return json.loads(run(prefix / "bin/warpglass", "report", file, "--format", "json"))["summary"]["kernels"]


def screenshot(prefix, picture, *command_before, **variables):
    example = prefix / "share/warpglass/examples/tour.wgp"
    run(*command_before, prefix / "bin/warpglass-gui", example, "--screenshot", picture, **variables)
    return picture.read_bytes()


def test_each_reports_on_an_example_and_on_its_export(prefix, tmp_path):
    example = prefix / "share/warpglass/examples/tour.wgp"
    run(prefix / "bin/warpglass", "export", example, "--to", "perfetto", "-o", tmp_path / "tour.json")
    assert kernels_in(prefix, tmp_path / "tour.json") == kernels_in(prefix, example) > 0


def test_each_records(prefix, tmp_path):
    program = [STANDIN / "standin-program", "launch saxpy count=7"]
    run(prefix / "bin/warpglass", "record", "-o", tmp_path / "a.wgp", "--", *program, LD_LIBRARY_PATH=str(STANDIN))
    assert kernels_in(prefix, tmp_path / "a.wgp") == 7


@pytest.mark.parametrize("launcher", ["warpglass", "warpglass-gui"])
def test_the_program_inherits_no_path_of_the_bundle(window, tmp_path, launcher):
    words = ["record"] if launcher == "warpglass" else ["--screenshot", tmp_path / "a.png"]
    program = ["sh", "-c", 'env >"$0"; cat /proc/$$/maps >>"$0"', tmp_path / "seen"]
    run(window / "bin" / launcher, *words, "-o", tmp_path / "a.wgp", "--", *program, LD_LIBRARY_PATH=str(STANDIN))
    seen = (tmp_path / "seen").read_text().splitlines()
    assert [line for line in seen if line.startswith(("LD_", "QT_", "FONTCONFIG"))] == [f"LD_LIBRARY_PATH={STANDIN}"]
    ours = {line.rpartition("/")[2] for line in seen if str(window) in line}
    assert ours == {"libwarpglass-inject.so"}


@pytest.mark.parametrize("kind", ["window", "recorder"])
def test_an_archive_needs_only_the_c_and_cpp_runtimes(request, kind):
    prefix = request.getfixturevalue(kind)
    plugins = " ".join(f"$ORIGIN/../{path.relative_to(prefix)}" for path in prefix.glob("lib/*/plugins/*/*.so"))
    for program in prefix.glob("bin/warpglass*"):
        lines = run(program, LD_TRACE_LOADED_OBJECTS="1", LD_PRELOAD=plugins).splitlines()
        outside = [line.strip() for line in lines if "=>" in line and str(prefix) not in line]
        assert outside and all(line.startswith(SYSTEM_LIBRARIES) for line in outside), outside
        assert sum("libqxcb" in line for line in lines) == (kind == "window")


def binaries(folder):
    found = [file for file in folder.rglob("*") if file.is_file() and file.read_bytes()[:4] == b"\x7fELF"]
    assert len(found) > 5
    return found


def newest_needed(files, library):
    """The highest symbol version of a library, such as GLIBC, that any of the files needs, and which file that is."""
    needs = ((run("objdump", "--private-headers", file).partition("Version References")[2], file) for file in files)
    pattern = rf"\b{library}_([\d.]+)"
    return max((tuple(map(int, v.split("."))), file) for text, file in needs for v in re.findall(pattern, text))


@pytest.fixture(scope="module")
def unpacked_wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    for wheel in package("*.whl").parent.glob("*.whl"):
        assert wheel.name.endswith("-manylinux_2_28_x86_64.whl")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder / wheel.stem)
    return folder


@pytest.mark.parametrize("kind", ["recorder", "unpacked_wheels"])
def test_what_goes_to_a_server_needs_nothing_newer_than_rhel_8_has(request, kind):
    files = binaries(request.getfixturevalue(kind))
    for library, newest in (("GLIBC", (2, 28)), ("GLIBCXX", (3, 4, 25)), ("CXXABI", (1, 3, 11))):
        version, file = newest_needed(files, library)
        assert version <= newest, file
    for file in files:
        assert not re.search(r"R(UN)?PATH +(.*:)?/", run("objdump", "--private-headers", file)), file


@pytest.mark.skipif(platform.libc_ver()[1] != "2.36", reason="the window's archive is released from Debian 12")
def test_the_window_needs_nothing_newer_than_ubuntu_22_04_has(window):
    for library, newest in (("GLIBC", (2, 35)), ("GLIBCXX", (3, 4, 30))):
        version, file = newest_needed(binaries(window), library)
        assert version <= newest, file
    assert newest_needed(window.glob("lib/warpglass/*.so"), "GLIBC")[0] <= (2, 28)


def test_the_wheel_records_and_reads(tmp_path):
    python = os.environ.get("WARPGLASS_WHEEL_PYTHON") or pytest.skip("WARPGLASS_WHEEL_PYTHON is not set")
    run(python, "-m", "venv", tmp_path)
    run(tmp_path / "bin/pip", "install", "--no-deps", "--no-index", package("*-abi3-*.whl"))
    (installed,) = tmp_path.glob("lib/python3.??/site-packages/warpglass")
    for binary in ("_core.abi3.so", "bin/warpglass"):
        outside = [line for line in run("ldd", installed / binary).splitlines() if "=>" in line]
        outside = [line.strip() for line in outside if "warpglass.libs" not in line]
        assert all(line.startswith((*SYSTEM_LIBRARIES, "libz.so")) for line in outside), outside
    assert (installed / "third-party/elfutils").is_dir()
    program = [STANDIN / "standin-program", "launch saxpy count=3"]
    run(tmp_path / "bin/warpglass", "record", "-o", tmp_path / "a.wgp", "--", *program, LD_LIBRARY_PATH=str(STANDIN))
    script = "import sys, activity_trace, autorange_profiling, pc_sampling, warpglass as w\n"
    script += "print(w.open(sys.argv[1]).summary['kernels'])"
    assert run(tmp_path / "bin/python", "-I", "-c", script, tmp_path / "a.wgp") == "3\n"


def test_the_archive_draws_text_on_a_machine_without_fonts(window, tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    none = {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    bare = shutil.copytree(window, tmp_path / "bare", ignore=shutil.ignore_patterns("fonts"), copy_function=os.link)
    assert len(screenshot(window, tmp_path / "a.png", **none)) > 1.5 * len(screenshot(bare, tmp_path / "b.png", **none))


@pytest.mark.parametrize("kind", ["deb", "window"])
def test_the_window_opens_on_an_x_server(request, tmp_path, kind):
    server = shutil.which("xvfb-run") or pytest.skip("needs xvfb-run")
    picture = screenshot(request.getfixturevalue(kind), tmp_path / "a.png", server, "-a", QT_QPA_PLATFORM="xcb")
    assert picture.startswith(b"\x89PNG")


def test_the_deb_joins_the_desktop(deb, tmp_path):
    # Container images tell dpkg to leave manuals out, so these come from the package itself.
    run("dpkg-deb", "--extract", package("warpglass_*.deb"), tmp_path)
    share = tmp_path / "usr/share"
    assert r"\-\-sampling\-period" in run("zcat", share / "man/man1/warpglass-gui.1.gz")
    run("desktop-file-validate", deb / "share/applications/warpglass.desktop")
    assert (deb / "share/icons/hicolor/scalable/apps/warpglass.svg").exists()
    run("update-mime-database", share / "mime")
    assert "application/x-warpglass-recording:*.wgp" in (share / "mime/globs").read_text()
    assert (deb / "share/warpglass/examples/tour.wgp").read_bytes()[:8] in (share / "mime/magic").read_bytes()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("warpglass re", {"record", "report", "resume"}),
        ("warpglass record --samp", {"--sampling-period"}),
        ("warpglass report --format j", {"json"}),
        ("warpglass export a.wgp --to p", {"perfetto"}),
        ("warpglass-gui --theme d", {"dark"}),
        ("warpglass view --page ti", {"timeline"}),
    ],
)
def test_the_shell_completes(deb, typed, offered):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _warpglass; echo "${COMPREPLY[@]}"'
    completion = deb / "share/bash-completion/completions/warpglass"
    assert set(run("bash", "-c", script, completion, *f"{deb}/bin/{typed}".split()).split()) == offered
