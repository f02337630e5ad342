"""The ResNet generator of CycleGAN (Zhu et al. 2017), for weights that were trained elsewhere."""

from torch import Tensor, nn

from castgan.networks.layers import Norm, norm_layer


class ResNet(nn.Module):
    def __init__(self, width: int, blocks: int, channels: tuple[int, int], norm: Norm) -> None:
        super().__init__()
        bias, widest = norm == "instance", 4 * width

        def normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
            return nn.Sequential(layer, norm_layer(norm, layer.out_channels))

        def mirrored(inputs: int, outputs: int, kernel: int, bias: bool = bias) -> nn.Conv2d:
            return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect", bias=bias)

        self.down = nn.ModuleList([normalised(mirrored(channels[0], width, 7))])
        self.down.extend(normalised(nn.Conv2d(n, 2 * n, 3, 2, 1, bias=bias)) for n in (width, 2 * width))
        self.blocks = nn.ModuleList(
            nn.Sequential(normalised(mirrored(widest, widest, 3)), nn.ReLU(), normalised(mirrored(widest, widest, 3)))
            for _ in range(blocks)
        )
        self.up = nn.ModuleList(
            normalised(nn.ConvTranspose2d(2 * n, n, 3, 2, 1, output_padding=1, bias=bias)) for n in (2 * width, width)
        )
        self.to_image = mirrored(width, channels[1], 7, bias=True)

    def forward(self, image: Tensor) -> Tensor:
        features = image
        for down in self.down:
            features = down(features).relu_()
        for block in self.blocks:
            features = features + block(features)
        for up in self.up:
            features = up(features).relu_()
        return self.to_image(features).float().tanh()
