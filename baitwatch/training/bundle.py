"""Builds the bundled model: python -m baitwatch.training.bundle CORPORA

Large teachers learn the labels; a small student learns their scores on a million texts; and the
n-gram SVM, whose errors differ, is joined to it. It wants a GPU.
"""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import msgspec
import numpy as np
import torch
import typer
from msgspec import Struct
from msgspec.structs import replace
from scipy.special import expit, logit
from transformers import PreTrainedTokenizerFast

from baitwatch.classify.manifest import Corpus, Graph, Manifest
from baitwatch.classify.model import BUNDLED, Model, write_files
from baitwatch.errors import BaitwatchError
from baitwatch.training import ngram
from baitwatch.training.manifests import write_calibrated
from baitwatch.training.neural import pretrained, vocabulary
from baitwatch.training.neural.bundle_data import Material, read_material
from baitwatch.training.neural.bundle_teachers import (
    HEADLINE,
    Teaching,
    TeachingOptions,
    show_progress,
    teach,
)
from baitwatch.training.neural.export import export
from baitwatch.training.neural.fitting import Positive
from baitwatch.training.neural.network import Rows
from baitwatch.training.neural.student import StudentOptions, train_student
from baitwatch.training.options import parse_assignments, read_options

SCRIPTS = ["Arabic", "Hebrew", "Latin"]
# Whose words the vocabulary keeps first.
LANGUAGES = ("ar", "he", "es", "en", "id", "vi", "fr", "pt", "de", "it", "ro", "tr")
_LABEL_SHARE = 0.25

log = logging.getLogger("baitwatch.training.bundle")


class Options(Struct, frozen=True):
    # The two must share a tokenizer.
    teacher_encoder: str = "xlm-r-large"
    student_encoder: str = "minilm"
    vocabulary: Positive = 64_000
    teaching: TeachingOptions = TeachingOptions()
    student: StudentOptions = StudentOptions(epochs=3, batch_size=512, learning_rate=2.5e-4)
    real_repeats: Positive = 3  # How often an epoch shows each real text, and each variant once.
    ngram_weight: float = 0.4


def build(corpora: Path, out: Path, work: Path, options: Options) -> Model:
    material = read_material(corpora)
    teacher_base, student_base = trim_bases(material, work, options)
    teaching = teach(material, teacher_base, work, options.teaching)
    with TemporaryDirectory(dir=work) as scratch:
        folder = Path(scratch)
        student = _student_graph(material, teaching, student_base, folder, options)
        svm = ngram.fit_graph(material.train, folder, 0, ngram.Options())
        variants = len(teaching.rows) - len(material.train) - len(material.unlabelled)
        manifest = Manifest(
            name="bundled",
            recipe="bundle",
            base_model=pretrained.full_name(options.student_encoder),
            options=msgspec.to_builtins(options),
            training_data=[*material.corpora, Corpus(name="variants of these", rows=variants)],
            scripts=SCRIPTS,
            graphs=[student, replace(svm, weight=options.ngram_weight)],
        )
        files = write_calibrated(folder, manifest, material.dev).files()
    out.mkdir(parents=True, exist_ok=True)
    write_files(files, out)
    return Model.load(out)


def trim_bases(material: Material, work: Path, options: Options) -> tuple[Path, Path]:
    """Both pretrained encoders, cut to one lower-case vocabulary."""
    teacher, student = work / "teacher-base", work / "student-base"
    if not student.exists():
        tokenizer, old_ids = vocabulary.trim_tokenizer(
            pretrained.load_tokenizer(options.teacher_encoder),
            [row.text for row in (*material.train, *material.unlabelled)],
            options.vocabulary,
            SCRIPTS,
            LANGUAGES,
        )
        for folder, model in (
            (teacher, pretrained.load_word_filler(options.teacher_encoder)),
            (student, pretrained.load_encoder(options.student_encoder)),
        ):
            vocabulary.trim_embeddings(model, old_ids)
            model.save_pretrained(folder)
            PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return teacher, student


def _student_graph(
    material: Material, teaching: Teaching, base: Path, out: Path, options: Options
) -> Graph:
    torch.manual_seed(0)
    tokenizer, encoder = pretrained.load_tokenizer(str(base)), pretrained.load_encoder(str(base))
    logits, labelled = teaching.logits.copy(), slice(len(material.train))
    targets = np.array([material.target(row) for row in material.train])
    logits[labelled] = logit(_LABEL_SHARE * targets + (1 - _LABEL_SHARE) * expit(logits[labelled]))
    real = np.arange(len(material.train) + len(material.unlabelled))
    shown = np.concatenate([np.tile(real, options.real_repeats - 1), np.arange(len(logits))])
    dev_rows = Rows.of_texts([row.text for row in material.dev], tokenizer, HEADLINE)
    rows, weights = teaching.rows.part(shown), np.ones(len(shown))
    network = train_student(
        encoder, rows, logits[shown], weights, dev_rows, material.dev, options.student, seed=0
    )
    return export(network, tokenizer, HEADLINE, teaching.rows.part(real), out, quantise=True)


def main(
    corpora: Annotated[Path, typer.Argument(help="The folder that holds es-ta1c and the others.")],
    work: Annotated[Path, typer.Option(help="Finished steps are kept here.")] = Path(
        "build/bundle"
    ),
    out: Annotated[
        Path, typer.Option(help="[default: the package's own]", show_default=False)
    ] = BUNDLED,
    changes: Annotated[
        list[str] | None, typer.Option("--set", help="An option, as key=value.")
    ] = None,
) -> None:
    """Build the bundled model."""
    show_progress()
    try:
        options = read_options(Options, parse_assignments(changes or ()), "the bundled model")
        model = build(corpora, out, work, options)
    except (BaitwatchError, OSError) as error:
        raise SystemExit(f"baitwatch: {error}") from None
    for lang, figures in model.manifest.scores.items():
        log.info("dev %s: F1 %.3f, AUC %.3f", lang, figures["f1"], figures["auc"])


if __name__ == "__main__":
    typer.run(main)
