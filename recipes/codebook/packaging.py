"""Turns the trained network into the served model: int8, calibrated, and with its credits."""

from collections import Counter
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from tokenizers import Tokenizer

from baitwatch.classify.graphs import LOGIT, LoadedGraph
from baitwatch.classify.manifest import Corpus, Graph, Ngrams, Switch, VectorWanted
from baitwatch.training.corpus.examples import Example, as_posts
from baitwatch.training.neural.bert_graph import BertWriter, input_peaks
from baitwatch.training.recipes import ngram
from recipes.codebook.codes import Headline
from recipes.codebook.exits import Tolerance, doubts_of
from recipes.codebook.fitting import HEADLINE, rows_of, sample_of
from recipes.codebook.graph import encode_network
from recipes.codebook.network import CodebookNetwork
from recipes.codebook.targets import is_invented
from recipes.codebook.training_data import LICENCES, OUTLETS, SHOUTED, Material

_NGRAMS = Ngrams(bits=19)
NETWORK = Graph(
    file="codebook.onnx",
    inputs={
        "ids": replace(HEADLINE, tokenizer="codebook-tokenizer.json"),
        "buckets": _NGRAMS,
        "thorough": Switch(),
        "vector_wanted": VectorWanted(),
    },
    batched=True,
    vector="vector",
    reasons="reasons",
    forms="forms",
    marks="marks",
)
_INVENTED_WEIGHT = 0.3  # In the SVM, which would learn their writer's pet words.


class Serving(Struct, frozen=True):
    ngram_weight: float = 1.0
    vector_layer: int = 4  # One of the exits' layers. A retrain learns from its mean state.
    exits: Tolerance = Tolerance()


def write_network(
    network: CodebookNetwork,
    tokenizer: Tokenizer,
    material: Material,
    folder: Path,
    serving: Serving,
) -> None:
    sample = sample_of(material.train, tokenizer)
    writer = BertWriter(network.encoder.config, input_peaks(network, sample))
    graph, path = writer.graph, folder / NETWORK.file
    # A linear SVM remembers rare cue words, which the network's frozen embeddings cannot.
    coded = [row for row in material.train if row.code and row.source != SHOUTED]
    weighted = [
        replace(example, weight=_INVENTED_WEIGHT) if is_invented(row) else example
        for row, example in zip(coded, as_examples(coded), strict=True)
    ]
    margins = ngram.write_margins(graph, weighted, 0, ngram.Options(bits=_NGRAMS.bits))
    margins = graph.op("Mul", margins, serving.ngram_weight)
    path.write_bytes(graph.encode(logit=margins))
    svm = LoadedGraph(Graph(file=path.name, inputs={"buckets": _NGRAMS}, batched=True), folder)
    dev = as_examples(material.dev)
    logits = network.logits(rows_of(material.dev, tokenizer))[..., LOGIT]
    logits = logits + svm.run(as_posts(dev))[:, [LOGIT]].astype(float)
    share = float(np.mean([row.label == 1 for row in dev]))
    doubts = doubts_of(logits[:, 0], logits[:, 1:], share, serving.exits)
    path.write_bytes(encode_network(network, writer, margins, doubts, serving.vector_layer))
    tokenizer.save(str(folder / NETWORK.token_parts()[0].tokenizer), pretty=False)


def credits(material: Material) -> list[Corpus]:
    counts = Counter(row.source for row in material.train)
    return [
        Corpus(name=source, rows=rows, licence=LICENCES.get(source, OUTLETS))
        for source, rows in sorted(counts.items())
    ]


def as_examples(headlines: list[Headline]) -> list[Example]:
    return [Example(text=h.text, lang=h.lang, label=int(bool(h.reasons))) for h in headlines]
