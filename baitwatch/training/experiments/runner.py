"""Performs the runs of a plan that have no outcome yet, side by side if asked."""

import logging
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import chdir
from pathlib import Path

from baitwatch.errors import BaitwatchError, ModelError
from baitwatch.training.experiments.design import Plan
from baitwatch.training.experiments.runs import Corpora, Run, perform

Failure = BaitwatchError | None

log = logging.getLogger(__name__)
_corpora_of_worker = Corpora()


def run_plan(
    plan: Plan, data: Path, out: Path, jobs: int = 1, augment_only: bool = False
) -> list[tuple[Run, Failure]]:
    """Every run, with what stopped it. One that fails stops no other, and is tried next time."""
    out, corpora = out.absolute(), Corpora()
    with chdir(data):
        # Seed by seed, so that a stopped experiment already says something of every arm.
        runs = [corpora.run(arm, seed, out) for seed in plan.seeds for arm in plan.arms]
        due = list({run.path: run for run in runs if run.outcome() is None}.values())
        log.info("%d runs, of which %d are still to do", len(runs), len(due))
        failures = {}
        attempts = (
            _in_workers(due, jobs, augment_only)
            if jobs > 1
            else ((run, _attempt(run, augment_only, corpora)) for run in due)
        )
        for count, (run, failure) in enumerate(attempts, 1):
            failures[run.path] = failure
            name = f"{run.arm.group}, {run.arm.name}, seed {run.seed}"
            log.info("[%d/%d] %s: %s", count, len(due), name, failure or "done")
    return [(run, failures.get(run.path)) for run in runs]


def _in_workers(
    runs: Sequence[Run], jobs: int, augment_only: bool
) -> Iterator[tuple[Run, Failure]]:
    # Else each worker's libraries would start a thread for every core.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // jobs)))
    # CUDA does not survive a fork.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
    try:
        futures = {pool.submit(_attempt, run, augment_only): run for run in runs}
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    except BrokenProcessPool:
        raise ModelError("a run was killed, likely for memory: resume with fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(run: Run, augment_only: bool, corpora: Corpora = _corpora_of_worker) -> Failure:
    try:
        perform(run, corpora, augment_only)
    except BaitwatchError as error:
        return error
    return None
