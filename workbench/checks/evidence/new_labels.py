"""The rows of a new file that can be scored, chosen as training chose its own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats
from workbench.base.errors import WorkbenchError
from workbench.base.labels import encode_target
from workbench.base.metrics import Metric
from workbench.base.recipe import Recipe
from workbench.base.step import Step
from workbench.base.step_context import StepContext
from workbench.estimators.steps.population import before_split, drops_from_population
from workbench.models.scoring import Predictions
from workbench.problem.problem import payoff_matrix


@dataclass(frozen=True, eq=False)
class Labels:
    """The `target` as the steps leave it, and as `y`: NaN where the model knows no such label.

    Rows that a step takes out of the population are `outside`, and have neither.
    """

    target: pd.Series
    y: np.ndarray
    outside: np.ndarray

    @classmethod
    def of(
        cls, rows: pd.DataFrame, recipe: Recipe, roles: StepContext, classes: list[str]
    ) -> "Labels":
        if roles.target is None or roles.target not in rows or not roles.task.supervised:
            nothing = pd.Series(np.nan, rows.index)
            return cls(nothing, nothing.to_numpy(), np.zeros(len(rows), bool))
        population = rows
        for steps in _steps_to_try(rows, recipe, roles.target):
            with suppress(WorkbenchError):  # the file may lack a column that a step names
                population = before_split(rows, steps, roles).frame
                break
        target = population[roles.target].reindex(rows.index)
        return cls(target, encode_target(target, classes), ~rows.index.isin(population.index))

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.y)

    @property
    def strange(self) -> pd.Series:
        """The labels that are none of the model's classes."""
        return self.target[~self.known].dropna()


def _steps_to_try(rows: pd.DataFrame, recipe: Recipe, target: str) -> Iterator[list[Step]]:
    """All that bear on which rows count, and then fewer and fewer."""
    built = [(step, step.build()) for step in recipe.steps]
    yield [step for step, each in built if not each.looks_around() and step.op != "drop_columns"]
    usable = [(step, each) for step, each in built if set(each.named()) <= set(rows)]
    yield [step for step, each in usable if target in each.named() or drops_from_population(each)]
    yield [step for step, each in usable if target in each.named()]


def scorable(
    rows: pd.DataFrame,
    y: np.ndarray,
    predicted: np.ndarray,
    recipe: Recipe,
    roles: StepContext,
    metric: Metric,
    threshold: float | None,
) -> Predictions:
    """Those with a label, a prediction and a weight, in their groups and periods if they say."""
    weights = as_floats(rows[roles.weight]) if roles.weight in rows else None
    counted = ~np.isnan(y) & (predicted.ndim == 2 or np.isfinite(predicted))
    for name in roles.amounts:
        counted &= name not in rows or as_floats(rows[name]) > 0
    rows, scheme = rows[counted], roles.scheme
    group, time = (
        name if name in rows and rows[name].notna().any() else None
        for name in (scheme.group, scheme.time)
    )
    payoff = recipe.goal.payoff if metric.name == "profit" else None
    priced = all(not isinstance(worth, str) or worth in rows for _, worth in payoff or ())
    return Predictions(
        X=rows,
        scheme=replace(scheme, group=group, time=time),
        y=y[counted].astype(int if predicted.ndim == 2 else float),
        predicted=predicted[counted],
        metric=metric,
        folds=[],
        threshold=threshold,
        payoff=payoff_matrix(payoff, rows) if priced else None,
        weights=None if weights is None else weights[counted],
    )
