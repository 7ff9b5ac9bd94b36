"""A teacher from a large encoder, cut down to what two CPU cores can train in an hour.

Its lower layers do not learn, so each headline passes them only once. The rest learn by LoRA.
"""

from collections import ChainMap
from typing import Any

import peft
import torch
from torch.nn.utils.rnn import pad_sequence

from recipes.codebook.network import Exit, Reader

_RANK = 32
_ALPHA = 128


class Teacher(Reader):
    def __init__(self, encoder: Any, fixed_layers: int) -> None:
        super().__init__()
        layers = encoder.encoder.layer
        self.embeddings = encoder.embeddings.requires_grad_(False)
        self.lower = layers[:fixed_layers].requires_grad_(False)
        adapter = peft.LoraConfig(
            r=_RANK, lora_alpha=_ALPHA, target_modules=["query", "value", "dense"]
        )
        self.upper = peft.inject_adapter_in_model(adapter, layers[fixed_layers:])
        self.head = torch.nn.ModuleList([Exit(encoder.config.hidden_size)])
        self._lower_states: dict[tuple[int, ...], torch.Tensor] = {}

    def exit_states(self, ids: torch.Tensor, mask: torch.Tensor) -> list[torch.Tensor]:
        keys = [tuple(row[own].tolist()) for row, own in zip(ids, mask, strict=True)]
        # A row that is only scored does not come again.
        kept = self._lower_states if self.training else ChainMap({}, self._lower_states)
        if new := [n for n, key in enumerate(keys) if key not in kept]:
            self.embeddings.eval()
            self.lower.eval()
            with torch.no_grad():
                states = _through(self.lower, self.embeddings(ids[new]), mask[new])
            for n, row in zip(new, states, strict=True):
                kept[keys[n]] = row[: len(keys[n])].bfloat16().clone()
        states = pad_sequence([kept[key] for key in keys], batch_first=True)
        return [_through(self.upper, states.float(), mask)]


def _through(layers: Any, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    ignored = torch.zeros_like(mask, dtype=states.dtype).masked_fill(~mask, -1e4)[:, None, None]
    for layer in layers:
        states = layer(states, ignored)
    return states
