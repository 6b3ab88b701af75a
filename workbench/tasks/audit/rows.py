"""The rows of an audit: those with an actual value and a prediction from every model."""

from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from workbench.base.applicability_domain import Domain
from workbench.base.columns import column_kind, known_floats
from workbench.base.errors import WorkbenchError, listed
from workbench.base.labels import encode_target, label_text
from workbench.base.metrics import METRICS, Metric, metric_for
from workbench.base.recipe import Audit, Goal, Recipe
from workbench.base.task_type import TaskType
from workbench.base.text import count
from workbench.base.values import Result
from workbench.base.weights import with_sample_weights
from workbench.estimators.steps.population import before_split
from workbench.evaluate.other_file import read_like
from workbench.evaluate.scored_rows import ScoredRows, best_constant, defines
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.goal import MOST_CLASSES, POSITIVE_WORDS, order_classes, suggest_task
from workbench.problem.money_and_risk import check_loss, counted_rows
from workbench.problem.problem import Problem, Rows, payoff_matrix, step_context
from workbench.sources.sampling import weights_of
from workbench.sources.table import Table
from workbench.tasks.audit.columns import (
    AuditedModel,
    ClassColumns,
    Predicted,
    read_numbers,
)
from workbench.tasks.audit.label_matching import Spellings
from workbench.tasks.audit.roles import AUDIT, checked_roles

MOST_MODELS = 50
# Rows times classes. Each is a float, and scoring makes a few copies.
MOST_PROBABILITIES = 200_000_000


class AuditSummary(Result):
    """The views use it in place of a `Run`. `notes` has every guess and row left out."""

    task: TaskType
    classes: list[str]
    rows: int
    models: list[AuditedModel]
    notes: list[str]

    def chosen(self, recipe: Recipe) -> str:
        names = [each.name for each in self.models]
        return next((name for name in names if name == recipe.models.use), names[0])

    def model(self, name: str) -> AuditedModel:
        return next(each for each in self.models if each.name == name)

    @property
    def readings(self) -> list[str]:
        return [f"`{each.name}` is read as {each.reading}." for each in self.models]


@analysis("audit", "Reading the predictions", AUDIT)
def SUMMARY(context: Context) -> AuditSummary:
    return audited(context).summary


@dataclass(frozen=True, eq=False)
class Audited:
    """The `problem` has no folds and no holdout, and ignores the columns of predictions.

    `unpredicted` has the actual values of the rows that were left out for lack of a prediction.
    """

    problem: Problem
    summary: AuditSummary
    predicted: dict[str, np.ndarray]
    unpredicted: np.ndarray

    def scored(self, name: str, recipe: Recipe) -> ScoredRows:
        """No threshold is tuned: there are no other rows to tune it on."""
        problem, model, goal = self.problem, self.summary.model(name), recipe.goal
        binary, own = len(problem.classes) == 2, problem.metric
        if model.metric == "profit" and not (binary and goal.payoff):
            raise WorkbenchError("The metric `profit` needs two classes and a payoff.")
        cut = 0.5 if goal.threshold is None else goal.threshold
        threshold, raw = cut if binary and not model.limited_to else None, None
        if model.limited_to == "ranks":
            raw = problem.X[name].to_numpy(float)
            if recipe.audit and (cutoff := recipe.audit.cutoffs.get(name)) is not None:
                acted = raw >= cutoff if model.of == problem.classes[1] else raw <= cutoff
                threshold = float(self.predicted[name][acted, 1].min(initial=1))
        metric = own if own.name == model.metric else METRICS[model.metric]
        return ScoredRows(
            X=problem.X,
            y=problem.y,
            predicted=self.predicted[name],
            classes=problem.classes,
            metric=metric,
            scheme=problem.context.scheme,
            inputs=problem.context.features(problem.X),
            X_train=problem.X,
            y_train=problem.y,
            folds=[],
            weights=problem.weights,
            threshold=threshold,
            payoff=payoff_matrix(goal.payoff, problem.X) if binary else None,
            baseline=best_constant(metric, problem.y, problem.weights, len(problem.classes)),
            limited_to=model.limited_to,
            raw_scores=raw,
        )


_LAST: WeakKeyDictionary[Table, tuple[str, Audited]] = WeakKeyDictionary()


def audited(context: Context) -> Audited:
    """Read once for all the analyses of one command."""
    table, key = context.table, context.recipe.fingerprint(AUDIT)
    if table not in _LAST or _LAST[table][0] != key:
        _LAST[table] = key, read_audit(table, context.recipe)
    return _LAST[table][1]


def audited_rows(context: Context, model: str, with_domain: bool = False) -> ScoredRows:
    """`with_domain` reads the training file, if there is one, for the range of its columns."""
    audit, scored = context.recipe.audit, audited(context).scored(model, context.recipe)
    if not (with_domain and audit and audit.train):
        return scored
    rows = read_like(Path(audit.train), context.table)
    known = rows[[name for name in scored.inputs if name in rows]]
    return replace(scored, domain=Domain.of(known, rows.get(scored.scheme.time)))


def read_audit(table: Table, recipe: Recipe) -> Audited:
    (target, audit), goal = checked_roles(table, recipe), recipe.goal
    notes: list[str] = []
    task = goal.task or _task(table, goal, target, audit, notes)
    context = step_context(table, recipe.edit({"goal.task": task}))
    context = replace(context, ignored=(*context.ignored, *audit.predictions))
    population = before_split(table.frame, recipe.steps, context)
    for position, dropped in population.dropped:
        notes.append(f"{count(dropped, 'row')} left out by `{recipe.steps[position - 1].op}`.")
    rows = _labelled(population.frame, goal, target, notes)
    if empty := [name for name in audit.predictions if rows[name].isna().all()]:
        raise WorkbenchError(f"No row with a `{target}` has a prediction in {listed(empty)}.")
    classes, models = _read(table, rows, task, goal, target, audit, notes)
    y = encode_target(rows[target], classes).astype(int if classes else float)
    known = _predicted_by_all(table, models, notes)
    X, y, unpredicted = rows.drop(columns=target)[known], y[known], y[~known]
    X = with_sample_weights(X, weights_of(table))
    wanted = goal.metric or task.default_metric(len(classes))
    metric = metric_for(wanted, task, goal.power, goal.quantile)
    check_loss(goal, metric, y, classes)
    every, none = Rows(X), Rows(X.head(0))
    problem = Problem(
        recipe, task, metric, classes, context, every, y, none, y[:0], [], tuple(notes), X, y
    )
    judged = [_with_metric(each.model, metric, goal, audit, notes) for each in models]
    predicted = {
        each.model.name: each.values.reindex(columns=classes, fill_value=0.0).to_numpy()[known]
        if classes
        else each.values.to_numpy()[known, 0]
        for each in models
    }
    summary = AuditSummary(task=task, classes=classes, rows=len(y), models=judged, notes=notes)
    return Audited(problem, summary, predicted, unpredicted)


def _task(table: Table, goal: Goal, target: str, audit: Audit, notes: list[str]) -> TaskType:
    """Whole numbers may be classes or amounts, and the predictions show which."""
    if goal.metric in METRICS and METRICS[goal.metric].task.supervised:
        return METRICS[goal.metric].task
    task, actual = suggest_task(table, target, goal.is_amount)[0], table.frame[target]
    if column_kind(actual) != "number" or not 2 < actual.nunique() <= MOST_CLASSES:
        return task
    if (known_floats(actual) % 1 != 0).any():
        return task
    spellings = Spellings(target, label_text(actual).dropna().unique().tolist(), audit.labels)
    families = ClassColumns(table, table.frame, audit, spellings).families()
    if any({*spellings.classes} <= {*each.values()} for each in families):
        return TaskType.CLASSIFICATION
    if not task.has_classes:
        return task
    numbers = table.frame[list(audit.predictions)].select_dtypes("number").stack().dropna()
    if (numbers % 1 != 0).any() and not numbers.between(0, 1).all():
        notes.append(f"`{target}` is scored as an amount, since the predictions have fractions.")
        return TaskType.REGRESSION
    notes.append(
        f"The {actual.nunique()} values of `{target}` are scored as classes. If they are amounts, "
        "choose the task `regression`."
    )
    return task


def _labelled(frame: pd.DataFrame, goal: Goal, target: str, notes: list[str]) -> pd.DataFrame:
    usable = np.ones(len(frame), dtype=bool)
    for name in filter(None, (target, goal.time)):
        if (empty := usable & frame[name].isna().to_numpy()).any():
            notes.append(f"{count(int(empty.sum()), 'row')} with no `{name}` left out.")
        usable &= ~empty
    usable = counted_rows(frame, goal, usable, notes)
    if not usable.any():
        raise WorkbenchError(" ".join(["No row is left to score.", *notes]))
    return frame[usable]


def _read(
    table: Table,
    rows: pd.DataFrame,
    task: TaskType,
    goal: Goal,
    target: str,
    audit: Audit,
    notes: list[str],
) -> tuple[list[str], list[Predicted]]:
    """The classes, with any that only a model names, and each model's predictions."""
    if task.has_classes:
        classes = order_classes(label_text(rows[target]), goal.positive, target)
        if len(rows) * len(classes) > MOST_PROBABILITIES:
            raise WorkbenchError(
                f"{len(rows):,} rows of {len(classes):,} classes are more than an audit takes "
                f"({MOST_PROBABILITIES:,} probabilities). Take a sample of the rows."
            )
        spellings = Spellings(target, classes, audit.labels, goal.positive)
        models = ClassColumns(table, rows, audit, spellings).read()
        if len(classes) == 2 and not (goal.positive or classes[1].lower() in POSITIVE_WORDS):
            notes.append(f"`{classes[1]}` is taken for the positive class, as it is the rarer.")
        classes = list(dict.fromkeys([*classes, *(c for each in models for c in each.values)]))
        if absent := classes[len(spellings.classes) :]:
            notes.append(f"No row of `{target}` is {listed(absent)}, which the predictions have.")
    elif audit.holds or audit.classes or audit.labels:
        raise WorkbenchError(
            f"`{target}` is scored as an amount, so its predictions are plain numbers. For "
            "probabilities or labels, choose the task `classification`."
        )
    else:
        read_numbers(rows[target])
        classes, models = [], [read_numbers(rows[name]) for name in audit.predictions]
    if len(models) > MOST_MODELS:
        raise WorkbenchError(f"These are {len(models):,} models; an audit takes {MOST_MODELS}.")
    for name in audit.cutoffs:
        if not any(m.model.name == name and m.model.limited_to == "ranks" for m in models):
            raise WorkbenchError(f"A cutoff is for raw scores, and `{name}` is not read as one.")
    return classes, models


def _predicted_by_all(table: Table, models: list[Predicted], notes: list[str]) -> np.ndarray:
    """Models can be compared only on the same rows."""
    known = np.array([each.values.notna().all(axis=1) for each in models])
    lacking = [each.model for each, rows in zip(models, known, strict=True) if not rows.all()]
    names, kept = listed(each.name for each in lacking), np.logical_and.reduce(known)
    if not kept.any():
        raise WorkbenchError(f"No row has a prediction in all of {names}. Audit each alone.")
    if lacking:
        unread = any(table.unparsed.get(name) for each in lacking for name in each.columns)
        what = "readable prediction" if unread else "prediction"
        note = f"{count(int((~kept).sum()), 'row')} with no {what} in {names} left out"
        notes.append(f"{note}, for every model." if len(models) > 1 else f"{note}.")
    return kept


def _with_metric(
    model: AuditedModel, metric: Metric, goal: Goal, audit: Audit, notes: list[str]
) -> AuditedModel:
    if not defines(model.limited_to, metric, model.name in audit.cutoffs):
        asked, metric = metric, METRICS["accuracy" if model.limited_to == "labels" else "roc_auc"]
        if goal.metric:
            notes.append(
                f"`{model.name}` gives only {model.limited_to}, so it is judged by {metric.label} "
                f"and not by {asked.label}."
            )
    return model.model_copy(update={"metric": metric.name})
