"""One ONNX graph of a model, and how it is fed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from baitwatch.classify import inputs
from baitwatch.classify.manifest import Graph, Input, Ngrams, Numbers, Text, Tokens
from baitwatch.errors import ModelError
from baitwatch.records import EnrichedPost

Rows = NDArray[np.float32]
# A forest's probability can be exactly 0 or 1, which has no logit.
_LEAST_PROBABILITY = 1e-6
_FATAL_ONLY = 4


def open_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # A headline is too small to share among threads; the model gives each thread its own posts.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would plan memory anew for every length of text.
    options.log_severity_level = _FATAL_ONLY
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class LoadedGraph:
    def __init__(self, graph: Graph, folder: Path) -> None:
        self.graph = graph
        self._path = folder / graph.file
        self._outputs = [graph.output, *filter(None, [graph.vector])]
        # Int8 graphs take their scales from all that they are given. Alone, a post has its own.
        self._one_by_one = any(isinstance(p, Tokens | Ngrams) for p in graph.inputs.values())
        try:
            self._session = open_session(self._path)
            self._tokenizers = {
                part: inputs.limited(Tokenizer.from_file(str(folder / part.tokenizer)), part)
                for part in graph.inputs.values()
                if isinstance(part, Tokens)
            }
        except Exception as error:  # Neither library has a base class for its errors.
            raise ModelError(f"cannot load {self._path} or its tokenizer: {error}") from None

    def run(self, posts: Sequence[EnrichedPost], base: Rows | None = None) -> Rows:
        """A row to each post: its logit, then its vector if the graph has one."""
        feeds = {name: self._values(part, posts, base) for name, part in self.graph.inputs.items()}
        if self._one_by_one:
            results = [
                self._call({name: _one(values, row) for name, values in feeds.items()})
                for row in range(len(posts))
            ]
            outputs = [np.stack(column) for column in zip(*results, strict=True)]
        else:
            outputs = self._call(feeds)
        try:
            score, *vector = (np.asarray(o, np.float64).reshape(len(posts), -1) for o in outputs)
        except (TypeError, ValueError):
            raise ModelError(f"{self._path} must give a row of numbers to each post") from None
        logit = score[:, -1:]
        if self.graph.output_is == "probability":
            probability = logit.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
            logit = np.log(probability / (1 - probability))
        return np.hstack([logit, *vector]).astype(np.float32)

    def _values(self, part: Input, posts: Sequence[EnrichedPost], base: Rows | None) -> Any:
        if isinstance(part, Text):
            return np.array(inputs.texts_of(part, posts), object).reshape(-1, 1)
        if isinstance(part, Numbers):
            return inputs.numbers_of(part, posts)
        if isinstance(part, Tokens):
            rows = inputs.token_ids_of(part, self._tokenizers[part], posts)
            return [np.array([ids], np.int64) for ids in rows]
        return inputs.ngrams_of(part, posts) if isinstance(part, Ngrams) else base

    def _call(self, feeds: dict[str, Any]) -> list[Any]:
        try:
            outputs: list[Any] = self._session.run(self._outputs, feeds)
        except Exception as error:
            raise ModelError(f"{self._path} does not fit its manifest: {error}") from None
        return outputs


def _one(values: Any, row: int) -> Any:
    return values[row] if isinstance(values, list) else values[row : row + 1]
