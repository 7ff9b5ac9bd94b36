"""The model card's figures on the people-labelled corpora: dev scores, errors and house style.

python -m benchmarks.model_quality [--shared DIR] [--model NAME] [--errors]
"""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from baitwatch.classify.model import Model
from baitwatch.classify.stage import classify
from baitwatch.records import Label, Verdict
from baitwatch.runtime.model_names import find_model
from baitwatch.training.corpus.corpora import read_examples
from baitwatch.training.corpus.examples import Example, as_posts
from baitwatch.training.evaluation.metrics import intervals, measure

LEARNT = ("es-ta1c", "en-webis17", "ar-headlines", "he-headlines", "id-clickid", "vi-viclickbait")
UNSEEN = ("ro-roclico", "tr-clickbaittr", "en-chakraborty")
# Cue words pick the kinds out, in the four main languages. They miss some and catch a few others.
KINDS = {
    "political": re.compile(
        r"\b(presiden|gobierno|ministr|senad|congres|diputad|elecci|minister|senat|election"
        r"|trump|obama|republican|democrat|parliament)"
        r"|נתניהו|ממשל|כנסת|טראמפ|בחירות|ליכוד|ח\"כ|وزير|حكوم|برلمان|انتخاب|بايدن|بوتين|ترامب",
        re.IGNORECASE,
    ),
    "advertising": re.compile(
        r"\b(descuento|ofertas?\b|gratis|suscr[ií]b|promoci|sponsored|discount|on sale|deals\b"
        r"|subscribe|giveaway|for free|tickets|% off|buy\b)"
        r"|הנחה|הנחות|חינם|משתלם|למכירה|על המדף|השקה|משיקה|مجان|تخفيض|تطرح|يطرح|تطلق",
        re.IGNORECASE,
    ),
    "question": re.compile("[?؟]"),
}
HOUSE_STYLES: dict[str, Callable[[str], str]] = {
    "Title Case": str.title,
    "a trailing link": lambda text: f"{text} https://news.example/2031/story",
    "via @outlet": lambda text: f"{text} via @harbourgazette",
}


def verdicts_of(examples: Sequence[Example], model: Model) -> list[Verdict]:
    return classify(as_posts(examples), model)


def report(name: str, examples: Sequence[Example], model: Model) -> None:
    """A row with no score counts as legitimate."""
    verdicts = verdicts_of(examples, model)
    labels = [row.label or 0 for row in examples]
    rows = labels, [v.score or 0 for v in verdicts], [v.label is Label.CLICKBAIT for v in verdicts]
    found, (low, high) = measure(*rows), intervals(*rows)["f1"]
    false_alarms = sum(flag and not label for label, _, flag in zip(*rows, strict=True))
    print(
        f"{name:16} {len(labels):5} rows {sum(labels):5} clickbait  F1 {found.f1:.3f} "
        f"({low:.2f}-{high:.2f})  precision {found.precision or 0:.2f}  recall {found.recall:.2f}  "
        f"false alarms {false_alarms / labels.count(0):.1%}  AUC {found.auc:.3f}  "
        f"ECE {found.ece:.3f}"
    )


def print_errors(examples: Sequence[Example], model: Model) -> None:
    for row, verdict in zip(examples, verdicts_of(examples, model), strict=True):
        if (verdict.label is Label.CLICKBAIT) != row.label:
            print(f"    labelled {row.label}, scored {verdict.score}: {verdict.enriched.headline}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--model", default="gap")
    parser.add_argument("--errors", action="store_true", help="list the errors of each kind")
    arguments = parser.parse_args()
    model, corpora = find_model(arguments.model), arguments.shared / "corpora"
    dev = {name: read_examples([corpora / name / "dev.csv"]) for name in (*LEARNT, *UNSEEN)}
    for name, examples in dev.items():
        report(name, examples, model)
    main_languages = [row for name in LEARNT[:4] for row in dev[name]]
    report("es, en, ar, he", main_languages, model)
    for kind, cue in KINDS.items():
        examples = [row for row in main_languages if cue.search(row.text)]
        report(kind, examples, model)
        if arguments.errors:
            print_errors(examples, model)
    examples = [row for name in LEARNT for row in dev[name]]
    before = verdicts_of(examples, model)
    for style, restyle in HOUSE_STYLES.items():
        after = verdicts_of([replace(row, text=restyle(row.text)) for row in examples], model)
        changed = sum(a.label is not b.label for a, b in zip(before, after, strict=True))
        print(f"{style} changes {changed} of {len(examples)} labels")
    for lang, level in model.manifest.alert_levels.items():
        print(f"{lang:2} threshold {model.threshold(lang)}  {level}")


if __name__ == "__main__":
    main()
