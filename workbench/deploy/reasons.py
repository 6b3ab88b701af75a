"""The columns that contributed most to each row's prediction."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import usable_cores
from workbench.base.metrics import Metric
from workbench.base.weights import times_exposure
from workbench.estimators.blend import Member, is_constant
from workbench.estimators.contributions import (
    Asked,
    by_replacing,
    lightgbm_leaves,
    of_forest,
    of_lightgbm,
)
from workbench.estimators.models.balance import UniformPriorClassifier
from workbench.estimators.models.catalog import spec_named
from workbench.estimators.monotone import SignConstrained
from workbench.estimators.preparation import RAW
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.estimators.terms import columns_of, terms_of
from workbench.sources.log.history import SEASON

MOST_REASONS = 20
USUAL_ROWS, BASE_ROWS = 1000, 5
# LightGBM's exact contributions take a millisecond a row for every few thousand leaves. In a
# blend, they are used until so many leaves are spent.
EXACT_LEAVES = 2500
CHUNK_CELLS, MOST_CHUNK_ROWS = 10_000_000, 5000


def reason_columns(count: int) -> list[str]:
    return [f"{kind}_{k}" for kind in ("reason", "push") for k in range(1, count + 1)]


class Explained:
    """A member of a blend. The usual row is the mean of the training `rows`, after the steps."""

    def __init__(
        self, name: str, member: Member, rows: pd.DataFrame, columns: list[str], metric: Metric
    ) -> None:
        self.member, self.spec, self.exact = member, spec_named(name), True
        self.kept: dict[str, Any] = {}
        usual = _usual_cells if member[0].style == RAW else _usual
        self.usual, self.spread = usual(member[0].transform(rows))
        self.owners, self.base = _owners(member, columns), 0.0
        self.scaler = getattr(member[1], "transformer_", None)
        if metric.task.predicts_number:
            logged = metric.power or self.spec.objective(member.learner.get_params()).log_link
            # A forest's contributions, and those found by replacing, are of the predictions.
            self.logged = bool(logged) and self.spec.contributions not in (None, of_forest)
            X = member[0].transform(rows.head(BASE_ROWS))
            raw = np.asarray(member.learner.predict(X))
            raw = np.log(np.maximum(raw, np.finfo(float).tiny)) if self.logged else raw
            self.base = float(np.median(raw - self.raw_contributions(X, None).sum(axis=1)))

    def raw_contributions(self, X: Any, classes: np.ndarray | None) -> np.ndarray:
        given = (self.usual, self.spread, self.owners, classes, self.exact, usable_cores())
        learner, asked = self.member.learner, Asked(X, *given, self.kept)
        if self.spec.contributions is None:
            return by_replacing(learner, asked)
        # A wrapper that balances classes or holds signs changes no contribution.
        is_wrapped = isinstance(learner, SignConstrained | UniformPriorClassifier)
        return self.spec.contributions(learner.estimator_ if is_wrapped else learner, asked)

    def in_units(self, contributions: np.ndarray) -> np.ndarray:
        """Stretched so that they add up to the way from the usual row in the target's units."""
        total = contributions.sum(axis=1)
        total = np.where(np.abs(total) < 1e-9, 1e-9, total)
        ends = self.base + np.r_[0, total]
        ends = np.exp(ends) if self.logged else ends
        ends = self.scaler.inverse_transform(ends[:, None])[:, 0] if self.scaler else ends
        return np.asarray(contributions * ((ends[1:] - ends[0]) / total)[:, None])


class Reasons:
    """Contributions, counted from the mean of the `training` rows.

    They are in the target's units, or in log odds: of the positive class, or the likeliest.
    """

    def __init__(self, model: StepPipeline, metric: Metric, training: pd.DataFrame, count: int):
        if not isinstance(model, StepPipeline):
            raise WorkbenchError("Reasons are for a model of a target. Segments have profiles.")
        if not 1 <= count <= MOST_REASONS:
            raise WorkbenchError(f"Ask for 1 to {MOST_REASONS} reasons, not {count}.")
        self.model, self.count = model, count
        self.progress: Callable[[int], None] = lambda rows: None  # of those asked for at once
        blend, rows = model[-1], model[:-1].transform(training[:: 1 + len(training) // USUAL_ROWS])
        self.columns = list(model.visible(rows))
        weights, leaves = np.array(blend.weights or [1.0]), 0
        self.members: list[Explained] = []
        self.weights: list[float] = []
        for k, ((name, _), member) in enumerate(
            zip(blend.estimators, blend.estimators_, strict=True)
        ):
            if is_constant(member.learner) or not terms_of(member[0]):
                continue
            self.members.append(each := Explained(name, member, rows, self.columns, metric))
            self.weights.append(weights[k] / weights.sum())
            if each.spec.contributions is of_lightgbm and len(weights) > 1:
                leaves += lightgbm_leaves(member.learner)
                each.exact = leaves <= EXACT_LEAVES

    def answers(self, frame: pd.DataFrame, predicted: np.ndarray) -> dict[str, np.ndarray]:
        """Each of `reason_columns`. They are empty where fewer columns contributed at all."""
        contributions = self.contributions(frame, predicted)
        if self.model.context.scheme.recurring:  # the season is the same for a log's every entity
            contributions[:, np.isin(self.columns, SEASON)] = 0
        contributions = np.pad(contributions, ((0, 0), (0, self.count)))
        order = np.argsort(-np.abs(contributions), axis=1, kind="stable")[:, : self.count]
        sizes = np.take_along_axis(contributions, order, axis=1)
        some = np.abs(sizes) > 0
        names = np.where(some, np.array(self.columns + [""] * self.count, object)[order], "")
        values = [*names.T, *np.where(some, sizes, np.nan).T]
        return dict(zip(reason_columns(self.count), values, strict=True))

    def contributions(self, frame: pd.DataFrame, predicted: np.ndarray) -> np.ndarray:
        """For each row and each of `columns`."""
        blend, total = self.model[-1], np.zeros((len(frame), len(self.columns)))
        many = predicted.ndim == 2 and len(blend.present_) > 2
        classes = predicted[:, blend.present_].argmax(axis=1) if many else None
        dense = [len(each.usual) for each in self.members if each.member[0].style != "sparse"]
        cells = max(dense, default=1) * max(predicted[:1].size, 1)
        size = min(CHUNK_CELLS // cells + 1, MOST_CHUNK_ROWS)
        for start in range(0, len(frame), size):
            if start:
                self.progress(start)
            part = slice(start, start + size)
            rows = self.model[:-1].transform(frame.iloc[part])
            for each, weight in zip(self.members, self.weights, strict=True):
                X = each.member[0].transform(rows)
                raw = each.raw_contributions(X, None if classes is None else classes[part])
                total[part] += weight * (each.in_units(raw) if predicted.ndim == 1 else raw)
        rates = np.full(len(frame), blend.scale)
        return np.asarray(
            total * times_exposure(rates, frame, self.model.context.exposure)[:, None]
        )


def _owners(member: Member, columns: list[str]) -> Any:
    """Adds the columns of its matrix up into these. One made of several is shared evenly."""
    place, cells = {name: k for k, name in enumerate(columns)}, []
    for k, names in enumerate(map(columns_of, terms := terms_of(member[0]))):
        cells += [(1 / len(names), k, place[name]) for name in names]
    shares, *at = zip(*cells, strict=True)
    return sparse.csr_array((shares, tuple(at)), (len(terms), len(place)))


def _usual_cells(cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, or its commonest label."""
    usual = [
        column.value_counts(dropna=False).idxmax() if column.dtype == "str" else column.median()
        for _, column in cells.items()
    ]
    return np.array(usual, object), np.zeros(len(usual))


def _usual(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and spread. A sparse matrix is for a linear model, which needs none."""
    if sparse.issparse(matrix):
        return np.ravel(matrix.mean(axis=0)), np.zeros(matrix.shape[1])
    frame = pd.DataFrame(matrix)
    return frame.mean().fillna(0).to_numpy(), frame.std().fillna(0).to_numpy()
