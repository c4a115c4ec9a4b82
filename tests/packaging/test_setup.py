import shutil
import zipfile

import pytest


@pytest.fixture
def machine(checkout):
    """It lacks one package, and its build is the real command line and stubs for the rest."""
    checkout.stub("dpkg-query", 'case "$*" in *libfmt-dev) exit 1 ;; *) echo installed ;; esac')
    checkout.stub("sudo", 'exec "$@"')
    checkout.stub("python3", '[ "$2" != venv ] || { mkdir -p "$4/bin" && ln -sf /bin/true "$4/bin/pip"; }')
    for tool in ("apt-get", "cmake", "ctest"):
        checkout.stub(tool)
    build = checkout.root / "build/release"
    checkout.stub(build / "bin/warpglass-gui")
    checkout.stub(build / "workloads/tour", f"exec '{checkout.real_build}/standin/standin-program' 'launch demo; sync'")
    (build / "bin/warpglass").symlink_to(checkout.real_build / "bin/warpglass")
    (build / "share/warpglass/examples").mkdir(parents=True)
    example = build / "share/warpglass/examples/tour.wgp"
    made = on_gpus(
        checkout,
        1,
        "record",
        "-o",
        example,
        "--",
        program(checkout),
        "launch example; sync",
        script=build / "bin/warpglass",
    )
    assert made.returncode == 0, made.stderr
    return checkout


def program(checkout):
    return checkout.real_build / "standin/standin-program"


def on_gpus(checkout, count, *arguments, script="packaging/quickstart", **variables):
    standin = {"LD_LIBRARY_PATH": str(checkout.real_build / "standin"), "STANDIN_GPUS": str(count)}
    return checkout.run(script, *arguments, **standin, **variables)


@pytest.mark.parametrize("script", ["packaging/quickstart", "packaging/check"])
def test_only_what_is_missing_is_installed_and_it_is_named_first(machine, script):
    log = on_gpus(machine, 0, script=script).stderr
    assert log.index("will install with apt: libfmt-dev\n") < log.index("ran apt-get") < log.index("ran cmake")
    assert "ninja-build" not in log


def test_apt_is_left_alone_when_nothing_is_missing(machine):
    machine.stub("dpkg-query", "echo installed")
    done = machine.run("packaging/check", "-DWARPGLASS_WERROR=ON")
    assert (done.returncode, "ran apt-get" in done.stderr, "-DWARPGLASS_WERROR=ON" in done.stderr) == (0, False, True)


@pytest.mark.parametrize("tool", ["apt-get", "cmake", "ctest"])
def test_check_fails_when_a_step_does(machine, tool):
    machine.stub(tool, "exit 1")
    assert machine.run("packaging/check").returncode != 0


def test_quickstart_without_a_gpu_shows_the_example_and_says_so(machine):
    printed = on_gpus(machine, 0)
    assert (printed.returncode, "launch example" in " ".join(printed.stdout.split())) == (0, True)
    assert "no NVIDIA GPU" in printed.stderr and "no display" in printed.stderr
    assert on_gpus(machine, 0, DISPLAY="set").stderr.endswith("examples/tour.wgp\n")


def test_quickstart_with_a_gpu_profiles_the_demo(machine):
    assert " demo\n" in on_gpus(machine, 1).stdout
    assert (
        f"ran warpglass-gui -- {machine.root}/build/release/workloads/tour" in on_gpus(machine, 1, DISPLAY="set").stderr
    )


def test_quickstart_falls_back_when_the_demo_does_not_run(machine):
    machine.stub(machine.root / "build/release/workloads/tour", "exit 1")
    done = on_gpus(machine, 1)
    assert " example\n" in done.stdout and "does not build or run" in done.stderr


def test_quickstart_profiles_a_program_and_keeps_its_status(machine):
    done = on_gpus(machine, 1, "--", program(machine), "launch mine; sync; exit 3")
    assert (done.returncode, " mine\n" in done.stdout) == (3, True)
    assert on_gpus(machine, 1, "--", "no-such-program").returncode == 127


def test_nvidias_packages_are_named_fetched_once_and_merged(checkout, tmp_path):
    wheels = tmp_path / "wheels"
    wheels.mkdir()
    for name in ("one", "two"):
        with zipfile.ZipFile(wheels / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"nvidia/cu13/include/{name}.h", "")
            wheel.writestr(f"{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
            wheel.writestr(f"{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{name}-1.0.dist-info/RECORD", "")
    checkout.write("packaging/nvidia-packages", "first one==1.0\nsecond two==1.0\nabsent three==1.0\n")

    def fetch(*groups):
        return checkout.run("packaging/fetch-nvidia", *groups, PIP_NO_INDEX="1", PIP_FIND_LINKS=str(wheels))

    assert "one==1.0" in fetch("first").stderr
    assert "one==1.0" not in fetch("first", "second").stderr
    shutil.rmtree(wheels)
    folder = checkout.machine / fetch("first", "second").stdout.strip()
    assert sorted(header.name for header in folder.glob("cu13/include/*")) == ["one.h", "two.h"]
    assert [fetch("absent").returncode, fetch("absent").returncode, fetch("unknown").returncode] == [1, 1, 1]
