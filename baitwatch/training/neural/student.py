"""Trains a shallow copy of a pretrained encoder to give a teacher's scores."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import torch
from msgspec import Meta
from numpy.typing import NDArray

from baitwatch.errors import InputError
from baitwatch.training.examples import Example
from baitwatch.training.neural.fitting import Lesson, Positive, Rate, Schedule, fit_network
from baitwatch.training.neural.network import Network, Rows, device


class StudentOptions(Schedule, frozen=True, kw_only=True):
    layers: Positive = 6
    learning_rate: Rate = 1.5e-4
    batch_size: Positive = 64
    # Softer scores say more about how sure the teacher was.
    temperature: Annotated[float, Meta(gt=0)] = 2.0
    # How hard the student's vector is held to the whole encoder's. That keeps what the encoder
    # knew of words and languages that the student is never shown, for a retrain to build on.
    anchor_weight: Annotated[float, Meta(ge=0)] = 0.3
    freeze_embeddings: bool = True


def train_student(
    encoder: Any,
    rows: Rows,
    teacher_logits: NDArray[np.float64],
    weights: NDArray[np.float64],
    dev_rows: Rows,
    dev: Sequence[Example],
    options: StudentOptions,
    seed: int,
) -> Network:
    layers = getattr(getattr(encoder, "encoder", None), "layer", ())
    if len(layers) < options.layers:
        raise InputError(
            f"layers is {options.layers}: the student must be a BERT-like encoder with at least "
            f"that many, and this one has {len(layers)}"
        )
    network = Network(encoder).to(device())
    anchors = network.vectors(rows) if options.anchor_weight else None
    kept = np.linspace(0, len(layers) - 1, options.layers).round().astype(int)
    encoder.encoder.layer = torch.nn.ModuleList(layers[number] for number in kept)
    encoder.config.num_hidden_layers = options.layers
    encoder.get_input_embeddings().requires_grad_(not options.freeze_embeddings)
    targets = 0.5 + 0.5 * np.tanh(teacher_logits / options.temperature / 2)
    lesson = Lesson(rows, targets, weights, anchors, options.anchor_weight)
    fit_network(network, lesson, dev_rows, dev, options, seed)
    return network
