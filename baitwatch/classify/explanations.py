"""Which words pushed a score, by RISE (Petsiuk, Das and Saenko 2018): score random parts of the
headline, and see how the score goes with each word's presence. It works for any model."""

import re
from itertools import islice

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from baitwatch.classify.model import Model
from baitwatch.features.style import style_features
from baitwatch.records import EnrichedPost

DEFAULT_MASKS = 96
# Models read about this far, and more words than masks cannot be told apart.
MAX_WORDS = 64
# RISE keeps half. Half a headline often reads as a teaser whichever words are left.
_KEPT_SHARE = 0.7
_RIDGE = 1.0
# A word with its marks and inner quotes, one Chinese or Japanese character, or punctuation.
_IDEOGRAPH = "\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"(?:[^\W{_IDEOGRAPH}]|[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0dff])+"
_WORD = re.compile(rf"[@#]?{_LETTERS}(?:['’\"״׳.,-]{_LETTERS})*|[{_IDEOGRAPH}]|[^\w\s]+")


class WordWeight(Struct, frozen=True):
    word: str
    start: int  # Its place in the headline, in characters.
    end: int
    weight: float  # How much higher the score is with the word than without it.


def explain(post: EnrichedPost, model: Model, masks: int = DEFAULT_MASKS) -> list[WordWeight]:
    """The headline's words in order, always with the same weights; none if it has no score."""
    if post.headline is None or model.scores([post])[0] is None:
        return []
    words = list(islice(_WORD.finditer(post.headline), MAX_WORDS))
    # Every word is hidden equally often, which needs fewer masks than a coin for each.
    kept = np.tile(np.arange(masks) < masks * _KEPT_SHARE, (len(words), 1))
    kept = np.random.default_rng(0).permuted(kept, axis=1).T
    scores = model.scores([_masked(post, words, mask.tolist()) for mask in kept])
    # With every word hidden nothing is left to bait with.
    effects = np.array([score or 0.0 for score in scores])
    # Least squares gives RISE's averages, less the noise of words that were hidden together.
    presence = kept - kept.mean(axis=0)
    weights = np.linalg.solve(
        presence.T @ presence + _RIDGE * np.eye(len(words)), presence.T @ effects
    )
    return [
        WordWeight(word[0], word.start(), word.end(), round(float(weight), 4))
        for word, weight in zip(words, weights, strict=True)
    ]


def _masked(post: EnrichedPost, words: list[re.Match[str]], mask: list[bool]) -> EnrichedPost:
    starts = [0, *(word.end() for word in words)]
    text = post.headline or ""
    pieces = (
        text[start : word.end() if keep else word.start()]
        for start, word, keep in zip(starts, words, mask, strict=False)
    )
    headline = " ".join("".join(pieces).split())
    return replace(
        post, headline=headline, features=post.features | style_features(headline, post.lang)
    )
