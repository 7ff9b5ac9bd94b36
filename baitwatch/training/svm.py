"""The `svm` recipe, after the Arabic paper: TF-IDF and features, ANOVA selection, grid search."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import Pipeline

from baitwatch.training.examples import GIVEN, Example, as_posts
from baitwatch.training.manifests import finish_model
from baitwatch.training.splits import family
from baitwatch.training.svm_classifiers import CLASSIFIERS, Name
from baitwatch.training.svm_export import export
from baitwatch.training.svm_features import Columns, FeatureSet, Form

log = logging.getLogger(__name__)


class Options(Struct, frozen=True, kw_only=True):
    classifier: Name = "svm"
    features: FeatureSet = "wording"
    form: Form = "stems"
    percentile: Annotated[float, Meta(gt=0, le=100)] = 10
    search: Literal["none", "quick", "paper"] = "quick"
    folds: Annotated[int, Meta(ge=2, le=20)] = 5
    # A kernel's cost grows with the square of the rows, so the search learns from a sample.
    search_rows: Annotated[int, Meta(ge=20)] = 4000


def fit(
    train: Sequence[Example],
    dev: Sequence[Example],
    unlabelled: Sequence[Example],
    out: Path,
    seed: int,
    options: Options,
) -> None:
    graph = export(*fit_pipeline(train, seed, options), out)
    finish_model(out, "svm", [graph], train, dev, options=options)


def fit_pipeline(train: Sequence[Example], seed: int, options: Options) -> tuple[Columns, Pipeline]:
    posts = as_posts(train)
    columns = Columns(posts, options.features, options.form)
    matrix = columns.matrix(posts)
    kept = max(1, round(matrix.shape[1] * options.percentile / 100))
    log.info("keeping %d of %d features", kept, matrix.shape[1])
    classifier = clone(CLASSIFIERS[options.classifier].estimator)
    if "random_state" in classifier.get_params():
        classifier.set_params(random_state=seed)
    pipeline = Pipeline([("selection", SelectKBest(k=kept)), ("classifier", classifier)])
    labels, weights = np.array([r.label for r in train]), np.array([r.weight for r in train])
    # A fold lacks some terms, and a grid's corners fail to converge. Neither is the user's concern.
    with warnings.catch_warnings(action="ignore"):
        if options.search != "none" and (folds := _folds(train, labels, seed, options)):
            pipeline.set_params(**_search(pipeline, matrix, labels, weights, folds, options))
        return columns, pipeline.fit(matrix, labels, classifier__sample_weight=weights)


def _folds(train: Sequence[Example], labels: Any, seed: int, options: Options) -> list[Any]:
    """A headline's copies stay in one fold, and a fold is judged on its given labels alone."""
    given = np.array([row.origin == GIVEN for row in train])
    if np.bincount(labels).min() < options.folds:
        return []
    families = np.array([family(row) for row in train], object)
    if len(set(families)) < options.folds:
        return []
    chance = np.random.default_rng(seed)
    splitter = StratifiedGroupKFold(options.folds, shuffle=True, random_state=seed)
    folds = [
        (chance.permutation(learn)[: options.search_rows], judge[given[judge]])
        for learn, judge in splitter.split(labels, labels, families)
    ]
    return [fold for fold in folds if all(len(set(labels[side])) == 2 for side in fold)]


def _search(
    pipeline: Pipeline,
    matrix: csr_matrix,
    labels: Any,
    weights: Any,
    folds: list[Any],
    options: Options,
) -> dict[str, object]:
    grids = getattr(CLASSIFIERS[options.classifier], options.search)
    named = [{f"classifier__{key}": values for key, values in grid.items()} for grid in grids]
    search = GridSearchCV(pipeline, named, scoring=_merit, cv=folds, refit=False)
    log.info("searching the %s grid with %d folds", options.search, len(folds))
    best: dict[str, object] = search.fit(
        matrix, labels, classifier__sample_weight=weights
    ).best_params_
    shown = ", ".join(f"{key.removeprefix('classifier__')}={value}" for key, value in best.items())
    log.info("chose %s (merit %.3f)", shown, search.best_score_)
    return best


def _merit(pipeline: Pipeline, rows: csr_matrix, labels: Any) -> float:
    """Ranking alone would also favour margins too flat to calibrate, so F1 counts too."""
    scorers = map(get_scorer, ("average_precision", "f1"))
    return float(np.mean([scorer(pipeline, rows, labels) for scorer in scorers]))
