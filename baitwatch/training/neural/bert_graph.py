"""Writes a BERT or RoBERTa network straight to ONNX, in ONNX Runtime's fused operators.

It takes a moment where tracing takes a minute, and the graph has few nodes, which
matters when each call holds one headline.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from baitwatch.training.neural.early_exit import EarlyExit
from baitwatch.training.neural.network import Network, Rows
from baitwatch.training.onnx_graphs import RUNTIME_DOMAIN, GraphBuilder

_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")
# Processors without VNNI add products in 16 bits, which full 8-bit weights would overflow.
WEIGHT_LEVELS = 63
_FULL_LEVELS = 127
_SMOOTHING = 0.65
# In wide encoders, one scale for all the activations loses too much. A scale for each block of
# them takes 1.6 times as long.
_WIDE = 768
BLOCK = 128
INT8_ARITHMETIC = 4


def is_bert(network: Network) -> bool:
    config = network.encoder.config
    return config.model_type in _FAMILIES and config.hidden_act == "gelu" and not network.decoder


def encode_bert(network: Network, max_length: int, sample: Rows | None) -> bytes:
    """With a `sample` of rows to learn the activations' ranges from, the graph is in int8."""
    writer = BertWriter(network.encoder.config, input_peaks(network, sample) if sample else {})
    graph = writer.graph
    states = writer.embed(
        network.encoder.embeddings, graph.input("ids", np.int64, [1, "length"]), max_length
    )
    layers = network.encoder.encoder.layer
    if isinstance(network, EarlyExit):
        return _with_exit(network, writer, writer.layers(layers[: network.exit_layer], states))
    joined = vector = writer.mean(writer.layers(layers, states))
    if network.has_style:
        style = graph.input("style", np.float32, [1, len(network.style_centre)])
        centred = graph.op("Sub", style, _array(network.style_centre))
        scaled = graph.op("Div", centred, _array(network.style_spread))
        known = graph.op("Where", graph.op("IsNaN", scaled), 0.0, scaled)
        joined = graph.op("Concat", vector, known, axis=1)
    return graph.encode(logit=writer.linear(joined, network.head), vector=vector)


def _with_exit(network: EarlyExit, writer: "BertWriter", states: str) -> bytes:
    graph, mean = writer.graph, writer.mean(states)
    early, (low, high) = writer.linear(mean, network.exit_head), network.doubt

    def late() -> str:
        last = writer.layers(network.encoder.encoder.layer[network.exit_layer :], states)
        return writer.linear(writer.mean(last), network.head)

    in_doubt = graph.op("And", graph.op("Greater", early, low), graph.op("Less", early, high))
    vector = writer.linear(mean, network.exit_projection)
    return graph.encode(logit=graph.choose(in_doubt, late, early), vector=vector)


def input_peaks(network: Any, sample: Rows) -> dict[Any, torch.Tensor]:
    """For each linear layer, the largest value that each of its inputs takes."""
    peaks: dict[Any, torch.Tensor] = {}

    def note(layer: Any, inputs: tuple[torch.Tensor]) -> None:
        peak = inputs[0].abs().flatten(0, -2).amax(0).float()
        peaks[layer] = peak.maximum(peaks.get(layer, peak))

    layers = [layer for layer in network.modules() if isinstance(layer, torch.nn.Linear)]
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    network.logits(sample)
    for hook in hooks:
        hook.remove()
    return peaks


class BertWriter:
    def __init__(self, config: Any, peaks: dict[Any, torch.Tensor]) -> None:
        self.graph, self._config, self._peaks = GraphBuilder(), config, peaks

    def embed(self, embeddings: Any, ids: str, max_length: int) -> str:
        graph = self.graph
        table = _array(embeddings.word_embeddings.weight)
        if self._peaks:
            levels, steps = quantised(table, _FULL_LEVELS)
            picked = graph.to_float(graph.op("Gather", levels, ids))
            words = graph.op("Mul", picked, graph.op("Gather", steps, ids))
        else:
            words = graph.op("Gather", table, ids)
        # RoBERTa counts positions from just after its padding index.
        first = 0 if self._config.model_type == "bert" else self._config.pad_token_id + 1
        positions = _array(embeddings.position_embeddings.weight)[None, first : first + max_length]
        positions = positions + _array(embeddings.token_type_embeddings.weight)[0]
        used = graph.op("Slice", positions, [0], graph.op("Shape", ids, start=1), [1])
        return self._add_and_normalise(words, used, embeddings.LayerNorm)

    def layers(self, layers: Any, states: str) -> str:
        for layer in layers:
            states = self._layer(layer, states)
        return states

    def mean(self, states: str) -> str:
        return self.graph.op("ReduceMean", states, [1], keepdims=0)

    def linear(self, vector: str, layer: Any) -> str:
        return self.graph.op("Gemm", vector, _array(layer.weight).T, _array(layer.bias))

    def _layer(self, layer: Any, states: str) -> str:
        own = layer.attention.self
        attended = self.graph.op(
            "MultiHeadAttention",
            *self.graph.split(self._dense(states, own.query, own.key, own.value), 3),
            num_heads=self._config.num_attention_heads,
            domain=RUNTIME_DOMAIN,
        )
        mixed = self._dense(attended, layer.attention.output.dense)
        states = self._add_and_normalise(mixed, states, layer.attention.output.LayerNorm)
        wide = self._dense(states, layer.intermediate.dense)
        narrow = self._dense(self.graph.op("Gelu", wide, domain=RUNTIME_DOMAIN), layer.output.dense)
        return self._add_and_normalise(narrow, states, layer.output.LayerNorm)

    def _dense(self, states: str, *layers: Any) -> str:
        weight = np.concatenate([_array(layer.weight) for layer in layers])
        bias = np.concatenate([_array(layer.bias) for layer in layers])
        if not self._peaks:
            return self.graph.op("Add", self.graph.op("MatMul", states, weight.T), bias)
        # A few inputs are far larger than the rest, and would take all of the 256 levels. As in
        # SmoothQuant (Xiao et al. 2023), part of their size is moved into the weights.
        peak = _array(self._peaks[layers[0]]).clip(1e-3)
        shift = peak**_SMOOTHING / np.abs(weight).max(axis=0).clip(1e-3) ** (1 - _SMOOTHING)
        states, weight = self.graph.op("Mul", states, 1 / shift), weight * shift
        if self._config.hidden_size >= _WIDE and weight.shape[1] % BLOCK == 0:
            return self._blockwise_product(states, weight, bias)
        levels, steps = quantised(weight, WEIGHT_LEVELS)
        operands = (states, levels.T, steps[:, 0], "", bias)
        return self.graph.op("DynamicQuantizeMatMul", *operands, domain=RUNTIME_DOMAIN)

    def _blockwise_product(self, states: str, weight: NDArray[Any], bias: NDArray[Any]) -> str:
        outputs, inputs = weight.shape
        levels, steps = quantised(weight.reshape(-1, BLOCK), _FULL_LEVELS)
        unsigned = (levels.view(np.uint8) ^ 128).reshape(outputs, -1, BLOCK)
        return self.graph.op(
            "MatMulNBits",
            *(states, unsigned, steps.ravel(), "", "", bias),
            K=inputs,
            N=outputs,
            bits=8,
            block_size=BLOCK,
            accuracy_level=INT8_ARITHMETIC,
            domain=RUNTIME_DOMAIN,
        )

    def _add_and_normalise(self, states: str, skipped: str, norm: Any) -> str:
        total = self.graph.op("Add", states, skipped)
        return self.graph.op(
            "LayerNormalization", total, _array(norm.weight), _array(norm.bias), epsilon=norm.eps
        )


def _array(tensor: torch.Tensor) -> NDArray[np.float32]:
    return np.asarray(tensor.detach().float().cpu())


def quantised(rows: NDArray[np.float32], levels: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Whole numbers, and for each row the step that they count in."""
    steps = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-12) / levels
    return (rows / steps).round().astype(np.int8), steps
