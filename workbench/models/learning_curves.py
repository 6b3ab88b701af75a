"""Validation and learning curves: training and validation scores, by regularisation and by rows."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from workbench.base import text
from workbench.base.chart import Chart, Series
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.attempt import Done, attempt
from workbench.base.jobs.pool import run_all
from workbench.base.metrics import METRICS, best_threshold, measure
from workbench.base.splits import period_codes
from workbench.base.values import Result
from workbench.estimators.models.catalog import model_for
from workbench.models.candidates import candidate_for
from workbench.models.cross_validation import conclude
from workbench.models.fitting import FoldData, FoldFit, fit_fold
from workbench.models.run import Candidate, Entry
from workbench.models.scoring import training_loss
from workbench.models.tuning.search import FITTING
from workbench.models.tuning.space import grid_values, written_value
from workbench.models.tuning.trials import axis_label, place_of
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem

MOST_CURVE_ROWS = 50_000
REGULARISATION_POINTS = 7
LEARNING_SHARES = (0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
FEWEST_LEARNING_ROWS = 10


class CurvePoint(Result):
    """`place` is on the chart's axis. `low` and `high` bound the validation score."""

    label: str
    place: float
    training: float = math.nan
    validation: float = math.nan
    low: float = math.nan
    high: float = math.nan
    error: str | None = None


class Curve(Result):
    model: str
    metric: str
    axis: str
    points: list[CurvePoint] = []
    verdict: str = ""
    notes: list[str] = []

    @property
    def scored(self) -> list[CurvePoint]:
        return [point for point in self.points if not math.isnan(point.validation)]

    @property
    def best(self) -> CurvePoint:
        return max(self.scored, key=lambda point: METRICS[self.metric].sign * point.validation)

    def chart(self, ticked: bool) -> Chart:
        places = [point.place for point in self.scored]
        return Chart(
            series=[
                Series(kind="line", x=places, y=[getattr(p, side) for p in self.scored], label=side)
                for side in ("validation", "training")
            ],
            x_label=self.axis,
            y_label=METRICS[self.metric].label,
            x_ticks=[(point.place, point.label) for point in self.points] if ticked else [],
        )


@dataclass(frozen=True)
class _Setting:
    """A point to be measured: a candidate, on a share of each fold's training rows."""

    point: CurvePoint
    candidate: Candidate
    share: float = 1.0


@analysis("regularisation", "Drawing the curve", FITTING)
def REGULARISATION(context: Context, *, model: str) -> Curve:
    """Along the model's default range for the parameter that regularises it."""
    problem = context.problem.sample(MOST_CURVE_ROWS)
    space = model_for(model, problem.task).space
    if not space:
        raise WorkbenchError(f"`{model}` has no parameter that restrains it.")
    key, values = next(iter(space.items()))
    settings = [
        _Setting(
            CurvePoint(
                label=written_value(value).removesuffix(".0"), place=place_of(values, value)
            ),
            candidate_for(problem, model, {key: value}),
        )
        for value in grid_values(values, REGULARISATION_POINTS)
    ]
    axis = axis_label(key, values)
    return _draw(context, problem, axis, settings, lambda curve: _penalty_verdict(curve, key))


@analysis("learning", "Drawing the curve", FITTING)
def LEARNING(context: Context, *, model: str) -> Curve:
    """Each fold trains on more and more of its rows, and always scores the same ones."""
    problem = context.problem.sample(MOST_CURVE_ROWS)
    candidate = candidate_for(problem, model)
    rows = float(np.mean([len(train) for train, _ in problem.folds]))
    settings = [
        _Setting(CurvePoint(label=f"{rows * share:,.0f}", place=rows * share), candidate, share)
        for share in LEARNING_SHARES
        if share == 1 or rows * share >= FEWEST_LEARNING_ROWS
    ]
    return _draw(context, problem, "training rows", settings, _learning_verdict)


def _draw(
    context: Context,
    problem: Problem,
    axis: str,
    settings: list[_Setting],
    verdict: Callable[[Curve], str],
) -> Curve:
    notes = []
    if len(problem.X) < len(context.problem.X):
        notes.append(f"On a sample of {len(problem.X):,} of {len(context.problem.X):,} rows.")
    if problem.metric.name == "profit":
        problem = replace(problem, metric=training_loss(problem))
        notes.append("Log loss stands in for profit, which a few rows can swing.")
    model, folds = settings[0].candidate.model, range(len(problem.folds))
    curve = Curve(model=model, metric=problem.metric.name, axis=axis, notes=notes)
    with closing(FoldData.of(problem).pool(context.scheduler)) as pool:
        for done, each in enumerate(settings):
            context.progress(done / len(settings), f"{model} at {each.point.label}", curve)
            fits = run_all(pool, fit_share, [(each.candidate, k, each.share) for k in folds])
            curve = curve.model_copy(
                update={"points": [*curve.points, _point(problem, each, fits)]}
            )
    failed = [point for point in curve.points if point.error]
    if not curve.scored:
        reason = failed[-1].error if failed else "The folds do not define its score."
        raise WorkbenchError(f"`{model}` gave no curve. {reason}")
    notes += [f"No score at {point.label}: {point.error}" for point in failed[-1:]]
    return curve.model_copy(update={"verdict": verdict(curve), "notes": notes})


def fit_share(data: FoldData, candidate: Candidate, fold: int, share: float) -> Done:
    """The task that workers run. Smaller shares nest in larger; by time, they are the latest."""
    (train, scored), scheme = data.folds[fold], data.problem.context.scheme
    order = np.random.default_rng(scheme.seed).permutation(train)
    if scheme.time:
        order = order[np.argsort(-period_codes(data.X[scheme.time].iloc[order]), kind="stable")]
    rows = np.sort(order[: max(round(share * len(train)), 2)])
    # As the first and only fold of its `FoldData`, it is scored on its training rows too.
    done = attempt(
        fold, fit_fold, FoldData(data.problem, data.X, data.y, [(rows, scored)]), candidate, 0
    )
    return done if done.error else Done(fold, replace(done.value, packed=b""))


def _point(problem: Problem, setting: _Setting, results: list[Done]) -> CurvePoint:
    if error := next((each.error for each in results if each.error), None):
        return setting.point.model_copy(update={"error": error})
    fits: list[FoldFit] = [each.value for each in results]
    entry = conclude(problem, Entry(model="curve", candidate=setting.candidate), fits).entry
    training = []
    for fit, iterations in zip(fits, entry.iterations, strict=True):
        y, predicted = fit.y_training, fit.on_training[iterations]
        threshold = best_threshold(problem.metric, y, predicted, None, fit.w_training)
        training.append(measure(problem.metric, y, predicted, threshold, None, fit.w_training))
    known = [score for score in training if not math.isnan(score)] or [math.nan]
    scores = {"training": float(np.mean(known)), "validation": entry.score}
    return setting.point.model_copy(update=scores | {"low": entry.low, "high": entry.high})


def _penalty_verdict(curve: Curve, key: str) -> str:
    best, sign = curve.best, METRICS[curve.metric].sign
    worse = [point for point in curve.scored if not best.low <= point.validation <= best.high]
    if not worse:
        return f"`{key}` hardly matters here: every score is within the best one's interval."
    verdict = f"Validation is best at {key} = {best.label}."
    closer = [point for point in worse if sign * (point.training - best.training) > 0]
    further = [point for point in worse if point not in closer]
    for points, word in ((closer, "overfits"), (further, "underfits")):
        if points:
            worst = min(points, key=lambda point: sign * point.validation)
            verdict += f" At {worst.label} it {word}."
    return verdict


def _learning_verdict(curve: Curve) -> str:
    last, metric = curve.scored[-1], METRICS[curve.metric]
    half = min(curve.scored, key=lambda point: abs(point.place - last.place / 2))
    if half is last:
        return "There are too few rows to draw a curve."
    gain, noise = metric.sign * (last.validation - half.validation), (last.high - last.low) / 4
    moved = (
        f"From {half.label} to {last.label} rows, validation goes from "
        f"{text.score(half.validation)} to {text.score(last.validation)}"
    )
    if gain > noise:
        return f"{moved}: more rows are likely to help."
    if metric.sign * (last.training - last.validation) > 4 * noise:
        return f"{moved}: it is levelling off. Training is well ahead, so try restraining it."
    return f"{moved}: more rows will do little. Try better features or a more flexible model."
