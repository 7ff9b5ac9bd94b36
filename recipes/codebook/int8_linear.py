"""Runs the linear layers that do not learn in int8, forwards and backwards.

That brings a large teacher within reach of a CPU, with or without bfloat16 instructions.
"""

from typing import Any

import torch

from baitwatch.training.neural.bert_graph import WEIGHT_LEVELS, input_peaks, quantised
from baitwatch.training.neural.network import Rows, device

_INPUT_LEVELS = 127
_ZERO = 128
# No bias, rounding or activation.
_PLAIN: tuple[Any, ...] = (None, 1.0, 0, torch.float32, "none", [], "")


class Int8Linear(torch.nn.Module):  # type: ignore[misc]
    """`peak` is the largest value that each input takes. Part of it is moved into the weights."""

    def __init__(self, layer: Any, peak: torch.Tensor) -> None:
        super().__init__()
        weight, self.bias = layer.weight.detach(), layer.bias.detach()
        self.shrink = (weight.abs().amax(0).clip(1e-3) / peak.clip(1e-3)).sqrt()
        self.forwards, self.backwards = _Product(weight / self.shrink), _Product(weight.T)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return _Through.apply(inputs, self)


def use_int8(network: Any, sample: Rows) -> None:
    """Only x86 processors have these operators. Elsewhere the network stays as it is."""
    if device().type != "cpu" or not torch.cpu._is_avx2_supported():
        return
    peaks = input_peaks(network, sample)
    for name, layer in list(network.named_modules()):
        if layer in peaks and not layer.weight.requires_grad:
            network.set_submodule(name, Int8Linear(layer, peaks[layer]))


class _Through(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, layer: Int8Linear) -> torch.Tensor:
        context.layer = layer
        return layer.forwards(inputs * layer.shrink).add_(layer.bias)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.layer.backwards(gradient), None


class _Product:
    """Multiplies by a fixed matrix. Each of its rows, and each token, has a scale of its own."""

    def __init__(self, weight: torch.Tensor) -> None:
        levels, steps = map(torch.from_numpy, quantised(weight.numpy(), WEIGHT_LEVELS))
        packed = torch.ops.onednn.qlinear_prepack(levels.contiguous(), None)
        self._weight = (packed, steps[:, 0], torch.zeros(len(steps), dtype=torch.long))

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        peaks = inputs.amax(-1, keepdim=True).maximum(-inputs.amin(-1, keepdim=True))
        steps = peaks.clip(1e-30) / _INPUT_LEVELS
        levels = torch.addcmul(torch.tensor(_ZERO + 0.5), inputs, 1 / steps).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(levels, 1.0, _ZERO, *self._weight, *_PLAIN)
        return product.mul_(steps)
