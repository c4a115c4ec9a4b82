"""Two ranks on one GPU add up the gradients of four micro-batches. With `fast` only the last one is all-reduced.

python -m torch.distributed.run --master-addr 127.0.0.1 --nproc-per-node 2 accumulating_ranks.py slow|fast
"""

import contextlib
import os
import sys

import torch
from torch import distributed, nn

# Each rank takes itself for another host, which NCCL needs to share a GPU.
os.environ.update(NCCL_HOSTID=f"host{os.environ['RANK']}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
distributed.init_process_group("nccl", device_id=torch.device("cuda:0"))
model = nn.parallel.DistributedDataParallel(nn.Sequential(*(nn.Linear(1024, 1024) for _ in range(4))).cuda().bfloat16())
optimizer = torch.optim.SGD(model.parameters(), 0.01)
batches = torch.randn(4, 4096, 1024, device="cuda", dtype=torch.bfloat16)
for _ in range(30):
    for index, batch in enumerate(batches):
        with model.no_sync() if sys.argv[1] == "fast" and index < len(batches) - 1 else contextlib.nullcontext():
            model(batch).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
torch.cuda.synchronize()
distributed.destroy_process_group()
