"""The 70 x 70 PatchGAN discriminator (Isola et al. 2017)."""

from torch import Tensor, nn

from castgan.networks.layers import Norm, initialise, norm_layer


class PatchGAN(nn.Module):
    """Gives one logit for each patch: high where it looks real."""

    def __init__(self, channels: int, width: int, norm: Norm) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(channels, width, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True))
        for inputs, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
            self.layers.append(nn.Conv2d(inputs, 2 * inputs, 4, stride, 1, bias=norm != "batch"))
            self.layers.append(norm_layer(norm, 2 * inputs))
            self.layers.append(nn.LeakyReLU(0.2, inplace=True))
        self.layers.append(nn.Conv2d(8 * width, 1, 4, 1, 1))
        initialise(self)

    def forward(self, image: Tensor) -> Tensor:
        return self.layers(image).float()
