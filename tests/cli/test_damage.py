"""Cut and damaged recordings, and files that are none."""

import itertools
import json
import os
import random
import struct

import pytest
from harness import output_of, record_to, refusal, warpglass

FILE_HEADER = 16
CHUNK_HEADER = 24


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    script = "repeat 5; range step; launch k count=40 us=100; copy; end; sleep 60; end; sync"
    return record_to(tmp_path_factory.mktemp("damage") / "whole.wgp", script).path.read_bytes()


def chunk_starts(data):
    starts = [FILE_HEADER]
    while starts[-1] < len(data):
        starts.append(starts[-1] + CHUNK_HEADER + struct.unpack_from("<I", data, starts[-1] + 8)[0])
    return starts


def opened(data):
    """The kernel count of a recording that must open as incomplete."""
    with open("damaged.wgp", "wb") as file:
        file.write(data)
    report = json.loads(output_of(warpglass("report", "damaged.wgp", "--format", "json")))
    assert report["summary"]["complete"] is False
    assert "recording-cut" in [notice["code"] for notice in report["notices"]]
    return report["summary"]["kernels"]


def test_a_cut_recording_opens_up_to_its_last_whole_chunk(whole):
    counts = []
    for start, end in itertools.pairwise(chunk_starts(whole)):
        counts.append(opened(whole[:start]))
        assert {opened(whole[:cut]) for cut in (start + 1, start + CHUNK_HEADER, end - 1)} == {counts[-1]}
    assert (counts[0], counts[-1], counts) == (0, 200, sorted(counts))


def test_a_flipped_bit_ends_the_recording_at_its_chunk(whole):
    chance = random.Random(1)
    for start, end in itertools.pairwise(chunk_starts(whole)):
        before = opened(whole[:start])
        for at in (start + chance.randrange(CHUNK_HEADER), chance.randrange(start + CHUNK_HEADER, end)):
            damaged = bytearray(whole)
            damaged[at] ^= 1 << chance.randrange(8)
            assert opened(damaged) == before, at


def test_zeros_from_a_crashed_machine_end_the_recording(whole):
    assert opened(whole[: chunk_starts(whole)[-2]] + bytes(8192)) == 200


@pytest.mark.parametrize(
    ("content", "looks"),
    [
        (b"", "empty"),
        (b"hello, this is some text\n", "not a Warpglass recording"),
        (b'{"traceEvents": []}', "JSON"),
        (b"SQLite format 3\0" + bytes(100), "SQLite"),
        (b"\x7fELF" + bytes(100), "warpglass record"),
        (b"\x89WGP\r\n", "cut short"),
        (b"\x89WGP\n\x1a\n" + bytes(100), "changed in transfer"),
        (b"\x89WGP\r\n\x1a\n" + struct.pack("<II", 99, 0), "update Warpglass"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_file_is_refused_by_name(tmp_path, content, looks):
    (tmp_path / "other.wgp").write_bytes(content)
    line = refusal(warpglass("report", "other.wgp"))
    assert "other.wgp" in line and looks in line


@pytest.mark.parametrize(
    "make", [os.mkdir, lambda name: os.symlink("/dev/zero", name), lambda _: None], ids=["folder", "device", "missing"]
)
def test_what_is_no_file_is_refused_by_name(make):
    make("thing.wgp")
    assert "thing.wgp" in refusal(warpglass("report", "thing.wgp"))
