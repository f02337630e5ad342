"""The ResNet generator of CycleGAN (Zhu et al. 2017), for weights that were trained elsewhere."""

from torch import Tensor, nn

from castgan.networks.architecture import Architecture
from castgan.networks.generators.base import Generator
from castgan.networks.layers import norm_layer


class ResNet(Generator):
    needs_float32 = True

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        width, norm = architecture.width, architecture.norm
        bias, widest = norm == "instance", 4 * width

        def normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
            return nn.Sequential(layer, norm_layer(norm, layer.out_channels))

        def mirrored(inputs: int, outputs: int, kernel: int, bias: bool = bias) -> nn.Conv2d:
            return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect", bias=bias)

        self.down = nn.ModuleList([normalised(mirrored(architecture.in_channels, width, 7))])
        self.down.extend(normalised(nn.Conv2d(n, 2 * n, 3, 2, 1, bias=bias)) for n in (width, 2 * width))
        self.blocks = nn.ModuleList(
            nn.Sequential(normalised(mirrored(widest, widest, 3)), nn.ReLU(), normalised(mirrored(widest, widest, 3)))
            for _ in range(architecture.depth)
        )
        self.up = nn.ModuleList(
            normalised(nn.ConvTranspose2d(2 * n, n, 3, 2, 1, output_padding=1, bias=bias)) for n in (2 * width, width)
        )
        self.to_image = mirrored(width, architecture.out_channels, 7, bias=True)

    @staticmethod
    def stride_of(architecture: Architecture) -> int:
        return 4

    def forward(self, image: Tensor) -> Tensor:
        features = image
        for down in self.down:
            features = down(features).relu_()
        for block in self.blocks:
            features = features + block(features)
        for up in self.up:
            features = up(features).relu_()
        return self.to_image(features).float().tanh()
