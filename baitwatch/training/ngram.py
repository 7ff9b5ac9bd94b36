"""The `ngram` recipe: a linear SVM on hashed word and character n-grams, in any language."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from baitwatch.classify.inputs import ngrams_of
from baitwatch.classify.manifest import Graph, Ngrams
from baitwatch.training.examples import Example, as_posts
from baitwatch.training.manifests import finish_model
from baitwatch.training.onnx_graphs import GraphBuilder

_CHUNK_ROWS = 5000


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
    finish_model(out, "ngram", [fit_graph(train, out, seed, options)], train, dev, options=options)


def fit_graph(train: Sequence[Example], out: Path, seed: int, options: Options) -> Graph:
    part = Ngrams(bits=options.bits)
    posts = as_posts(train)
    rows = [
        buckets
        for start in range(0, len(posts), _CHUNK_ROWS)
        for buckets in ngrams_of(part, posts[start : start + _CHUNK_ROWS])
    ]
    ends = np.cumsum([0, *map(len, rows)])
    present = csr_matrix(
        (np.ones(ends[-1]), np.concatenate(rows), ends), (len(rows), 1 << part.bits)
    )
    tfidf = TfidfTransformer().fit(present)
    svm = LinearSVC(C=options.c, random_state=seed).fit(
        tfidf.transform(present), [row.label for row in train], [row.weight for row in train]
    )

    graph = GraphBuilder()
    buckets = graph.input("buckets", np.int64, ["count"])

    def total(table: np.ndarray) -> str:
        step = np.abs(table).max() / 127 or 1.0
        picked = graph.op("Gather", (table / step).round().astype(np.int8), buckets)
        return graph.op("Mul", graph.op("ReduceSum", graph.to_float(picked)), step)

    length = graph.op("Sqrt", graph.op("Add", total(tfidf.idf_**2), 1e-9))
    margin = graph.op("Div", total(svm.coef_[0] * tfidf.idf_), length)
    (out / "ngrams.onnx").write_bytes(graph.encode(logit=graph.op("Add", margin, svm.intercept_)))
    return Graph(file="ngrams.onnx", inputs={"buckets": part})
