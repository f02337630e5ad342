"""A generator against a discriminator."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import softplus


def adversarial_losses(judge: Callable[..., Tensor], real: list[Tensor], fake: list[Tensor]) -> tuple[Tensor, Tensor]:
    """The generator's loss and the judge's.

    One pass over the fake serves both: the generator's gradient is taken at once, and handed on.
    """
    shown = [tensor.detach().requires_grad_() for tensor in fake]
    real_logits, fake_logits = judge(*real), judge(*shown)
    # softplus(-logit) is the cross-entropy of calling a patch real, and softplus(logit) of calling it fake.
    fooling = softplus(-fake_logits)
    gradients = torch.autograd.grad(fooling.sum(), shown, retain_graph=True)  # a mean would underflow float16
    along = sum((tensor * gradient).sum(dtype=torch.float32) for tensor, gradient in zip(fake, gradients, strict=True))
    assert isinstance(along, Tensor)
    return (
        fooling.detach().mean() + (along - along.detach()) / fooling.numel(),
        (softplus(-real_logits).mean() + softplus(fake_logits).mean()) / 2,
    )
