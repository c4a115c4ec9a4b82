"""`record --ssh` against a real sshd on loopback, and the names that keep a job's ranks apart."""

import ctypes
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM, STANDIN, WARPGLASS, refusal, wait_for, warpglass

REMOTE = ("--ssh", "box", "--ssh-warpglass", str(WARPGLASS))


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    """The variables under which `ssh box` reaches a server of our own, which has the stand-in GPU."""
    sshd, client = shutil.which("sshd", path="/usr/sbin:/usr/bin"), shutil.which("ssh")
    if not sshd or not client:
        pytest.skip("needs openssh-server and openssh-client")
    folder = tmp_path_factory.mktemp("ssh")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        f"PidFile none\nStrictModes no\nPasswordAuthentication no\nSetEnv LD_LIBRARY_PATH={STANDIN}\n"
        # Login scripts often print, and an account without a password counts as locked unless PAM decides.
        'UsePAM yes\nForceCommand echo welcome; eval "$SSH_ORIGINAL_COMMAND"\n'
    )
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"Host stranger\nIdentityFile {folder}/host\nHost box\nIdentityFile {folder}/user\n"
        f"Host *\nHostName 127.0.0.1\nPort {port}\nUserKnownHostsFile {folder}/known_hosts\nBatchMode yes\n"
    )
    (folder / "ssh").write_text(f'#!/bin/sh\necho $$ > {folder}/client.pid\nexec {client} -F {folder}/config "$@"\n')
    (folder / "ssh").chmod(0o755)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with subprocess.Popen([sshd, "-D", "-e", "-f", folder / "sshd_config"], stderr=subprocess.PIPE) as server:
        try:
            assert b"listening" in server.stderr.readline()
            yield {"PATH": f"{folder}:{os.environ['PATH']}", "SSH_FOLDER": folder}
        finally:
            server.terminate()


def is_running(stat):
    try:
        return ") Z " not in stat.read_text()
    except OSError:
        return False


def test_a_remote_run_is_recorded_here(record, ssh):
    recording = record("launch saxpy count=500; sync; print out; warn err; exit 3", *REMOTE, "-q", env=ssh, status=3)
    assert (recording.done.stdout, recording.done.stderr.splitlines()[-1]) == ("out\n", "err")
    assert recording.counts == {"saxpy": 500}
    assert recording.summary["complete"] and recording.samples["saxpy"] > 0


def test_arguments_and_input_arrive_as_typed(record, ssh):
    words = ["", "a b", "$(touch x) `id`", "'\"\\", "*", "-n", "é\n;"]
    text = "line\n" * 200_000
    recording = record(["sh", "-c", 'printf "%s|" "$@"; cat', "sh", *words], *REMOTE, env=ssh, input=text)
    assert recording.done.stdout == "|".join(words) + "|" + text


def test_variables_and_the_folder_apply_there_and_no_value_is_recorded(record, ssh, tmp_path):
    options = ["--ssh-env", "A=[one, =two]", "--ssh-env", "B", "--ssh-env", "C", "--ssh-folder", tmp_path]
    here = ssh | {"B": "three", "C": "not this", "WARPGLASS_SSH_ENV_C": "four"}
    recording = record(["sh", "-c", 'echo "$A|$B|$C|$(pwd)"'], *REMOTE, *options, env=here)
    assert recording.done.stdout == f"[one, =two]|three|four|{tmp_path}\n"
    assert recording.summary["command"].startswith("sh -c")


def test_the_run_is_live_and_a_signal_ends_the_remote_program(start, ssh):
    live = start("launch saxpy count=5; sync; print ready; read", *REMOTE, env=ssh)
    assert live.line() == "ready"
    wait_for(lambda: live.so_far().counts == {"saxpy": 5})
    live.process.terminate()
    assert live.process.wait(120) == 128 + signal.SIGTERM
    assert live.so_far().summary["signal"] == signal.SIGTERM


def kill_as_the_window_does(live):
    assert ctypes.CDLL(None).sigqueue(live.process.pid, signal.SIGINT, ctypes.c_long(signal.SIGKILL)) == 0


def test_kill_reaches_a_child_in_a_session_of_its_own(start, ssh):
    live = start(["sh", "-c", "setsid sh -c 'echo $$; exec sleep 1000' & wait"], *REMOTE, env=ssh)
    child = Path("/proc", live.line(), "stat")
    kill_as_the_window_does(live)
    assert live.process.wait(120) == 128 + signal.SIGKILL
    wait_for(lambda: not is_running(child))


def test_kill_gives_up_on_a_far_end_that_does_not_answer(start, ssh):
    live = start(["sh", "-c", "cut -d' ' -f4 /proc/$PPID/stat; exec cat"], *REMOTE, env=ssh)
    server = int(live.line())
    os.kill(server, signal.SIGSTOP)
    try:
        kill_as_the_window_does(live)
        assert live.process.wait(120) == 255
    finally:
        os.kill(server, signal.SIGCONT)


def test_a_remote_run_is_paused_through_the_local_file(start, ssh):
    steps = (f"launch {name} count=2; sync; print {name}; read" for name in ("before", "during", "after"))
    live = start("; ".join(steps), *REMOTE, env=ssh)
    assert live.line() == "before"
    wait_for(lambda: live.so_far().counts)
    for command, name in [("pause", "during"), ("resume", "after")]:
        live.control(command)
        live.go_on()
        assert live.line() == name
    live.go_on()
    run = live.finish()
    assert (run.counts, len(run.dump["pauses"])) == ({"before": 2, "after": 2}, 1)


def test_a_remote_run_starts_paused(start, ssh):
    live = start("launch before; sync; print ready; read; launch after; sync", *REMOTE, "--start-paused", env=ssh)
    assert live.line() == "ready"
    wait_for(lambda: live.so_far().dump["pauses"])
    live.control("resume")
    live.go_on()
    assert live.finish().counts == {"after": 1}


def test_a_lost_connection_leaves_a_valid_file_and_the_program_alone(start, ssh, tmp_path):
    done = tmp_path / "done"
    script = f"{PROGRAM} 'launch saxpy count=5; sync'; echo ready; cat; seq 100000 && touch {done}"
    live = start(["sh", "-c", script], *REMOTE, env=ssh)
    assert live.line() == "ready"
    wait_for(lambda: live.so_far().counts == {"saxpy": 5})
    os.kill(int((ssh["SSH_FOLDER"] / "client.pid").read_text()), signal.SIGKILL)
    assert live.process.wait(120) == 255
    assert "connection to box was lost" in live.process.stderr.read()
    assert live.so_far().counts == {"saxpy": 5} and not live.so_far().summary["complete"]
    wait_for(done.exists)


def test_failures_are_explained_and_overwrite_nothing(ssh, tmp_path):
    old = tmp_path / "old-warpglass"
    old.write_text("#!/bin/sh\nprintf '\\177warpglass-serve 0.0.1\\n'\n")
    old.chmod(0o755)
    (tmp_path / "run.wgp").write_text("earlier")
    for options, program, status, cause in [
        (("--ssh", "box", "--ssh-warpglass", "/absent/warpglass"), "true", 2, "has no working `/absent/warpglass`"),
        (("--ssh", "box", "--ssh-warpglass", old), "true", 2, "has Warpglass 0.0.1"),
        (("--ssh", "stranger"), "true", 255, "could not reach stranger"),
        ((*REMOTE, "--ssh-folder", "/absent"), "true", 2, "cannot run in /absent"),
        ((*REMOTE, "--ssh-env", "ABSENT"), "true", 2, "ABSENT is not set here"),
        (REMOTE, "absent-program", 127, "program not found"),
    ]:
        done = warpglass("record", "-f", "-o", "run.wgp", *options, "--", program, env=ssh)
        assert (done.returncode, cause in done.stderr) == (status, True), done.stderr
        assert (tmp_path / "run.wgp").read_text() == "earlier"
    assert "already exists" in refusal(warpglass("record", "-o", "run.wgp", *REMOTE, "--", "true", env=ssh))


@pytest.mark.parametrize("host", ["-oProxyCommand=true", "a b", "$(id)"])
def test_a_host_name_is_never_an_option(host):
    assert "not a host name" in refusal(warpglass("record", f"--ssh={host}", "--", "true", env={"PATH": "/absent"}))


def test_output_names_tell_ranks_apart(tmp_path):
    assert warpglass("record", "-o", "%h-%q{RANK}-100%-%%p.wgp", "--", "true", env={"RANK": 3}).returncode == 0
    assert os.listdir(tmp_path) == [f"{socket.gethostname()}-3-100%-%p.wgp"]
    done = warpglass("record", "-o", "%p.wgp", "--", "sh", "-c", "echo $PPID")
    assert (tmp_path / f"{done.stdout.strip()}.wgp").exists()
    assert "RANK is not set" in refusal(warpglass("record", "-o", "%q{RANK}.wgp", "--", "true"))
