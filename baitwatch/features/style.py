"""The Spanish paper's eight style features."""

import re

from baitwatch.features.cues import cue_word_count
from baitwatch.language.tokens import tokens
from baitwatch.records import Features

STYLE_FEATURES = (
    "word_count",
    "cue_count",
    "cue_ratio",
    "has_cue",
    "has_number",
    "has_exclamation",
    "has_question",
    "uppercase_ratio",
)

_DIGIT = re.compile(r"\d")
_EXCLAMATION = re.compile("[!¡！‼⁉❗❕]")
_QUESTION = re.compile("[?¿؟？⁉❓❔]")


def style_features(text: str, lang: str | None) -> Features:
    """Cue features are None in a language with no cue list, and case in a script without it."""
    words = tokens(text)
    if not words:
        return dict.fromkeys(STYLE_FEATURES)
    cues = cue_word_count(words, lang)
    capitals = sum(map(str.isupper, text))
    cased = capitals + sum(map(str.islower, text))
    # One Latin acronym does not make a Hebrew headline all capitals.
    has_case = cased * 2 > sum(map(str.isalpha, text))
    return {
        "word_count": float(len(words)),
        "cue_count": None if cues is None else float(cues),
        "cue_ratio": None if cues is None else cues / len(words),
        "has_cue": None if cues is None else float(cues > 0),
        "has_number": float(bool(_DIGIT.search("".join(words)))),
        "has_exclamation": float(bool(_EXCLAMATION.search(text))),
        "has_question": float(bool(_QUESTION.search(text))),
        "uppercase_ratio": capitals / cased if has_case else None,
    }
