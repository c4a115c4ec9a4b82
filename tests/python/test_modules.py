"""activity_trace, autorange_profiling and pc_sampling."""

import itertools

import pytest
from conftest import BUILD


def test_a_tracer_keeps_each_round_to_itself(script):
    script("""
        tracer = activity_trace.ActivityTracer()
        for number in range(300):
            launch("outside", 1)
            tracer.start()
            launch(f"round{number % 7}", 1, 1 + number % 3)
            tracer.stop()
            assert [r.name for r in tracer.get_kernel_records()] == [f"round{number % 7}"] * (1 + number % 3)
    """)


def test_average_durations(script):
    script("""
        with activity_trace.ActivityTracer() as tracer:
            launch("forgotten")
            tracer.clear()
            launch("_Z4gemmPf", 100)
            launch("softmax", 7)
            launch("_Z4gemmPf", 300)
        assert [r.duration_us() for r in tracer.get_kernel_records()] == [100, 7, 300]
        assert tracer.get_average_duration("gemm(float*") == 200
        assert tracer.get_average_duration("gemm", 1) == 300
        assert tracer.get_average_duration("^s.*x$") == tracer.get_average_duration(re.compile("SOFT", re.I)) == 7
        with pytest.raises(RuntimeError, match="no kernel matches 'conv'.*softmax"):
            tracer.get_average_duration("conv")
    """)


@pytest.mark.parametrize("order", list(itertools.permutations(["trace", "counters", "samples"])), ids="-".join)
def test_the_modules_follow_one_another(script, order):
    script(f"""
        def trace():
            with activity_trace.ActivityTracer() as tracer:
                launch("a", 50, 3)
            assert len(tracer.get_kernel_records()) == 3

        def counters():
            session = autorange_profiling.ProfilerSession(["smsp__cycles_elapsed.avg", "achieved_occupancy"])
            session.initialize()
            session.start()
            launch("b", 1, 75)
            launch("b", 3, 75)
            session.stop()
            session.finalize()
            assert len(session.get_launches()) == 150
            assert session.get_results() == {{"b": {{"smsp__cycles_elapsed.avg": 2000, "achieved_occupancy": 50}}}}

        def samples():
            session = pc_sampling.PCSamplingSession(0, 12)
            session.initialize()
            session.start()
            launch("c_long_scoreboard", 400)
            session.stop()
            assert session.get_statistics()["total_samples"] == 400
            assert session.get_hotspots(1) == [{{
                "pc_offset": 0x40, "function_name": "c_long_scoreboard", "total_samples": 300,
                "stall_reasons": {{"long_scoreboard": 300}}}}]

        launch("early")
        for step in [{", ".join(order)}] * 2:
            step()
    """)


def test_bad_use_raises(script):
    script("""
        first, second = activity_trace.ActivityTracer(), activity_trace.ActivityTracer()
        for idle in (first, pc_sampling.PCSamplingSession(), autorange_profiling.ProfilerSession(["ipc"])):
            with pytest.raises(RuntimeError, match="not running"):
                idle.stop()
        with first:
            for start in (first.start, second.start, pc_sampling.PCSamplingSession().start):
                with pytest.raises(RuntimeError, match="tracer is already running"):
                    start()
            launch("kept")
        assert len(first.get_kernel_records()) == 1

        with pytest.raises(ValueError, match="no metric .ipcc.*nearest are ipc"):
            autorange_profiling.ProfilerSession(["ipcc"]).initialize()
        with pytest.raises(ValueError, match="no GPU 3"):
            pc_sampling.PCSamplingSession(3).initialize()
        for period in (4, 32, 0):
            with pytest.raises(ValueError, match="from 5 to 31"):
                pc_sampling.PCSamplingSession(0, period)
    """)


def test_a_dropped_or_forgotten_session_frees_cupti(script):
    script("""
        launch("early")
        activity_trace.ActivityTracer().start()
        pc_sampling.PCSamplingSession().start()
        forgotten = pc_sampling.PCSamplingSession()
        forgotten.start()
        launch("late")
    """)


def test_a_session_that_lost_samples_warns(script):
    code = """
        launch("early")
        session = pc_sampling.PCSamplingSession()
        session.start()
        launch("k", 400)
        with pytest.warns(RuntimeWarning, match="overflowed"):
            session.stop()
    """
    script(code, STANDIN_FAULTS="sample-overflow")


def test_without_permission(script):
    code = """
        launch("early")
        with pytest.raises(RuntimeError, match="denies access"):
            pc_sampling.PCSamplingSession().start()
        session = autorange_profiling.ProfilerSession(["ipc"])
        session.start()
        launch("k")
        with pytest.raises(RuntimeError, match="denies access"):
            session.stop()
        with pytest.warns(RuntimeWarning, match="denies access"), warpglass.profile() as run:
            launch("k")
        assert run.summary["kernels"] == 1
    """
    script(code, STANDIN_FAULTS="denied")


def test_without_a_gpu(script):
    code = """
        with pytest.raises(RuntimeError, match="no GPU"):
            activity_trace.ActivityTracer().start()
    """
    script(code, STANDIN_GPUS="0")


def test_beside_an_active_torch_profiler(script):
    script("""
        import types
        sys.modules["torch.autograd"] = types.SimpleNamespace(_profiler_enabled=lambda: True)
        with pytest.raises(RuntimeError, match="torch.profiler is active"):
            activity_trace.ActivityTracer().start()
    """)


def test_under_warpglass_record(script):
    code = """
        with pytest.raises(RuntimeError, match="already under `warpglass record`"):
            activity_trace.ActivityTracer().start()
    """
    script(code, before=[BUILD / "bin/warpglass", "record", "--"])
