"""A stale pass in the lint cache would let a fault through CI unseen."""

import json
import shlex

import pytest


def project(checkout, flag="-DFIRST", version="22.1.0"):
    checkout.write(".clang-tidy", "Checks: all")
    checkout.write("core/user.cpp", '#include "core/outer.h"\n')
    checkout.write("core/outer.h", '#include "core/inner.h"\n')
    checkout.write("core/inner.h", "")
    checkout.write("core/other.cpp", "")
    checkout.stub("cc", "echo cc 12.2")
    checkout.stub(
        "clang-tidy", f'[ "$1" = --version ] && echo {version} && exit; echo "$3" >>"$0.log"; ! grep -q fault "$3"'
    )
    entries = [
        {"file": str(source), "command": shlex.join(["cc", f"-I{checkout.root}", flag, "-c", str(source)])}
        for source in checkout.root.glob("core/*.cpp")
    ]
    checkout.write("build/lint/compile_commands.json", json.dumps(entries))
    return checkout


def checked(checkout, status=0):
    log = checkout.write(checkout.machine / "clang-tidy.log", "")
    done = checkout.run(".ci/tidy.py")
    assert done.returncode == status, done.stdout + done.stderr
    return {line.rsplit("/")[-1] for line in log.read_text().splitlines()}


def test_checkouts_share_their_passes(clone):
    assert checked(project(clone("first"))) == {"user.cpp", "other.cpp"}
    assert checked(project(clone("second"))) == set()


@pytest.mark.parametrize(
    ("change", "due"),
    [
        (lambda checkout: checkout.write("core/other.cpp", "int x;"), {"other.cpp"}),
        (lambda checkout: checkout.write("core/inner.h", "int x;"), {"user.cpp"}),
        (lambda checkout: checkout.write(".clang-tidy", "Checks: more"), {"user.cpp", "other.cpp"}),
        (lambda checkout: checkout.write("core/.clang-tidy", "Checks: more"), {"user.cpp", "other.cpp"}),
        (lambda checkout: project(checkout, flag="-DSECOND"), {"user.cpp", "other.cpp"}),
        (lambda checkout: project(checkout, version="23.1.0"), {"user.cpp", "other.cpp"}),
    ],
    ids=["source", "indirect-header", "configuration", "nearer-configuration", "flags", "version"],
)
def test_a_change_rechecks_what_it_can_affect(checkout, change, due):
    checked(project(checkout))
    change(checkout)
    assert checked(checkout) == due


def test_a_failure_is_never_remembered(checkout):
    project(checkout).write("core/other.cpp", "fault")
    checked(checkout, status=1)
    assert checked(checkout, status=1) == {"other.cpp"}
