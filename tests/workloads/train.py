"""Trains a small transformer on random tokens."""

import argparse
import time

import torch
from torch import nn
from torch.cuda import nvtx
from torch.utils.data import DataLoader, Dataset

VOCABULARY = 4096
SEQUENCE = 128


class RandomTokens(Dataset):
    def __init__(self, length, seconds_per_item):
        self.tokens = torch.randint(VOCABULARY, (length, SEQUENCE + 1))
        self.seconds_per_item = seconds_per_item

    def __len__(self):
        return len(self.tokens)

    def __getitem__(self, index):
        if self.seconds_per_item:
            time.sleep(self.seconds_per_item)
        return self.tokens[index]


class LanguageModel(nn.Module):
    def __init__(self, width, layers):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, width)
        layer = nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, layers)
        self.head = nn.Linear(width, VOCABULARY)

    def forward(self, tokens):
        return self.head(self.encoder(self.embedding(tokens)))


def train_step(model, optimiser, tokens):
    with nvtx.range("forward"), torch.autocast("cuda", torch.bfloat16):
        logits = model(tokens[:, :-1])
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
    with nvtx.range("backward"):
        loss.backward()
    with nvtx.range("optimiser"):
        optimiser.step()
        optimiser.zero_grad()
    return loss


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--width", type=int, default=512)
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--load-ms", type=float, default=0, help="time to load a batch")
    options = parser.parse_args()

    torch.manual_seed(0)
    data = RandomTokens(options.steps * options.batch, options.load_ms / 1000 / options.batch)
    batches = iter(DataLoader(data, options.batch))
    model = LanguageModel(options.width, options.layers).cuda()
    optimiser = torch.optim.AdamW(model.parameters())
    ends = []
    for _ in range(options.steps):
        with nvtx.range("step"):
            with nvtx.range("load batch"):
                tokens = next(batches).cuda()
            loss = train_step(model, optimiser, tokens).item()
        ends.append(time.perf_counter())
    steps = sorted(after - before for before, after in zip(ends, ends[1:], strict=False))
    print(f"loss: {loss:.3f}")
    print(f"median step ms: {1000 * steps[len(steps) // 2]:.3f}")


if __name__ == "__main__":
    main()
