"""The cast classifier: a timm network with one output."""

from typing import Self

from torch import Tensor, nn

from castgan.errors import UsageError
from castgan.networks.backbones import as_imagenet


class Classifier(nn.Module):
    def __init__(self, backbone: str) -> None:
        import timm  # slow to import, and most commands never need it

        super().__init__()
        # timm would fetch a name with a source, such as "hf-hub:...", and names also come from weights files.
        if ":" in backbone or not timm.is_model(backbone):
            raise UsageError(f"timm has no model named {backbone!r}")
        self.body = timm.create_model(backbone, num_classes=1)

    def forward(self, image: Tensor) -> Tensor:
        """The logit of a cast, for each grey image from -1 to 1."""
        return self.body(as_imagenet(image)).float()[:, 0]

    def train(self, mode: bool = True) -> Self:
        """Batch norm keeps ImageNet's statistics, so that small batches and averaged weights both work."""
        return super().train(False)
