"""Puts a linear head on a model for some languages, and leaves the others exactly as they were."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from baitwatch.classify.manifest import MANIFEST, Base, Graph, Input, Manifest, Numbers
from baitwatch.classify.model import Model
from baitwatch.training.onnx_graphs import GraphBuilder


class LinearHead(Struct, frozen=True, kw_only=True):
    """logit = Model.vectors @ weights + features @ feature_weights + bias."""

    weights: Sequence[float]
    bias: float
    features: Sequence[str] = ()
    feature_weights: Sequence[float] = ()
    fills: Sequence[float] = ()  # What stands for each feature where it is unknown.


def with_heads(
    model: Model, heads: Mapping[str, LinearHead], manifest: Manifest
) -> dict[str, bytes]:
    """The files of a new model. `manifest` is the old one with a new name, thresholds and so on."""
    graphs, files = dict(manifest.heads), model.files()
    for lang, head in heads.items():
        inputs: dict[str, Input] = {"base": Base()}
        if head.features:
            inputs["features"] = Numbers(names=tuple(head.features))
        graphs[lang] = Graph(file=f"head-{lang}.onnx", inputs=inputs)
        files[graphs[lang].file] = _encode(head)
    manifest = replace(manifest, heads=graphs)
    files[MANIFEST] = manifest.encode()
    return {name: files[name] for name in manifest.file_names()}


def _encode(head: LinearHead) -> bytes:
    graph = GraphBuilder()
    values = graph.input("base", np.float32, ["posts", len(head.weights)])
    if head.features:
        features = graph.input("features", np.float32, ["posts", len(head.features)])
        known = graph.op(
            "Where", graph.op("IsNaN", features), np.array(head.fills, float), features
        )
        values = graph.op("Concat", values, known, axis=1)
    weights = np.array([*head.weights, *head.feature_weights], np.float32)[:, None]
    return graph.encode(logit=graph.op("Gemm", values, weights, [float(head.bias)]))
