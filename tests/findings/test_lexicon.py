"""What is known of single words, and where it is read from."""

import tracemalloc
from itertools import islice

import numpy as np
import onnx

from baitwatch.classify.manifest import read_manifest
from baitwatch.classify.model import BUNDLED, BUNDLED_MANIFESTS
from baitwatch.findings import lexicon
from baitwatch.findings.lexicon import KINDS, Lexicon
from baitwatch.findings.weights import initializers


def test_embeddings_are_read_as_onnx_reads_them():
    path = BUNDLED / read_manifest(BUNDLED, BUNDLED_MANIFESTS["gap"]).graphs[0].file
    expected = map(onnx.numpy_helper.to_array, onnx.load_model(path).graph.initializer[:2])
    for ours, theirs in zip(islice(initializers(path), 2), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_a_word_is_the_same_whatever_came_before_or_beside_it(monkeypatch):
    monkeypatch.setattr(lexicon, "REMEMBERED_BYTES", 2_500)
    known, words = Lexicon(), ["\ufe0f", "tuesday", "2024", "harbourmasters"]
    first = known.look_up(words)
    assert first.is_year.tolist() == [0, 0, 1, 0]
    assert list(KINDS)[first.kinds[1].argmax()] == "date"
    for others in (["ferry"], ["quay", "pier"]):  # Remembered, and then forgotten.
        again = known.look_up([*words[::-1], *others])
        assert again.stems[3::-1] == first.stems
        for ours, theirs in zip(again[1:], first[1:], strict=True):
            np.testing.assert_allclose(ours[3::-1], theirs, atol=1e-5)


def test_long_words_do_not_outgrow_the_room(monkeypatch):
    monkeypatch.setattr(lexicon, "REMEMBERED_BYTES", 100_000)
    known = Lexicon()
    tracemalloc.start()
    for number in range(100):
        known.look_up([f"{number}{'90817' * 100}"])
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 200_000
