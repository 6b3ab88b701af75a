"""The coefficients of a linear model, on a scale where they can be compared."""

from math import nan

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from workbench.base.columns import sample_positions
from workbench.base.errors import WorkbenchError
from workbench.base.uncertainty import over_fits
from workbench.base.values import Result
from workbench.base.weights import as_rates
from workbench.estimators.models.catalog import models
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.estimators.terms import terms_of
from workbench.evaluate.linear_table import own_units
from workbench.models.fitting import FoldData, fit_candidate, only_member
from workbench.models.replay import Replay
from workbench.models.scoring import design_of
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem

SPREAD_ROWS = 20_000
INTERCEPT = ""  # which no term is called
MOST_TERMS, MOST_IN_ALL = 2000, 20_000


class Coefficient(Result):
    """`standardised` is per standard deviation of the term, and `per_unit` per unit of it."""

    term: str
    standardised: float
    margin: float
    per_unit: float


class Equation(Result):
    """The terms for the target or one class, largest first. `left_out` more were smaller still."""

    label: str
    terms: list[Coefficient]
    left_out: int
    intercept: float = nan  # beside the terms' `per_unit`


class Coefficients(Result):
    """`scale` is what the standardised coefficients are counted in."""

    scale: str
    equations: list[Equation]
    no_interval: str = ""  # why every margin is NaN, if it is


@analysis("coefficients", "Reading the coefficients", ())
def COEFFICIENTS(context: Context, *, run: str, model: str) -> Coefficients:
    """From the fold models, whose differences show how firm each coefficient is."""
    replay = Replay.open(context, run)
    problem, candidate = replay.problem, replay.run.entry(model).candidate
    if candidate is None or not models()[candidate.model].has_coefficients:
        raise WorkbenchError(f"`{model}` is not a linear model, so it has no coefficients.")
    if len(problem.folds) < len(replay.context.problem.folds):  # a margin takes them all
        problem = replay.context.problem.sample(replay.run.rows_used)
        data = FoldData.of(problem)
        fits = [fit_candidate(data, candidate, k) for k in range(len(problem.folds))]
    else:
        fits = replay.fold_models(model)
    fitted = zip(fits, problem.folds, strict=True)
    folds = [_of_fold(problem, each, train) for each, (train, _) in fitted]
    standardised, per_unit = (
        pd.concat(frames, axis=1, keys=range(len(folds))).fillna(0)
        for frames in zip(*folds, strict=True)
    )
    labels, design = list(folds[0][0]), design_of(problem)
    most, equations, reasons = min(MOST_TERMS, MOST_IN_ALL // len(labels)), [], []
    for label in labels:
        each, units = (frame.xs(label, axis=1, level=1) for frame in (standardised, per_unit))
        units = units.loc[[*each.index, INTERCEPT]]
        y = problem.y
        if problem.classes:
            y = (y == problem.classes.index(label)).astype(float)
        centres, margins, why = over_fits(np.vstack([each, units]), problem.folds, design, y)
        reasons.append(why)
        terms = [
            Coefficient(
                term=each.index[k],
                standardised=centres[k],
                margin=margins[k],
                per_unit=centres[len(each) + k],
            )
            for k in np.argsort(-np.abs(centres[: len(each)]), kind="stable")[:most]
        ]
        equations.append(
            Equation(
                label=label, terms=terms, left_out=len(each) - len(terms), intercept=centres[-1]
            )
        )
    target = problem.context.target
    scaled = f"{candidate.target}({target})" if candidate.target in ("sqrt", "log") else target
    scale = "log odds" if problem.classes else f"standard deviations of {scaled}"
    if problem.metric.power:
        exposure = problem.context.exposure
        scale = f"the log of {target} per {exposure}" if exposure else f"the log of {target}"
    return Coefficients(
        scale=scale, equations=equations, no_interval=next(filter(None, reasons), "")
    )


def _of_fold(
    problem: Problem, model: StepPipeline, train: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Standardised and per unit: a row for each term, and a column for each equation."""
    member = only_member(model)
    preparation, terms = member[0], _terms(terms_of(member[0]))
    labels = problem.classes if len(problem.classes) > 2 else problem.classes[1:]
    per_unit = np.zeros((len(terms) + 1, max(len(problem.classes), 1)))
    if hasattr(member.learner, "coef_"):  # unless the fold's target never varies
        own = own_units(member)
        fitted = np.vstack([own.per_unit, own.intercept])
        # A fold may lack some classes, and with two left there is one equation, for the second.
        per_unit[:, model[-1].present_[-fitted.shape[1] :] if problem.classes else [0]] = fitted
    per_unit = per_unit[:, -max(len(labels), 1) :]
    rows = problem.X.iloc[train[sample_positions(len(train), SPREAD_ROWS, 0)]]
    # Numbers come first and were standardised; flags follow, and were left as 0 and 1.
    numbers = preparation.parts.get("numbers")
    spreads = numbers[1].scale_ if numbers else np.ones(0)
    flags = preparation.transform(model[:-1].transform(rows))[:, len(spreads) : len(terms)]
    standardised = per_unit[:-1] * np.r_[spreads, flags.std(axis=0)][:, None]
    if not (problem.classes or problem.metric.power):
        y = as_rates(problem.X.iloc[train], problem.y[train], problem.context)[0][:, None]
        scaler = getattr(member[1], "transformer_", None)
        last = scaler[-1] if isinstance(scaler, Pipeline) else scaler
        spread = (scaler.transform(y) if scaler else y).std() * getattr(last, "scale_", 1)
        standardised /= spread or 1
    columns = labels or [str(problem.context.target)]
    return (
        pd.DataFrame(standardised, terms, columns),
        pd.DataFrame(per_unit, [*terms, INTERCEPT], columns),
    )


def _terms(names: list[tuple[str, str]]) -> list[str]:
    """A name that repeats, as one category's target means for several classes do, is numbered."""
    terms = pd.Series([f"{name} {detail}".strip() for name, detail in names], dtype="str")
    copies = terms.groupby(terms).cumcount()
    return [f"{term} ({k + 1})" if k else term for term, k in zip(terms, copies, strict=True)]
