"""The `ngram` recipe: a linear SVM on hashed word and character n-grams, in any language."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
from zlib import crc32

import numpy as np
from msgspec import Meta, Struct
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from baitwatch.classify.inputs import ngrams_of
from baitwatch.classify.manifest import Graph, Ngrams
from baitwatch.training.corpus.examples import GIVEN, Example, as_posts
from baitwatch.training.corpus.splits import family
from baitwatch.training.manifests import OutOfFold, finish_model
from baitwatch.training.onnx_graphs import GraphBuilder

_CHUNK_ROWS = 5000
_ENOUGH_DEV_ROWS = 500
_FOLDS = 5


class Options(Struct, frozen=True):
    bits: Annotated[int, Meta(ge=8, le=24)] = 20  # The file takes two bytes to each bucket.
    c: Annotated[float, Meta(gt=0)] = 0.4


def fit(
    train: Sequence[Example],
    dev: Sequence[Example],
    unlabelled: Sequence[Example],
    out: Path,
    seed: int,
    options: Options,
) -> None:
    graph = fit_graph(train, out, seed, options)
    extra = _out_of_fold(train, seed, options) if len(dev) < _ENOUGH_DEV_ROWS else []
    finish_model(out, "ngram", [graph], train, dev, options=options, out_of_fold=extra)


def _out_of_fold(train: Sequence[Example], seed: int, options: Options) -> list[OutOfFold]:
    """A few dev rows can put a threshold anywhere, so unseen training rows join them."""
    folds = np.array([crc32(family(row).encode()) % _FOLDS for row in train])
    present = _presence(train, options)
    found: list[tuple[Example, float]] = []
    for fold in np.unique(folds):
        learnt = [row for row, other in zip(train, folds, strict=True) if other != fold]
        if len({row.label for row in learnt}) < 2:
            continue
        tfidf, svm = _fit_svm(present[folds != fold], learnt, seed, options)
        places = np.flatnonzero(folds == fold)
        margins = svm.decision_function(tfidf.transform(present[places]))
        found += zip((train[place] for place in places.tolist()), margins, strict=True)
    # Oversampled copies count once.
    given = {row.text: (row, margin) for row, margin in found if row.origin == GIVEN}
    posts = as_posts([row for row, _ in given.values()])
    return [
        (float(margin), row.label or 0, post.lang)
        for (row, margin), post in zip(given.values(), posts, strict=True)
    ]


def _presence(examples: Sequence[Example], options: Options) -> csr_matrix:
    part, posts = Ngrams(bits=options.bits), as_posts(examples)
    rows = [
        buckets
        for start in range(0, len(posts), _CHUNK_ROWS)
        for buckets in ngrams_of(part, posts[start : start + _CHUNK_ROWS])
    ]
    ends = np.cumsum([0, *map(len, rows)])
    return csr_matrix((np.ones(ends[-1]), np.concatenate(rows), ends), (len(rows), 1 << part.bits))


def _fit_svm(
    present: csr_matrix, train: Sequence[Example], seed: int, options: Options
) -> tuple[TfidfTransformer, LinearSVC]:
    tfidf = TfidfTransformer().fit(present)
    labels, weights = [row.label for row in train], [row.weight for row in train]
    svm = LinearSVC(C=options.c, random_state=seed).fit(tfidf.transform(present), labels, weights)
    return tfidf, svm


def fit_graph(train: Sequence[Example], out: Path, seed: int, options: Options) -> Graph:
    graph = GraphBuilder()
    (out / "ngrams.onnx").write_bytes(
        graph.encode(logit=write_margins(graph, train, seed, options))
    )
    return Graph(file="ngrams.onnx", inputs={"buckets": Ngrams(bits=options.bits)}, batched=True)


def write_margins(
    graph: GraphBuilder, train: Sequence[Example], seed: int, options: Options
) -> str:
    """Fit the SVM and add it to the graph, from the input `buckets` to margins [posts, 1]."""
    tfidf, svm = _fit_svm(_presence(train, options), train, seed, options)
    buckets = graph.input("buckets", np.int64, ["posts", "count"])

    def total(table: np.ndarray) -> str:
        step = np.abs(table).max() / 127 or 1.0
        levels = np.append(table / step, 0).round().astype(np.int8)  # Padding picks the last.
        picked = graph.to_float(graph.op("Gather", levels, buckets))
        return graph.op("Mul", graph.op("ReduceSum", picked, [1]), step)

    length = graph.op("Sqrt", graph.op("Add", total(tfidf.idf_**2), 1e-9))
    margin = graph.op("Div", total(svm.coef_[0] * tfidf.idf_), length)
    return graph.op("Add", margin, svm.intercept_)
