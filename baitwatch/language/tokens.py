"""Words and their stems."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Set
from functools import cache
from itertools import filterfalse

import Stemmer

from baitwatch.language.languages import STOP_WORDS, language_of
from baitwatch.language.text import MENTION, normalise, without_links

# Chinese, Japanese and Thai leave no space between words: pairs of characters stand for them.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# \w leaves out the vowel signs of Indic scripts. Hebrew writes its acronyms with a quote inside.
_WORD = re.compile(
    r"""[\w\u0900-\u0963\u0966-\u0dff]+(?:(?:'(?=\w)|"(?=[א-ת]\b))\w+)*""",
)
_SNOWBALL_LOCK = threading.Lock()


def tokens(text: str) -> list[str]:
    """Normalised words, without links, mentions, emoji or punctuation. Hashtags give theirs."""
    return _WORD.findall(_comparable(_without_addresses(text)))


def unordered_tokens(text: str) -> list[str]:
    """The same words, found sooner in a long text: most of its pieces need no pattern."""
    pieces = _without_addresses(text).split()
    parts = filter(str.isascii, pieces), filterfalse(str.isascii, pieces)
    pieces = " ".join([_comparable(" ".join(part)) for part in parts]).split()
    punctuated = " ".join(filterfalse(str.isalnum, pieces))
    return [*filter(str.isalnum, pieces), *_WORD.findall(punctuated)]


def _without_addresses(text: str) -> str:
    if "/" in text or "www." in text:
        text = without_links(text)
    return MENTION.sub(" ", text) if "@" in text else text


def _comparable(text: str) -> str:
    return spaced(normalise(text).replace("_", " "))


def spaced(text: str) -> str:
    """With spaces between words, in the scripts that have none."""
    return text if text.isascii() else _UNSPACED_RUN.sub(_character_pairs, text)


def _character_pairs(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run[start : start + 2] for start in range(max(len(run) - 1, 1)))} "


def stems(text: str, lang: str | None) -> list[str]:
    """The stems of the words that carry meaning, in order."""
    stop_words = STOP_WORDS.get(lang or "", frozenset())
    return stem_words(list(filterfalse(stop_words.__contains__, tokens(text))), lang)


def stem_counts(text: str, lang: str | None, wanted: Set[str]) -> tuple[Counter[str], int]:
    """How often each of the `wanted` stems is among the text's, and how many those are in all."""
    stop_words = STOP_WORDS.get(lang or "", frozenset())
    words = list(filterfalse(stop_words.__contains__, unordered_tokens(text)))
    # Each word is stemmed once: nearly half of an article's are repeats.
    distinct = list(set(words))
    pairs = zip(distinct, stem_words(distinct, lang), strict=True)
    stem_of = {word: stem for word, stem in pairs if stem in wanted}
    return Counter(filter(None, map(stem_of.get, words))), len(words)


def stem_words(words: list[str], lang: str | None) -> list[str]:
    """A stem to each token. In a language with no stemmer, the token itself."""
    language = language_of(lang)
    if language.stem_cuts and words:
        # A word to a line, because a call of a pattern costs more than its search.
        lines = "\n".join(words)
        for cut in language.stem_cuts:
            lines = re.sub(cut, "", lines, flags=re.MULTILINE)
        for letter, usual in zip(*language.stem_letters, strict=True):
            lines = lines.replace(letter, usual)
        return lines.split("\n")
    # A Snowball stemmer keeps state while it works.
    with _SNOWBALL_LOCK:
        return _snowball(lang)(words)


@cache
def _snowball(lang: str | None) -> Callable[[list[str]], list[str]]:
    try:
        stem: Callable[[list[str]], list[str]] = Stemmer.Stemmer(lang or "", 0).stemWords
    except (KeyError, UnicodeError):
        return list
    return stem
