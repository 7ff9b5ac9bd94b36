"""Builds the default bundled model: python -m recipes.codebook CORPORA

Each step keeps its result in the work folder, and is skipped when that is already there.
"""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
from msgspec import Struct
from tokenizers import Tokenizer

from baitwatch.classify.graphs import LOGIT
from baitwatch.classify.manifest import Manifest
from baitwatch.classify.model import Model, write_files
from baitwatch.records import Definition
from baitwatch.training.checkpoints import keep, read_kept
from baitwatch.training.corpus.seen import write_seen
from baitwatch.training.manifests import write_calibrated
from baitwatch.training.neural import pretrained, vocabulary
from baitwatch.training.neural.fitting import Positive
from recipes.codebook.codes import Headline
from recipes.codebook.fitting import Stage, Targets, fit_once, rows_of
from recipes.codebook.lessons import TeacherOptions, teach, with_lessons
from recipes.codebook.network import CodebookNetwork, load_layers
from recipes.codebook.packaging import (
    NETWORK,
    Serving,
    as_examples,
    credits,
    write_network,
)
from recipes.codebook.targets import coded_targets, doubtful_targets, is_invented, peoples_targets
from recipes.codebook.training_data import Material, read_material
from recipes.codebook.variants import VARIANTS
from recipes.gap.joining import GAP_MANIFEST, finish_gap
from recipes.gap.training_data import read_material as read_gap_material

SCRIPTS = [
    *("Arabic", "Bengali", "Cyrillic", "Devanagari", "Greek", "Han"),
    *("Hangul", "Hebrew", "Hiragana", "Katakana", "Latin", "Thai"),
]
# Whose words the vocabulary keeps first.
LANGUAGES = ("ar", "he", "es", "en", "ru", "hi", "zh", "th", "el", "tr", "uk", "ro")


class Options(Struct, frozen=True):
    encoder: str = "minilm"
    # Each piece adds 388 bytes and each layer 1.8 MB, and the file must stay under 50 MB.
    vocabulary: Positive = 72_000
    layers: Positive = 10
    exit_layers: tuple[int, ...] = (0, 2, 4, 7)
    people: Stage = Stage(rows=26_000, rounds=1, learning_rate=1e-4)
    codes: Stage = Stage(rows=240_000, rounds=8, learning_rate=1.5e-4)
    doubtful: Stage = Stage(rows=198_000, rounds=42, learning_rate=9e-5, batch_size=32, undone=0.25)
    teacher: TeacherOptions = TeacherOptions()
    taught: Stage = Stage(rows=560_000, rounds=14, learning_rate=1.5e-4, batch_size=64, undone=0.15)
    serving: Serving = Serving()


def trained_network(
    material: Material, work: Path, options: Options
) -> tuple[CodebookNetwork, Tokenizer]:
    tokenizer, old_ids = _vocabulary(material, work / "vocabulary.json", options)
    encoder = load_layers(options.encoder, options.layers)
    vocabulary.trim_embeddings(encoder, old_ids)
    # Words that training never meets must stay near those that it does.
    encoder.embeddings.requires_grad_(False)
    network = CodebookNetwork(encoder, options.exit_layers)
    dev, coded = material.agreed_dev(), coded_targets(material.train)

    def doubtful(rows: Sequence[Headline], path: Path) -> Targets:
        if not path.exists():
            np.save(path, network.logits(rows_of(rows, tokenizer))[:, 0, LOGIT])
        return doubtful_targets(rows, np.load(path))

    def taught() -> Targets:
        targets = doubtful(material.train, work / "all-logits.npy")
        return with_lessons(targets, teach(targets, dev, work, options.teacher))

    for name, stage, targets in (
        ("people", options.people, lambda: peoples_targets(material.train)),
        ("codes", options.codes, lambda: coded),
        ("doubtful", options.doubtful, lambda: doubtful(coded.headlines, work / "logits.npy")),
        ("taught", options.taught, taught),
    ):
        fit_once(work / f"{name}.safetensors", network, tokenizer, targets, dev, stage)
    return network, tokenizer


def _vocabulary(material: Material, path: Path, options: Options) -> tuple[Tokenizer, list[int]]:
    kept = read_kept(path, tuple[str, list[int]])
    if kept is None:
        texts = [row.text for row in material.train if not is_invented(row)]
        whole = pretrained.load_tokenizer(options.encoder)
        tokenizer, old_ids = vocabulary.mark_shouting(
            *vocabulary.trim_tokenizer(whole, texts, options.vocabulary, SCRIPTS, LANGUAGES)
        )
        keep(path, kept := (tokenizer.to_str(), old_ids))
    return Tokenizer.from_str(kept[0]), kept[1]


def build(corpora: Path, out: Path, work: Path, options: Options) -> Model:
    material = read_material(corpora)
    network, tokenizer = trained_network(material, work, options)
    dev = material.agreed_dev()
    with TemporaryDirectory(dir=work) as scratch:
        folder = Path(scratch)
        write_network(network, tokenizer, material, folder, options.serving)
        manifest = Manifest(
            name="codebook",
            recipe="bundle",
            definition=Definition.CODEBOOK,
            base_model=pretrained.full_name(options.encoder),
            options=msgspec.to_builtins(options),
            training_data=credits(material),
            scripts=SCRIPTS,
            graphs=[NETWORK],
        )
        seen = (row.text for row in (*material.train, *dev) if row.source != VARIANTS)
        manifest = write_seen(manifest, folder, seen, "codebook-seen.bin")
        files = write_calibrated(folder, manifest, as_examples(dev)).files()
    out.mkdir(parents=True, exist_ok=True)
    write_files(files, out)
    if (out / GAP_MANIFEST).exists():
        finish_gap(out, read_gap_material(corpora))
    return Model.load(out)
