"""One program under several profilers at once. They take turns, so that drift of the machine falls on all alike."""

import contextlib
import glob
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

REDIRECT = 'exec <"$0/in" >"$0/out"; echo $$; export PYTHONFAULTHANDLER=1; exec "$@"'
# A process keeps its claim on the GPU's counters for life. In network namespaces of their own, all can sample in turn.
APART = ["unshare", *(["--map-root-user"] if os.geteuid() else []), "--net"]
NSYS = shutil.which("nsys") or next(iter(glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")), None)


class Player:
    """A program that works for each line of input, and answers with a time. It talks through named pipes, since a
    profiler may keep the standard streams for itself."""

    def __init__(self, build, mode, command):
        self.mode = mode
        self.warpglass = build / "bin/warpglass"
        self.temporary = tempfile.TemporaryDirectory()
        folder = Path(self.temporary.name)
        self.recording = folder / "run.wgp"
        floor = ["env", f"CUDA_INJECTION64_PATH={build}/workloads/libcupti-floor.so"]
        launchers = {
            "bare": [],
            "torch.profiler": [],
            "torch.profiler, shapes, stacks": [],
            "CUPTI alone": floor,
            "CUPTI alone, sampling": [*floor, "CUPTI_FLOOR_SAMPLES=1"],
            "CUPTI alone, detached": [*floor, "CUPTI_FLOOR_DETACH=1"],
            "Nsight Systems": [NSYS, "profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none", "-o", folder / "r"],
        }
        ours = [self.warpglass, "record", "-q", "-o", self.recording, "--collect", *mode.split(), "--"]
        launchers["auto"] = [*ours, *APART]
        os.mkfifo(folder / "in")
        os.mkfifo(folder / "out")
        words = [*launchers.get(mode, ours), "sh", "-c", REDIRECT, folder, *command]
        self.launcher = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, start_new_session=True)
        # Opened for both directions, a pipe does not wait for its other end.
        self.input, self.output = (os.open(folder / name, os.O_RDWR) for name in ("in", "out"))
        self.pid = int(self.answer())

    def answer(self):
        line, deadline = b"", time.monotonic() + 60
        while not line.endswith(b"\n"):
            if select.select([self.output], [], [], 1)[0]:
                line += os.read(self.output, 100)
            elif self.launcher.poll() is not None or time.monotonic() > deadline:
                raise self.failure()
        return line

    def failure(self):
        """Keeps the recording, which shows what the capture was doing when the program died or hung."""
        problem = f"no answer from the program under {self.mode} (status {self.launcher.returncode})"
        if self.recording.exists():
            problem += f". Its recording is {shutil.copy(self.recording, tempfile.mkdtemp(prefix='warpglass-'))}"
        return RuntimeError(problem)

    def ask(self, line):
        os.write(self.input, f"{line}\n".encode())

    def play(self, line=""):
        self.ask(line)
        return float(self.answer())

    def play_for(self, line, seconds):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            self.play(line)

    def play_until_light(self, line):
        """Plays until the capture plan has had only the trace on for a second. Its sampling would slow all players."""
        for _ in range(30):
            self.play_for(line, 1)
            steps = self.section("step_list")
            if steps and all(
                s["kind"] in ("light", "partial") for s in steps if s["begin_ns"] > steps[-1]["begin_ns"] - 9e8
            ):
                return self.check_has_sampled()
        raise RuntimeError("the steps do not become light")

    def pause(self, line):
        """Pauses the capture, and plays for the time after which CUPTI is detached."""
        subprocess.run([self.warpglass, "pause", self.recording], check=True)
        self.mode += ", paused"
        self.play_for(line, 1.8)

    def section(self, name):
        report = [self.warpglass, "report", self.recording, "--format", "json", "--section", name]
        return json.loads(subprocess.run(report, capture_output=True, check=True).stdout)[name]

    def check_has_sampled(self):
        if not self.section("stalls"):
            raise RuntimeError(f"no PC samples under {self.mode}: {self.notices()}")

    def notices(self):
        return [notice["code"] for notice in self.section("notices")]

    def pin(self):
        """Puts the threads that launch on the core where all players have theirs: cores differ in their speed."""
        for task in Path(f"/proc/{self.pid}/task").iterdir():
            with contextlib.suppress(OSError):  # The thread has ended.
                if int(task.name) == self.pid or (task / "comm").read_text().startswith("pt_autograd"):
                    os.sched_setaffinity(int(task.name), {max(os.sched_getaffinity(0))})

    def resident_mb(self):
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def let_end(self):
        """Ends its input, and returns when the program's process is gone."""
        process = os.pidfd_open(self.pid)
        os.close(self.input)
        select.select([process], [], [], 60)
        os.close(process)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.launcher.poll() is None:
            with contextlib.suppress(ProcessLookupError):  # After let_end().
                os.kill(self.pid, signal.SIGKILL)
            os.killpg(self.launcher.pid, signal.SIGKILL)
            self.launcher.wait()
        os.close(self.output)
        self.temporary.cleanup()
