"""The baseline: the same networks as stock float32 PyTorch layers, one image at a time, with Pillow for files."""

from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageOps
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from castgan.networks.architecture import Architecture
from castgan.networks.critics import PatchGAN
from castgan.networks.families import build
from castgan.networks.generators.unet import UNet
from castgan.networks.layers import ImageNorm
from castgan.networks.vgg import VggFeatures, feature_distance
from castgan.training.methods.pool import ImagePool

Step = Callable[[Tensor, Tensor], None]


class PlainUNet(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        assert isinstance(network, UNet)
        with_stock_layers(network)
        self.down, self.up, self.to_image = network.down, network.up, network.to_image

    def forward(self, features: Tensor) -> Tensor:
        skips = [features := down(features) for down in self.down][:-1]
        for up in self.up:
            features = torch.cat([skips.pop(), up(features.relu())], dim=1)
        return self.to_image(features.relu()).tanh()


def with_stock_layers(network: nn.Module) -> nn.Module:
    for name, layer in list(network.named_modules()):
        stock: nn.Module
        if isinstance(layer, ImageNorm):
            stock = nn.InstanceNorm2d(layer.channels)
            if layer.weight is not None:
                stock = nn.BatchNorm2d(layer.channels, track_running_stats=False)
        elif isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.stride == (2, 2):
            kind = nn.Conv2d if isinstance(layer, nn.Conv2d) else nn.ConvTranspose2d
            stock = kind(layer.in_channels, layer.out_channels, 4, 2, 1, bias=layer.bias is not None)
        else:
            continue
        stock.load_state_dict(layer.state_dict())
        network.set_submodule(name, stock)
    return network


def load(path: Path, size: int, device: torch.device) -> tuple[Tensor, tuple[int, int]]:
    image = Image.open(path)
    grey = np.asarray(image, np.float32) / 65535 if image.mode == "I;16" else np.asarray(image.convert("F")) / 255
    canvas = np.asarray(ImageOps.pad(Image.fromarray(grey), (size, size)))
    return torch.tensor(2 * canvas - 1, device=device)[None, None], image.size


@torch.no_grad()
def suppress(network: nn.Module, files: Iterable[Path], out: Path, size: int, device: torch.device) -> None:
    for file in files:
        canvas, original_size = load(file, size, device)
        result = ImageOps.fit(Image.fromarray((network(canvas)[0, 0].cpu().numpy() + 1) / 2), original_size)
        Image.fromarray((np.asarray(result).clip(0, 1) * 65535).astype(np.uint16)).save(out / f"{file.stem}.png")


def pix2pix_step(architecture: Architecture, device: torch.device) -> Step:
    generator = PlainUNet(build(architecture, dropout=0.5)).to(device)
    judge = with_stock_layers(PatchGAN(2, architecture.width, "batch")).to(device)
    train_generator, train_judge = _trainer(generator), _trainer(judge)

    def loss(logits: Tensor, label: float) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))

    def step(cast: Tensor, clean: Tensor) -> None:
        removed = generator(cast)
        real, fake = torch.cat([cast, clean], dim=1), torch.cat([cast, removed], dim=1)
        judge.requires_grad_(True)
        train_judge((loss(judge(real), 1) + loss(judge(fake.detach()), 0)) / 2)
        judge.requires_grad_(False)
        train_generator(loss(judge(fake), 1) + 100 * functional.l1_loss(removed, clean))

    return step


def cyclegan_step(architecture: Architecture, size: int, backbone: Path | None, device: torch.device) -> Step:
    generators = nn.ModuleList(PlainUNet(build(architecture)) for _ in range(2)).to(device)
    judges = nn.ModuleList(with_stock_layers(PatchGAN(1, architecture.width, "instance")) for _ in range(2)).to(device)
    vgg, pools = VggFeatures(backbone).to(device), [ImagePool(50, size).to(device) for _ in range(2)]
    train_generators, train_judges = _trainer(generators), _trainer(judges)

    def step(*images: Tensor) -> None:
        judges.requires_grad_(False)
        fakes, losses = [generators[side](images[side]) for side in (0, 1)], []
        for side, image in enumerate(images):
            returned, same = generators[1 - side](fakes[side]), generators[1 - side](image)
            losses += [(judges[side](fakes[side]) - 1).square().mean(), feature_distance(vgg(returned), vgg(image))]
            losses += [10 * functional.l1_loss(returned, image), 5 * functional.l1_loss(same, image)]
        train_generators(torch.stack(losses).sum())
        judges.requires_grad_(True)
        errors = chain(
            (judges[side](images[1 - side]) - 1 for side in (0, 1)),
            (judges[side](pools[side](fakes[side].detach())) for side in (0, 1)),
        )
        train_judges(torch.stack([error.square().mean() for error in errors]).sum() / 2)

    return step


def classifier_epoch(
    files: list[Path], name: str, size: int, batch_size: int, device: torch.device
) -> Callable[[], None]:
    network = timm.create_model(name, in_chans=1, num_classes=1).to(device)
    train, augment = (
        _trainer(network),
        v2.Compose([v2.RandomHorizontalFlip(), v2.RandomAffine(10, (0.05, 0.05), (0.9, 1.1))]),
    )

    def decoded(batch: list[Path]) -> Tensor:
        return torch.stack([augment(load(file, size, torch.device("cpu"))[0][0]) for file in batch])

    def epoch() -> None:
        for images in DataLoader(files, batch_size, shuffle=True, collate_fn=decoded):  # type: ignore[arg-type]
            train(functional.softplus(-network(images.to(device))).mean())

    return epoch


def _trainer(network: nn.Module) -> Callable[[Tensor], None]:
    adam = torch.optim.Adam(network.parameters(), 2e-4, (0.5, 0.999))

    def descend(loss: Tensor) -> None:
        adam.zero_grad()
        loss.backward()
        adam.step()

    return descend
