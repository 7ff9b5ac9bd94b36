import csv

import numpy as np
import pytest
import torch

from baitwatch.classify.stage import classify
from baitwatch.training.options import read_options
from recipes.codebook import build, training_data
from recipes.codebook.codes import OUTPUTS, Grade, Headline, targets_of, text_digest
from recipes.codebook.int8_linear import Int8Linear
from recipes.codebook.lessons import with_lessons
from recipes.codebook.network import OUTLINE
from recipes.codebook.targets import doubtful_targets
from recipes.codebook.variants import VARIANTS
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


def test_variants_are_new_uncoded_headlines_and_never_a_dev_row(corpora):
    dev = DEV[0].text
    # Dropping the last clause of this one would give a dev row.
    rows = [(f"{dev}. Here is number {n}", "T", "es") for n in range(40)]
    write(corpora / "headlines" / "es.csv", "text code lang", rows)
    train = training_data.read_material(corpora).train
    variants = [row for row in train if row.source == VARIANTS]
    assert {row.lang for row in variants} == {"en", "es"}
    assert not any(row.code for row in variants)
    assert f"{dev}." not in {row.text for row in train}


def test_a_toss_up_is_partly_believed_and_clickbait_teaches_no_form():
    targets = targets_of(Headline(text="x", lang="en", source="test", code="ET?"))
    assert targets[:6] == pytest.approx([0.7, 0.85, 0, 1, 0, 0])
    assert np.isnan(targets[6:]).all()


def test_a_grade_softens_the_code_and_adds_what_the_code_left_unsaid():
    targets = targets_of(
        Headline(text="x", lang="en", source="test", code="X", grade=Grade("T", 6))
    )
    assert targets[:10] == pytest.approx([0.4, 1, 0, 0, 0, 0, 0, 1, 0, 0])


def test_a_grade_codes_an_uncoded_headline_and_leaves_a_coded_one_its_code(corpora):
    write(corpora / "headlines" / "de.csv", "text code lang", [("Das ist der Grund", "", "de")])
    texts = ["Das ist der Grund", TRAIN[1].text]
    rows = [(text_digest(text), "A", 5) for text in texts]
    write(training_data.DATA / "grades" / "de.csv", "digest code grade", rows)
    train = training_data.read_material(corpora).train
    graded = {row.text: row.code for row in train if row.grade == Grade("A", 5)}
    assert graded == {texts[0]: "A", texts[1]: coded(texts[1])[0]}


def test_an_uncoded_headline_is_learnt_only_from_a_lesson():
    rows = [Headline(text=text, lang="en", source="test") for text in ("taught", "untaught")]
    lessons = {
        "digests": np.array([text_digest("taught")]),
        "outputs": np.zeros((1, OUTPUTS), np.float32),
        "outlines": np.ones((1, OUTLINE), np.float32),
    }
    targets = with_lessons(doubtful_targets(rows, np.zeros(2)), lessons)
    assert targets.worth.tolist() == [1, 0]
    assert targets.chances[0, 0] == 0.5


@pytest.mark.skipif(not torch.cpu._is_avx2_supported(), reason="the int8 operators are x86's")
def test_an_int8_layer_gives_nearly_the_float_layers_outputs_and_gradients():
    torch.manual_seed(0)
    layer, pull = torch.nn.Linear(64, 48), torch.randn(3, 5, 48)
    inputs = torch.randn(3, 5, 64)
    inputs[..., 0] *= 50  # Encoders have a few such inputs.
    inputs.requires_grad_()
    rounded = Int8Linear(layer, inputs.detach().abs().amax((0, 1)))

    def results(module):
        outputs = module(inputs)
        return outputs, *torch.autograd.grad(outputs, inputs, pull)

    for got, wanted in zip(results(rounded), results(layer), strict=True):
        assert (got - wanted).norm() < 0.03 * wanted.norm()


def test_the_whole_build_learns_labels_reasons_and_phrases(corpora, pretrained, tmp_path):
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
            "stage": stage | {"rows": 3000},
            "lessons": 300,
        },
        "doubtful": stage | {"rows": 500, "undone": 0.25},
        "taught": stage | {"rows": 2000},
        "serving": {"vector_layer": 1},
    }
    options = read_options(build.Options, options, "the test")
    model = build.build(corpora, tmp_path / "out", tmp_path / "work", options)
    verdicts = classify(posts("the secret road", "a shocking winter", "council road"), model)
    assert [(v.reasons[:1], v.phrase) for v in verdicts] == [
        (("teasing",), "secret"),
        (("exaggeration",), "shocking"),
        ((), None),
    ]
    assert len(np.load(tmp_path / "work" / "lessons.npz")["digests"]) == 300
