"""Trains on distinct batches from a DataLoader with pinned memory, with fixed seeds, and prints each loss's bits."""

import os

import torch

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
torch.manual_seed(0)
data = torch.utils.data.TensorDataset(torch.randn(16 * 256, 1024), torch.randn(16 * 256, 1))
loader = torch.utils.data.DataLoader(data, batch_size=256, num_workers=2, pin_memory=True)
model = torch.nn.Sequential(torch.nn.Linear(1024, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1)).cuda()
losses = []
for inputs, targets in loader:
    loss = torch.nn.functional.mse_loss(model(inputs.cuda(non_blocking=True)), targets.cuda(non_blocking=True))
    model.zero_grad()
    loss.backward()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter -= 0.01 * parameter.grad
    losses.append(loss.item().hex())
print("losses:", *losses)
