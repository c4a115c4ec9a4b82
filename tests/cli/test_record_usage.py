"""What `record` refuses, and that a refusal neither runs the program nor costs a file."""

import stat

import pytest
from harness import PROGRAM, Recording, refusal, warpglass

TELLTALE = ["--", PROGRAM, "print ran"]


def test_a_missing_program(tmp_path):
    assert "no-such-program" in refusal(warpglass("record", "--", "no-such-program"), status=127)
    assert "./missing" in refusal(warpglass("record", "--", "./missing"), status=127)
    assert list(tmp_path.iterdir()) == []


def test_a_program_in_this_folder_gets_a_hint(tmp_path):
    (tmp_path / "train").touch(0o755)
    assert "./train" in refusal(warpglass("record", "--", "train"), status=127)


@pytest.mark.parametrize(
    ("text", "mode"), [("echo hello\n", 0o644), ("#!/missing/interpreter\n", 0o755)], ids=["plain", "no-interpreter"]
)
def test_a_file_that_cannot_run_costs_no_recording(tmp_path, text, mode):
    (tmp_path / "script").write_text(text)
    (tmp_path / "script").chmod(mode)
    assert "./script" in refusal(warpglass("record", "--", "./script"), status=126)
    assert not (tmp_path / "script.wgp").exists()


def test_a_script_without_a_first_line_runs_as_in_a_shell(record, tmp_path):
    (tmp_path / "script").write_text('echo "$1"\n')
    (tmp_path / "script").chmod(0o755)
    assert record(["./script", "hello"]).done.stdout == "hello\n"


def test_a_program_without_cuda_gives_a_valid_empty_recording(record):
    run = record(["true"])
    assert (run.summary["kernels"], run.summary["complete"], run.report["advice"]) == (0, True, [])
    assert run.notices["no-cuda"] in run.done.stderr


@pytest.mark.parametrize("command", ["docker run image", "sudo docker run image", "/usr/bin/podman exec box train"])
def test_a_container_cannot_be_injected_into(command):
    line = refusal(warpglass("record", "--", *command.split(), env={"PATH": "/missing"}))
    assert "cannot inject" in line and "inside the container" in line


def test_an_existing_file_is_kept(tmp_path):
    (tmp_path / "kept.wgp").write_text("precious")
    assert "--force" in refusal(warpglass("record", "-o", "kept.wgp", *TELLTALE))
    assert (tmp_path / "kept.wgp").read_text() == "precious"


def test_a_dangling_link_is_not_followed(tmp_path):
    (tmp_path / "link.wgp").symlink_to("elsewhere")
    refusal(warpglass("record", "-o", "link.wgp", *TELLTALE))
    assert not (tmp_path / "elsewhere").exists()


def test_force_overwrites(tmp_path):
    (tmp_path / "old.wgp").write_text("old")
    assert warpglass("record", "--force", "-o", "old.wgp", "--", PROGRAM, "launch k; sync").returncode == 0
    assert Recording(tmp_path / "old.wgp").counts == {"k": 1}


@pytest.mark.parametrize("rest", [["--", "no-such-program"], ["--cupti", "/missing", *TELLTALE]])
def test_force_keeps_the_old_file_when_the_run_is_refused(tmp_path, rest):
    (tmp_path / "old.wgp").write_text("precious")
    assert warpglass("record", "--force", "-o", "old.wgp", *rest).returncode != 0
    assert (tmp_path / "old.wgp").read_text() == "precious"


def test_default_names_are_numbered_and_private(tmp_path):
    for _ in range(2):
        assert warpglass("record", "--", "true").returncode == 0
    modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()}
    assert modes == {"true.wgp": 0o600, "true-2.wgp": 0o600}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "missing/run.wgp"], "missing/run.wgp"),
        (["--force", "-o", "."], "directory"),
        (["--force", "-o", "/dev/full"], "No space left"),
        (["--collect", "hotspot"], "hotspots"),
        (["--sampling-period", "4"], '--sampling-period: "4" is not a whole number from 5 to 31'),
        (["--sampling-period", "32"], "--sampling-period"),
        (["--delay", "-1"], '--delay: "-1" is not a number of 0 or more'),
        (["--delay", "1e8"], "from 0 to 10000000"),
        (["--delay", "nan"], "--delay"),
        (["--duration", "0"], "--duration"),
        (["--duration", "soon"], "--duration"),
        (["--device", "-1"], "--device"),
        (["--cupti", "/missing"], "/missing"),
        (["--cupti", "."], "libcupti"),
        (["--cupti", "/etc/passwd"], "/etc/passwd"),
        (["--frobnicate"], "--frobnicate"),
        (["stray"], "stray"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_options(options, cause, tmp_path):
    assert cause in refusal(warpglass("record", *options, *TELLTALE))
    assert list(tmp_path.iterdir()) == []


def test_a_gpu_that_the_program_never_uses_is_explained(record):
    run = record("launch k us=400; sync", "--device", "3")
    assert (run.counts, run.samples) == ({"k": 1}, {})
    assert "--device 3" in run.notices["device-unused"]


@pytest.mark.parametrize("arguments", [["record"], ["record", "--"], ["frobnicate"], ["report"]])
def test_incomplete_commands(arguments):
    refusal(warpglass(*arguments))


def test_a_mistyped_command_is_named_beside_the_real_ones():
    assert 'no command "repot"; choose from record, pause' in refusal(warpglass("repot", "run.wgp"))


def test_help_shows_the_form_of_a_range():
    assert "--range BEGIN:END " in warpglass("report", "--help").stdout


@pytest.mark.parametrize("command", ["record", "report", "export", "doctor"])
def test_help(command):
    assert command in warpglass("--help").stdout
    done = warpglass(command, "--help")
    assert (done.returncode, f"warpglass {command}" in done.stdout) == (0, True)
