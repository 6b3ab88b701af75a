"""The columns that pushed each row's prediction most."""

from dataclasses import dataclass, field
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
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.estimators.terms import terms_of

MOST_REASONS = 20
USUAL_ROWS = 1000
# LightGBM's exact contributions take a millisecond a row for every few thousand leaves. In a
# blend, they are used until so many leaves are spent.
EXACT_LEAVES = 2500
CHUNK_CELLS, MOST_CHUNK_ROWS = 10_000_000, 5000
CROSS_SIGNS = ("/ ", "- ", "+ ", "* ")


def reason_columns(count: int) -> list[str]:
    return [f"{kind}_{k}" for kind in ("reason", "push") for k in range(1, count + 1)]


@dataclass(eq=False)
class Explained:
    """A member of the blend, with what explaining it needs for every batch."""

    name: str
    member: Member
    weight: float
    usual: np.ndarray
    spread: np.ndarray
    owners: Any
    exact: bool
    kept: dict[str, Any] = field(default_factory=dict)


class Reasons:
    """A push is in the target's units, or in log odds: of the positive class, or the likeliest.

    It is counted from the usual one of the `training` rows.
    """

    def __init__(self, model: StepPipeline, metric: Metric, training: pd.DataFrame, count: int):
        if not isinstance(model, StepPipeline):
            raise WorkbenchError("Reasons are for a model of a target. Segments have profiles.")
        if not 1 <= count <= MOST_REASONS:
            raise WorkbenchError(f"Ask for 1 to {MOST_REASONS} reasons, not {count}.")
        self.model, self.metric, self.count = model, metric, count
        blend, rows = model[-1], model[:-1].transform(training[:: 1 + len(training) // USUAL_ROWS])
        self.columns = list(model.visible(rows))
        weights, leaves = blend.weights or [1.0], 0
        self.members = []
        for (name, _), member, weight in zip(
            blend.estimators, blend.estimators_, weights, strict=True
        ):
            if is_constant(member.learner) or not terms_of(member[0]):
                continue
            if spec_named(name).contributions is of_lightgbm:
                leaves += lightgbm_leaves(member.learner)
            usual = _usual(member[0].transform(rows))
            exact, share = len(weights) == 1 or leaves <= EXACT_LEAVES, weight / sum(weights)
            self.members.append(Explained(name, member, share, *usual, self._owners(member), exact))

    def _owners(self, member: Member) -> Any:
        """A cross is credited half to each of its two columns."""
        place, cells = {name: k for k, name in enumerate(self.columns)}, []
        for k, (column, part) in enumerate(terms := terms_of(member[0])):
            names = [column, part[2:]] if part.startswith(CROSS_SIGNS) else [column]
            cells += [(1 / len(names), k, place[name]) for name in names]
        shares, *at = zip(*cells, strict=True)
        return sparse.csr_array((shares, tuple(at)), (len(terms), len(place)))

    def answers(self, frame: pd.DataFrame, predicted: np.ndarray) -> dict[str, np.ndarray]:
        """Each of `reason_columns`. They are empty where fewer columns pushed at all."""
        pushes = np.pad(self.pushes(frame, predicted), ((0, 0), (0, self.count)))
        order = np.argsort(-np.abs(pushes), axis=1, kind="stable")[:, : self.count]
        sizes = np.take_along_axis(pushes, order, axis=1)
        some = np.abs(sizes) > 0
        names = np.where(some, np.array(self.columns + [""] * self.count, object)[order], "")
        values = [*names.T, *np.where(some, sizes, np.nan).T]
        return dict(zip(reason_columns(self.count), values, strict=True))

    def pushes(self, frame: pd.DataFrame, predicted: np.ndarray) -> np.ndarray:
        """For each row and each of `columns`."""
        blend, total = self.model[-1], np.zeros((len(frame), len(self.columns)))
        many = predicted.ndim == 2 and len(blend.present_) > 2
        classes = predicted[:, blend.present_].argmax(axis=1) if many else None
        widest = max(
            [1, *(len(each.usual) for each in self.members if each.member[0].style != "sparse")]
        )
        size = min(CHUNK_CELLS // (widest * predicted[:1].size or 1) + 1, MOST_CHUNK_ROWS)
        for start in range(0, len(frame), size):
            part, blocks = slice(start, start + size), dict[Any, Any]()
            rows = self.model[:-1].transform(frame.iloc[part])
            for each in self.members:
                X = each.member[0].transform_sharing(rows, blocks)
                picked = None if classes is None else classes[part]
                asked = Asked(
                    X,
                    each.usual,
                    each.spread,
                    each.owners,
                    picked,
                    each.exact,
                    usable_cores(),
                    each.kept,
                )
                total[part] += each.weight * self._of_member(each, asked, predicted.ndim == 1)
        rates = np.full(len(frame), blend.scale)
        return total * times_exposure(rates, frame, self.model.context.exposure)[:, None]

    def _of_member(self, each: Explained, asked: Asked, is_number: bool) -> np.ndarray:
        spec, learner = spec_named(each.name), each.member.learner
        exact = spec.contributions
        pushes = (exact or by_replacing)(learner if exact is None else _inner(learner), asked)
        if not is_number:
            return pushes
        logged = bool(self.metric.power or spec.objective(learner.get_params()).log_link)
        logged = logged and exact is not of_forest
        return pushes * _slopes(each.member, asked.X, pushes.sum(axis=1), logged)[:, None]


def _inner(learner: Any) -> Any:
    """Without the wrapper that balances classes or holds signs, which moves no column's push."""
    is_wrapped = isinstance(learner, SignConstrained | UniformPriorClassifier)
    return learner.estimator_ if is_wrapped else learner


def _usual(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and spread. A sparse matrix is for a linear model, which needs none."""
    if sparse.issparse(matrix):
        return np.ravel(matrix.mean(axis=0)), np.zeros(matrix.shape[1])
    frame = pd.DataFrame(matrix)
    return frame.mean().fillna(0).to_numpy(), frame.std().fillna(0).to_numpy()


def _slopes(member: Member, X: Any, pushed: np.ndarray, logged: bool) -> np.ndarray:
    """What a unit of the raw score is in the target's units, on the way from the usual row."""
    scaler, raw = getattr(member[1], "transformer_", None), np.asarray(member.learner.predict(X))
    raw = np.log(np.maximum(raw, np.finfo(float).tiny)) if logged else raw

    def in_units(values: np.ndarray) -> np.ndarray:
        values = np.exp(values) if logged else values
        return scaler.inverse_transform(values[:, None])[:, 0] if scaler else values

    step = np.where(np.abs(pushed) < 1e-9, 1e-9, pushed)
    return np.asarray((in_units(raw) - in_units(raw - step)) / step)
