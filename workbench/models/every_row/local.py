"""Boosting on one machine. LightGBM bins each batch as it comes, and keeps a byte for each cell."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.base import memory
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import usable_cores
from workbench.estimators.boosting import import_lightgbm
from workbench.models.every_row.matrix import Encoder, Learnt, stage_weights
from workbench.models.every_row.rows import STAGES, Batch, WholeRows
from workbench.sources.sampling import chances, unit_keys

Progress = Callable[[float, str], None]
READING_SHARE = 0.2  # of the progress bar
THREAD_ROWS = 200_000  # with fewer each, threads mostly wait for one another
CHANGED = "The table changed while it was being read. Run again."


def thinned(batch: Batch, share: float) -> Batch:
    """Some of the rows, if not even their bins all fit."""
    if share == 1:
        return batch
    kept = chances(unit_keys(batch.X.index), 0, 2) < share
    return Batch(batch.X[kept], batch.y[kept], batch.roles[kept], batch.read)


@dataclass
class _Matrices:
    """A `lightgbm.Sequence` that can be read only once, in order. It keeps all but the matrices."""

    batches: Iterator[Learnt]
    labels: np.ndarray
    weights: np.ndarray
    roles: np.ndarray
    batch_size = 50_000

    def __post_init__(self) -> None:
        self._waiting: list[np.ndarray] = []
        self._read = 0

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice) -> np.ndarray:
        while self._read < rows.stop:
            batch = next(self.batches, None)
            if batch is None or self._read + len(batch.labels) > len(self):
                raise WorkbenchError(CHANGED)
            at = slice(self._read, self._read + len(batch.labels))
            self.labels[at] = batch.labels
            self.weights[at] = batch.weights
            self.roles[at] = batch.roles
            self._waiting, self._read = [*self._waiting, batch.matrix], at.stop
        matrix = np.concatenate(self._waiting) if len(self._waiting) > 1 else self._waiting[0]
        self._waiting = [matrix[rows.stop - rows.start :]]
        return matrix[: rows.stop - rows.start]


class LocalBoosting:
    """`rows` counts those that each stage learns from."""

    def __init__(
        self, whole: WholeRows, encoder: Encoder, share: float, progress: Progress
    ) -> None:
        lightgbm = import_lightgbm()
        lightgbm.Sequence.register(_Matrices)
        progress(0, f"Counting the labels of {whole.count:,} rows")
        count = sum(len(thinned(each, share).y) for each in whole.batches(labels_only=True))

        def learnt() -> Iterator[Learnt]:
            read = 0
            for batch in whole.batches():
                read += batch.read
                progress(READING_SHARE * read / whole.count, f"Reading {whole.count:,} rows")
                if len((batch := thinned(batch, share)).y):
                    yield encoder.learnt(batch)

        memory.release()
        threads = min(count // THREAD_ROWS + 1, usable_cores())
        self._params = encoder.params | {"num_threads": threads, "metric": "None"}
        self._params["feature_pre_filter"] = False
        how = {"params": self._params, "categorical_feature": encoder.categories}
        bins = lightgbm.Dataset(encoder.fitted_matrix, **how)
        kinds = (np.float32, np.float32, np.int8)
        matrices = _Matrices(learnt(), *(np.empty(count, kind) for kind in kinds))
        self._data = lightgbm.Dataset(matrices, matrices.labels, reference=bins, **how).construct()
        self._learnt = Learnt(np.empty(0), matrices.labels, matrices.weights, matrices.roles)
        self._first_weights = encoder.first_weights
        self.rows = [int(np.count_nonzero(matrices.weights[matrices.roles <= k])) for k in STAGES]
        self._booster: Any = None

    def grow(self, stage: int, rounds: int, stop: Callable[[Any], bool]) -> Any:
        """More trees, from the rows of this stage. The others have no weight."""
        self._data.set_field("weight", stage_weights(self._learnt, stage, self._first_weights))
        memory.release()
        if self._booster is None:
            self._booster = import_lightgbm().Booster(self._params, self._data)
        else:  # which makes it read the weights again
            self._booster.reset_parameter(self._params)
        for _ in range(rounds):
            if self._booster.update() or stop(self._booster):
                break
        return self._booster

    def close(self) -> None:
        del self._booster, self._data, self._learnt
        memory.release()
