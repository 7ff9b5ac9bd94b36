"""An encoder that gives all of a verdict's parts at once, and how its errors are counted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import binary_cross_entropy_with_logits, kl_div
from torch.special import entr

from baitwatch.classify.graphs import FORMS, LOGIT, REASONS
from baitwatch.training.neural import pretrained
from baitwatch.training.neural.network import Rows, fast_arithmetic, mean_over_tokens
from recipes.codebook.codes import GAP, OUTPUTS

OUTLINE = 32  # How many numbers sum up a teacher's states.
_REASON_WEIGHT = 0.5
_FORM_WEIGHT = 0.4
_GAP_WEIGHT = 0.3
_MARK_WEIGHT = 0.5
_EARLY_WEIGHT = 0.15
_OUTLINE_WEIGHT = 0.5
_CUES = 96


class Exit(torch.nn.Module):  # type: ignore[misc]
    """Reads one layer's states: the outputs from their mean, and a mark from each."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.outputs = torch.nn.Linear(width, OUTPUTS)
        self.marks = torch.nn.Linear(width, 1)
        self.outline = torch.nn.Linear(width, OUTLINE)  # It serves only in training.
        torch.nn.init.normal_(self.outline.weight, std=0.005)
        torch.nn.init.normal_(self.outputs.weight, std=0.005)

    def forward(self, states: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        with torch.autocast(states.device.type, enabled=False):
            return self.outputs(mean_over_tokens(states, mask)), self.marks(states.float())[..., 0]


class EarlyExit(torch.nn.Module):  # type: ignore[misc]
    """Early states say less in their mean, so it first looks for cues in each token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.cues = torch.nn.Linear(width, _CUES)
        self.outputs = torch.nn.Linear(2 * _CUES, OUTPUTS)
        self.marks = torch.nn.Linear(_CUES, 1)

    def forward(self, states: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        cues = self.cues(states).float().relu() * mask[..., None]
        with torch.autocast(states.device.type, enabled=False):
            pooled = torch.cat([mean_over_tokens(cues, mask), cues.amax(1)], dim=1)
            return self.outputs(pooled), self.marks(cues)[..., 0]


class Reader(torch.nn.Module):  # type: ignore[misc]
    """A network that answers at one exit or more. The first in `head` is the last and best."""

    head: torch.nn.ModuleList

    def exit_states(self, ids: torch.Tensor, mask: torch.Tensor) -> list[torch.Tensor]:
        raise NotImplementedError

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Outputs [rows, exits, OUTPUTS], marks [rows, exits, tokens] and the best exit's mean."""
        states = self.exit_states(ids, mask)
        answers = [exit(own, mask) for exit, own in zip(self.head, states, strict=True)]
        outputs, marks = (torch.stack(parts, 1) for parts in zip(*answers, strict=True))
        return outputs, marks, mean_over_tokens(states[0], mask)

    def logits(self, rows: Rows) -> NDArray[np.float32]:
        return self.answers(rows)[0]

    def answers(self, rows: Rows) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The outputs and the mean states of all the rows."""
        self.eval()
        batches = list(rows.by_length())
        with torch.no_grad(), fast_arithmetic():
            found = [self(*rows.batch(batch))[::2] for batch in batches]
        order = np.concatenate(batches).argsort()
        outputs, means = (np.asarray(torch.cat(parts).cpu()) for parts in zip(*found, strict=True))
        return outputs[order], means[order]


class CodebookNetwork(Reader):
    """It answers after its last layer, and also after each of `exit_layers`, where 0 is none."""

    def __init__(self, encoder: Any, exit_layers: Sequence[int]) -> None:
        super().__init__()
        self.encoder, self.exit_layers = encoder, exit_layers
        width = encoder.config.hidden_size
        self.head = torch.nn.ModuleList([Exit(width), *(EarlyExit(width) for _ in exit_layers)])

    def exit_states(self, ids: torch.Tensor, mask: torch.Tensor) -> list[torch.Tensor]:
        layers = self.encoder(ids, attention_mask=mask, output_hidden_states=True).hidden_states
        return [layers[-1], *(layers[number] for number in self.exit_layers)]


def load_layers(name: str, layers: int, **settings: float) -> Any:
    """A pretrained encoder, without the layers above these."""
    torch.manual_seed(0)
    # On a CPU, plain attention with no dropout trains half as fast again.
    return pretrained.load_encoder(
        name,
        num_hidden_layers=layers,
        attn_implementation="eager",
        attention_probs_dropout_prob=0.0,
        add_pooling_layer=False,
        **settings,
    )


def row_losses(
    outputs: torch.Tensor, marks: torch.Tensor, targets: torch.Tensor, marked: torch.Tensor
) -> torch.Tensor:
    """A loss to each row. `targets` and `marked` are NaN where there is nothing to learn.

    It is 0 once the targets are met, even soft ones, so that it also says how hard the row is.
    """
    targets, marked = targets[:, None].expand_as(outputs), marked[:, None].expand_as(marks)
    each, bait = _divergence(outputs, targets), targets[..., LOGIT].nan_to_num()
    wanted_forms = targets[..., FORMS].nan_to_num()
    forms = kl_div(outputs[..., FORMS].log_softmax(-1), wanted_forms, reduction="none").sum(-1)
    losses = (
        each[..., LOGIT]
        + _REASON_WEIGHT * bait * each[..., REASONS].sum(-1)
        + _FORM_WEIGHT * (1 - bait) * forms
        + _GAP_WEIGHT * each[..., GAP]
        + _MARK_WEIGHT * _divergence(marks, marked).sum(-1) / marks.shape[-1]
    )
    return losses[:, 0] + _EARLY_WEIGHT * losses[:, 1:].sum(1)


def outline_loss(network: Reader, means: torch.Tensor, outlines: torch.Tensor) -> torch.Tensor:
    errors = network.head[0].outline(means) - outlines.nan_to_num()
    return _OUTLINE_WEIGHT * (errors.square() * ~outlines.isnan()).mean()


def _divergence(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    chances = targets.nan_to_num()
    losses = binary_cross_entropy_with_logits(logits, chances, reduction="none")
    return (losses - entr(chances) - entr(1 - chances)) * ~targets.isnan()
