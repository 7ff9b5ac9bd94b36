"""The numbers, sums and quotations of a headline that its article does not hold."""

from collections.abc import Iterator
from itertools import pairwise

import regex

from baitwatch.language.detection import detect_language
from baitwatch.language.figures import (
    PERCENT,
    Figure,
    entries,
    figures,
    implied_figures,
    knows_number_words,
)
from baitwatch.language.languages import language_of, phrases
from baitwatch.language.sentences import sentence_spans
from baitwatch.language.text import HASHTAG, MENTION, normalise
from baitwatch.language.tokens import stems, tokens

# Past these, a post is a story in itself, and the work would grow with headline times body.
MAX_HEADLINE_CHARS = 600
MAX_TEASER_CHARS = 300
# A round number may stand for one this far off: "nearly 500" for 460, but not for 420.
MAX_ROUNDING = 0.1
MIN_QUOTED_WORDS = 3
# Headlines trim and tidy what was said.
MIN_QUOTED_SHARE = 0.5
_STEM_CHARS = 5
_PAIRS_IN_A_WORD = 3  # In scripts with no spaces, tokens are overlapping pairs of characters.
_LANGUAGE_SAMPLE_CHARS = 1_000
_WORD_CHARS = 30
_PASSAGE_CHARS = 500
# An article may name this many things without counting them,
_FEW = 12
# and may list this many, or spell the number out.
_SMALL = 101

_QUOTATION = regex.compile(
    r"""["“«„「]([^"“”«»」]+)["”“»」]|(?<!\w)['‘](\w(?:[^'‘’]|(?<=\w)['’](?=\w))+)['’](?!\w)"""
)
_CUT_SHORT = regex.compile(r"(?r)(?:…|\.\.\.)[\s\])»]*(?:\p{L}+ ?){0,3}\W{0,3}\Z")
# A number in a name, a time, a date, a score or a rank: COVID-19, 5G, 10:30, 24/7, 2-1, #3.
_JOINED_BEFORE = regex.compile(r"(?r)(?:[A-Za-z]{2}-|[A-Za-z#]|\d[-–:/])\Z")
_JOINED_AFTER = regex.compile(r"[A-Za-z年月日岁天]|[-–:/：]\d")
_YEAR = regex.compile(r"(19|20)\d\d")
_TAG = regex.compile(f"{HASHTAG.pattern}|{MENTION.pattern}")
_RANGE = regex.compile(r"\s*(?:[-–]|\w{1,4})?\s*(?:\w{1,3} )?")


def unsupported_claims(headline: str, body: str) -> list[str]:
    """Pieces of the headline, in its order. A teaser may end before the claim, and gives none."""
    headline = headline[:MAX_HEADLINE_CHARS]
    lang = detect_language(body[:_LANGUAGE_SAMPLE_CHARS])
    own_lang = detect_language(headline, lang)
    claimed = _claimed_figures(headline, own_lang)
    quoted = list(_quotations(headline)) if own_lang == lang else []
    if not (claimed or quoted) or not body.strip() or _is_cut_short(body):
        return []
    missing = [(f.start, f.end) for f in _missing(claimed, headline, body, lang)] if claimed else []
    if len(body) > MAX_TEASER_CHARS or len(sentence_spans(body)) > 2:
        missing += [span for span in quoted if not _is_said(headline[slice(*span)], body, lang)]
    return list(dict.fromkeys(headline[start:end] for start, end in sorted(missing)))


def _is_cut_short(body: str) -> bool:
    ending = body.rstrip()[-200:]
    return bool(_CUT_SHORT.search(ending) or phrases("paywall").search(normalise(ending)))


def _claimed_figures(headline: str, lang: str | None) -> list[Figure]:
    """Not "one", which is as often an article or a pronoun, nor the numbers in tags."""
    untagged = _TAG.sub(lambda tag: " " * len(tag[0]), headline)
    return [figure for figure in figures(untagged, lang) if figure.unit or figure.values[0] > 1]


def _missing(claimed: list[Figure], headline: str, body: str, lang: str | None) -> Iterator[Figure]:
    others = []
    for start, passage in _passages(body):
        stated = figures(passage, lang)
        held = _held(stated, passage, lang)
        claimed = [c for c in claimed if not any(_bears_out(*figure, c) for figure in held)]
        if not claimed:
            return
        others += [
            figure._replace(start=start + figure.start, end=start + figure.end)
            for figure in stated
            if figure.in_digits or figure.values[0] > 1
        ]
    for claim in claimed:
        if _is_loose(claim, headline, lang):
            beside = _neighbours(claim, headline, lang)
            is_missing = any(beside & _neighbours(other, body, lang) for other in others)
        elif len(body) <= MAX_TEASER_CHARS or (not claim.unit and claim.values[0] <= _FEW):
            is_missing = any(other.unit == claim.unit for other in others)
        else:
            is_missing = True
        if is_missing:
            yield claim


def _passages(body: str) -> Iterator[tuple[int, str]]:
    """With where each begins. Most claims are borne out early, and the rest is then not read."""
    start = 0
    while start < len(body):
        # No figure, unit or range reaches across a paragraph's last stop.
        stop = body.find(".\n", start + _PASSAGE_CHARS)
        end = len(body) if stop < 0 else stop + 2
        yield start, body[start:end]
        start = end


def _held(stated: list[Figure], text: str, lang: str | None) -> set[tuple[float, str]]:
    """Each value, with its unit, that the text states or implies."""
    held = {(value, figure.unit) for figure in stated for value in figure.values}
    held.update(implied_figures(text, lang))
    for figure, following in pairwise(stated):
        if _RANGE.fullmatch(text, figure.end, following.start):
            held.update(_of_pair(figure, following))
    return held


def _is_loose(figure: Figure, headline: str, lang: str | None) -> bool:
    """Whether an honest article may well leave it unsaid, so that only a rival counts against it.

    Such are "three boats", an age, the count of a list, a year, and the number in a name.
    """
    if figure.unit:
        return False
    value, written = figure.values[0], headline[figure.start : figure.end]
    before, after = headline[: figure.start], headline[figure.end :]
    nearby = {*tokens(before)[-1:], *tokens(after)[:3]}
    is_small, words = value <= _SMALL, language_of(lang).numbers
    return bool(
        (not figure.in_digits and (is_small or " " not in written))
        or (is_small and nearby.intersection(entries(words.list_words)))
        or nearby.intersection(entries(words.time_words))
        or (is_small and not knows_number_words(lang))
        or _YEAR.fullmatch(written)
        or _JOINED_BEFORE.search(before)
        or _JOINED_AFTER.match(after)
    )


def _neighbours(figure: Figure, text: str, lang: str | None) -> set[tuple[str, str]]:
    before = tokens(text[max(figure.start - _WORD_CHARS, 0) : figure.start])[-1:]
    after = tokens(text[figure.end : figure.end + _WORD_CHARS])[:2]  # As in "82 de ani".
    sides = {"before": before, "after": after}
    return {(side, s) for side, words in sides.items() for s in stems(" ".join(words), lang)[:1]}


def _of_pair(first: Figure, second: Figure) -> Iterator[tuple[float, str]]:
    """In "3 to 4 percent" and "5 or 6 million" both share the ending; "1 in 4" is a share."""
    low, high = first.values[0], second.values[0]
    yield low, second.unit
    if high >= 1e6 > low:
        yield low * (1e9 if high >= 1e9 else 1e6), second.unit
    if 0 < low < high and not second.unit:
        yield 100 * low / high, PERCENT


def _bears_out(value: float, unit: str, claim: Figure) -> bool:
    if (claim.unit == PERCENT and unit != PERCENT) or (claim.unit and unit not in ("", claim.unit)):
        return False
    return any(_rounds_to(value, claimed, claim.step) for claimed in claim.values)


def _rounds_to(value: float, claimed: float, step: float) -> bool:
    """Up or down, as "nearly" and "more than" do, at the last digit that is not a zero."""
    off = abs(value - claimed)
    if off < 0.999 * step and off <= claimed / 3:
        return True
    while claimed >= 10 * step and round(claimed / step) % 10 == 0:
        step *= 10
    return off < 0.999 * step and off <= MAX_ROUNDING * claimed and (claimed >= 20 or off < 1)


def _quotations(headline: str) -> Iterator[tuple[int, int]]:
    """Shorter ones are mostly titles, or marks of distance."""
    for match in _QUOTATION.finditer(headline):
        words = max(len(match[0].split()), len(tokens(match[0])) / _PAIRS_IN_A_WORD)
        if words >= MIN_QUOTED_WORDS:
            yield match.span()


def _is_said(quotation: str, body: str, lang: str | None) -> bool:
    """Most of its words must stand close together."""
    wanted = {stem[:_STEM_CHARS] for stem in stems(quotation, lang)}
    text = [stem[:_STEM_CHARS] for stem in stems(body, lang)]
    window = 3 * len(wanted) + 5
    return not wanted or any(
        len(wanted.intersection(text[place : place + window])) >= MIN_QUOTED_SHARE * len(wanted)
        for place, stem in enumerate(text)
        if stem in wanted
    )
