"""What the ranker knows of a word alone. Articles share most words, so it is remembered."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from baitwatch.classify.graphs import Rows
from baitwatch.findings.vectors import Pieces, WordVectors
from baitwatch.language.text import normalise

# Some 25,000 usual words. A vector would take three times an entry's room, and is quickly made.
REMEMBERED_BYTES = 15_000_000
# Roughly what an entry takes. A number of hundreds of digits is one word, with as many pieces.
_ENTRY_BYTES, _CHAR_BYTES = 400, 30

# Kinds of word, by example. A word of any language is of a kind if its vector is near one of them.
KINDS = {
    "number": "two three four five six seven ten twenty hundred thousand million dos tres cuatro"
    " cinco seis diez cien mil millones",
    "money": "$ £ € dollars euros price cost salary pay dólares precio cuesta sueldo",
    "time": "minutes hours days weeks months years age minutos horas días semanas meses años edad",
    "date": "monday friday sunday january march june september december lunes viernes domingo"
    " enero marzo junio septiembre",
    "cause": "because due reason why cause porque debido razón motivo causa",
    "speech": "said says told wrote explained dijo dice explicó afirmó respondió escribió",
    "contrast": "but however actually instead pero embargo realidad",
    "finding": "found revealed discovered turns according announced confirmed descubrió reveló"
    " según anunció confirmó",
    "naming": "called named known titled llamado denominado conocido trata consiste",
    "person": "who actor actress star singer player man woman celebrity quién actriz cantante"
    " jugador hombre mujer famoso",
    "place": "where city country state place town dónde ciudad país lugar",
    "amount": "much many cuánto cuántos cuánta",
    "when": "when date cuándo fecha",
    "how": "how way trick cómo así manera truco",
    "what": "what which qué cuál",
    "this": "this here's este esta esto",
    "these": "these things ways reasons estos estas cosas claves",
    "best": "best most worst top favorite mejor peor mayor favorito",
    "you": "you your tú tu te usted",
    "me": "i my we our yo mi nosotros",
    "he": "he she his her they él ella",
    "no": "no not never nunca",
    "be": "is was are es fue son",
    "summary": "bottom line answer conclusion takeaway simply basically key secret respuesta clave"
    " conclusión",
    "advice": "should must recommend avoid try debe recomienda evitar",
    "web": "click subscribe photo video twitter instagram read follow foto suscríbete lee",
}
_YEAR = regex.compile(r"(19|20)\d\d")
# Cutting words short joins their forms about as well as a stemmer, in any language.
_STEM_CHARS = 5

# A word's pieces, its stem, and its numbers as the bytes of a row, which take the least room.
_Entry = tuple[Pieces, str, bytes]


class Entries(NamedTuple):
    """Each has an item to each word."""

    stems: Sequence[str]
    vectors: Rows
    rarity: Rows
    is_digits: Rows
    is_year: Rows
    kinds: Rows  # A column to each of KINDS.


class Lexicon:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._vectors = WordVectors()
        examples = [words.split() for words in KINDS.values()]
        self._kind_starts = np.cumsum([0, *map(len, examples[:-1])])
        pieces = self._vectors.pieces([word for words in examples for word in words])
        self._examples = self._vectors.of(pieces)
        self._known: dict[str, _Entry] = {}
        self._bytes = 0

    def look_up(self, words: Sequence[str]) -> Entries:
        """`words` are distinct, and in lower case."""
        if self._bytes > REMEMBERED_BYTES:
            self._known, self._bytes = {}, 0
        if new := [word for word in words if word not in self._known]:
            self._known.update(zip(new, self._work_out(new), strict=True))
            self._bytes += _ENTRY_BYTES * len(new) + _CHAR_BYTES * sum(map(len, new))
        pieces, stems, packed = zip(*map(self._known.__getitem__, words), strict=True)
        rows = np.frombuffer(b"".join(packed), np.float32).reshape(len(words), -1)
        rarity, digits, years = rows.T[:3]
        return Entries(stems, self._vectors.of(pieces), rarity, digits, years, rows[:, 3:])

    def _work_out(self, words: Sequence[str]) -> list[_Entry]:
        pieces = self._vectors.pieces(words)
        digits = np.array([word[0].isdigit() for word in words], np.float32)
        years = np.array([bool(_YEAR.fullmatch(word)) for word in words], np.float32)
        size = np.maximum(digits, np.array([len(word) / 4 for word in words], np.float32))
        rarity = ((self._vectors.surprise(pieces) - 7) / 6).clip(0.02, 1) * size.clip(max=1)
        likeness = self._vectors.of(pieces) @ self._examples.T
        nearest = np.maximum.reduceat(likeness, self._kind_starts, axis=1)
        rows = np.column_stack([rarity, digits, years, ((nearest - 0.35) / 0.5).clip(0, 1)])
        return [
            (its_pieces, normalise(word)[:_STEM_CHARS], row.tobytes())
            for word, its_pieces, row in zip(words, pieces, rows, strict=True)
        ]
