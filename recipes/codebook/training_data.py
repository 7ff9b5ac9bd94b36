"""What the model learns from: real headlines, their model-made codes, and model-written ones."""

import csv
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import regex
from msgspec.structs import replace

from baitwatch.language.text import own_words
from baitwatch.training.corpus.splits import headline_key
from recipes.codebook.codes import Grade, Headline, text_digest
from recipes.codebook.variants import variants_of
from recipes.gap.training_data import DATA as GAP_DATA

DATA = Path(__file__).parent / "data"
OUTLETS = "the outlets' text; model-labelled"
WRITTEN = "model-written"
PAIRS = "model-written against known errors"
SHOUTED = "plain headlines with a word put in capitals"
# Labelled by people, under their own definitions.
PEOPLES = {
    "es-ta1c": "MIT",
    "en-webis17": "CC BY 4.0",
    "id-clickid": "CC BY 4.0",
    "vi-viclickbait": "CC BY 4.0",
}
LICENCES = PEOPLES | {"en-chakraborty": "MIT", WRITTEN: "Apache-2.0", PAIRS: "Apache-2.0"}
TEXT_ONLY = (
    "en-chakraborty/train.csv",
    "he-headlines/unlabelled.csv",
    "ar-headlines/unlabelled.csv",
)
_MARKED = re.compile("⟦(.+?)⟧")
_LOWER_WORD = regex.compile(r"(?<=\s)\p{Ll}{3,}(?=\s|$)")
_SHOUTED_SHARE = 0.015


@dataclass(frozen=True)
class Material:
    train: list[Headline]
    dev: list[Headline]
    second_codes: list[str]  # A blind second pass over each dev row.

    def agreed_dev(self) -> list[Headline]:
        """The dev rows on which both passes agree whether they are clickbait."""
        return [
            row
            for row, code in zip(self.dev, self.second_codes, strict=True)
            if bool(row.reasons) == bool(replace(row, code=code).reasons)
        ]


def read_material(corpora: Path) -> Material:
    second = {row["digest"]: row["code"] for row in _rows(DATA / "second-pass.csv")}
    real = _with_grades(_with_our_codes(_real_headlines(corpora)))
    held = _with_our_codes([h for path in corpora.glob("*/dev.csv") for h in _read(path)])
    dev = _distinct([row for row in (*real, *held) if row.code and text_digest(row.text) in second])
    # No dev split is learnt, and neither are the benchmarks' headlines.
    barred = {headline_key(row.text) for row in (*dev, *held, *_read(corpora / "load.csv"))}

    def allowed(*rows: Headline) -> list[Headline]:
        return [row for row in _distinct(list(rows)) if headline_key(row.text) not in barred]

    train = allowed(*real, *_written("written", WRITTEN), *_written_for_gap())
    variants = variants_of(
        [row for row in train if row.source != WRITTEN],
        [row for row in train if row.source == WRITTEN],
    )
    train += [*_shouted(train), *allowed(*_written("pairs", PAIRS), *variants)]
    return Material(train, dev, [second[text_digest(row.text)] for row in dev])


def _real_headlines(corpora: Path) -> list[Headline]:
    return [
        *(row for path in sorted(corpora.glob("headlines/*.csv")) for row in _read(path)),
        *(row for name in PEOPLES for row in _read(corpora / name / "train.csv", gap=True)),
        *(row for name in TEXT_ONLY for row in _read(corpora / name)),
    ]


def _with_our_codes(headlines: list[Headline]) -> list[Headline]:
    codes = _by_digest("codes")

    def coded(headline: Headline) -> Headline:
        if headline.code or not (row := codes.get(text_digest(headline.text))):
            return headline
        phrase = (int(row["start"]), int(row["end"])) if row["end"] else None
        return replace(headline, code=row["code"], phrase=phrase)

    return list(map(coded, headlines))


def _with_grades(headlines: list[Headline]) -> list[Headline]:
    grades = _by_digest("grades")

    def graded(headline: Headline) -> Headline:
        if not (row := grades.get(text_digest(headline.text))):
            return headline
        grade = Grade(row["code"], int(row["grade"]))
        return replace(headline, code=headline.code or grade.code, grade=grade)

    return list(map(graded, headlines))


def _by_digest(folder: str) -> dict[str, dict[str, str]]:
    paths = sorted((DATA / folder).glob("*.csv"))
    return {row["digest"]: row for path in paths for row in _rows(path)}


def _written(folder: str, source: str) -> Iterator[Headline]:
    for path in sorted((DATA / folder).glob("*.csv")):
        for row in _rows(path):
            text = own_words(_MARKED.sub(r"\1", row["text"]))
            marked = _MARKED.search(row["text"])
            start = text.find(marked[1]) if marked else -1
            phrase = (start, start + len(marked[1])) if marked and start >= 0 else None
            gap = int(row["gap"]) if row.get("gap") else None
            yield Headline(
                text=text, lang=path.stem, source=source, code=row["code"], phrase=phrase, gap=gap
            )


def _written_for_gap() -> Iterator[Headline]:
    for path in GAP_DATA.glob("written-es.csv"):
        yield from (replace(row, source=WRITTEN) for row in _read(path, gap=True))


def _shouted(headlines: list[Headline]) -> Iterator[Headline]:
    """By the codebook one shouted word is bait. Real examples are too few to teach that alone."""
    chance = random.Random(0)
    for row in headlines:
        words = list(_LOWER_WORD.finditer(row.text)) if row.code == "-" else []
        if words and chance.random() < _SHOUTED_SHARE:
            word = chance.choice(words)
            text = row.text[: word.start()] + word[0].upper() + row.text[word.end() :]
            yield Headline(text=text, lang=row.lang, source=SHOUTED, code="F", phrase=word.span())


def _distinct(headlines: list[Headline]) -> list[Headline]:
    """One of each headline's copies, with whatever labels any of them has."""
    kept: dict[str, Headline] = {}
    for row in sorted(headlines, key=lambda row: not row.code):
        first = kept.setdefault(key := headline_key(row.text), row)
        if first.gap is None and row.gap is not None:
            kept[key] = replace(first, gap=row.gap)
    return [row for key, row in kept.items() if key]


def _read(path: Path, gap: bool = False) -> Iterator[Headline]:
    for row in _rows(path):
        yield Headline(
            text=own_words(row["text"]),
            lang=row.get("lang", ""),
            source=path.parent.name,
            code=row.get("code", ""),
            gap=int(row["label"]) if gap else None,
        )


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
