"""Each thing that `doctor` can find wrong, with its fix."""

import json
import re
import shutil

import pytest
from harness import ROOT, STANDIN, WARPGLASS, output_of, refusal, run, warpglass

HEALTHY = {"WARPGLASS_NVDISASM": "/bin/true"}


def checks_of(done):
    return {check["id"]: check for check in json.loads(done.stdout)["checks"]}


def test_a_healthy_machine():
    done = warpglass("doctor", "--format", "json", env=HEALTHY)
    checks = checks_of(done)
    assert done.returncode == 0
    assert {"driver", "gpu", "cupti", "counters", "nvdisasm"} <= set(checks)
    assert {(check["result"], check["fix"]) for check in checks.values()} == {("ok", None)}
    assert "Stand-in GPU" in checks["gpu"]["detail"]


@pytest.mark.parametrize(
    ("env", "check", "result", "fix"),
    [
        ({"STANDIN_DRIVER_VERSION": 11080}, "driver", "failed", "525 or later"),
        ({"STANDIN_GPUS": 0}, "gpu", "failed", "CUDA_VISIBLE_DEVICES"),
        ({"STANDIN_CUPTI_VERSION": 17}, "cupti", "failed", "--cupti"),
        ({"STANDIN_CUPTI_VERSION": 24}, "cupti", "limited", "nvidia-cuda-cupti-cu12==12.9.79"),
        ({"STANDIN_CUPTI_VERSION": 130500}, "cupti", "limited", "nvidia-cuda-cupti==13.0.85"),
        ({"STANDIN_FAULTS": "old-driver"}, "cupti", "failed", "--cupti"),
        ({"STANDIN_FAULTS": "denied"}, "counters", "failed", "NVreg_RestrictProfilingToAdminUsers=0"),
        ({"STANDIN_FAULTS": "denied", "container": "podman"}, "counters", "failed", "only the host's owner"),
        ({"STANDIN_FAULTS": "busy"}, "counters", "failed", "dcgmi profile --pause"),
        ({"STANDIN_FAULTS": "exclusive"}, "counters", "failed", "exclusive mode"),
        ({"WARPGLASS_NVDISASM": "no-such-program"}, "nvdisasm", "limited", "nvidia-cuda-nvdisasm"),
    ],
    ids=lambda value: ",".join(map(str, value.values())) if isinstance(value, dict) else "",
)
def test_each_failure_has_its_fix(env, check, result, fix):
    done = warpglass("doctor", "--format", "json", env=HEALTHY | env)
    checks = checks_of(done)
    assert {name for name, found in checks.items() if found["result"] in ("failed", "limited")} == {check}
    assert (checks[check]["result"], done.returncode) == (result, 1 if result == "failed" else 0)
    assert fix in checks[check]["fix"]
    assert fix in " ".join(warpglass("doctor", env=HEALTHY | env).stdout.split())


def test_no_driver(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("hides any real driver")
    done = warpglass("doctor", "--format", "json", env={"LD_LIBRARY_PATH": tmp_path})
    checks = checks_of(done)
    assert [checks[name]["result"] for name in ("driver", "gpu", "counters")] == ["failed", "skipped", "skipped"]
    assert "--gpus all" in checks["driver"]["fix"]
    assert done.returncode == 1


@pytest.mark.parametrize("path", ["/missing", "/etc/passwd", "/etc"])
def test_a_bad_cupti(path):
    cupti = checks_of(warpglass("doctor", "--format", "json", "--cupti", path))["cupti"]
    assert (cupti["result"], path in cupti["detail"], "--cupti" in cupti["fix"]) == ("failed", True, True)


def test_an_injected_library_that_does_not_load_is_found_before_the_program_runs(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib/warpglass").mkdir(parents=True)
    (tmp_path / "lib/warpglass/libwarpglass-inject.so").write_text("built for another system")
    command = shutil.copy(WARPGLASS, tmp_path / "bin")
    install = checks_of(run(command, "doctor", "--format", "json"))["install"]
    assert (install["result"], "does not load" in install["detail"]) == ("failed", True)
    assert "does not load" in refusal(run(command, "record", "--", "echo", "ran"))


def copy_of_cupti(folder, release):
    """The stand-in, in a file that names this release as a real one does."""
    folder.mkdir(parents=True)
    name = f"libcupti.so.{release[:2]}"
    content = (STANDIN / name).read_bytes().replace(b"Build cuda_12.9.", f"Build cuda_{release}.".encode())
    (folder / name).write_bytes(content)
    return str(folder)


def test_the_cupti_that_can_do_most_on_this_driver_is_chosen(tmp_path):
    newer, fitting = copy_of_cupti(tmp_path / "newer", "13.5"), copy_of_cupti(tmp_path / "fitting", "13.0")
    done = warpglass("doctor", "--format", "json", env={"LD_LIBRARY_PATH": f"{newer}:{fitting}:{STANDIN}"})
    assert fitting in checks_of(done)["cupti"]["detail"]


@pytest.mark.parametrize(("below", "release"), [("nvidia/cuda_cupti/lib", "12.9"), ("nvidia/cu13/lib", "13.0")])
def test_cupti_is_found_where_pip_target_puts_it(tmp_path, below, release):
    folder = copy_of_cupti(tmp_path / below, release)
    assert folder in checks_of(warpglass("doctor", "--format", "json", "--cupti", tmp_path))["cupti"]["detail"]


def test_a_cupti_that_needs_a_driver_is_not_called_without_one(tmp_path):
    source = tmp_path / "crashes.cpp"
    table = (ROOT / "core/capture/cupti/cupti_api.h").read_text()
    functions = "".join(f"void {name}() {{ __builtin_trap(); }}" for name in re.findall(r"X\((cupti\w+)\)", table))
    source.write_text(f'extern "C" {{ const char* compiler = "Build cuda_13.2."; {functions} }}')
    output_of(run("c++", "-shared", "-fPIC", source, "-o", tmp_path / "libcupti.so.13"))
    (tmp_path / "libcuda.so.1").write_text("hides any real driver")
    options = {"env": {"LD_LIBRARY_PATH": tmp_path}}
    assert (
        "13.2" in checks_of(warpglass("doctor", "--format", "json", "--cupti", tmp_path, **options))["cupti"]["detail"]
    )
    assert "without a driver" in refusal(warpglass("metrics", "--cupti", tmp_path, **options))
    assert (
        output_of(warpglass("record", "--cupti", tmp_path, "--metrics", "ipc", "--", "echo", "ran", **options))
        == "ran\n"
    )


def test_an_install_without_its_library_or_window(tmp_path):
    (tmp_path / "bin").mkdir()
    alone = shutil.copy(WARPGLASS, tmp_path / "bin")
    assert checks_of(run(alone, "doctor", "--format", "json"))["install"]["result"] == "failed"
    for arguments, cause in [(["record", "--", "true"], "libwarpglass-inject.so"), (["view"], "warpglass report")]:
        done = run(alone, *arguments)
        assert (done.returncode, cause in done.stderr) == (2, True)
