"""What the small network learns from the teacher: its chances, and the outline of its states."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.decomposition import PCA
from tokenizers import Tokenizer

from baitwatch.classify.graphs import FORMS
from baitwatch.training.neural import pretrained
from baitwatch.training.neural.fitting import Positive
from recipes.codebook.codes import Headline, blended, text_digest
from recipes.codebook.fitting import Stage, Targets, fit_once, rows_of, sample_of
from recipes.codebook.int8_linear import use_int8
from recipes.codebook.network import OUTLINE, Reader, load_layers
from recipes.codebook.targets import teachers_targets
from recipes.codebook.teacher import Teacher

# By name: `digests` of headlines, and a row of the teacher's `outputs` and `outlines` to each.
Lessons = dict[str, Any]
_TEACHERS_SHARE = 0.6
_DEV_STEP = 3  # The teacher is slow, so its progress is measured on a part of the dev rows.


class TeacherOptions(Struct, frozen=True):
    encoder: str = "xlm-r-large"
    layers: Positive = 19
    fixed_layers: Positive = 10
    stage: Stage = Stage(rows=112_000, rounds=8, learning_rate=1.5e-4, batch_size=32)
    lessons: Positive = 170_000  # The rows that are worth most get one, coded or not.


def teach(
    targets: Targets, dev: Sequence[Headline], work: Path, options: TeacherOptions
) -> Lessons:
    """Train the teacher, and keep its lessons in `work`."""
    path = work / "lessons.npz"
    if not path.exists():
        tokenizer = pretrained.load_tokenizer(options.encoder)
        encoder = load_layers(options.encoder, options.layers, hidden_dropout_prob=0.0)
        teacher = Teacher(encoder, options.fixed_layers)
        use_int8(teacher, sample_of(targets.headlines, tokenizer))
        fit_once(
            work / "teacher.safetensors",
            teacher,
            tokenizer,
            lambda: teachers_targets(targets),
            dev[::_DEV_STEP],
            options.stage,
        )
        best = np.argsort(-targets.worth, kind="stable")[: options.lessons]
        np.savez(path, **lessons_of(teacher, tokenizer, [targets.headlines[n] for n in best]))
    return dict(np.load(path))


def lessons_of(teacher: Reader, tokenizer: Tokenizer, headlines: Sequence[Headline]) -> Lessons:
    outputs, means = teacher.answers(rows_of(headlines, tokenizer))
    return {
        "digests": np.array([text_digest(row.text) for row in headlines]),
        "outputs": outputs[:, 0],
        "outlines": outlines_of(means, [row.lang for row in headlines]),
    }


def outlines_of(means: NDArray[np.float32], langs: Sequence[str]) -> NDArray[np.float32]:
    """The main directions of the states. The first few would drown the rest, and are damped."""
    centred = means.copy()
    for lang in set(langs):  # The language is not worth teaching.
        centred[np.array(langs) == lang] -= means[np.array(langs) == lang].mean(axis=0)
    parts = PCA(OUTLINE, random_state=0).fit_transform(centred)
    parts /= np.sqrt(parts.std(axis=0))
    return np.asarray(parts / parts.std(), np.float32)


def with_lessons(targets: Targets, lessons: Lessons) -> Targets:
    """A blend of the codes and the teacher, which alone speaks where the codes say nothing."""
    places = {digest: place for place, digest in enumerate(lessons["digests"].tolist())}
    found = np.array([places.get(text_digest(row.text), -1) for row in targets.headlines])
    taught = found >= 0
    outputs = lessons["outputs"][found[taught]]
    theirs = expit(outputs)
    theirs[:, FORMS] = softmax(outputs[:, FORMS], axis=1)
    chances = targets.chances.copy()
    chances[taught] = blended(chances[taught], theirs, _TEACHERS_SHARE)
    outlines = np.full((len(found), OUTLINE), np.nan, np.float32)
    outlines[taught] = lessons["outlines"][found[taught]]
    worth = targets.worth * ~np.isnan(chances).all(axis=1)
    return Targets(targets.headlines, chances, worth, outlines)
