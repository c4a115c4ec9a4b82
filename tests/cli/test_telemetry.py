"""What the recorder reads from NVML."""

from harness import wait_for

WAITING = "launch k; sync; print ready; read"


def test_tracks_have_nvmls_figures_in_base_units(start):
    live = start(WAITING)
    assert live.line() == "ready"
    wait_for(lambda: "nvml.sm_activity" in live.so_far().dump["tracks"])
    tracks = live.finish().dump["tracks"]
    expected = {"utilisation": 100, "sm_activity": 74, "power": 250, "temperature": 60, "sm_clock": 1.98e9}
    assert {name: tracks[f"nvml.{name}"] for name in expected} == {name: [v] for name, v in expected.items()}
    assert "nvml.fan" not in tracks  # The GPU has none, which is not a speed of zero.


def test_another_process_on_the_gpu_is_flagged(start):
    live = start(WAITING, env={"STANDIN_FAULTS": "shared"})
    assert live.line() == "ready"
    wait_for(lambda: "gpu-shared" in live.so_far().notices)
    assert live.finish().dump["tracks"]["nvml.other_processes"][-1] == 1


def test_without_nvml_the_trace_is_whole(start):
    live = start(WAITING, env={"STANDIN_FAULTS": "no-nvml"})
    assert live.line() == "ready"
    wait_for(lambda: "telemetry-unavailable" in live.so_far().notices)
    assert live.finish().counts == {"k": 1}
