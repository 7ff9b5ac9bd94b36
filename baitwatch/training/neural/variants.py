"""New texts for a teacher to score and a student to learn from.

They need not be true, or keep their label: they show the student how the teacher reads.
"""

import random
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from baitwatch.classify.manifest import Tokens
from baitwatch.training.neural.network import Rows, device, fast_arithmetic

_CLAUSE_END = re.compile(r"(?<=[.:?!؟|,،–-])\s+|(?<=\.\.)(?=\w)")
_LOOSE_STOP = re.compile(r" (?=[.,:?!؟،])")
_LEAST_WORDS = 3
_MASK = "<mask>"
_MASKED_SHARES = (0.15, 0.25, 0.35)
_INSERTED_SHARE = 0.03
_CANDIDATES = 40
_TEMPERATURE = 1.7


def recombined(texts: Sequence[str], count: int, seed: int) -> list[str]:
    """Up to `count` texts cut at a clause, or joined from two. Give texts of one language."""
    chance = random.Random(seed)
    clauses = [_CLAUSE_END.split(text) for text in texts]
    made = (
        _recombine(chance.choice(clauses), chance.choice(clauses), chance) for _ in range(count)
    )
    known = set(texts)
    return [t for t in dict.fromkeys(made) if t not in known and len(t.split()) >= _LEAST_WORDS]


def _recombine(first: list[str], second: list[str], chance: random.Random) -> str:
    way = chance.random()
    if len(first) > 1 and way < 0.3:
        dropped = chance.randrange(len(first))
        return " ".join(first[:dropped] + first[dropped + 1 :])
    if len(first) == 1 or way > 0.8:
        first, second = " ".join(first).split(), " ".join(second).split()
    head = first[: chance.randint(1, max(1, len(first) - 1))]
    return " ".join(head + second[chance.randint(min(1, len(second) - 1), len(second) - 1) :])


def refilled(
    texts: Sequence[str], filler: Any, tokenizer: Tokenizer, part: Tokens, seed: int
) -> list[str]:
    """Each text with some words replaced by what a masked language model puts in their place."""
    chance = random.Random(seed)
    rows = Rows.of_texts([_masked(text, chance) for text in texts], tokenizer, part)
    mask_id = tokenizer.token_to_id(_MASK)
    special = list(tokenizer.get_added_tokens_decoder())
    filled: list[list[int]] = []
    batches = list(rows.by_length())
    filler.to(device()).eval()
    for batch in batches:
        ids, mask = rows.batch(batch)
        gaps = ids == mask_id
        with torch.no_grad(), fast_arithmetic():
            states = filler.base_model(input_ids=ids, attention_mask=mask).last_hidden_state
            logits = filler.lm_head(states[gaps]).float()
        logits[:, special] = -torch.inf
        best, choices = logits.topk(min(_CANDIDATES, logits.shape[1]))
        drawn = torch.multinomial((best / _TEMPERATURE).softmax(1), 1)
        ids[gaps] = choices.gather(1, drawn)[:, 0]
        filled += [row[:n] for row, n in zip(ids.tolist(), rows.lengths[batch], strict=True)]
    decoded = tokenizer.decode_batch(filled)
    return [_LOOSE_STOP.sub("", decoded[place]) for place in np.concatenate(batches).argsort()]


def _masked(text: str, chance: random.Random) -> str:
    share, words, after_gap = chance.choice(_MASKED_SHARES), [], False
    for word in text.split():
        # Gaps are filled all at once, so two in a row would not agree with each other.
        draw = 1.0 if after_gap else chance.random()
        after_gap = draw < share
        if after_gap:
            word = _MASK + word[len(word.rstrip(".,:?!؟،")) :]
        elif draw < share + _INSERTED_SHARE:
            words.append(_MASK)
        words.append(word)
    return " ".join(words)
