"""Writes the trained network and the n-gram SVM as one int8 ONNX graph.

The graph takes a batch from exit to exit, and a headline leaves at the first that finds it plain.
Between exits the headlines pass the layers one by one, so that each has int8 scales of its own.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from baitwatch.classify.graphs import FORMS, LOGIT, REASONS
from baitwatch.classify.manifest import PADDING
from baitwatch.records import Form
from baitwatch.training.neural.bert_graph import BertWriter
from baitwatch.training.onnx_graphs import GraphBuilder
from recipes.codebook.codes import GAP, OUTPUTS
from recipes.codebook.exits import Doubt
from recipes.codebook.fitting import HEADLINE
from recipes.codebook.network import CodebookNetwork, EarlyExit, Exit

_TO_THE_END = np.iinfo(np.int32).max


def encode_network(
    network: CodebookNetwork,
    writer: BertWriter,
    margins: str,
    doubts: Sequence[Doubt],
    vector_layer: int,
) -> bytes:
    """`margins` [posts, 1] are in the writer's graph already, and are added to every logit."""
    graph, encoder = writer.graph, network.encoder
    op, width = graph.op, encoder.config.hidden_size
    ids = graph.input("ids", np.int64, ["posts", "length"])
    thorough, wanted = (graph.input(name, np.bool_, []) for name in ("thorough", "vector_wanted"))
    lengths = op("ReduceSum", graph.to_integer(op("Not", op("Equal", ids, PADDING))), [1])
    posts, longest = op("Shape", ids, end=1), op("Shape", ids, start=1)

    def passage(turn: str, start: int, stop: int, exit: Exit | EarlyExit) -> list[str]:
        """One headline's states, their mean, and the exit's outputs and marks."""
        length = op("Gather", lengths, op("Gather", places, turn))
        own = op("Gather", carried, op("Unsqueeze", turn, [0]))
        own = op("Slice", own, [0], length, [1])
        if carried == ids:
            own = writer.embed(encoder.embeddings, own, HEADLINE.max_length)
        own = writer.layers(encoder.encoder.layer[start:stop], own)
        states, mean = op("Squeeze", own, [0]), writer.mean(own)
        outputs, marks = _read(writer, exit, states, mean)
        padding = op("Concat", [0, 0], op("Sub", longest, length), [0], axis=0)
        answer = op("Concat", outputs, op("Transpose", op("Pad", marks, padding)), axis=1)
        return [op("Pad", states, padding), mean, answer]

    def spread(stack: str, size: list[int] | str) -> str:
        """A row to every post, from those that the last passage gave. The others' are 0."""
        table = op("ConstantOfShape", op("Concat", posts, size, axis=0))
        rows = op("Reshape", stack, op("Concat", [-1], size, axis=0))
        return op("ScatterND", table, op("Unsqueeze", places, [1]), rows)

    def columns(start: int, stop: int) -> str:
        return op("Slice", answers, [start], [stop], [1])

    places = op("Range", 0, op("Squeeze", posts), 1)  # Of the headlines that are still going.
    carried, answers, settled = ids, op("Identity", 0.0), op("Identity", False)
    depths = [0, *network.exit_layers, len(encoder.encoder.layer)]
    exits = [*network.head[1:], network.head[0]]
    for (start, stop), exit, doubt in zip(pairwise(depths), exits, [*doubts, None], strict=True):
        count = op("Squeeze", op("Shape", places))
        states, means, new = graph.repeat(
            count, partial(passage, start=start, stop=stop, exit=exit)
        )
        answers = op("Where", settled, answers, spread(new, op("Add", longest, OUTPUTS)))
        logits = op("Add", columns(LOGIT, LOGIT + 1), margins)
        if stop == vector_layer:
            vectors = spread(means, [width])
        if doubt:
            plain = _is_plain(graph, logits, columns(FORMS.start, FORMS.stop), doubt)
            settled = op("Or", settled, op("And", plain, op("Not", thorough)))
            going = op("Not", op("Gather", op("Squeeze", settled, [1]), places))
            going = op("Or", going, wanted) if stop < vector_layer else going
            places, carried = (op("Compress", table, going, axis=0) for table in (places, states))
    return graph.encode(
        logit=logits,
        reasons=columns(REASONS.start, REASONS.stop),
        forms=columns(FORMS.start, FORMS.stop),
        gap=columns(GAP, OUTPUTS),
        marks=columns(OUTPUTS, _TO_THE_END),
        vector=op("Concat", vectors, columns(LOGIT + 1, OUTPUTS), axis=1),
    )


def _read(writer: BertWriter, exit: Exit | EarlyExit, states: str, mean: str) -> tuple[str, str]:
    """The exit's outputs [1, OUTPUTS] and marks [tokens, 1]."""
    op = writer.graph.op
    if isinstance(exit, EarlyExit):
        states = op("Relu", writer.linear(states, exit.cues))
        mean = op("Concat", op("ReduceMean", states, [0]), op("ReduceMax", states, [0]), axis=1)
    return writer.linear(mean, exit.outputs), writer.linear(states, exit.marks)


def _is_plain(graph: GraphBuilder, logits: str, forms: str, doubt: Doubt) -> str:
    op, tolerance = graph.op, doubt.tolerance
    chances = op("Softmax", forms)
    clear = op("Greater", op("ReduceMax", chances, [1]), tolerance.form_chance)
    not_news = op("Gather", chances, [list(Form).index(Form.NOT_NEWS)], axis=1)
    is_story = op("Less", not_news, tolerance.not_news_chance)
    return op("And", op("Less", logits, doubt.low), op("And", clear, is_story))
