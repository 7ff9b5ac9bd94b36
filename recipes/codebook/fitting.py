"""Trains a network on one set of targets, spending its time on the hard rows."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from msgspec import Struct
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from sklearn.metrics import average_precision_score
from tokenizers import Tokenizer

from baitwatch.classify.graphs import LOGIT
from baitwatch.classify.inputs import limited
from baitwatch.classify.manifest import Tokens
from baitwatch.training.calibration import Floats
from baitwatch.training.neural.fitting import Positive, Rate, length_batches, optimiser_step
from baitwatch.training.neural.network import Rows, device, fast_arithmetic
from recipes.codebook.codes import Headline
from recipes.codebook.network import Reader, outline_loss, row_losses

HEADLINE = Tokens(max_length=96)
# A row that was this wrong is worth showing as often as any. An easy one keeps part of its worth.
_HARD_LOSS = 0.8
_EASY_SHARE = 0.4
_SAMPLE_ROWS = 1000

log = logging.getLogger(__name__)


class Stage(Struct, frozen=True, kw_only=True):
    rows: Positive  # How many rows it is shown in all.
    rounds: Positive = 4  # Each draws its rows anew, and ends with a dev figure.
    learning_rate: Rate
    batch_size: Positive = 48
    # The weights end this far back towards where they began, which errs less than either end.
    undone: float = 0.0


@dataclass(frozen=True)
class Targets:
    headlines: Sequence[Headline]
    chances: NDArray[np.float32]  # A row of `targets_of` to each headline.
    worth: Floats  # How often each is shown, until its own loss is known.
    outlines: NDArray[np.float32] | None = None  # Of a teacher's states; NaN where it gave none.


def rows_of(headlines: Sequence[Headline], tokenizer: Tokenizer) -> Rows:
    return Rows.of_texts([row.text for row in headlines], tokenizer, HEADLINE)


def sample_of(headlines: Sequence[Headline], tokenizer: Tokenizer) -> Rows:
    """Enough rows to learn the ranges of a network's activations from."""
    return rows_of(headlines[:: -(-len(headlines) // _SAMPLE_ROWS)], tokenizer)


def fit_once(
    path: Path,
    network: Reader,
    tokenizer: Tokenizer,
    targets: Callable[[], Targets],
    dev: Sequence[Headline],
    stage: Stage,
) -> None:
    """Give the network the weights in `path`. They are learnt first, if it is not there."""
    if not path.exists():
        chosen = targets()
        log.info("learning %s", path.name)
        fit(network, tokenizer, chosen, dev, stage)
        save_file({key: w for key, w in network.named_parameters() if w.requires_grad}, path)
    network.to(device()).load_state_dict(load_file(path), strict=False)


def fit(
    network: Reader,
    tokenizer: Tokenizer,
    targets: Targets,
    dev: Sequence[Headline],
    stage: Stage,
) -> None:
    network.to(device())
    began = [(w, w.detach().clone()) for w in network.parameters() if w.requires_grad]
    rows, dev_rows = rows_of(targets.headlines, tokenizer), rows_of(dev, tokenizer)
    marked = _marked_tokens(targets.headlines, tokenizer)
    chance = np.random.default_rng(0)
    worth, credit = targets.worth.copy(), chance.random(len(rows))
    round_rows = stage.rows // stage.rounds
    steps = stage.rounds * -(-round_rows // stage.batch_size)
    step = optimiser_step(network, stage.learning_rate, steps)
    for number in range(1, stage.rounds + 1):
        network.train()
        drawn = _draw(worth, credit, round_rows)
        for places in length_batches(rows.part(drawn), stage.batch_size, chance):
            batch = drawn[places]
            ids, mask = rows.batch(batch)
            marks = np.full(ids.shape, np.nan, np.float32)
            for row, place in enumerate(batch.tolist()):
                if place in marked:
                    marks[row, : len(marked[place])] = marked[place]
            with fast_arithmetic():
                *outputs, means = network(ids, mask)
            wanted = (torch.from_numpy(t).to(device()) for t in (targets.chances[batch], marks))
            losses = row_losses(*outputs, *wanted)
            loss = losses.mean()
            if targets.outlines is not None:
                outlines = torch.from_numpy(targets.outlines[batch]).to(device())
                loss = loss + outline_loss(network, means, outlines)
            step(loss)
            hardness = np.asarray(losses.detach().cpu()) / _HARD_LOSS
            usual = targets.worth[batch]
            worth[batch] = hardness.clip(_EASY_SHARE * usual, np.maximum(usual, 1))
        logits = network.logits(dev_rows)[:, 0, LOGIT]
        figure = average_precision_score([bool(row.reasons) for row in dev], logits)
        log.info("round %d of %d: dev average precision %.4f", number, stage.rounds, figure)
    for weight, first in began:
        weight.data.lerp_(first, stage.undone)


def _draw(worth: Floats, credit: Floats, count: int) -> NDArray[np.int64]:
    """Each row earns credit as fast as it is worth, and a showing spends 1. Updates `credit`."""
    credit += worth * count / worth.sum()
    drawn = np.empty(0, np.int64)
    while len(drawn) < count:
        richest = np.argsort(-credit, kind="stable")[: count - len(drawn)]
        credit[richest] -= 1
        drawn = np.concatenate([drawn, richest])
    return drawn


def _marked_tokens(headlines: Sequence[Headline], tokenizer: Tokenizer) -> dict[int, list[float]]:
    """For each headline with a phrase, which of its tokens lie in it."""
    encode = limited(tokenizer, HEADLINE).encode
    return {
        place: [start < row.phrase[1] and end > row.phrase[0] for start, end in offsets]
        for place, row in enumerate(headlines)
        if row.phrase and (offsets := encode(row.text).offsets)
    }
