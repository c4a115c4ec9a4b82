"""warpglass-gui from the command line, with no display."""

import signal
import struct
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, PROGRAM, TIMEOUT_S, Recording, environment, run, wait_for

GUI = BUILD / "bin/warpglass-gui"
pytestmark = pytest.mark.skipif(not GUI.exists(), reason="the build has no window")

BUSY = "print ready; repeat 100000; launch saxpy us=500; sync; sleep 5; end"


def own_home():
    return {"HOME": Path.cwd(), "LANG": "C.UTF-8"}  # From 6.5 on, Qt warns of any other encoding.


def gui(*arguments):
    return run(GUI, *arguments, env=own_home())


def refusal(done, status=2):
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert done.stderr.startswith("warpglass-gui: ") and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def size_of(png):
    return struct.unpack(">II", Path(png).read_bytes()[16:24])


def started(*arguments):
    command = [GUI, "--screenshot", "x.png", "-o", "run.wgp", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env=environment(**own_home()), text=True, **pipes)


def test_each_page_and_theme_gives_its_own_picture(record):
    recording = record("repeat 20; launch saxpy us=200; copy; end", "--metrics", "full")
    pictures = set()
    pages = ["launch", "overview", "timeline", "kernels", "hotspots", "metrics", "flame", "advice"]
    for page, theme in [(page, "light") for page in pages] + [("overview", "dark")]:
        done = gui(recording.path, "--page", page, "--theme", theme, "--size", "1366x768", "--screenshot", "x.png")
        assert (done.returncode, done.stderr) == (0, "")
        assert size_of("x.png") == (1366, 768)
        pictures.add(Path("x.png").read_bytes())
    assert len(pictures) == len(pages) + 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--page", "nope"], "nope"),
        (["--theme", "blue"], "blue"),
        (["--size", "big"], "big"),
        (["--frobnicate"], "frobnicate"),
        (["--collect", "trace"], "needs a program"),
        (["--"], "no program"),
        (["missing.wgp"], "missing.wgp"),
        ([__file__], "is not a"),
        (["--collect", "nonsense", "--", "true"], "nonsense"),
        (["-o", __file__, "--", "true"], "already exists"),
    ],
)
def test_bad_usage_is_one_line(arguments, cause):
    assert cause in refusal(gui("--screenshot", "x.png", *arguments))
    assert not Path("x.png").exists()


def test_a_missing_program_has_the_status_of_record():
    assert "not found" in refusal(gui("--screenshot", "x.png", "--", "no-such-program"), 127)


def test_an_unwritable_picture_is_named():
    assert "no/x.png" in refusal(gui("--screenshot", "no/x.png"))


def test_no_display_is_one_line():
    assert "no display" in refusal(gui())


def test_a_live_screenshot_is_saved_while_the_program_runs():
    window = started("--screenshot-live", "--", PROGRAM, "launch saxpy count=50; sync; read; launch late; print done")
    wait_for(Path("x.png").exists)
    assert window.communicate("\n", timeout=TIMEOUT_S)[0] == "done\n"
    assert window.returncode == 0
    assert Recording(Path("run.wgp")).counts == {"saxpy": 50, "late": 1}


def test_killing_the_window_loses_no_capture():
    window = started("--", PROGRAM, "launch early; print ready; read; print more; launch late count=7")
    assert window.stdout.readline() == "ready\n"
    window.kill()
    window.wait()
    window.stdin.write("\n")
    window.stdin.close()
    wait_for(lambda: Recording(Path("run.wgp")).summary["complete"])
    assert Recording(Path("run.wgp")).counts == {"early": 1, "late": 7}


def test_an_interrupt_reaches_the_program():
    window = started("--", PROGRAM, BUSY)
    assert window.stdout.readline() == "ready\n"
    window.send_signal(signal.SIGINT)
    assert window.wait(TIMEOUT_S) == -signal.SIGINT
    wait_for(lambda: Recording(Path("run.wgp")).summary["complete"])
    assert "signal 2" in Recording(Path("run.wgp")).notices["program-failed"]
