"""Word and character n-grams, hashed so that a model needs no vocabulary file.

The hashes are part of the model format: change them, and every n-gram model scores noise.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from baitwatch.language.text import MENTION, normalise

MAX_CHARS = 600
LONGEST_NGRAM = 5
_WORD = re.compile(r"\w+|[^\w\s]")
_DIGIT = re.compile(r"\d")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def ngram_buckets(texts: Sequence[str], bits: int) -> list[NDArray[np.int64]]:
    """For each text, the sorted buckets of its words, word pairs and runs of 2 to 5 characters."""
    if not texts:
        return []
    plain = [_plain(text) for text in texts]
    # One pass over all the texts costs a fraction of a pass over each.
    letters = np.frombuffer("".join(plain).encode("utf-32-le", "replace"), np.uint32)
    owner = np.repeat(np.arange(len(plain)), [len(text) for text in plain])
    words = [_word_hashes(text) for text in plain]
    hashes = [np.array([value for row in words for value in row], np.uint64) * _MIXER]
    owners = [np.repeat(np.arange(len(plain)), [len(row) for row in words])]
    run = letters * _MIXER
    for extra in range(1, LONGEST_NGRAM):
        run = (run[:-1] + letters[extra:]) * _MIXER
        inside = owner[:-extra] == owner[extra:]
        hashes.append(run[inside])
        owners.append(owner[extra:][inside])
    buckets = (np.concatenate(hashes) >> np.uint64(64 - bits)).astype(np.int64)
    keys = np.sort(np.concatenate(owners) << bits | buckets)
    keys = keys[np.diff(keys, prepend=-1) != 0]
    ends = np.searchsorted(keys, np.arange(1, len(plain)) << bits)
    return np.split(keys & ((1 << bits) - 1), ends)


def _plain(text: str) -> str:
    text = text[:MAX_CHARS]
    if "@" in text:
        text = MENTION.sub("@", text)
    return f" {_DIGIT.sub('0', normalise(text))} "


def _word_hashes(text: str) -> list[int]:
    words = [crc32(word.encode("utf-8", "replace")) for word in _WORD.findall(text)]
    return words + [(first << 32 | second) for first, second in pairwise([1, *words, 2])]
