"""Columns of predictions that are not what they were taken for."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.base.chart import Bars, Figure
from workbench.base.columns import column_kind, known_floats, level_text
from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix
from workbench.base.metrics import METRICS, decide, r2
from workbench.base.recipe import Holds
from workbench.base.text import count, number, percent, score
from workbench.base.uncertainty import Estimate
from workbench.checks.duplicate_rows import WARNING_SHARE
from workbench.data import plots
from workbench.data.missing_codes import number_codes
from workbench.estimators.expressions.syntax import quote_column
from workbench.evaluate.scored_rows import ScoredRows
from workbench.tasks.audit.checks.context import AuditContext
from workbench.tasks.audit.columns import AuditedModel

FEWEST_ROWS = 20
# Rows outside the commonest class, or of a number, that a model would not all get right by luck.
FEWEST_TELLING = 30
NEAR_PERFECT_R2, NEAR_PERFECT_AUC = 0.9999, 0.9999
IN_ORDER = 0.7  # a rank correlation, beside which a negative R² is a matter of scale
OTHER_SCALE = 3  # times the target's spread, or its distance from the target's mean in deviations


def too_good(given: AuditContext) -> Iterator[Finding]:
    for model, scored in given.models():
        y, predicted = scored.y, scored.predicted
        if scored.classes:
            telling = len(y) - np.bincount(y).max()
            copied = bool((predicted[np.arange(len(y)), y] == 1).all())
            auc = scored.overall(METRICS["roc_auc"])
            near, figure = auc >= NEAR_PERFECT_AUC, f"an AUC of {score(auc)}"
        else:
            telling, fit = len(y), r2(y, predicted)
            copied = bool(np.allclose(predicted, y, rtol=1e-6, atol=1e-9 * y.std()))
            near, figure = fit >= NEAR_PERFECT_R2, f"an R² of {fit:.5f}"
        if copied or (near and telling >= FEWEST_TELLING):
            found = f"equals `{given.target}` in all" if copied else f"has {figure} on"
            yield Finding(
                check="target-leak",
                severity="error" if copied else "warning",
                stage="evaluate",
                columns=model.columns[:1],
                message=f"`{model.name}` {found} {count(len(y), 'row')}.",
                why="Real predictions make mistakes. These may be a copy of the target, come from "
                "a column that gives it away, or be for rows that the model learnt from.",
                evidence={"rows": len(y)},
            )


def wrong_way(scored: ScoredRows) -> Estimate | None:
    """The AUC, if it is clearly below a coin's. Of labels it is their balanced accuracy."""
    if len(scored.classes) != 2:
        return None
    found = scored.estimate(METRICS["roc_auc"])
    return found if found.high < 0.5 or (not found.has_interval and found.value < 0.25) else None


def reversed_predictions(given: AuditContext) -> Iterator[Finding]:
    for model, scored in given.models():
        if not (found := wrong_way(scored)):
            continue
        first, second = scored.classes
        other, fix = {first: second, second: first}, None
        if model.of:
            classes = given.audit.classes | {model.name: other[model.of]}
            label = f"Read `{model.name}` as being for `{other[model.of]}`"
            fix = Fix(label=label, changes={"audit.classes": classes})
        elif model.labels and sum(bool(each.labels) for each, _ in given.models()) == 1:
            labels = {label: other[each] for label, each in model.labels.items()}
            fix = Fix(label="Swap what its labels stand for", changes={"audit.labels": labels})
        yield Finding(
            check="reversed-predictions",
            severity="error",
            stage="goal",
            columns=model.columns[:1],
            message=f"Read as {model.reading}, `{model.name}` does worse than a coin: its AUC is "
            f"{score(found.value)} ({found.span}), and the other way round "
            f"{score(1 - found.value)}.",
            why="It is probably for the other class. If it is not, whatever uses these predictions "
            "is acting on the wrong rows.",
            evidence={"auc": found.value},
            figure=_by_class(given, model, scored),
            fix=fix,
        )


def _by_class(given: AuditContext, model: AuditedModel, scored: ScoredRows) -> Figure:
    column = given.problem.X[model.columns[0]]
    sides = {label: column[scored.y == k] for k, label in enumerate(scored.classes[:4])}
    return plots.overlay(sides, str(column.name))


def prediction_scale(given: AuditContext) -> Iterator[Finding]:
    for model, scored in given.models():
        if model.unsure:
            yield _unknown_scale(given, model, scored)
        elif not scored.classes and (found := _other_units(given, model, scored)):
            yield found


def _unknown_scale(given: AuditContext, model: AuditedModel, scored: ScoredRows) -> Finding:
    values = given.problem.X[model.columns].to_numpy(float)
    low, high = values.min(), values.max()
    if len(model.columns) > 1:
        found = f"{listed(model.columns, 3)} do not add up to 1, so only the highest is used"
    else:
        found = (
            f"`{model.name}` runs from {number(low)} to {number(high)}, so it is no probability, "
            "and only its order is used"
        )
    likely: Holds = "logit" if low < 0 else "probability" if high <= 1 else "percent"
    words = {"logit": "log-odds", "probability": "probabilities", "percent": "percentages"}

    def reading(holds: Holds, label: str) -> Fix:
        return Fix(label=label, changes=given.audit.holding(model.columns, holds))

    return Finding(
        check="prediction-scale",
        severity="warning",
        stage="goal",
        columns=model.columns[:1],
        message=f"{found}. There is no log loss or calibration until you say what it holds.",
        why="Percentages, log-odds and raw scores look alike, and reading one as another would "
        "give a wrong calibration without a sign of it.",
        evidence={"lowest": low, "highest": high},
        figure=_by_class(given, model, scored),
        fix=reading("score", "They are raw scores"),
        alternative=reading(likely, f"They are {words[likely]}") if high <= 100 else None,
    )


def _other_units(given: AuditContext, model: AuditedModel, scored: ScoredRows) -> Finding | None:
    y, predicted = pd.Series(scored.y, name=given.target), pd.Series(scored.predicted)
    if len(y) < FEWEST_ROWS or not (y.std() and predicted.std()):
        return None
    order, spread = y.corr(predicted, "spearman"), predicted.std() / y.std()
    apart = abs(predicted.mean() - y.mean()) / y.std()
    alike = 1 / OTHER_SCALE < spread < OTHER_SCALE and apart < OTHER_SCALE
    if order < IN_ORDER or alike or r2(scored.y, scored.predicted) >= 0:
        return None
    return Finding(
        check="prediction-scale",
        severity="error",
        stage="goal",
        columns=[model.name],
        message=f"`{model.name}` puts the rows in order (rank correlation {score(order)}), but "
        f"averages {number(predicted.mean())} where `{given.target}` averages {number(y.mean())}.",
        why="It is probably in other units, standardised, or on a log scale. Turn it back into the "
        "target's units, or every error here means nothing.",
        evidence={"rank_correlation": order, "spread_ratio": spread},
        figure=plots.scatter(predicted.rename(model.name), y),
    )


def missing_predictions(given: AuditContext) -> Iterator[Finding]:
    left, kept, classes = given.audited.unpredicted, given.problem.y, given.problem.classes
    if not len(left):
        return
    share = len(left) / (len(left) + len(kept))
    message = f"{count(len(left), 'row')} ({percent(share)}) had no prediction, and no score counts"
    message += " it." if len(left) == 1 else " them."
    if len(classes) == 2:
        rates = f"{percent(left.mean())} of them, and in {percent(kept.mean())}"
        message += f" `{given.target}` is `{classes[1]}` in {rates} of the rest."
    elif not classes:
        means = f"{number(left.mean())} there, and {number(kept.mean())}"
        message += f" `{given.target}` averages {means} in the rest."
    yield Finding(
        check="missing-predictions",
        severity="warning" if share >= WARNING_SHARE else "info",
        stage="data",
        columns=[],
        message=message,
        why="A model that passes over the hard rows looks better than it is.",
        evidence={"rows": len(left), "share": share},
        figure=Bars(
            labels=["scored", "left out"], values=[len(kept), len(left)], value_label="rows"
        ),
    )


def unknown_labels(given: AuditContext) -> Iterator[Finding]:
    for model, scored in given.models():
        if not model.labels:
            continue
        predicted = decide(scored.predicted)
        stray = ~np.isin(predicted, scored.y)
        labels = [scored.classes[k] for k in np.unique(predicted[stray])]
        if labels := [each for each in labels if given.audit.labels.get(each) != each]:
            yield Finding(
                check="unknown-label",
                severity="warning",
                stage="goal",
                columns=[model.name],
                message=f"`{model.name}` says {listed(labels)} in {count(int(stray.sum()), 'row')}"
                f", which `{given.target}` never is. That counts as wrong.",
                why="If it is another spelling of a class, say which. As a class of its own, it "
                "makes precision, recall and F1 means over all the classes.",
                evidence={"rows": stray.sum()},
            )


def coded_missing(given: AuditContext) -> Iterator[Finding]:
    """In the target and the predictions."""
    frame = given.table.frame.loc[given.problem.X.index]
    numbers = [each.name for each, _ in given.models() if each.holds in ("number", "score")]
    if given.problem.task.predicts_number:
        numbers.insert(0, given.target)
    for name in numbers:
        if name not in frame or column_kind(frame[name]) != "number":
            continue
        for code in filter(None, number_codes(known_floats(frame[name]))):
            rows, shown = int((frame[name] == code).sum()), level_text(code)
            step = {"op": "filter_rows", "where": f"{quote_column(name)} != {shown}"}
            yield Finding(
                check="disguised-missing",
                severity="warning",
                stage="data",
                columns=[name],
                message=f"`{shown}` looks like a code for missing in {count(rows, 'row')} of "
                f"`{name}`.",
                why="Every score takes the code for a real value.",
                evidence={"cells": rows, "share": rows / len(frame)},
                figure=plots.histogram(frame[name]),
                fix=Fix(label=f"Score only the rows where {step['where']}", first_steps=[step]),
            )
