"""A forecast's run, opened again: its scores by step and series, its holdout, what follows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.base.errors import WorkbenchError, listed
from workbench.base.metrics import metrics_of
from workbench.base.project import Project, on_files_of
from workbench.base.recipe import Recipe
from workbench.base.task_type import TaskType
from workbench.base.uncertainty import Estimate
from workbench.base.values import Result
from workbench.evaluate import holdout_ledger
from workbench.evaluate.scores import Scores
from workbench.models.replay import load_predictions
from workbench.models.run import Run, load_run
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.sources.table import Table
from workbench.tasks.forecast.backtest import (
    Backtest,
)
from workbench.tasks.forecast.catalog import BASELINE
from workbench.tasks.forecast.inputs import Asked, Inputs
from workbench.tasks.forecast.intervals import BOUNDS, Spread, backtest_bounds
from workbench.tasks.forecast.panel import Panel, build_panel
from workbench.tasks.forecast.reconcile import Method


class Part(Result):
    """A step or a series. `naive` is the baseline's score, and `reach` half its mean interval."""

    name: str
    score: float
    naive: float
    reach: float
    cover: float


class Backtests(Scores):
    """`series` are ranked, the worst against the baseline first."""

    origins: list[str] = []
    steps: list[Part] = []
    series: list[Part] = []


class Ahead(Result):
    """By series and step. Where it cannot be made, `why_not` says so."""

    predicted: list[list[float]] = []
    lower: list[list[float]] = []
    upper: list[list[float]] = []
    why_not: str = ""


@analysis("backtests", "Scoring the backtests", ())
def BACKTESTS(context: Context, *, run: str, model: str, holdout: bool = False) -> Backtests:
    raced = Raced.open(context, run)
    return raced.holdout_scores(model) if holdout else raced.scores(model)


@analysis("ahead", "Forecasting", ())
def AHEAD(context: Context, *, run: str, model: str) -> Ahead:
    return Raced.open(context, run).ahead(model)


@dataclass(eq=False)
class Raced:
    """`context` has the run's own recipe."""

    context: Context
    run: Run

    @classmethod
    def open(cls, context: Context, run_id: str) -> "Raced":
        run = load_run(context.home, run_id)
        then = context.with_recipe(on_files_of(run.recorded_recipe(context.home), context.recipe))
        if not run.task.looks_ahead:
            raise WorkbenchError(f"Run {run.id} was no forecast. Race again.")
        if then.table.digest != run.digest:
            raise WorkbenchError(
                f"{then.table.path.name} has changed since run {run.id}. Race again."
            )
        return cls(then, run)

    @cached_property
    def panel(self) -> Panel:
        return build_panel(self.context.table, self.context.recipe)

    @cached_property
    def test(self) -> Backtest:
        return Backtest.of(Inputs(self.panel), self.context.recipe, self.run)

    def predicted(self, model: str) -> np.ndarray:
        return load_predictions(self.context.home, self.run, model).reshape(self.test.actual.shape)

    def method(self, model: str) -> Method:
        return Method.of_row(self.run, model, self.test.mean)

    def scores(self, model: str) -> Backtests:
        predicted = self.predicted(model)
        bounds = backtest_bounds(self.test, predicted)
        return _scored(self.test, predicted, self.predicted(BASELINE), bounds)

    def _anew(self, model: str, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The forecast and its bounds."""
        inputs, spread = self.test.inputs, Spread.of(self.test, self.predicted(model))
        predicted = self.method(model).forecast(inputs, origins, self.context.progress)
        return predicted, spread.quantiles(inputs, predicted, origins, BOUNDS)

    def holdout_scores(self, model: str) -> Backtests:
        """Of one origin. Its interval comes from the spread between the backtests' origins."""
        if not self.run.holdout_rows:
            return Backtests(metric=self.run.metric)
        holdout_ledger.record(self.context.home, self.run, model)
        origin = self.panel.periods - self.panel.horizon
        held, tried = replace(self.test, origins=np.array([origin])), self.predicted(model)
        (origins,) = held.for_every_series
        predicted, bounds = self._anew(model, origins)
        naive = held.inputs.naive(Asked.ahead_of(origins, self.panel.horizon))
        found = _scored(held, predicted[None], naive.reshape(held.actual.shape), bounds[:, None])
        scores = {}
        for metric in (each for each in metrics_of(self.run.task) if each.name in found.scores):
            value, usual = found.scores[metric.name].value, replace(self.test, metric=metric)
            reach = (among := usual.estimate(tried)).margin * np.sqrt(usual.windows)
            span = (
                {"low": max(value - reach, 0), "high": value + reach} if among.has_interval else {}
            )
            scores[metric.name] = Estimate(value=value, why=among.why, **span)
        return found.model_copy(update={"scores": scores})

    def ahead(self, model: str) -> Ahead:
        if lacking := unknown_ahead(self.panel):
            return Ahead(why_not=f"The forecast itself needs {listed(lacking)} for its periods.")
        predicted, (lower, upper) = self._anew(model, self.panel.origins)
        return Ahead(predicted=predicted.tolist(), lower=lower.tolist(), upper=upper.tolist())


def open_raced(project: Project, table: Table, recipe: Recipe, run: str) -> Raced:
    """With all worked out that a plot needs."""
    raced = Raced.open(Context(recipe, project, known_table=table), run)
    raced.test.actual, raced.panel.names  # noqa: B018
    return raced


def unknown_ahead(panel: Panel, wanted: np.ndarray | None = None) -> dict[str, tuple[int, int]]:
    """The columns known ahead that lack a value to come, each with a series and a period that do.

    A column that is often empty may be empty then too.
    """
    asked, lacking = Asked.ahead_of(panel.origins, panel.horizon), {}
    due = panel.due.flatten()  # a series that has ended or is closed has no plans
    if wanted is not None:
        due &= wanted[asked.series]
    for name, matrix in panel.ahead.items():
        empty = np.isnan(matrix[asked.series, asked.target]) & due
        usual = np.isnan(matrix[:, : panel.periods][~np.isnan(panel.values)]).mean()
        if empty.any() and (usual < 0.05 or (empty[due].all() and usual < 0.5)):
            lacking[name] = int(asked.series[empty][0]), int(asked.target[empty][0])
    return lacking


def _scored(
    test: Backtest, predicted: np.ndarray, naive: np.ndarray, bounds: np.ndarray
) -> Backtests:
    panel = test.inputs.panel

    def parts(names: list[str], axis: tuple[int, int]) -> list[Part]:
        scores, reach = test.score(predicted, axis), (bounds[1] - bounds[0]) / 2
        reach = np.ma.masked_invalid(reach).mean(axis).filled(np.nan)
        columns = zip(
            names,
            scores,
            test.score(naive, axis),
            reach,
            test.inside(bounds, axis),
            strict=True,
        )
        return [Part(name=n, score=s, naive=b, reach=r, cover=c) for n, s, b, r, c in columns]

    def worse(part: Part) -> float:
        ratio = part.score / part.naive if part.naive else np.inf if part.score else 1
        return float(np.nan_to_num(-ratio, nan=np.inf))

    others = [each for each in metrics_of(TaskType.FORECASTING) if each != test.metric]
    tests = {each.name: replace(test, metric=each) for each in (test.metric, *others)}
    scores = {name: each.estimate(predicted) for name, each in tests.items()}
    return Backtests(
        metric=test.metric.name,
        rows=int((~np.isnan(test.actual)).sum()),
        scores={name: each for name, each in scores.items() if np.isfinite(each.value)},
        baseline={name: float(each.score(naive)) for name, each in tests.items()},
        coverage=Estimate(value=float(test.inside(bounds))),
        origins=[panel.label(origin) for origin in test.origins.tolist()],
        steps=parts([str(k + 1) for k in range(panel.horizon)], (0, 1)),
        series=sorted(parts(panel.names, (0, 2)), key=worse),
    )
