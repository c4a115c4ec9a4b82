"""DistributedDataParallel on real NCCL ranks that can share one GPU. Run it with torch.distributed.run."""

import argparse
import contextlib
import os
import time

import torch
import torch.distributed as dist


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slow", type=int, help="the rank that sleeps for 20 ms in each step")
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--trace", help="write torch.profiler's traces to this path, with the rank and .json.gz added")
    options = parser.parse_args()

    # NCCL refuses two ranks on one GPU, unless each takes itself for another host.
    rank = int(os.environ["RANK"])
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo")
    os.environ.update(NCCL_IB_DISABLE="1", NCCL_P2P_DISABLE="1", NCCL_SHM_DISABLE="1")
    dist.init_process_group("nccl", device_id=torch.device("cuda:0"))
    layers = torch.nn.Sequential(*[torch.nn.Linear(512, 512) for _ in range(4)]).cuda()
    model = torch.nn.parallel.DistributedDataParallel(layers, bucket_cap_mb=2)
    optimiser = torch.optim.SGD(model.parameters(), 0.01)
    batch = torch.randn(4096, 512, device="cuda")
    with torch.profiler.profile() if options.trace else contextlib.nullcontext() as profiler:
        for _ in range(options.steps):
            if rank == options.slow:
                time.sleep(0.02)
            optimiser.zero_grad()
            model(batch).square().mean().backward()
            optimiser.step()
            torch.cuda.synchronize()
    if options.trace:
        profiler.export_chrome_trace(f"{options.trace}{rank}.json.gz")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
