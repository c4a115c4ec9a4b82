"""Each thing that `doctor` can find wrong, with its fix."""

import json
import shutil

import pytest
from harness import WARPGLASS, run, warpglass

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
        ({"STANDIN_CUPTI_VERSION": 24}, "cupti", "limited", "12.8 Update 1"),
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


def test_an_install_without_its_library_or_window(tmp_path):
    (tmp_path / "bin").mkdir()
    alone = shutil.copy(WARPGLASS, tmp_path / "bin")
    assert checks_of(run(alone, "doctor", "--format", "json"))["install"]["result"] == "failed"
    for arguments, cause in [(["record", "--", "true"], "libwarpglass-inject.so"), (["view"], "warpglass report")]:
        done = run(alone, *arguments)
        assert (done.returncode, cause in done.stderr) == (2, True)
