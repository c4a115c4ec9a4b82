"""PyTorch programs. Run one with: python first_vision.py NAME slow|fast"""

from harness import DEVICE, TINY, Step, case, main, size

# isort: split
import io

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from timm.models.vision_transformer import VisionTransformer
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision.models import resnet18, resnet50
from torchvision.ops import sigmoid_focal_loss
from torchvision.transforms import v2

from common import (
    adamw,
    build,
    mlp,
    randint,
    randn,
    update,
    vit,
)


class JpegPhotos(Dataset):
    """Labelled JPEG files held in memory, decoded and augmented on access."""

    def __init__(self, crop):
        rng = np.random.default_rng(0)
        self.files = []
        for _ in range(8):
            file = io.BytesIO()
            Image.fromarray(rng.integers(256, size=(40, 50, 3), dtype=np.uint8)).resize((400, 320)).save(file, "JPEG")
            self.files.append(file.getvalue())
        self.transform = v2.Compose([v2.RandomResizedCrop(crop), v2.RandomHorizontalFlip(), v2.PILToTensor()])

    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        return self.transform(Image.open(io.BytesIO(self.files[index % len(self.files)]))), index % 1000


class DecodedPhotos(Dataset):
    """Labelled images that were decoded and cropped ahead of time."""

    def __init__(self):
        self.images = torch.randint(256, (32, 3, 224, 224), dtype=torch.uint8)

    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        return self.images[index % len(self.images)], index % 1000


@case("PIL.JpegImagePlugin", "PIL.PngImagePlugin")
def resnet_photo_training(fast: bool) -> Step:
    """Trains ResNet-18 on JPEG photos."""
    loader = DataLoader(
        JpegPhotos(size(224, 32)), batch_size=size(64, 2), num_workers=size(12, 1) if fast else 0, pin_memory=not TINY
    )
    batches = iter(loader)
    model = build(resnet18, dtype=torch.float32).to(memory_format=torch.channels_last)
    optimizer = adamw(model)

    def step():
        images, labels = (tensor.to(DEVICE, non_blocking=True) for tensor in next(batches))
        images = images.to(torch.bfloat16, memory_format=torch.channels_last).div_(255)
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = F.cross_entropy(model(images), labels)
        update(optimizer, loss)

    return step


@case()
def latent_denoiser_training(fast: bool) -> Step:
    """Trains a convolutional network to predict the noise added to latents."""
    width = size(512, 8)

    def denoiser():
        layers = [nn.PixelUnshuffle(4), nn.Conv2d(64, width, 1)]
        for _ in range(4):
            layers += [nn.Conv2d(width, width, 3, padding=1, bias=False), nn.SiLU()]
        return nn.Sequential(*layers, nn.Conv2d(width, 64, 1), nn.PixelShuffle(4))

    model = build(denoiser).to(memory_format=torch.channels_last)
    optimizer = adamw(model)
    latents = randn(size(64, 2), 4, size(128, 16), size(128, 16), dtype=torch.float32)

    def step():
        noise = (
            torch.randn(latents.shape, device=DEVICE)
            if fast
            else torch.randn(latents.shape).to(DEVICE, non_blocking=True)
        )
        level = torch.rand(len(latents), 1, 1, 1, device=DEVICE)
        noisy = torch.lerp(latents, noise, level).to(torch.bfloat16, memory_format=torch.channels_last)
        update(optimizer, F.mse_loss(model(noisy).float(), noise))

    return step


@case()
def vit_confusion_matrix(fast: bool) -> Step:
    """Evaluates a ViT on thumbnails and accumulates a confusion matrix."""
    batch, classes = size(2048, 4), 128
    model = vit(1024, 6, image_size=64, classes=classes).eval()
    images, labels = randn(batch, 3, 64, 64), randint(classes, batch)
    confusion = torch.zeros(classes * classes, dtype=torch.int64, device=DEVICE) if fast else [0] * classes**2

    @torch.inference_mode()
    def step():
        cells = labels * classes + model(images).argmax(-1)
        if fast:
            confusion.index_add_(0, cells, torch.ones_like(cells))
        else:
            for cell in cells:
                confusion[cell.item()] += 1

    return step


@case()
def vit_finetuning(fast: bool) -> Step:
    """Fine-tunes a ViT classifier."""
    torch.autograd.set_detect_anomaly(not fast)
    model = vit(1024, 6)
    optimizer = adamw(model)
    batch = size(64, 2)
    images, labels = randn(batch, 3, 224, 224), randint(1024, batch)

    def step():
        update(optimizer, F.cross_entropy(model(images), labels))

    return step


@case()
def resnet50_training(fast: bool) -> Step:
    """Trains ResNet-50 in mixed precision."""
    memory_format = torch.channels_last if fast else torch.contiguous_format
    model = build(resnet50, dtype=torch.float32).to(memory_format=memory_format)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9, fused=True)
    batch, side = size(128, 2), size(224, 64)
    images, labels = randn(batch, 3, side, side).to(memory_format=memory_format), randint(1000, batch)

    def step():
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = F.cross_entropy(model(images), labels)
        update(optimizer, loss)

    return step


@case("torch._inductor.compile_fx", "torch._inductor.codegen.triton")
def multilabel_head_training(fast: bool) -> Step:
    """Trains a multi-label head on region features with a focal loss."""
    regions, width, classes = size(131072, 8), size(1024, 16), size(1024, 8)
    model = build(mlp, width, width, width, classes)
    optimizer = adamw(model)
    features = randn(regions, width)
    targets = torch.rand(regions, classes, device=DEVICE).lt_(0.01)

    def focal_loss(logits, targets):
        return sigmoid_focal_loss(logits.float(), targets, reduction="mean")

    criterion = torch.compile(focal_loss) if fast else focal_loss

    def step():
        update(optimizer, criterion(model(features), targets))

    return step


@case()
def camera_policy_rollout(fast: bool) -> Step:
    """Runs a vision policy in a closed loop, where each frame depends on the previous action."""
    model = build(resnet50, num_classes=8).eval().to(memory_format=torch.channels_last)
    frame = randn(1, 3, size(224, 32), size(224, 32)).to(memory_format=torch.channels_last)

    @torch.no_grad()
    def act():
        frame.mul_(0.99).add_(model(frame).tanh().mean(), alpha=0.01)

    advance = act
    if fast and not TINY:
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                act()
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            act()
        advance = graph.replay

    def step():
        for _ in range(size(6, 1)):
            advance()

    step.state = (model, frame)  # The graph refers to this memory without owning it.
    return step


@case()
def wide_vit_pretraining(fast: bool) -> Step:
    """Trains a slice of a very wide ViT."""
    width = size(4096, 128)
    model = build(
        VisionTransformer, embed_dim=width, depth=2, num_heads=width // 128, num_classes=1024, global_pool="avg"
    )
    model = model.to(memory_format=torch.channels_last)
    optimizer = adamw(model)
    batch = size(64, 2)
    images, labels = randn(batch, 3, 224, 224).to(memory_format=torch.channels_last), randint(1024, batch)

    def step():
        update(optimizer, F.cross_entropy(model(images), labels))

    return step


@case()
def vit_linear_probe(fast: bool) -> Step:
    """Trains a linear probe on a frozen, very wide ViT."""
    batches = iter(DataLoader(DecodedPhotos(), batch_size=size(64, 2), num_workers=size(4, 1), pin_memory=not TINY))
    backbone = vit(6144, 2, classes=0).eval().to(memory_format=torch.channels_last)
    probe = build(nn.Linear, backbone.num_features, 1024)
    optimizer = adamw(probe)

    def step():
        images, labels = (tensor.to(DEVICE, non_blocking=True) for tensor in next(batches))
        with torch.no_grad():
            features = backbone(images.to(torch.bfloat16, memory_format=torch.channels_last).div_(255))
        update(optimizer, F.cross_entropy(probe(features), labels))

    return step


if __name__ == "__main__":
    main("torch")
