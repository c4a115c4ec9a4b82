"""Folders, pipes, archives and Nsight Systems reports as inputs, and files of a job that must be left out."""

import csv
import gzip
import io
import json
import lzma
import os
import shutil
import signal
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import BUILD, WARPGLASS, comparison, output_of, refusal, run, wait_for, warpglass
from traces import BASE_NS, event, kernel, pytorch, report, save, save_database


@pytest.fixture(autouse=True)
def temporary(tmp_path_factory, monkeypatch):
    """Every test also checks that nothing is left in the folder for temporary files."""
    folder = tmp_path_factory.mktemp("t")
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert not list(folder.glob("warpglass-*"))


def outcome(*files, **options):
    found = json.loads(output_of(warpglass("report", *files, "--format", "json", **options)))
    return found["summary"]["kernels"], [notice["code"] for notice in found["notices"]]


def messages(*files):
    return " ".join(notice["message"] for notice in report(*files)["notices"])


def ranks(folder, count=2):
    os.makedirs(folder, exist_ok=True)
    return [save(f"{folder}/rank{rank}.json", pytorch(rank)) for rank in range(count)]


def test_a_folder_is_one_job_and_its_other_files_do_not_matter():
    ranks("job")
    save("job/train.log", "[rank 0] step 1")
    save("job/.rank2.json", pytorch(2))
    save("job/rank3.json.gz", gzip.compress(json.dumps(pytorch(3)).encode()))
    assert outcome("job") == (6, [])


def test_what_a_folder_holds_and_is_not_read_is_named():
    ranks("job")
    ranks("job/older")
    os.symlink("nowhere", "job/rank2.json")
    save("job/rank3.JSON.xz", lzma.compress(b"[]"))
    assert outcome("job") == (4, ["file-skipped"] * 3)
    for words in ("job/older/rank0.json and 1 more lie deeper", "rank2.json is a link", "rank3.JSON.xz is compressed"):
        assert words in messages("job")


def test_a_stray_json_file_does_not_hide_the_subfolders():
    ranks("job/traces")
    save("job/config.json", {"layers": 12})
    assert outcome("job") == (4, ["file-skipped"])


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_members_of_an_archive_that_share_a_name_all_count():
    with tarfile.open("a.tar", "w") as tar, zipfile.ZipFile("a.zip", "w") as zipped:
        for file in ranks(".", 3):
            tar.add(file, "trace.json")
            zipped.write(file, "trace.json")
    assert outcome("a.tar") == outcome("a.zip") == (6, [])


def test_recordings_joined_with_cat_are_not_taken_for_one():
    for rank, file in enumerate(ranks(".")):
        output_of(warpglass("export", file, "--to", "wgp", "-o", f"{rank}.wgp"))
    assert outcome(save("both.wgp", Path("0.wgp").read_bytes() + Path("1.wgp").read_bytes())) == (2, ["file-skipped"])


def test_a_folder_with_no_traces_of_its_own_gives_those_below_it():
    for rank in range(2):
        os.makedirs(f"logs/node{rank}/profile")
        save(f"logs/node{rank}/profile/trace.json", pytorch(rank))
    os.symlink("..", "logs/loop")
    assert outcome("logs/") == (4, [])
    os.mkdir("empty")
    assert "empty holds no recording or trace" in refusal(warpglass("report", "empty"))


@pytest.mark.parametrize("kind", ["tar", "gztar", "xztar", "zip"])
def test_an_archive_is_one_job_and_its_files_go_by_their_own_names(kind):
    ranks("job")
    save("job/rank2.json", "")
    archive = Path(shutil.make_archive("-a [job]", kind, base_dir="job")).name
    assert outcome(f"./{archive}") == (4, ["file-skipped"])
    assert f"{archive}/job/rank2.json is" in messages(f"./{archive}")


def test_an_archive_cannot_reach_outside_itself():
    outside = Path(save("outside.json", pytorch(1))).resolve()
    with tarfile.open("job.tar", "w") as archive:
        archive.add(ranks("job", 1)[0])
        link = tarfile.TarInfo("job/link.json")
        link.type, link.linkname = tarfile.SYMTYPE, str(outside)
        archive.addfile(link)
    assert outcome("job.tar") == (2, ["file-skipped"])
    with tarfile.open("up.tar", "w") as archive:
        archive.add(outside, "../escaped.json")
    assert "up.tar" in refusal(warpglass("report", "up.tar"))


def test_a_damaged_archive_or_a_missing_program_is_named():
    ranks("job")
    whole = Path(shutil.make_archive("job", "zip", "job")).read_bytes()
    assert "unzip could not read cut.zip" in refusal(warpglass("report", save("cut.zip", whole[:200])))
    assert "needs unzip" in refusal(warpglass("report", "job.zip", env={"PATH": "/nowhere"}))


@pytest.mark.parametrize("file", ["a.json", "a.wgp", "a.tar.gz"])
def test_standard_input_and_pipes_give_what_the_file_gives(file):
    output_of(warpglass("export", save("a.json", pytorch()), "--to", "wgp", "-o", "a.wgp"))
    output_of(run("tar", "czf", "a.tar.gz", "a.json"))
    expected = output_of(warpglass("report", file, "--format", "csv"))
    for script in (
        'cat "$1" | "$0" report -',
        '<"$1" "$0" report -',
        '"$0" report <(cat "$1")',
        'mkfifo p; (sleep 0.2; cat "$1" >p) & "$0" report p',
    ):
        assert output_of(run("bash", "-c", script + " --format csv", WARPGLASS, file)) == expected, script


def test_a_stripped_export_reads_standard_input_once():
    output_of(warpglass("export", "-", "--to", "wgp", "--strip", "-o", "a.wgp", input=json.dumps(pytorch())))
    assert outcome("a.wgp") == (2, [])


def test_errors_call_standard_input_by_that_name():
    assert "standard input is not a Warpglass recording: it is empty" in refusal(warpglass("report", "-"))
    assert "standard input is not" in refusal(warpglass("report", "-", input="{}"))


def test_an_interrupted_read_of_a_pipe_ends_by_the_signal(temporary):
    with subprocess.Popen([WARPGLASS, "report", "-"], stdin=subprocess.PIPE) as reader:
        wait_for(lambda: list(temporary.glob("*/input")))
        reader.terminate()
        assert reader.wait() == -signal.SIGTERM


def test_a_rank_counts_once_in_whatever_forms_it_is_given():
    first, second = ranks(".")
    output_of(warpglass("export", first, "--to", "wgp", "-o", "rank0.wgp"))
    output_of(warpglass("export", first, "--to", "digest", "-o", "digest.wgp"))
    output_of(warpglass("export", first, second, "--to", "wgp", "-o", "job.wgp"))
    for twice in (first, "rank0.wgp", "digest.wgp"):
        assert outcome(twice, first, second) == (4, ["duplicate-rank"]), twice
    assert "digest.wgp holds rank 0 that ./rank0.json holds too" in messages("digest.wgp", first, second)
    assert outcome(second, "job.wgp") == (4, ["duplicate-rank"])


def test_of_two_copies_the_whole_one_and_the_recording_are_kept():
    whole = save("whole.json", json.dumps(pytorch(), sort_keys=True))
    cut = save("cut.json", Path(whole).read_text()[:-200])
    assert outcome(cut, whole) == (2, ["duplicate-rank"]) and "left out: cut.json" in messages(cut, whole)
    output_of(warpglass("export", whole, "--to", "wgp", "-o", "a.wgp"))
    assert "left out: whole.json" in messages(whole, "a.wgp")


def test_every_command_tells_of_a_file_that_is_left_out():
    ranks("good")
    save(ranks("bad")[1], "")
    commands = [["export", "bad", "--to", kind, "-o", kind] for kind in ("wgp", "digest", "perfetto", "sqlite")]
    for command in (*commands, ["report", "bad", "--format", "csv"], ["report", "bad", "--section", "kernels"]):
        done = warpglass(*command)
        assert done.returncode == 0 and "left out: bad/rank1.json" in done.stderr, command
    assert "file-skipped" in [notice["code"] for notice in comparison("good", "bad")["notices"]]


def test_a_gate_does_not_pass_on_a_missing_rank_or_an_empty_run():
    ranks("good")
    save(ranks("bad")[1], "")
    for new in ("bad", save("idle.json", [event("cpu_op", "op", 0, 1)])):
        done = warpglass("compare", "good", new, "--fail-above", "3")
        assert done.returncode == 2 and "cannot judge" in done.stderr, new


def test_a_recording_without_a_rank_counts_once(record):
    path = record("launch saxpy count=3").path
    shutil.copy(path, "copy.wgp")
    output_of(warpglass("export", path, "--to", "digest", "-o", "digest.wgp"))
    assert outcome("digest.wgp", path, "copy.wgp") == (3, ["duplicate-rank"] * 2)


def test_later_cycles_of_a_rank_and_files_without_ranks_are_no_duplicates():
    cycles = [save(f"cycle{i}.json", pytorch(0, BASE_NS + i * 79_000)) for i in range(2)]
    assert outcome(*cycles) == (4, [])
    unranked = [save(f"host{i}.json", [kernel("k", 0, 10 + i)]) for i in range(2)]
    assert outcome(*unranked) == (2, [])


@pytest.mark.parametrize("content", ["", "{}", '{"traceEvents": [{"ph"', b"\x1f\x8b\x08", b"\x89WGP\r\n", b"\0" * 99])
def test_one_broken_rank_is_a_warning(content):
    files = [save("broken.json", content), *ranks(".")]
    assert outcome(*files) == (4, ["file-skipped"])
    (notice,) = report(*files)["notices"]
    assert notice["severity"] == "warning" and "broken.json" in notice["message"]


def test_many_broken_files_are_counted_and_nothing_but_broken_files_is_an_error():
    broken = [save(f"broken{i}.json", "") for i in range(20)]
    assert "20 files are left out" in messages(*broken, *ranks("."))
    assert "none of the 20 files can be read: broken0.json" in refusal(warpglass("report", *broken))


def with_nsys(script):
    os.makedirs("tools", exist_ok=True)
    Path(save("tools/nsys", f"#!/bin/bash\n{script}\n")).chmod(0o755)
    return {"PATH": f"{Path('tools').resolve()}:/usr/bin:/bin"}


def test_an_nsight_report_goes_through_nsys():
    row = {"start": 10, "end": 20, "deviceId": 0, "streamId": 7, "globalPid": 1 << 24, "demangledName": 1}
    exported = save_database("exported.db", StringIds=[{"id": 1, "value": "k"}], CUPTI_ACTIVITY_KIND_KERNEL=[row])
    file = save("my report", b"NVIDIA Tegra Profiler Report 2025")
    tools = with_nsys(f'[[ $1 == export && -s ${{@: -1}} ]] && cp {exported} "${{4#--output=}}"')
    assert outcome(file, env=tools)[0] == 1
    assert "nsys export --type sqlite 'my report'" in refusal(warpglass("report", file, env={"PATH": "/nowhere"}))
    failing = with_nsys("echo 'made by a newer version' >&2; exit 1")
    assert "nsys could not read my report: made by a newer" in refusal(warpglass("report", file, env=failing))


def test_csv_holds_no_terminal_escape_codes():
    name = "a\x1b[2J\x9b\x07\tb\nc"
    text = output_of(warpglass("report", save("a.json", [kernel(name, 0, 1)]), "--format", "csv"))
    assert next(csv.DictReader(io.StringIO(text)))["name"] == "a\\x1b[2J\\x9b\\x07\tb\nc"


@pytest.mark.skipif(not (BUILD / "bin/warpglass-gui").exists(), reason="the window was not built")
def test_the_window_opens_a_folder_and_standard_input():
    window = BUILD / "bin/warpglass-gui"
    ranks("job")
    output_of(run(window, "job", "--page", "timeline", "--screenshot", "folder.png"))
    output_of(run(window, "-", "--page", "timeline", "--screenshot", "input.png", input=json.dumps(pytorch())))
    assert "standard input" in run(window, "-", "--screenshot", "none.png").stderr
    assert Path("folder.png").read_bytes() != Path("input.png").read_bytes()
