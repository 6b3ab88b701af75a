"""Boosting on a Dask cluster, by LightGBM's own means. Each worker holds the parts that it read."""

import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from threading import Thread
from typing import Any

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.base.jobs.cluster import ClusterPool
from workbench.base.memory import FIXED_COST
from workbench.base.text import byte_size
from workbench.estimators.boosting import import_lightgbm
from workbench.models.every_row.local import READING_SHARE, Progress
from workbench.models.every_row.matrix import Encoder, Learnt, stage_weights
from workbench.models.every_row.rows import STAGES, WholeRows
from workbench.sources.scan import Part

CELL_BYTES = 9  # a worker has each cell twice in single precision, and once as a bin
KEPT = "The race is kept, and racing again goes on from there."


def _read(shared: tuple[WholeRows, Encoder], part: Part) -> Learnt:
    whole, encoder = shared
    found = [encoder.learnt(batch) for batch in whole.batches(part) if len(batch.y)]
    none = Learnt(encoder.fitted_matrix[:0], *(np.zeros(0, t) for t in ("f4", "f4", "i1")))
    batches = [none, *found]
    return Learnt(*(np.concatenate([getattr(e, name) for e in batches]) for name in vars(none)))


def _counts(rows: Learnt) -> list[int]:
    return [
        len(rows.roles),
        *(int(np.count_nonzero(rows.weights[rows.roles <= k])) for k in STAGES),
    ]


@dataclass(eq=False)
class _Stopping:
    stop: Callable[[Any], bool]

    def __call__(self, state: Any) -> None:
        if self.stop(state.model):
            raise import_lightgbm().EarlyStopException(state.iteration, [])


class ClusterBoosting:
    """`rows` counts those that each stage learns from."""

    def __init__(
        self, whole: WholeRows, encoder: Encoder, row_bytes: int, address: str, progress: Progress
    ) -> None:
        self._pool, self._encoder = ClusterPool((whole, encoder), address), encoder
        self._booster: Any = None
        try:
            self._workers = self._pool.workers()
            self._require_room(
                whole.count * (row_bytes + CELL_BYTES * encoder.fitted_matrix.shape[1])
            )
            self._load(whole, progress)
        except BaseException:
            self.close()
            raise

    def _require_room(self, need: int) -> None:
        each, least = need // len(self._workers) + FIXED_COST // 2, min(self._workers.values())
        if 0 < least < each:
            raise WorkbenchError(
                f"Each of the {len(self._workers)} workers would need about {byte_size(each)}, and "
                f"one has {byte_size(least)}. Add workers. {KEPT}"
            )

    def _load(self, whole: WholeRows, progress: Progress) -> None:
        client, parts = self._pool.client, whole.scan.parts
        read = [
            client.submit(_read, self._pool.shared, part, workers=[worker], pure=False)
            for part, worker in zip(parts, cycle(self._workers))
        ]
        counts = [client.submit(_counts, each) for each in read]

        def waiting() -> None:
            share = sum(each.done() for each in counts) / len(counts)
            progress(READING_SHARE * share, f"The workers are reading {whole.count:,} rows")

        found = np.array(self._watched(lambda: client.gather(counts), waiting))
        self._parts = [(each, int(n)) for each, n in zip(read, found[:, 0], strict=True) if n]
        self.rows: list[int] = found.sum(axis=0)[1:].tolist()

    def _array(self, function: Callable[..., Any], argument: Any, *width: int) -> Any:
        import dask
        import dask.array

        each = ((dask.delayed(function)(rows, argument), n) for rows, n in self._parts)
        return dask.array.concatenate(
            [dask.array.from_delayed(value, (n, *width), np.float32) for value, n in each]
        )

    def grow(self, stage: int, rounds: int, stop: Callable[[Any], bool]) -> Any:
        """As a regressor whatever the objective: a classifier would number the classes on each
        worker, and one of them may lack a class.
        """
        from lightgbm.dask import DaskLGBMRegressor

        X = self._array(getattr, "matrix", self._encoder.fitted_matrix.shape[1])
        y = self._array(getattr, "labels")
        weights = self._array(
            partial(stage_weights, first_weights=self._encoder.first_weights), stage
        )
        params = self._encoder.params | {"tree_learner": "data", "feature_pre_filter": False}
        model = DaskLGBMRegressor(client=self._pool.client, n_estimators=rounds, **params)
        how = {"categorical_feature": self._encoder.categories, "init_model": self._booster}
        # LightGBM prints and warns of its own workings, however quiet it is told to be.
        with redirect_stdout(None), warnings.catch_warnings(action="ignore"):
            self._watched(lambda: model.fit(X, y, weights, callbacks=[_Stopping(stop)], **how))
        self._booster = import_lightgbm().Booster(model_str=model.booster_.model_to_string())
        return self._booster

    def _watched(self, work: Callable[[], Any], waiting: Callable[[], None] = lambda: None) -> Any:
        """Work that is tied to a worker would wait for ever if that worker died."""
        outcome = Future[Any]()

        def run() -> None:
            try:
                with self._pool.client.as_current():
                    outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        Thread(target=run, daemon=True).start()
        while not outcome.done():
            time.sleep(0.2)
            waiting()
            self._require_workers()
        if (error := outcome.exception()) is None or isinstance(error, WorkbenchError):
            return outcome.result()
        time.sleep(1)  # the others fail before the scheduler knows that one has gone
        self._require_workers()
        cause = f"{type(error).__name__}: {str(error).strip()[:200]}"
        raise WorkbenchError(f"The cluster could not learn from every row ({cause}). {KEPT}")

    def _require_workers(self) -> None:
        if lost := sorted(self._workers.keys() - self._pool.workers().keys()):
            raise WorkbenchError(
                f"The worker at {lost[0]} was lost, with its share of the rows. {KEPT}"
            )

    def close(self) -> None:
        self._pool.close()
