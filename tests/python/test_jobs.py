import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
import warpglass
from conftest import BUILD

SECTIONS = ("ranks", "straggler", "collectives", "advice")


def trace(folder, rank):
    """Thirty steps of 10 ms. Rank 5 computes longer, and the second host's clock is ahead."""
    compute_us = 9000 if rank == 5 else 6000
    events = [{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 1, "tid": 1, "ts": 0, "dur": 1}]
    for start in range(0, 300_000, 10_000):
        for name, ts, dur in [("gemm", start, compute_us), ("ncclAllReduce", start + compute_us, 10_000 - compute_us)]:
            arguments = {"device": rank % 4, "stream": 7}
            events.append({"ph": "X", "cat": "kernel", "name": name, "pid": 0, "ts": ts, "dur": dur, "args": arguments})
    header = {"distributedInfo": {"rank": rank}, "host_name": f"node{rank // 4}"}
    path = folder / f"rank{rank}.json"
    path.write_text(json.dumps(header | {"baseTimeNanoseconds": 10**18 + rank // 4 * 10**6, "traceEvents": events}))
    return path


@pytest.fixture
def files(tmp_path):
    return [trace(tmp_path, rank) for rank in range(8)]


def tables(run):
    return {name: run.section(name) for name in SECTIONS}


def test_digests_give_the_verdict_of_the_whole_job_and_lead_to_its_ranks(files):
    reduced, whole = warpglass.reduce(files), warpglass.open(files)
    assert reduced.straggler == whole.straggler and reduced.straggler["rank"] == 5
    assert reduced.collectives == whole.collectives
    assert [row | {"recording": None} for row in reduced.ranks] == whole.ranks
    assert reduced.kernels == [] and reduced.open_rank(5).kernel_totals[0]["total_ns"] == 270_000_000
    with pytest.raises(ValueError, match="no digest of rank 8"):
        reduced.open_rank(8)


def test_a_dask_cluster_gives_the_same_result_as_one_process(files, monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        on_cluster = warpglass.reduce(files, client.get_executor())
    assert tables(on_cluster) == tables(warpglass.reduce(files))
    assert on_cluster.straggler["rank"] == 5


def test_any_executor_serves_and_a_folder_keeps_the_digests(files, tmp_path):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        reduced = warpglass.reduce(files, pool, tmp_path / "kept")
        files[3].write_text("{}")
        with pytest.raises(ValueError, match="rank3.json"):
            warpglass.reduce(files, pool)
    assert tables(warpglass.open((tmp_path / "kept").iterdir())) == tables(reduced)
    with pytest.raises(FileExistsError, match="choose another folder"):
        warpglass.reduce(files, folder=tmp_path / "kept")
