"""What the ranker knows of an article's sentences and words. A change here needs a new ranker.

No feature belongs to one language, because the only data that the ranker may learn from is English.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from baitwatch.classify.graphs import Rows
from baitwatch.findings.lexicon import KINDS, Lexicon
from baitwatch.findings.vectors import unit
from baitwatch.language.tokens import spaced

Array = NDArray[Any]
Columns = dict[str, Array]

_MARKS = {
    name: regex.compile(pattern)
    for name, pattern in {
        "question": r"(?r)[?؟？]\W{0,3}$",
        "leads_in": r"(?r)[:：]$",
        "no_stop": r"(?r)[\w)]$",
        "colon": r"[:：—–]\s+\S",
        "quotes": r'["“”«»]',
        "opens_quoting": r'^["“«]',
        "quoted_name": r"""(?<!\w)["“«'‘]\w[^"“”«»]{1,35}["”»'’]""",
        "exclaims": "!",
        "item": r"^\W*\d{1,2}\s?[.):-]",
        "bullet": "^[-•*·–—]",
        "link": r"https?:|\.com|@\w",
        "bracket": r"\(",
    }.items()
}
_RANKED = (
    *("match", "rare_match", "cosine", "new_cosine", "central", "length", "fresh", "introduces"),
    *("introduces_most", "introduces_name", "main_name", "fresh_names", "fresh_numbers"),
    *("fresh_related", "main_related", "fresh_sought"),
)
_OF_NEIGHBOURS = (
    *("match", "rare_match", "cosine", "question", "leads_in", "no_stop", "length", "first_match"),
    *("item", "quotes", "this", "what", "introduces", "opens_paragraph"),
)
_WORD = regex.compile(r"\d+(?:[.,]\d+)*|\w{1,40}(?:['’]\w{1,9})?|[$£€%]")
_SAME = 0.999
_NEW_ENOUGH = 0.3
_NEARBY = (0.2, 0.3, 0.4, 0.5, 0, 0.5, 0.4, 0.3, 0.2)


class Description(NamedTuple):
    names: list[str]  # Of the columns of `sentences`.
    sentences: Rows
    words: Rows  # A row to each word that is neither common nor in the headline.
    word_texts: list[str]
    word_sentences: Array
    stems: Rows  # For each sentence and stem, whether the one holds the other.
    novelty: Rows  # Of each stem: 0 if the headline has it, else how rare it is.


def describe(headline: str, sentences: Sequence[str], opens_paragraph: list[bool]) -> Description:
    words = _Words(headline, sentences)
    columns = _matches(words) | _news(words) | _form(words, sentences)
    columns["opens_paragraph"] = np.array(opens_paragraph, np.float32)
    columns |= _in_context(columns)
    columns |= _asked(words, headline, columns)
    new = words.novelty > _NEW_ENOUGH
    novelty = np.zeros(words.holds.shape[1], np.float32)
    novelty[words.stem] = words.novelty
    return Description(
        list(columns),
        np.array(list(columns.values()), np.float32).T,
        np.array(_word_columns(words), np.float32).T[new],
        list(itertools.compress(words.texts, new.tolist())),
        words.sentence[new],
        words.holds,
        novelty,
    )


@cache
def _lexicon() -> Lexicon:
    return Lexicon()


class _Words:
    """An array has an entry to each word of the body, unless it is named for the headline."""

    def __init__(self, headline: str, sentences: Sequence[str]) -> None:
        *split, self.headline_texts = (
            _WORD.findall(spaced(text)) or ["."] for text in (*sentences, headline)
        )
        self.texts = list(itertools.chain.from_iterable(split))
        self.lengths = np.array([len(words) for words in split])
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.sentence = np.repeat(np.arange(len(split)), self.lengths)
        # What depends on a word alone is worked out once for each spelling, or each distinct word.
        spellings, spelling = _numbered(self.texts + self.headline_texts)
        distinct, places = _numbered(list(map(str.lower, spellings)))
        body, head = np.split(places[spelling], [len(self.texts)])
        found = _lexicon().look_up(distinct)
        stems, stem = _numbered(found.stems)
        # A row to each of the headline's words, and a column to each of the body's.
        likeness = found.vectors[head] @ found.vectors.T
        likeness[stem[head, None] == stem] = 1
        self.likeness = likeness.take(body, axis=1)

        self.vectors, self.stem, self.rarity = found.vectors[body], stem[body], found.rarity[body]
        self.is_digits, self.is_year = found.is_digits[body], found.is_year[body]
        self.kinds = dict(zip(KINDS, found.kinds.T.take(body, axis=1), strict=True))
        self.headline_kinds = dict(zip(KINDS, found.kinds[head].T, strict=True))
        self.headline_stem, self.headline_rarity = stem[head], found.rarity[head]
        self.headline_numbers = (found.is_digits - found.is_year)[head]
        self.headline_vector = unit(self.headline_rarity @ found.vectors[head])

        self.holds = np.zeros((len(split), len(stems)), np.float32)
        self.holds[self.sentence, self.stem] = 1
        self.spread = self.holds.sum(0)  # In how many sentences each stem stands.
        self.repeats = np.log(self.spread[self.stem])
        self.is_first = np.zeros(len(body), np.float32)
        self.is_first[np.unique(self.stem, return_index=True)[1]] = 1
        self.novelty = (self.likeness.max(0) < _SAME) * self.rarity
        self.echo = self.rarity - self.novelty
        capitals = np.array([word[0].isupper() for word in spellings], np.float32)
        self.is_capital = capitals[spelling[: len(body)]]
        self.is_name = self.is_capital * self._capital_share(body)[body]
        self.new_vectors = self.direction(self.novelty)
        self._relate()

    def _capital_share(self, distinct: Array) -> Array:
        """A capital that opens a sentence is weak evidence of a name."""
        evidence, weight = self.is_capital.copy(), np.ones(len(distinct))
        evidence[self.starts] *= 0.3 * self.rarity[self.starts]
        weight[self.starts] = 0.5
        return np.asarray(np.bincount(distinct, evidence) / np.bincount(distinct, weight).clip(0.5))

    def _relate(self) -> None:
        """How near each word is to the headline's: "lavender" answers "this scent"."""
        rarity, is_new = self.headline_rarity, self.novelty > 0
        pointing = [self.headline_kinds[kind] for kind in ("this", "these", "what", "best")]
        pointer = np.max(pointing, axis=0)
        follows_pointer = np.maximum(_previous(pointer), 0.8 * _previous(_previous(pointer)))
        weighted = self.likeness * rarity[:, None]
        self.sought = (weighted * follows_pointer[:, None]).max(0)
        self.stands_in = (weighted * (self.likeness.max(1, keepdims=True) < _SAME)).max(0)
        self.akin = weighted.max(0) * is_new
        self.related = self.vectors @ self.headline_vector * is_new
        self.topical = self.vectors @ unit(self.new_vectors.sum(0))

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts)

    def amount(self, values: Array) -> Array:
        return np.log1p(self.total(values))

    def most(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self.starts)

    def direction(self, weights: Array) -> Rows:
        shares = np.zeros((len(self.starts), len(weights)), np.float32)
        shares[self.sentence, np.arange(len(weights))] = weights
        return unit(shares @ self.vectors)


def _matches(words: _Words) -> Columns:
    """How much of the headline each sentence repeats, and how the sentences bear on each other."""
    nearest = words.most(words.likeness.T)
    same, near = nearest >= _SAME, ((nearest - 0.2) / 0.6).clip(0, 1)
    weight = _shares(words.headline_rarity)
    idf = np.log((len(near) + 1) / (words.spread[words.headline_stem] + 0.5))
    said = _previous(np.maximum.accumulate(near))
    first, second = words.headline_stem[:-1, None], words.headline_stem[1:, None]
    paired = ((words.stem == first) & (np.append(words.stem[1:], -1) == second)).any(0)
    vectors = words.direction(words.rarity)
    alike = (vectors @ vectors.T).clip(0)
    np.fill_diagonal(alike, 0)
    return {
        "overlap": same @ weight,
        "rare_overlap": same @ _shares(weight * idf),
        "match": near @ weight,
        "rare_match": near @ _shares(weight * idf),
        "end_match": near @ _shares(weight * np.arange(len(weight))),
        "first_match": (near - said).clip(0) @ weight,
        "matched_before": said @ weight,
        "only_echoes": words.total(words.echo) / words.total(words.rarity),
        "pairs": words.amount(paired * words.rarity),
        "cosine": vectors @ words.headline_vector,
        "new_cosine": words.new_vectors @ words.headline_vector,
        "central": vectors @ unit(vectors.sum(0)),
        "new_central": words.new_vectors @ unit(words.new_vectors.sum(0)),
        "like_earlier": np.tril(alike).max(1),
        "like_later": np.triu(alike).max(1),
        "like_previous": np.append(0, np.diag(alike, 1)),
        "like_matches": alike @ _shares(near @ weight),
    }


def _news(words: _Words) -> Columns:
    """What each sentence adds. An answer tends to be named once, and then spoken of again."""
    new, name, repeats = words.novelty, words.is_name, words.repeats
    fresh = new * words.is_first
    number = np.maximum(words.is_digits - words.is_year, words.kinds["number"]) * (new > 0)
    return {
        "new": words.amount(new) / 2,
        "fresh": words.amount(fresh) / 2,
        "introduces": words.amount(fresh * repeats),
        "introduces_most": words.most(fresh * repeats),
        "main_word": words.most(new * repeats),
        "main_words": words.amount(new * repeats),
        "names": words.amount(new * name),
        "fresh_names": words.amount(fresh * name),
        "introduces_name": words.most(fresh * name * repeats),
        "main_name": words.most(new * name * repeats),
        "numbers": words.amount(number),
        "fresh_numbers": words.amount(number * words.is_first),
        "akin": words.most(words.akin * words.rarity),
        "fresh_related": words.most(words.related * fresh),
        "main_related": words.most(words.related * new * repeats),
        "sought": words.most(words.sought),
        "fresh_sought": words.most(words.sought * fresh),
        "stands_in": words.most(words.stands_in),
        "fresh_topical": words.most(words.topical * fresh),
    }


def _form(words: _Words, sentences: Sequence[str]) -> Columns:
    count, place = len(sentences), np.arange(len(sentences))
    marks = {
        name: np.array([bool(mark.search(text)) for text in sentences], np.float32)
        for name, mark in _MARKS.items()
    }
    return {
        **marks,
        **{kind: words.most(values) for kind, values in words.kinds.items()},
        **{f"opens_{k}": words.kinds[k][words.starts] for k in ("contrast", "he", "this")},
        "early_item": marks["item"] / np.cumsum(marks["item"]).clip(1),
        "commas": np.log1p([text.count(",") for text in sentences]),
        "capitals": words.total(words.is_capital) / words.lengths,
        "length": np.log(words.lengths) / 3,
        "distinct": np.log(words.holds.sum(1)) / 3,
        "usual_words": np.log1p(words.holds @ words.spread / count) / 2,
        "tiny": (1 - words.lengths / 10).clip(0),
        "long": words.lengths.clip(max=80) / 40,
        "place": np.log1p(place) / 2,
        "near_start": 1 / (1 + place),
        "near_end": 1 / (count - place),
        "share_before": place / count,
        "words_before": np.log1p(words.starts / 20) / 2,
    }


def _in_context(columns: Columns) -> Columns:
    """Each sentence beside its rivals and its neighbours."""
    found = {}
    for name in _RANKED:
        found[f"{name}_lead"] = columns[name] - columns[name].max()
        found[f"{name}_rank"] = 1 / (1 + np.argsort(np.argsort(-columns[name], kind="stable")))
    for name in _OF_NEIGHBOURS:
        found[f"previous_{name}"] = _previous(columns[name])
        found[f"next_{name}"] = _previous(columns[name][::-1])[::-1]
    past_best = np.arange(len(columns["match"])) - columns["rare_match"].argmax()
    announces = np.max([columns[name] for name in ("question", "leads_in", "no_stop")], axis=0)
    return found | {
        "after_best": (past_best > 0) / past_best.clip(1),
        "before_best": (past_best < 0) / (-past_best).clip(1),
        "earlier_match": _previous(found["previous_match"]),
        "announced": _previous(columns["match"] * announces),
    }


def _asked(words: _Words, headline: str, columns: Columns) -> Columns:
    """The kind of fact that the headline asks for, and whether a sentence has one."""
    asks = {kind: values.max() for kind, values in words.headline_kinds.items()} | {
        "digits": words.headline_numbers.max(),
        "list": words.headline_numbers[:2].max(),
        "question": bool(set(headline) & set("?؟？")),
        "quotes": bool(_MARKS["quotes"].search(headline)),
        "length": np.log(len(words.headline_texts)) / 3,
        "best_match": columns["match"].max(),
        "sentences": np.log(len(words.starts)) / 3,
    }
    answers = {
        "fresh_numbers": ("amount", "money", "time", "when"),
        "introduces_name": ("person", "place"),
        "cause": ("cause",),
        "quotes": ("speech",),
        "item": ("list", "these"),
        "no_stop": ("list", "these"),
        "date": ("when",),
        "money": ("money", "amount"),
    }
    return {
        **{f"headline_{name}": np.full(len(words.starts), value) for name, value in asks.items()},
        **{f"asked_{n}": columns[n] * max(map(asks.__getitem__, by)) for n, by in answers.items()},
    }


def _word_columns(words: _Words) -> list[Array]:
    new, repeats = words.novelty, words.repeats / 2
    return [
        *(new, words.is_first, repeats, words.is_name, words.is_digits, words.is_year),
        *(words.akin, words.related, words.topical, words.sought, words.stands_in),
        words.spread[words.stem] / len(words.starts),
        np.convolve(np.pad(words.echo, len(_NEARBY) // 2), _NEARBY, "valid"),
        new * words.is_first * repeats,
        new * words.is_name,
        np.log1p(words.sentence) / 3,
    ]


def _numbered(items: Sequence[str]) -> tuple[list[str], Array]:
    """The distinct items, and the place of each item among them."""
    places = defaultdict[str, int](itertools.count().__next__)
    numbers = np.fromiter(map(places.__getitem__, items), np.intp, len(items))
    return list(places), numbers


def _previous(values: Array) -> Array:
    return np.concatenate([np.zeros_like(values[:1]), values[:-1]])


def _shares(weights: Array) -> Array:
    return weights / max(float(weights.sum()), 1e-3)
