"""warpglass.profile and warpglass.bench."""


def test_a_block_is_recorded_and_nothing_around_it(script):
    script("""
        launch("before")
        with warpglass.profile(metrics="ipc", collect="trace,hotspots,stacks", output="run.wgp") as run:
            launch("inside_barrier", 200, 5)
            with pytest.raises(RuntimeError, match="after the `with` block"):
                run.kernels
        launch("after")
        assert [(k["name"], k["count"]) for k in run.kernels] == [("inside_barrier", 5)]
        assert "barrier" in run.hotspots[0]["stalls"]
        assert "ipc" in {row["name"] for row in run.metrics}
        assert [each["code"] for each in run.notices] == ["not-judged"], "these kernels have no cubin"
        assert warpglass.open("run.wgp").summary == run.summary

        with pytest.raises(FileExistsError, match="force=True"), warpglass.profile(output="run.wgp"):
            pass
        with warpglass.profile("throughput", output="run.wgp", force=True) as run:
            launch("again")
        assert run.summary["kernels"] == 1
    """)


def test_a_block_can_follow_the_capture_plan(script):
    script("""
        launch("before")
        for _ in range(2):
            with warpglass.profile("auto") as run:
                for _ in range(300):
                    launch("k", 5000)
                    ctypes.CDLL("libcuda.so.1").cuCtxSynchronize()
            assert (run.summary["kernels"], [each["code"] for each in run.notices]) == (300, ["not-judged"])
            assert 400_000 <= sum(row["samples"] for row in run.hotspots) < 300 * 5000
    """)


def test_threads_that_launch_through_an_isolated_block_go_on_after_it(script):
    script("""
        launch("first")
        stop = keep_launching(4, rest_s=0.015)
        for _ in range(8):
            with warpglass.profile("isolated"):
                time.sleep(0.05)
        stop()
    """)


def test_a_block_that_raises_or_starts_cuda_leaves_a_whole_recording(script):
    script("""
        with pytest.raises(KeyError), warpglass.profile() as run:
            launch("k")
            raise KeyError
        assert run.summary["complete"] and run.summary["kernels"] == 1 and run.hotspots
        path = run.path
        del run
        assert not path.exists()
    """)


def test_the_window_keeps_a_temporary_recording_for_as_long_as_it_is_open(script):
    script("""
        import os, pathlib
        os.mkfifo("go")
        window = pathlib.Path("warpglass-gui")
        window.write_text('#!/bin/sh\\nread line < go; cp "$1" seen.wgp; echo "$1" > name\\n')
        window.chmod(0o755)
        os.environ["PATH"] = os.getcwd() + ":" + os.defpath
        with warpglass.profile() as run:
            launch("k")
        run.view()
        path, shell = run.path, run._window
        del run
        assert not path.exists()
        pathlib.Path("go").write_text("on")
        shell.wait()
        assert warpglass.open("seen.wgp").summary["kernels"] == 1
        assert not pathlib.Path(pathlib.Path("name").read_text()).parent.exists()
    """)


def test_bad_arguments_are_refused_before_anything_is_written(script):
    script("""
        for arguments, cause in [
            ({"collect": ["traec"]}, "no collector 'traec'"),
            ({"collect": "hotspots,throughput"}, "same hardware"),
            ({"metrics": ["nope"]}, "no metric"),
            ({"device": 9}, "no GPU 9"),
            ({"kernels": "gemm"}, "add metrics="),
            ({"sampling_period": 40}, "5 to 31"),
        ]:
            with pytest.raises(ValueError, match=cause), warpglass.profile(output="run.wgp", **arguments):
                pass
        assert os.listdir() == []
    """)


def test_an_idle_subscriber_leaves_the_trace_and_refuses_counters(script):
    code = """
        launch("early")
        with warpglass.profile() as run:
            launch("k")
        assert run.summary["kernels"] == 1 and run.hotspots
        with pytest.raises(RuntimeError, match="another profiler"), warpglass.profile(metrics="ipc"):
            pass
    """
    script(code, STANDIN_FAULTS="subscribed")


def test_other_threads_run_while_the_gpu_is_awaited(script):
    script("""
        import threading, time
        tracer = activity_trace.ActivityTracer()
        tracer.start()
        launch("slow", 1_500_000)
        order = []
        other = threading.Timer(0.05, order.append, ["other"])
        other.start()
        sys.setswitchinterval(100)
        tracer.stop()
        order.append("stopped")
        other.join()
        assert order == ["other", "stopped"]
    """)


def test_counters_beside_other_threads_are_skipped_with_a_warning_unless_forced(script):
    script("""
    import threading, warnings
    launch("before")
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    for force, launches in [(False, 0), (True, 1)]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            with warpglass.profile(metrics="ipc", force_replay=force) as run:
                launch("k")
        assert run.section("replays")[0]["launches"] == launches
        assert ["pinned" in str(warning.message) for warning in caught] == [True]
        assert any(row["name"] == "cudaLaunchKernel" for row in run.section("calls"))
    done.set()
    """)


def test_bench(script):
    script("""
        durations = iter([999, 10, 20, 30, 40, 100])

        def work():
            launch("setup", 5)
            launch("gemm", next(durations))

        timing = warpglass.bench(work, kernel="gemm", warmup=1, repeat=5, flush_l2=True)
        assert timing.times_us == (10, 20, 30, 40, 100)
        assert (timing.median_us, timing.spread_us, timing.kernels) == (30, 20, ("gemm",))
        assert warpglass.bench(lambda: launch("k", 4, 2), repeat=1).median_us == 8
        with pytest.raises(RuntimeError, match="no kernel ran"):
            warpglass.bench(lambda: None)
        with pytest.raises(ZeroDivisionError):
            warpglass.bench(lambda: 1 / 0)
        assert warpglass.bench(lambda: launch("k", 4), repeat=2).median_us == 4
    """)


def test_a_block_that_ends_during_another_threads_replay_leaves_nobody_waiting(script):
    script("""
        with warpglass.profile(metrics="ipc", every_launch=True):
            stop = keep_launching(3)
            time.sleep(0.3)
        stop()
        with warpglass.profile(metrics="ipc") as run:
            launch("next")
        assert {row["kernel"] for row in run.metrics} == {"next"}
    """)


def test_an_interrupt_while_a_block_starts_leaves_nothing_running(script):
    script("""
        from warpglass import _core
        def interrupted(*arguments, start=_core.start_recording):
            start(*arguments)
            raise KeyboardInterrupt
        _core.start_recording = interrupted
        with pytest.raises(KeyboardInterrupt), warpglass.profile(output="run.wgp"):
            pass
        assert warpglass.open("run.wgp").summary["complete"]
        with pytest.raises(RuntimeError, match="already stopped"):
            _core.stop_recording()
    """)


def test_a_child_forked_in_a_block_does_not_hold_its_output(script):
    script("""
        import os
        waiting, done = os.pipe()
        with warpglass.profile(output="run.wgp", force=True):
            if os.fork() == 0:
                os.close(done)
                os.read(waiting, 1)
                os._exit(0)
        with warpglass.profile(output="run.wgp", force=True) as run:
            launch("again")
        assert [row["name"] for row in run.kernels] == ["again"]
    """)


def test_all_is_turned_off_after_a_block_that_has_their_calls(script):
    script("""
        launch("before")
        for collect in ("trace", "hotspots", "auto"):
            with warpglass.profile(collect) as run:
                launch("inside", count=3)
                assert ctypes.CDLL("libcupti.so.13").standinCostsLaunches() == 2
            assert ctypes.CDLL("libcupti.so.13").standinCostsLaunches() == 1
            assert {row["name"]: row["count"] for row in run.section("calls")}["cudaLaunchKernel"] == 3
    """)
