"""What the learning loop gains, and that it does no harm: `python -m benchmarks.learning`.

A corpus's train split stands for a newsroom's stream, of which some posts get their labels. The
retrain is the product's own, gate included, without its database. Every figure is the F1 on the
dev split, which no retrain sees, of the model that is live afterwards.
"""

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, stdev
from typing import ClassVar

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from baitwatch.classify.graphs import Rows
from baitwatch.classify.model import BUNDLED, Model
from baitwatch.classify.stage import classify
from baitwatch.learning.adaptation import adapt_languages
from baitwatch.learning.labelled import Labelled, one_to_each_headline
from baitwatch.records import EnrichedPost, Label
from baitwatch.settings.learning import LearningSettings
from baitwatch.storage.learning.models import Call
from baitwatch.storage.opinions import Opinion
from baitwatch.storage.posts.erasure import PostKey
from baitwatch.training.corpus.corpora import read_examples
from baitwatch.training.corpus.examples import Example, as_posts
from baitwatch.training.corpus.splits import split, without_copies
from baitwatch.training.evaluation.metrics import f1

CORPORA = ("ro-roclico", "tr-clickbaittr", "en-webis17")
# The bundled model has learnt these train splits, and makes next to no mistake there. Half of the
# dev split is the stream, and the other half judges.
KNOWN_BY_HEART = ("en-webis17", "es-ta1c", "id-clickid", "vi-viclickbait")
STREAM_POSTS = 4_000
CORRECTIONS = 200
NIGHTS = 30
POSTS_A_NIGHT = 300


class Remembering(Model):
    """Every model here has the same base, so a post's vector is computed once."""

    rows: ClassVar[dict[int, Rows]] = {}

    def base_rows(self, posts: Sequence[EnrichedPost], with_vectors: bool = True) -> Rows:
        if new := [post for post in posts if id(post) not in self.rows]:
            self.rows.update(zip(map(id, new), super().base_rows(new), strict=True))
        return np.array([self.rows[id(post)] for post in posts]) if posts else super().base_rows([])


@dataclass
class Desk:
    """One installation: its live model, and what it keeps from one night to the next."""

    live: Model
    held_out: dict[PostKey, Call] = field(default_factory=dict)
    promotions: int = 0

    def retrain(
        self,
        labelled: Sequence[Labelled],
        stream: Sequence[Labelled],
        pseudo: str = "confident",
        opinions: Sequence[tuple[EnrichedPost, Opinion]] = (),
    ) -> "Desk":
        def sample(lang: str, limit: int) -> list[EnrichedPost]:
            return [row.post for row in stream if row.post.lang == lang][:limit]

        settings = LearningSettings.model_validate({"pseudo_labels": pseudo})
        rows = one_to_each_headline(labelled)
        result = adapt_languages(
            self.live, self.held_out, rows, sample, settings, lambda _: opinions
        )
        if not result.passed:
            return self
        calls = {k: call for part in result.languages.values() for k, call in part.held_out.items()}
        model = Remembering.from_files(result.model_of(result.passed)[1])
        return Desk(model, self.held_out | calls, self.promotions + 1)

    def flags(self, rows: Sequence[Labelled]) -> list[bool]:
        return [v.label is Label.CLICKBAIT for v in classify([r.post for r in rows], self.live)]


def scenarios(start: Desk, stream: list[Labelled], seed: int, nights: int) -> dict[str, Desk]:
    chance = random.Random(seed)
    stream = chance.sample(stream, len(stream))
    desks = {}
    for count in (100, 300):
        desks[f"{count} labels"] = start.retrain(stream[:count], stream[count:], "off")
        desks[f"{count} labels and pseudo-labels"] = start.retrain(stream[:count], stream[count:])
    given, rest = stream[:300], stream[300:]
    desks["300 labels and the paper's plain pseudo-labels"] = start.retrain(given, rest, "plain")
    answers = chance.sample([row.label for row in given], len(given))
    shuffled = [replace(row, label=answer) for row, answer in zip(given, answers, strict=True)]
    desks["300 shuffled labels"] = start.retrain(shuffled, rest)
    alarms = [row for row, flag in zip(rest, start.flags(rest), strict=True) if flag > row.label]
    corrections = [replace(row, is_fair=False) for row in alarms[:CORRECTIONS]]
    desks["corrections of false alarms alone"] = start.retrain(corrections, rest)
    desks["300 labels, pseudo-labels and those corrections"] = start.retrain(
        given + corrections, rest
    )
    desk = Desk((first := desks["300 labels and pseudo-labels"]).live, first.held_out)
    for _ in range(nights):
        desk = desk.retrain(given, chance.sample(rest, min(len(rest) // 2, POSTS_A_NIGHT)))
    desks[f"300 labels and pseudo-labels, then {nights} nights"] = desk
    return desks


def as_labelled(examples: Sequence[Example]) -> list[Labelled]:
    pairs = zip(as_posts(examples), examples, strict=True)
    return [Labelled(post, row.label or 0, True) for post, row in pairs if post.headline]


def stream_and_judges(folder: Path, tuning: bool) -> tuple[list[Labelled], list[Labelled]]:
    train, dev = (read_examples([folder / name]) for name in ("train.csv", "dev.csv"))
    if folder.name in KNOWN_BY_HEART:
        train, dev = split(dev, 0.5)
    elif tuning:
        train, dev = split(train, min(1 / 3, STREAM_POSTS / len(train)))
    random.Random(0).shuffle(train)
    return as_labelled(without_copies(train, dev)[:STREAM_POSTS]), as_labelled(dev)


def run_corpus(folder: Path, model: Model, asked: argparse.Namespace) -> None:
    seeds = asked.seeds
    Remembering.rows.clear()
    stream, dev = stream_and_judges(folder, asked.tuning)
    start, truth = Desk(model), [row.label for row in dev]
    before = f1(truth, start.flags(dev))
    alarms = sum(flag > row.label for row, flag in zip(stream, start.flags(stream), strict=True))
    results: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for seed in range(seeds):
        desks = scenarios(start, stream, seed, asked.nights)
        known = {model: before}
        for name, desk in desks.items():
            if desk.live not in known:
                known[desk.live] = f1(truth, desk.flags(dev))
            results[name].append((known[desk.live], bool(desk.promotions)))
    print(
        f"\n{folder.name}: {len(stream):,} posts ({alarms:,} false alarms), {len(dev):,} to judge"
    )
    print(
        "| live model after | F1 | sd | gain | worst seed | seeds promoted |\n" + "| --- " * 6 + "|"
    )
    print(f"| nothing | {before:.3f} | | | | |")
    for name, runs in results.items():
        scores, promoted = zip(*runs, strict=True)
        spread = stdev(scores) if seeds > 1 else 0
        print(
            f"| {name} | {mean(scores):.3f} | {spread:.3f} | {100 * (mean(scores) - before):+.1f}"
            f" | {100 * (min(scores) - before):+.1f} | {sum(promoted)}/{seeds} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--model", type=Path, default=BUNDLED)
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--nights", type=int, default=NIGHTS)
    parser.add_argument("--tuning", action="store_true", help="judge on a part of the train split")
    asked = parser.parse_args()
    model = Remembering.load(asked.model)
    print(f"model {model.name}; gains are in points of F1")
    with threadpool_limits(1):
        for corpus in asked.corpora:
            folder = asked.shared / "corpora" / corpus
            run_corpus(folder, model, asked)
    print(f"\n{time.process_time():.0f} CPU-seconds")


if __name__ == "__main__":
    main()
