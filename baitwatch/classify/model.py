"""A loaded model: posts in, calibrated scores out. Safe to share among threads."""

import os
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import msgspec
import numpy as np
import regex

from baitwatch.classify.graphs import FORMS, LOGIT, PHRASE, REASONS, VECTOR, LoadedGraph, Rows
from baitwatch.classify.inputs import source_of
from baitwatch.classify.manifest import (
    MANIFEST,
    AlertLevel,
    Calibration,
    FileName,
    Head,
    for_language,
    read_manifest,
)
from baitwatch.classify.readings import Reading, readings_of
from baitwatch.classify.scripts import reader_of
from baitwatch.errors import ModelError
from baitwatch.records import Article, EnrichedPost, Outcome, Platform, Post

BUNDLED = Path(__file__).parent / "bundled"
# The bundled models share that folder and some of its files. The first is the default.
BUNDLED_MANIFESTS = {"codebook": MANIFEST, "gap": "gap.json"}
# A post comes again when its article has been fetched. With its vector, each takes 1.7 KB.
REMEMBERED_POSTS = 8192
_CHUNK_POSTS = 32
_LEAST_CHUNK_POSTS = 4
_MAX_THREADS = 8
_DEFAULT_THRESHOLD = 0.5
_SUMMED = slice(REASONS.start, FORMS.stop)
_PROBE = EnrichedPost(
    post=Post(platform=Platform.FILE, post_id="0", observed_at=datetime.fromtimestamp(0, UTC)),
    article=Article(outcome=Outcome.NO_LINK),
    headline="A first headline",
    lang=None,
    features={},
)


class Model:
    def __init__(self, folder: Path, manifest_name: str = MANIFEST) -> None:
        self.folder = folder
        self._manifest_name = manifest_name
        self.manifest = read_manifest(folder, manifest_name)
        self.name = self.manifest.name
        self.gives_reasons = any(graph.reasons for graph in self.manifest.graphs)
        self.gives_forms = any(graph.forms for graph in self.manifest.graphs)
        try:
            self.can_read = reader_of(self.manifest.scripts)
        except regex.error:
            raise ModelError(f"the model in {folder} names a script that Unicode lacks") from None
        # Several languages' heads may share a graph.
        distinct = {repr(graph): graph for graph in self.manifest.all_graphs()}
        self._loaded = {key: LoadedGraph(graph, folder) for key, graph in distinct.items()}
        self._graphs = [self._loaded[repr(graph)] for graph in self.manifest.graphs]
        self._own_heads, self._retrained_heads = self.manifest.head_layers()
        self._parts = [part for graph in self.manifest.graphs for part in graph.inputs.values()]
        self._remembered: OrderedDict[bytes, Rows] = OrderedDict()
        self._lock = threading.Lock()
        self._temporary: TemporaryDirectory[str] | None = None
        # A model that cannot score is refused now, not in the middle of a stream.
        probe = _run_graphs(self._graphs, [_PROBE])
        heads = [*self._own_heads.values(), *self._retrained_heads.values()]
        results = [probe, *(self._run_head(head, [_PROBE], probe) for head in heads)]
        if not all(np.isfinite(result).all() for result in results):
            raise ModelError(f"the model in {folder} gives no number for a post with no article")
        self._width = probe.shape[1]

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Path(folder))

    @classmethod
    def bundled(cls, name: str = "codebook") -> Self:
        return cls(BUNDLED, BUNDLED_MANIFESTS[name])

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        """The reverse of `files`."""
        temporary = TemporaryDirectory(prefix="baitwatch-model-")
        write_files(files, Path(temporary.name))
        model = cls(Path(temporary.name))
        model._temporary = temporary
        return model

    def files(self) -> dict[str, bytes]:
        """All that the model is, as a folder of its own would hold it."""
        stored = {name: name for name in self.manifest.file_names()}
        stored[MANIFEST] = self._manifest_name
        return {name: (self.folder / file).read_bytes() for name, file in stored.items()}

    def threshold(self, lang: str | None) -> float:
        """The least score that is labelled clickbait."""
        return for_language(self.manifest.thresholds, lang, _DEFAULT_THRESHOLD)

    def alert_threshold(self, lang: str | None) -> float:
        """The least score that is sure enough to tell a newsroom about."""
        level = for_language(self.manifest.alert_levels, lang, AlertLevel(0))
        return max(level.threshold, self.threshold(lang))

    def can_judge(self, post: EnrichedPost) -> bool:
        """A language with a head of its own was learnt, whatever its script."""
        return bool(post.headline and (self._has_head(post) or self.can_read(post.headline)))

    def scores(self, posts: Sequence[EnrichedPost]) -> list[float | None]:
        """The chance that each is clickbait; None with no headline, or in an unknown script."""
        return [reading.score if reading else None for reading in self.read(posts)]

    def read(self, posts: Sequence[EnrichedPost]) -> list[Reading | None]:
        places = [n for n, p in enumerate(posts) if self.can_judge(p)]
        readings: dict[int, Reading | None] = {}
        # A vector can cost more than a score, and only a head needs it.
        for with_vectors in (False, True):
            if group := [n for n in places if self._has_head(posts[n]) == with_vectors]:
                found = self._readings([posts[n] for n in group], with_vectors)
                readings.update(zip(group, found, strict=True))
        return list(map(readings.get, range(len(posts))))

    def vectors(self, posts: Sequence[EnrichedPost]) -> Rows:
        """What a head reads, a row to each post: the calibrated logit, then the graphs' vectors."""
        return _head_input(self.rows_before_retraining(posts))

    def rows_before_retraining(self, posts: Sequence[EnrichedPost]) -> Rows:
        return self._apply(self._own_heads, posts, self.base_rows(posts))

    def base_rows(self, posts: Sequence[EnrichedPost], with_vectors: bool = True) -> Rows:
        """The graphs' rows before any head, with the logit calibrated."""
        keys = [self._key(post, with_vectors) for post in posts]
        with self._lock:
            rows = {key: self._remembered[key] for key in keys if key in self._remembered}
        new = {key: post for key, post in zip(keys, posts, strict=True) if key not in rows}
        rows.update(zip(new, self._run_in_threads(list(new.values()), with_vectors), strict=True))
        with self._lock:
            self._remembered.update((key, rows[key].copy()) for key in new)
            while len(self._remembered) > REMEMBERED_POSTS:
                self._remembered.popitem(last=False)
        width = self._width if with_vectors else VECTOR.start
        table = np.array([rows[key] for key in keys], np.float32).reshape(-1, width)
        lines = [for_language(self.manifest.calibration, p.lang, Calibration()) for p in posts]
        table[:, LOGIT] *= np.array([line.slope for line in lines], np.float32)
        table[:, LOGIT] += np.array([line.intercept for line in lines], np.float32)
        return table

    def _has_head(self, post: EnrichedPost) -> bool:
        return post.lang in self._own_heads or post.lang in self._retrained_heads

    def _readings(self, posts: Sequence[EnrichedPost], with_vectors: bool) -> list[Reading | None]:
        rows = self.base_rows(posts, with_vectors)
        for heads in (self._own_heads, self._retrained_heads):
            rows = self._apply(heads, posts, rows)
        columns = rows[:, : VECTOR.start].astype(np.float64)
        return readings_of(columns, self.gives_reasons, self.gives_forms)

    def _apply(self, heads: Mapping[str, Head], posts: Sequence[EnrichedPost], rows: Rows) -> Rows:
        for lang, head in heads.items():
            if own := [row for row, post in enumerate(posts) if post.lang == lang]:
                results = self._run_head(head, [posts[row] for row in own], rows[own])
                line = head.calibration
                rows[own, LOGIT] = line.slope * results[:, LOGIT] + line.intercept
                rows[own, _SUMMED] += results[:, _SUMMED]
        return rows

    def _run_head(self, head: Head, posts: Sequence[EnrichedPost], rows: Rows) -> Rows:
        graphs = [self._loaded[repr(graph)] for graph in head.graphs]
        return _run_graphs(graphs, posts, _head_input(rows))

    def _key(self, post: EnrichedPost, with_vector: bool) -> bytes:
        sources = [with_vector, *(source_of(part, post) for part in self._parts)]
        return blake2b(msgspec.msgpack.encode(sources), digest_size=16).digest()

    def _run_in_threads(self, posts: Sequence[EnrichedPost], with_vectors: bool) -> list[Rows]:
        run = partial(_run_graphs, self._graphs, with_vectors=with_vectors)
        threads = min(_usable_cores(), _MAX_THREADS)
        size = min(_CHUNK_POSTS, max(_LEAST_CHUNK_POSTS, -(-len(posts) // threads)))
        chunks = [posts[start : start + size] for start in range(0, len(posts), size)]
        if len(chunks) < 2:
            return [row for chunk in chunks for row in run(chunk)]
        with ThreadPoolExecutor(threads, "score") as pool:
            return [row for rows in pool.map(run, chunks) for row in rows]


def _run_graphs(
    graphs: Sequence[LoadedGraph],
    posts: Sequence[EnrichedPost],
    base: Rows | None = None,
    with_vectors: bool = True,
) -> Rows:
    results = [loaded.run(posts, base, with_vectors) for loaded in graphs]
    joined = np.hstack([results[0], *(rows[:, VECTOR] for rows in results[1:])])
    joined[:, LOGIT] *= graphs[0].graph.weight
    for loaded, rows in zip(graphs[1:], results[1:], strict=True):
        joined[:, LOGIT] += loaded.graph.weight * rows[:, LOGIT]
        joined[:, _SUMMED] += rows[:, _SUMMED]
        if loaded.graph.marks:
            joined[:, PHRASE] = rows[:, PHRASE]
    return joined


def _head_input(rows: Rows) -> Rows:
    return np.hstack([rows[:, [LOGIT]], rows[:, VECTOR]])


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        try:
            (folder / msgspec.convert(name, FileName)).write_bytes(content)
        except msgspec.ValidationError:
            raise ModelError(f"a model cannot hold a file named {name!r}") from None
