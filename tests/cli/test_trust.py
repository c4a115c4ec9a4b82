"""A run is its owner's alone, and a recording is only ever data."""

import os
import socket
import stat
from pathlib import Path

import pytest
from harness import BUILD, PROGRAM, ROOT, output_of, run, warpglass

WINDOW = BUILD / "bin/warpglass-gui"
EXPORTS = ("wgp", "perfetto", "sqlite", "folded")
NOBODY = 65534


@pytest.fixture(autouse=True)
def careless_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def waiting_run(start):
    """The recorder, and its private folder."""
    live = start(["sh", "-c", 'echo "$WARPGLASS_CAPTURE"; read -r line'])
    return live, Path(live.line())


def test_only_the_owner_may_enter_the_sockets_folder_or_read_the_files(start):
    live, folder = waiting_run(start)
    assert (folder / "socket").is_socket()
    assert (mode_of(folder), folder.stat().st_uid, mode_of(live.path)) == (0o700, os.geteuid(), 0o600)
    live.go_on()
    live.finish()
    for kind in EXPORTS:
        output_of(warpglass("export", live.path, "--to", kind, "-o", kind))
    assert [mode_of(kind) for kind in EXPORTS] == [0o600] * len(EXPORTS)


def test_overwriting_a_public_file_makes_it_private(tmp_path):
    (tmp_path / "run.wgp").touch(0o666)
    output_of(warpglass("record", "--force", "-o", "run.wgp", "--", "true"))
    assert mode_of("run.wgp") == 0o600


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_cannot_connect(start):
    _, folder = waiting_run(start)
    with socket.socket(socket.AF_UNIX) as owner, socket.socket(socket.AF_UNIX) as other:
        owner.connect(str(folder / "socket"))
        os.seteuid(NOBODY)
        try:
            with pytest.raises(PermissionError):
                other.connect(str(folder / "socket"))
        finally:
            os.seteuid(0)


def test_opening_a_recording_runs_nothing_that_it_names(record, tmp_path):
    # The recorded program, and a disassembler beside the recording, leave a mark whenever they run.
    mark = tmp_path / "ran"
    for name in ("train", "nvdisasm"):
        Path(name).write_text(f'#!/bin/sh\n: > {mark}\nexec "$@"\n')
        Path(name).chmod(0o755)
    script = "range `./train`; launch $(./train) code=x us=500; launch |./train; end; sync"
    recording = record([tmp_path / "train", PROGRAM, script], "--collect", "hotspots,stacks")
    mark.unlink()
    Path("code.wgp").write_bytes((ROOT / "tests/fixtures/planted.wgp").read_bytes())

    assert "$(./train)" in recording.counts
    for file in (recording.path, "code.wgp"):
        output_of(warpglass("report", file, "--kernel", "0"))
        output_of(warpglass("compare", file, file))
        for kind in EXPORTS:
            output_of(warpglass("export", file, "--to", kind, "-f", "-o", kind))
        for page in ("launch", "hotspots", "flame") if WINDOW.exists() else ():
            output_of(run(WINDOW, file, "--page", page, "--screenshot", "x.png", env={"HOME": tmp_path}))
    assert not mark.exists()
