"""Trains ResNet-50 on a batch that is already on the GPU. It marks no steps. Usage: resnet.py [STEPS]"""

import sys

import torch
import torchvision


def trainer():
    """Returns a function that runs one step, and returns its loss."""
    model = torchvision.models.resnet50().cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    scaler = torch.amp.GradScaler("cuda", init_scale=64.0)
    images, labels = torch.randn(128, 3, 224, 224).cuda(), torch.randint(1000, (128,)).cuda()

    def step():
        with torch.autocast("cuda"):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        return loss

    return step


if __name__ == "__main__":
    train = trainer()
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 25):
        train().item()
