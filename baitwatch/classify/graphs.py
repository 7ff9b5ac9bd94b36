"""One ONNX graph of a model, and how it is fed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from baitwatch.classify import inputs
from baitwatch.classify.manifest import (
    PADDING,
    Graph,
    Input,
    Ngrams,
    Numbers,
    Switch,
    Text,
    Tokens,
    VectorWanted,
)
from baitwatch.classify.phrases import marked_span
from baitwatch.errors import ModelError
from baitwatch.records import EnrichedPost, Form, Reason

Rows = NDArray[np.float32]
# The columns of the rows that graphs give.
LOGIT = 0
REASONS = slice(1, 1 + len(Reason))
FORMS = slice(REASONS.stop, REASONS.stop + len(Form))
PHRASE = slice(FORMS.stop, FORMS.stop + 2)  # Its start and end in the headline.
VECTOR = slice(PHRASE.stop, None)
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
        # Int8 graphs take their scales from all that they are given. Alone, a post has its own.
        self._one_by_one = not graph.batched and any(
            isinstance(part, Tokens | Ngrams) for part in graph.inputs.values()
        )
        try:
            self._session = open_session(self._path)
            self._tokenizers = {
                part: inputs.limited(Tokenizer.from_file(str(folder / part.tokenizer)), part)
                for part in graph.token_parts()
            }
        except Exception as error:  # Neither library has a base class for its errors.
            raise ModelError(f"cannot load {self._path} or its tokenizer: {error}") from None

    def run(
        self, posts: Sequence[EnrichedPost], base: Rows | None = None, with_vector: bool = True
    ) -> Rows:
        """A row to each post, in the columns above. What the graph does not give is 0."""
        graph = self.graph
        vector = graph.vector if with_vector else None
        names = [graph.output, *filter(None, (vector, graph.reasons, graph.forms, graph.marks))]
        encodings = {
            part: inputs.encodings_of(part, tokenizer, posts)
            for part, tokenizer in self._tokenizers.items()
        }
        feeds = {
            name: _values(part, posts, encodings, base, with_vector)
            for name, part in graph.inputs.items()
        }
        if self._one_by_one:
            results = [
                self._call(names, {name: _one(values, row) for name, values in feeds.items()})
                for row in range(len(posts))
            ]
            outputs = dict(zip(names, zip(*results, strict=True), strict=True))
        else:
            tables = {name: _all(values) for name, values in feeds.items()}
            outputs = dict(zip(names, self._call(names, tables), strict=True))

        def table(name: str) -> NDArray[np.float64]:
            return np.asarray(outputs[name], np.float64).reshape(len(posts), -1)

        rows = np.zeros((len(posts), VECTOR.start))
        try:
            rows[:, LOGIT] = self._logits(table(graph.output)[:, -1])
            for name, columns in ((graph.reasons, REASONS), (graph.forms, FORMS)):
                if name:
                    rows[:, columns] = table(name)
            if graph.marks:
                tokens = encodings[graph.token_parts()[0]]
                rows[:, PHRASE] = list(map(marked_span, outputs[graph.marks], tokens))
            if vector:
                rows = np.hstack([rows, table(vector)])
        except (TypeError, ValueError):
            raise ModelError(f"{self._path} must give a row of numbers to each post") from None
        return rows.astype(np.float32)

    def _logits(self, output: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.graph.output_is == "logit":
            return output
        probability = output.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.asarray(np.log(probability / (1 - probability)))

    def _call(self, names: list[str], feeds: dict[str, Any]) -> list[Any]:
        try:
            outputs: list[Any] = self._session.run(names, feeds)
        except Exception as error:
            raise ModelError(f"{self._path} does not fit its manifest: {error}") from None
        return outputs


def _values(
    part: Input,
    posts: Sequence[EnrichedPost],
    encodings: Mapping[Tokens, list[Encoding]],
    base: Rows | None,
    with_vector: bool,
) -> Any:
    if isinstance(part, Switch | VectorWanted):
        return np.array(part.on if isinstance(part, Switch) else with_vector)
    if isinstance(part, Text):
        return np.array(inputs.texts_of(part, posts), object).reshape(-1, 1)
    if isinstance(part, Numbers):
        return inputs.numbers_of(part, posts)
    if isinstance(part, Tokens):
        return [np.array([encoding.ids], np.int64) for encoding in encodings[part]]
    return inputs.ngrams_of(part, posts) if isinstance(part, Ngrams) else base


def _one(values: Any, row: int) -> Any:
    if isinstance(values, list):
        return values[row]
    return values[row : row + 1] if values.ndim else values


def _all(values: Any) -> Any:
    if not isinstance(values, list):
        return values
    sizes = np.array([row.size for row in values])
    table = np.full((len(values), sizes.max()), PADDING)
    table[np.arange(sizes.max()) < sizes[:, None]] = np.concatenate(values, axis=None)
    return table
