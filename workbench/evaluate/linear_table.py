"""A linear model as a table in its columns' own units, from which its predictions follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from workbench.estimators.blend import SMOOTHING_ROWS, Member
from workbench.estimators.models.objectives import UnitScale
from workbench.estimators.scalers import LogScale, non_negative, squared
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.estimators.terms import terms_of
from workbench.models.fitting import only_member

Line = tuple[str, str, str, np.ndarray]  # a column, a kind, a level, and a value for each equation


@dataclass(frozen=True)
class OwnUnits:
    """A column for each equation. `missing` is what a number adds when its cell is empty."""

    intercept: np.ndarray
    per_unit: np.ndarray  # for each term
    missing: np.ndarray  # for each of the first terms, which are the numbers


def own_units(member: Member) -> OwnUnits:
    """With the standardising of the numbers and of the target undone."""
    weights = np.atleast_2d(member.learner.coef_).T[: len(terms_of(member[0]))].copy()
    intercept, missing = np.atleast_1d(member.learner.intercept_).astype(float), weights[:0]
    if numbers := member[0].parts.get("numbers"):
        _, scaler, imputer = numbers
        count, flagged = len(scaler.scale_), imputer.indicator_.features_
        medians = imputer.statistics_ * scaler.scale_ + scaler.mean_
        weights[:count] /= scaler.scale_[:, None]
        intercept = intercept - scaler.mean_ @ weights[:count]
        missing = weights[:count] * medians[:, None]
        missing[flagged] += weights[count : count + len(flagged)]
    last = _target_scalers(member)[-1]
    if isinstance(last, UnitScale):  # under a log link
        return OwnUnits(intercept + np.log(last.scale_), weights, missing)
    spread, centre = getattr(last, "scale_", 1), getattr(last, "mean_", 0)
    return OwnUnits(intercept * spread + centre, weights * spread, missing * spread)


def _target_scalers(member: Member) -> list[Any]:
    scaler = getattr(member[1], "transformer_", None)
    return list(scaler) if isinstance(scaler, Pipeline) else [scaler]


def linear_table(model: StepPipeline, classes: list[str]) -> pd.DataFrame:
    """The lines that apply to a row add up to its score. The last says what that predicts."""
    member, blend = only_member(model), model[-1]
    own = own_units(member)
    titles = ["coefficient"]
    if len(own.intercept) > 1:
        titles = [f"coefficient_{classes[k]}" for k in blend.present_]
    lines = [("", "intercept", "", own.intercept), *_lines(member, own)]
    table = pd.DataFrame([[*line[:3], *line[3]] for line in lines])
    table = table.set_axis(["column", "kind", "level", *titles], axis=1)
    table = table.groupby(["column", "kind", "level"], sort=False, as_index=False).sum()
    table.loc[len(table)] = ["", "prediction", _formula(model), *[np.nan] * len(titles)]
    return table


def _lines(member: Member, own: OwnUnits) -> Iterator[Line]:
    terms, lookups, count = terms_of(member[0]), [], len(own.missing)
    for (column, part), weight, missing in zip(terms, own.per_unit, own.missing, strict=False):
        if part.startswith("has “"):
            yield column, "word", part[5:-1], weight
        elif part != "target mean":
            yield column, part or "number", "", weight
            if part != "length":
                yield column, "missing", "", missing
    if (numbers := member[0].parts.get("numbers")) and "means" in numbers[0].named_transformers_:
        first = [part for _, part in terms[:count]].index("target mean")
        lookups.append((numbers[0].named_transformers_["means"], own.per_unit[first:count]))
    if levels := member[0].parts.get("levels"):
        lookup = levels.named_transformers_["levels"]
        lookups.append((lookup, own.per_unit[-sum(each.shape[1] for each in lookup.tables_) :]))
    for lookup, weights in lookups:
        for (column, codes), table in zip(lookup.codes_.items(), lookup.tables_, strict=True):
            points, weights = table @ weights[: table.shape[1]], weights[table.shape[1] :]
            yield from ((column, "level", level, points[code]) for level, code in codes.items())
            yield column, "other level", "", points[-1]


def _formula(model: StepPipeline) -> str:
    member, blend = only_member(model), model[-1]
    if hasattr(blend, "classes_"):
        share = (
            "exp(score) / sum(exp(score))" if len(blend.present_) > 2 else "1 / (1 + exp(-score))"
        )
        least = SMOOTHING_ROWS / blend.rows_
        return f"({share} + {least!r}) / {1 + len(blend.present_) * least!r}"
    first = _target_scalers(member)[0]
    inverses = {non_negative: "max(score, 0)", squared: "max(score, 0) ** 2"}
    formula = inverses.get(getattr(first, "inverse_func", None), "score")  # type: ignore[arg-type]
    if isinstance(first, UnitScale):
        formula = "exp(score)"
    elif isinstance(first, LogScale):
        formula = f"max(exp(min(score, {float(first.ceiling_)!r})) - {first.offset_:g}, 0)"
    if blend.scale != 1:
        formula += f" * {blend.scale!r}"
    return f"{formula} * exposure" if blend.exposure else formula
