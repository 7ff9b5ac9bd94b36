"""The model card's figures for the default model, on the dev rows of its recipe.

python -m benchmarks.codebook_quality [--shared DIR] [--model NAME] [--errors]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, logit
from sklearn.model_selection import KFold

from baitwatch.classify.manifest import Calibration, for_language
from baitwatch.classify.model import Model
from baitwatch.classify.stage import classify
from baitwatch.records import Form, Label, Reason, Verdict
from baitwatch.runtime.model_names import find_model
from baitwatch.training.calibration import calibrate, choose_cutoffs
from baitwatch.training.corpus.examples import as_posts
from baitwatch.training.evaluation.metrics import f1
from benchmarks.model_quality import HOUSE_STYLES, report
from recipes.codebook.codes import Headline
from recipes.codebook.packaging import as_examples
from recipes.codebook.training_data import read_material

GROUPS = ("en", "ar he", "ru hi zh", "es", "ar", "he", "ru", "hi", "zh", "de", "fr", "it", "pl")
MORE_GROUPS = ("pt", "fa", "bn", "ja ko")
Judged = Sequence[tuple[Headline, Verdict]]


def share(name: str, outcomes: Sequence[bool]) -> None:
    print(f"{name}: {np.mean(outcomes or [0]):.1%} of {len(outcomes)}")


def is_flagged(verdict: Verdict) -> bool:
    return verdict.label is Label.CLICKBAIT


def report_grounds(judged: Judged) -> None:
    share("explainers flagged", [is_flagged(v) for row, v in judged if row.form is Form.EXPLAINER])
    loud = {Reason.EXAGGERATION, Reason.INFLAMMATORY, Reason.FORMATTING}
    main = [(row.reasons[0], v) for row, v in judged if row.reasons]
    share("hype, outrage and shouting caught", [is_flagged(v) for r, v in main if r in loud])
    others = [(reason, v) for reason, v in main if reason is not Reason.TEASING]
    share("not teasing, flagged: reason named", [r in v.reasons for r, v in others if v.reasons])
    share("not teasing, all: reason named", [r in v.reasons for r, v in others])
    for reason in Reason:
        share(f"  {reason} caught", [is_flagged(v) for r, v in main if r is reason])
        share("    named", [r in v.reasons for r, v in main if r is reason and v.reasons])
    print(f"reasons named: {np.mean([len(v.reasons) for _, v in judged if v.reasons]):.2f} each")
    for form in Form:
        share(f"{form} given its form", [v.form is form for row, v in judged if row.form is form])
    stories = [v for row, v in judged if row.form is not Form.NOT_NEWS]
    share("stories left unknown", [v.label is Label.UNKNOWN for v in stories])
    marked = [(row.text[slice(*row.phrase)], v.phrase) for row, v in judged if row.phrase]
    share(
        "phrases that share a word with the labelled one",
        [bool(set(wanted.split()) & set(given.split())) for wanted, given in marked if given],
    )


def report_alerts(judged: Judged, model: Model) -> None:
    for lang in ("ar", "he", "es", "en", None):
        rows = [(bool(row.reasons), v) for row, v in judged if lang in (row.lang, None)]
        calls = [(b, (v.score or 0) >= model.alert_threshold(v.enriched.lang)) for b, v in rows]
        name = f"alerts in {lang or 'all'} from {model.alert_threshold(lang)}"
        share(f"{name}, right", [bait for bait, alerted in calls if alerted])
        share("    recall", [alerted for bait, alerted in calls if bait])


def report_cross_fitted(judged: Judged, model: Model) -> None:
    """F1 where no row helps to set its own calibration or threshold."""
    labels = np.array([bool(row.reasons) for row, _ in judged], float)
    langs = np.array([v.enriched.lang for _, v in judged])

    def lines(table: dict[str, Calibration]) -> np.ndarray:
        found = [for_language(table, lang, Calibration()) for lang in langs]
        return np.array([(line.slope, line.intercept) for line in found]).T

    slope, intercept = lines(model.manifest.calibration)
    raw = (logit(np.clip([v.score or 0 for _, v in judged], 1e-6, 1 - 1e-6)) - intercept) / slope
    flagged = np.zeros(len(labels), bool)
    for fit, held in KFold(5, shuffle=True, random_state=0).split(labels):
        slope, intercept = lines(calibrate(raw[fit], labels[fit], langs[fit].tolist()))
        scores = expit(raw * slope + intercept)
        cuts = choose_cutoffs(scores[fit], labels[fit], langs[fit].tolist()).thresholds
        flagged[held] = scores[held] >= [for_language(cuts, lang, 0.5) for lang in langs[held]]
    for group in ("", *GROUPS[:4]):
        rows = np.array([not group or row.lang in group.split() for row, _ in judged])
        print(f"cross-fitted F1, {group or 'all'}: {f1(labels[rows], flagged[rows]):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--model", default="codebook")
    parser.add_argument("--errors", action="store_true", help="list the mistakes")
    arguments = parser.parse_args()
    model, material = find_model(arguments.model), read_material(arguments.shared / "corpora")
    dev = material.agreed_dev()
    examples = as_examples(dev)
    judged = list(zip(dev, classify(as_posts(examples), model), strict=True))
    report("all", examples, model)
    for group in (*GROUPS, *MORE_GROUPS):
        report(group, [row for row in examples if row.lang in group.split()], model)
    report("with disputed rows", as_examples(material.dev), model)
    report_cross_fitted(judged, model)
    report_grounds(judged)
    report_alerts(judged, model)
    for style, restyle in HOUSE_STYLES.items():
        posts = as_posts([replace(row, text=restyle(row.text)) for row in examples])
        pairs = zip(judged, classify(posts, model), strict=True)
        share(f"{style} changes", [before.label is not after.label for (_, before), after in pairs])
    for row, verdict in judged:
        if arguments.errors and is_flagged(verdict) != bool(row.reasons):
            print(row.code, verdict.score, row.text)


if __name__ == "__main__":
    main()
