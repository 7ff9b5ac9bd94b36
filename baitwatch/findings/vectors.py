"""Word vectors in many languages, borrowed from the first layer of the bundled `gap` model.

Running that model's encoder over the likeliest sentences took 13 ms more and gained nothing.
"""

import json
from collections.abc import Sequence
from itertools import chain, islice, pairwise

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from baitwatch.classify.graphs import Rows
from baitwatch.classify.manifest import read_manifest
from baitwatch.classify.model import BUNDLED, BUNDLED_MANIFESTS
from baitwatch.findings.weights import initializers

Pieces = tuple[int, ...]


class WordVectors:
    def __init__(self) -> None:
        graph = read_manifest(BUNDLED, BUNDLED_MANIFESTS["gap"]).graphs[0]
        # The graph opens with its int8 embeddings, and the step that each row counts in.
        self._levels, self._steps = islice(initializers(BUNDLED / graph.file), 2)
        tokenizer = (BUNDLED / graph.token_parts()[0].tokenizer).read_text(encoding="utf-8")
        # This comes first, so that the tokenizer can have the memory that the vocabulary took.
        self._surprise = -np.array(
            [log_chance for _, log_chance in json.loads(tokenizer)["model"]["vocab"]], np.float32
        )
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_truncation()
        self._centre = np.einsum("ij,i->j", self._levels, self._steps[:, 0]) / len(self._levels)

    def pieces(self, words: Sequence[str]) -> list[Pieces]:
        encoded = self._tokenizer.encode(
            list(words), is_pretokenized=True, add_special_tokens=False
        )
        ids = encoded.ids
        starts = np.searchsorted(encoded.word_ids, np.arange(len(words) + 1)).tolist()
        # The first row stands in for a word that has no pieces, such as a lone accent.
        return [tuple(ids[start:end]) or (0,) for start, end in pairwise(starts)]

    def surprise(self, words: Sequence[Pieces]) -> Rows:
        """How rare each word is: minus the log of its pieces' chances."""
        ids, starts, _ = _flat(words)
        return np.add.reduceat(self._surprise[ids], starts)

    def of(self, words: Sequence[Pieces]) -> Rows:
        """A unit vector to each word."""
        ids, starts, counts = _flat(words)
        vectors = self._rows(ids[starts])
        # All second pieces, then all third ones: several times faster than `reduceat` on rows.
        for place in range(1, counts.max()):
            longer = np.flatnonzero(counts > place)
            vectors[longer] += self._rows(ids[starts[longer] + place])
        return unit(vectors)

    def _rows(self, ids: NDArray[np.intp]) -> Rows:
        rows: Rows = self._levels[ids].astype(np.float32)
        rows *= self._steps[ids]
        rows -= self._centre
        return rows


def _flat(words: Sequence[Pieces]) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """All pieces in a row, where each word's begin, and how many it has."""
    counts = np.fromiter(map(len, words), np.intp)
    return np.fromiter(chain.from_iterable(words), np.intp), counts.cumsum() - counts, counts


def unit(vectors: Rows) -> Rows:
    scaled: Rows = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)
    return scaled
