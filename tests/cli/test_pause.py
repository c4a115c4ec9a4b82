"""`warpglass pause` and `warpglass resume`."""

import os
import signal

import pytest
from harness import WARPGLASS, refusal, run, wait_for, warpglass

SECOND = 1_000_000_000


def step(name):
    """Work under this name, and then a wait for the test."""
    return f"range {name}; launch {name} count=2 us=400; end; sync; print {name}; read"


def take(live, command, name):
    live.control(command)
    live.go_on()
    assert live.line() == name


def finish(live, status=0):
    live.go_on()
    return live.finish(status)


def test_exactly_the_work_in_the_pause_is_left_out(start):
    live = start("; ".join(map(step, ["before", "during", "after"])))
    assert live.line() == "before"
    take(live, "pause", "during")
    take(live, "resume", "after")
    recording = finish(live)
    assert (recording.counts, recording.samples) == ({"before": 2, "after": 2}, {"before": 800, "after": 800})
    assert [event["name"] for event in recording.events("range")] == ["before", "after"]
    (pause,) = recording.dump["pauses"]
    assert recording.events("kernel", "before")[-1]["end"] <= pause["start"]
    assert pause["end"] <= recording.events("kernel", "after")[0]["start"]
    assert (recording.notices, recording.summary["lost_records"]) == ({}, 0)


def test_a_pause_shows_while_it_lasts_and_after_a_kill(start):
    live = start(f"{step('before')}; signal 9")
    assert live.line() == "before"
    live.control("pause")
    wait_for(lambda: live.so_far().summary["paused_ns"] >= SECOND)
    recording = finish(live, 128 + signal.SIGKILL)
    assert len(recording.dump["pauses"]) == 1 and recording.summary["paused_ns"] >= SECOND


def test_a_process_that_starts_in_a_pause_is_paused_and_resumes(start):
    live = start(f"{step('before')}; spawn; {step('during')}; {step('after')}; end; wait")
    assert live.line() == "before"
    take(live, "pause", "during")
    take(live, "resume", "after")
    recording = finish(live)
    assert recording.counts == {"before": 2, "after": 2}
    assert len({pause["pid"] for pause in recording.dump["pauses"]}) == 2
    assert min(pause["start"] for pause in recording.dump["pauses"]) >= recording.events("kernel", "before")[-1]["end"]


def test_a_program_that_lies_wholly_in_a_pause_is_explained(start):
    live = start(f"print ready; read; {step('during')}")
    assert live.line() == "ready"
    take(live, "pause", "during")
    recording = finish(live)
    assert recording.counts == {} and "paused" in recording.notices["nothing-captured"]


def test_a_pause_and_the_capture_range_must_agree(start):
    script = f"{step('outside')}; profiler start; {step('paused')}; {step('inside')}; profiler stop; {step('ended')}"
    live = start(script, "--capture-range")
    assert live.line() == "outside"
    take(live, "pause", "paused")
    take(live, "resume", "inside")
    take(live, "resume", "ended")
    assert finish(live).counts == {"inside": 2}


def test_nothing_is_replayed_in_a_pause(start):
    live = start("; ".join(map(step, ["before", "during", "after"])), "--metrics", "gpu__time_duration.sum")
    assert live.line() == "before"
    take(live, "pause", "during")
    take(live, "resume", "after")
    assert {row["kernel"] for row in finish(live).dump["measurements"]} == {"before", "after"}


def test_several_recordings_are_paused_at_once_under_any_name(start):
    lives = [start(f"{step('before')}; {step('during')}") for _ in range(2)]
    assert [live.line() for live in lives] == ["before"] * 2
    os.symlink(lives[0].path, "link.wgp")
    for _ in range(2):
        assert warpglass("pause", "link.wgp", lives[1].path).returncode == 0
    for live in lives:
        live.go_on()
        assert live.line() == "during"
        assert finish(live).counts == {"before": 2}


def test_what_is_not_being_recorded_is_refused(record):
    assert "is not being recorded" in refusal(warpglass("pause", record("sync").path))
    assert "there is no file absent.wgp" in refusal(warpglass("resume", "absent.wgp"))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become another user")
def test_another_user_cannot_pause(start):
    live = start(f"{step('before')}; {step('after')}")
    assert live.line() == "before"
    # That user may not be able to enter the folders, so both files are handed over open.
    with open(WARPGLASS, "rb") as program, open(live.path, "rb") as recording:
        files = [program.fileno(), recording.fileno()]
        paths = [f"/proc/self/fd/{fd}" for fd in files]
        done = run(paths[0], "pause", paths[1], user=65534, pass_fds=files, cwd="/")
    assert "is not being recorded by you" in refusal(done)
    live.go_on()
    assert live.line() == "after"
    assert finish(live).counts == {"before": 2, "after": 2}


def test_a_pause_is_followed_although_replays_come_without_a_break(start):
    script = "thread; launch busy count=1000000 us=50000; end; sleep 300; print ready; read"
    options = ("--metrics", "gpu__time_duration.sum", "--every-launch", "--replay-budget", "0")
    live = start(script, *options)
    assert live.line() == "ready"
    live.control("pause")
    wait_for(lambda: any(pause["name"] == "Not capturing" for pause in live.so_far().dump["pauses"]))
