"""Counts of whole kernels and of their instructions, against Nsight Compute and on planted lines."""

import csv
import sqlite3
import statistics
from collections import Counter

import pytest

NCU_COLUMNS = {
    "executed": "Instructions Executed",
    "threads_executed": "Thread Instructions Executed",
    "sectors": "L2 Theoretical Sectors Global",
    "ideal_sectors": "L2 Theoretical Sectors Global Ideal",
    "wavefronts": "L1 Wavefronts Shared",
    "ideal_wavefronts": "L1 Wavefronts Shared Ideal",
}
TOTALS = [
    "smsp__inst_executed.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
]
CACHE_RATES = ["l1tex__t_sector_hit_rate.pct", "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed", "l2_hit_rate"]
L2_HITS, L2_MISSES = "lts__t_sectors_lookup_hit.sum", "lts__t_sectors_lookup_miss.sum"
L2_HITS_OF_ACCESSES = "lts__t_sector_hit_rate.pct"  # Its parts come from two launches, in both tools.
DURATION = "gpu__time_duration.sum"
WASTEFUL = ["stridedCopy", "bankConflict", "inlinedGather"]


def number(text):
    return int(text.replace(",", "")) if text.strip("-") else 0


@pytest.fixture(scope="module")
def libraries(record, workload, needs):
    needs("triton")
    return record(
        "library-kernels", workload("library_kernels.py", 40), "--metrics", "full", "--kernels", ".", "--no-replay"
    )


@pytest.fixture(scope="module")
def reference(bare, ncu, workload, keep):
    """Nsight Compute's totals and instructions of each launch in a step."""
    report = keep / "library-kernels.ncu-rep"
    options = ["--profile-from-start", "off", "--section", "SourceCounters", "--metrics", ",".join(TOTALS)]
    bare(*ncu, *options, "-f", "-o", report, *workload("library_kernels.py", 3))
    page = [ncu[0], "-i", report, "--csv", "--print-units", "base", "--page"]
    launches = list(csv.DictReader(bare(*page, "raw").splitlines()))[1:]
    listings = []
    for row in csv.reader(bare(*page, "source", "--print-source", "sass").splitlines()):
        if row[0] == "Address":
            header = row
            listings.append([])
        elif row[0].startswith("0x"):
            cells = dict(zip(header, row, strict=False))
            counts = {key: number(cells.get(title, "0")) for key, title in NCU_COLUMNS.items()}
            listings[-1].append(counts | {"sass": cells["Source"]})
    # There can be more listings than launches. A launch's own is the next one whose instructions add up to its total.
    rest = iter(listings)
    return [
        (raw, next(each for each in rest if sum(row["executed"] for row in each) == number(raw["inst_executed"])))
        for raw in launches
    ]


@pytest.fixture(scope="module")
def kernels(libraries, reference, warpglass, keep):
    return launched_once(libraries, reference, warpglass, keep)


def launched_once(recording, step, warpglass, keep):
    """Our id of each kernel that a step launches once, with its entry in `step`."""
    ids = launch_order(recording, warpglass, keep)[-len(step) :]
    names = {row["id"]: row["name"] for row in recording.section("kernels")}
    launched = Counter(names[id] for id in ids)
    return {id: theirs for id, theirs in zip(ids, step, strict=True) if launched[names[id]] == 1}


def launch_order(recording, warpglass, keep):
    database = keep / "library-kernels.sqlite"
    warpglass("export", recording.path, "--to", "sqlite", "-o", database, "--force")
    return [row[0] for row in sqlite3.connect(database).execute("SELECT kernel_id FROM launches ORDER BY start_ns")]


def errors_over_one_percent(pairs):
    return {key: pair for key, pair in pairs.items() if abs(pair[0] - pair[1]) > 0.01 * pair[1]}


def test_totals_from_passes_are_within_a_percent(libraries, kernels):
    report = libraries.report("metrics,replays,tensor_kernels")
    assert {row["method"] for row in report["replays"] if row["kernel_ids"][0] in kernels} == {"steps"}
    ours = {(row["kernel_ids"][0], row["name"]): row["value"] for row in report["metrics"]}
    pairs = {(id, name): (ours[id, name], number(raw[name])) for id, (raw, _) in kernels.items() for name in TOTALS}
    tensor = [row for row in report["tensor_kernels"] if row["kernel_ids"][0] in kernels]
    print(f"{len(kernels)} kernels, {len(tensor)} with tensor cores")
    assert len(kernels) >= 20 and len(tensor) >= 5
    assert errors_over_one_percent(pairs) == {}


def polls(listing):
    """Whether warps spin on a barrier or a semaphore. How often depends on timing, so no two runs have equal counts."""
    return any(row["executed"] and ("NANOSLEEP.SYNCS" in row["sass"] or "CCTL.IVALL" in row["sass"]) for row in listing)


def test_instruction_counts_are_within_a_percent(libraries, kernels):
    exact, polling = {}, {}
    for id, (_, theirs) in kernels.items():
        ours = {row["pc_offset"] // 16: row for row in libraries.section("listing", "--kernel", id)}
        hottest = sorted(range(len(theirs)), key=lambda index: -theirs[index]["executed"])[:10]
        pairs = polling if polls(theirs) else exact
        for key in NCU_COLUMNS:
            pairs[id, key, "all"] = sum(row[key] for row in ours.values()), sum(row[key] for row in theirs)
            pairs |= {(id, key, index): (ours[index][key], theirs[index][key]) for index in hottest}
    for name, pairs in (("without", exact), ("with", polling)):
        errors = errors_over_one_percent(pairs)
        worst = max((abs(a / b - 1) for key, (a, b) in pairs.items() if key[2] == "all" and b), default=0)
        count = len({key[0] for key in pairs})
        print(f"{count} kernels {name} polling loops: {len(errors)} of {len(pairs)} counts are off")
        print(f"their totals differ by at most {worst:.2%}")
    tensor = {row["kernel_ids"][0] for row in libraries.section("tensor_kernels")}
    ids = {key[0] for key in exact}
    print(f"{len(ids & tensor)} of those without use tensor cores")
    assert len(ids) >= 20 and len(ids & tensor) >= 5
    assert errors_over_one_percent(exact) == {}
    assert [key for key in errors_over_one_percent(polling) if "wavefronts" in key[1]] == []
    assert all(abs(a - b) <= 0.05 * b for key, (a, b) in polling.items() if key[2] == "all")


def test_cache_rates_are_within_five_points(libraries, kernels, bare, ncu, workload, warpglass, keep):
    options = ["--profile-from-start", "off", "--replay-mode", "application", "--print-units", "base", "--csv"]
    metrics = ",".join([*CACHE_RATES[:-1], L2_HITS, L2_MISSES, L2_HITS_OF_ACCESSES, DURATION])
    output = bare(*ncu, *options, "--metrics", metrics, "--page", "raw", *workload("library_kernels.py", 3))
    (keep / "cache-rates.csv").write_text(output)
    launches = list(csv.DictReader(output[output.index('"ID"') :].splitlines()))[1:]
    ours = {(row["kernel_ids"][0], row["name"]): row["value"] for row in libraries.section("metrics")}
    exact, polling, longer_ns, of_accesses = {}, {}, [], []
    for id, raw in launched_once(libraries, launches, warpglass, keep).items():
        longer_ns.append(ours[id, DURATION] - number(raw[DURATION]))
        of_accesses.append(abs(ours[id, L2_HITS_OF_ACCESSES] - float(raw[L2_HITS_OF_ACCESSES])))
        raw["l2_hit_rate"] = 100 * number(raw[L2_HITS]) / (number(raw[L2_HITS]) + number(raw[L2_MISSES]))
        errors = polling if polls(kernels[id][1]) else exact
        errors |= {(id, name): round(abs(ours[id, name] - float(raw[name])), 1) for name in CACHE_RATES}
    for name, errors in (("without", exact), ("with", polling)):
        off = {key: error for key, error in errors.items() if error > 5}
        print(f"{len(errors)} rates {name} polling loops differ by at most {max(errors.values())} points; {off}")
    print(f"{L2_HITS_OF_ACCESSES} differs by at most {max(of_accesses):.1f} points")
    print(f"our durations are {statistics.median(longer_ns):.0f} ns longer at the median")
    assert len(exact) >= 20 * len(CACHE_RATES) and max(exact.values()) <= 5
    assert max(polling.values()) <= 10


def test_padding_of_tiles_is_measured(libraries):
    fills = sorted(row["tile_fill"] for row in libraries.section("tensor_kernels") if row["tile_fill"])
    print("tiles filled:", fills)
    assert 0.6 < fills[0] < 0.95 and fills[-1] > 0.99


def test_the_line_with_the_most_excess_is_the_planted_one(record, workload):
    native = record("planted-counters", workload("planted"), "--collect", "trace,hotspots,counters")
    triton = record("triton-counters", workload("triton_gather.py"), "--collect", "trace,hotspots,counters")
    worst = {}
    for row in native.section("lines") + triton.section("lines"):
        excess = row["sectors"] - row["ideal_sectors"] + row["wavefronts"] - row["ideal_wavefronts"]
        worst[row["short_name"]] = max(worst.get(row["short_name"], (0, "")), (excess, row["source"] or ""))
    assert [name for name in [*WASTEFUL, "gather"] if f"planted: {name}" not in worst[name][1]] == []
    assert all(row["samples"] > 400 for row in native.section("stalls")) and len(native.section("stalls")) == 7
    messages = {row["short_name"]: row["message"] for row in native.section("accesses")}
    assert set(messages) == set(WASTEFUL)
    assert messages["stridedCopy"] == "This load touches 32 sectors where 4 would do."
    assert messages["bankConflict"] == "This load takes 32 wavefronts of shared memory where 1 would do."
