import csv

import numpy as np
import pytest

from baitwatch.classify.stage import classify
from baitwatch.training.options import read_options
from recipes.codebook import build, training_data
from recipes.codebook.codes import Headline, targets_of, text_digest
from tests.classify.models import posts
from tests.neural.tiny import BAIT, headlines

REASON_OF = dict(zip(BAIT, "TETE", strict=True))
TRAIN, DEV = headlines(400, 0), headlines(60, 1)


def write(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def coded(text):
    for word, code in REASON_OF.items():
        if word in text:
            return code, text.index(word), text.index(word) + len(word)
    return "-", "", ""


@pytest.fixture
def corpora(tmp_path, monkeypatch):
    folder, data = tmp_path / "corpora", tmp_path / "data"
    texts = [row.text for row in TRAIN + DEV]
    write(folder / "headlines" / "en.csv", "text code lang", [(text, "", "en") for text in texts])
    write(folder / "load.csv", "text", [(TRAIN[0].text.title(),)])
    for seed, name in enumerate(training_data.PEOPLES, 2):
        rows = [(row.text, row.label, "en") for row in headlines(10, seed)]
        write(folder / name / "train.csv", "text label lang", rows)
    for name in training_data.TEXT_ONLY:
        write(folder / name, "text", [])
    rows = [(text_digest(text), *coded(text)) for text in texts]
    write(data / "codes" / "en.csv", "digest code start end", rows)
    write(data / "second-pass.csv", "digest code", [(rows[-1][0], "-"), *rows[-60:-1]])
    monkeypatch.setattr(training_data, "DATA", data)
    monkeypatch.setattr(training_data, "GAP_DATA", data)
    return folder


def test_dev_rows_and_the_benchmarks_headlines_are_never_learnt(corpora):
    material = training_data.read_material(corpora)
    learnt = {row.text for row in material.train}
    assert TRAIN[1].text in learnt
    assert learnt.isdisjoint(row.text for row in [TRAIN[0], *DEV])
    assert len(material.agreed_dev()) == len(material.dev) - 1


def test_a_toss_up_is_partly_believed_and_clickbait_teaches_no_form():
    targets = targets_of(Headline(text="x", lang="en", source="test", code="ET?"))
    assert targets[:6] == pytest.approx([0.7, 0.85, 0, 1, 0, 0])
    assert np.isnan(targets[6:]).all()


@pytest.mark.parametrize("taught", [False, True])
def test_the_whole_build_learns_labels_reasons_and_phrases(corpora, pretrained, tmp_path, taught):
    stage = {"learning_rate": 0.003, "batch_size": 16, "rounds": 2}
    options = {
        "encoder": pretrained("bert", max_position_embeddings=100),
        "layers": 2,
        "exit_layers": [0, 1],
        "people": stage | {"rows": 40},
        "codes": stage | {"rows": 4000},
        "teacher": {
            "encoder": pretrained("bert", max_position_embeddings=100),
            "layers": 2,
            "fixed_layers": 1,
            "real": stage | {"rows": 2000},
            "all": stage | {"rows": 1000},
            "lessons": 300,
        },
        "doubtful": stage | {"rows": 2000, "undone": 0.25},
        "serving": {"vector_layer": 1},
    }
    if not taught:
        del options["teacher"]
    options = read_options(build.Options, options, "the test")
    model = build.build(corpora, tmp_path / "out", tmp_path / "work", options)
    verdicts = classify(posts("the secret road", "a shocking winter", "council road"), model)
    assert [(v.reasons[:1], v.phrase) for v in verdicts] == [
        (("teasing",), "secret"),
        (("exaggeration",), "shocking"),
        ((), None),
    ]
    assert (tmp_path / "work" / "lessons.npz").exists() == taught
