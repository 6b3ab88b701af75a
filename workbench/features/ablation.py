"""Did this help? Versions of the steps, cross-validated on the same folds by two quick models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from workbench.base.columns import column_kind, is_hidden, sample_positions
from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Models, Recipe, digest
from workbench.base.splits import make_folds
from workbench.base.step import Step, with_steps
from workbench.base.step_catalog import steps_from
from workbench.base.uncertainty import over_folds
from workbench.base.values import Result
from workbench.estimators.blend import response
from workbench.features.preview import reason_of
from workbench.features.transformed_rows import require_target
from workbench.models.candidates import candidate_for
from workbench.models.fitting import FoldData, fit_candidate
from workbench.models.scoring import empty_predictions, out_of_fold
from workbench.problem.analysis import PROBLEM, analysis
from workbench.problem.context import Context, source_key
from workbench.problem.problem import Problem, Rows

MOST_ROWS = 20_000
MOST_CELLS = 1_000_000
FEWEST_ROWS = 2_000
FOLD_RANGE = (5, 10)  # the fewest and the most: three folds would give an interval of no use
TREES = 120
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "linear": ("linear", {}),
    "trees": ("lightgbm", {"learning_rate": 0.08, "max_bin": 63}),
}
SAME = 1e-4  # of the score: a smaller difference is rounding, or of no use to anyone
IMPUTATIONS = ("median", "mean", "mode", "previous", "next", "model")

Version = tuple[str, Sequence[Step]]


class FoldScores(Result):
    """For each of the ablation's models, a score in each fold."""

    scores: list[list[float]]


class VariantScore(Result):
    """One model's score with one variant, and its paired difference from the reference."""

    score: float
    change: float = 0.0
    low: float = 0.0
    high: float = 0.0
    verdict: Literal["better", "worse", "unclear", "same", "reference"]


class Variant(Result):
    """A version of the steps; `outcomes` has one for each of the ablation's models."""

    label: str
    steps: list[dict[str, Any]]
    outcomes: list[VariantScore] = []
    error: str | None = None


class Ablation(Result):
    """Variants cross-validated on the same folds. The first is the reference."""

    metric: str
    models: list[str]
    variants: list[Variant]
    notes: list[str] = []


def ablation_needs(recipe: Recipe) -> tuple[str, ...]:
    return (*PROBLEM, "goal.payoff") if recipe.goal.metric == "profit" else PROBLEM


@analysis("step-trial", "Testing the step", ablation_needs)
def STEP_ABLATION(context: Context, *, index: int) -> Ablation:
    """The recipe without and with its step at `index`, counted from 0."""
    steps = context.recipe.steps
    without = [*steps[:index], *steps[index + 1 :]]
    try:
        return run_ablation(context, [("Without", without), ("With", steps)], strict=True)
    except WorkbenchError:
        if index == len(steps) - 1:
            raise
    # Later steps need this one's columns, so the comparison stops here.
    versions = [("Without", steps[:index]), ("With", steps[: index + 1])]
    ablation = run_ablation(context, versions, strict=True)
    note = "The later steps cannot run without it, and are left out of both."
    return ablation.model_copy(update={"notes": [note, *ablation.notes]})


@analysis("addition-trial", "Testing the suggestion", ablation_needs)
def ADDITION_ABLATION(context: Context, *, steps: list[dict[str, Any]], first: bool) -> Ablation:
    """The recipe as it is, and with some steps that it does not have yet."""
    now = context.recipe.steps
    versions = [("Without", now), ("With", with_steps(now, steps_from(steps), first))]
    return run_ablation(context, versions, strict=True)


@analysis("imputation-trial", "Comparing imputations", ablation_needs)
def IMPUTATION_ABLATION(context: Context, *, column: str) -> Ablation:
    """Every way to impute one column, in place of the way that the recipe has."""
    rest, at = without_imputation(context.recipe.steps, column)
    source = context.table.frame.get(column)
    kind = "number" if source is None else column_kind(source)
    is_number = kind in ("number", "date")
    methods: dict[str, dict[str, Any]] = {
        method: {"method": method}
        for method in IMPUTATIONS
        if (is_number or method not in ("mean", "median"))
        and not (method == "next" and context.recipe.goal.time)
    }
    if kind != "date":
        methods["constant 0" if is_number else "own level"] = {
            "value": 0 if is_number else "missing"
        }
    usual = "median" if is_number else "mode"
    methods[f"{usual}, flagged"] = {"method": usual, "indicator": True}
    plain = {label: {"op": "impute", **keys} for label, keys in methods.items()}
    plain["drop the rows"] = {"op": "drop_missing"}
    versions: list[Version] = [("left empty", rest)]
    for label, step in plain.items():
        versions.append(
            (label, [*rest[:at], *steps_from([step | {"columns": column}]), *rest[at:]])
        )
    ablation = run_ablation(context, versions, strict=False)
    note = "Left empty, a linear model gets the median and a flag; trees need no imputation."
    return ablation.model_copy(update={"notes": [*ablation.notes, note]})


def without_imputation(steps: Sequence[Step], column: str) -> tuple[list[Step], int]:
    """The steps with `column` taken out of those that impute it, and the place for a new one."""
    rest: list[Step] = []
    at = 0
    for step in steps:
        names = getattr(step, "columns", None) or ()
        if step.family == "Missing" and column in names:
            others = tuple(name for name in names if name != column)
            if others:
                rest.append(step.model_copy(update={"columns": others}))
            continue
        rest.append(step)
        # Imputation follows whatever makes or empties the column, and precedes whatever reads it.
        makes = getattr(step, "name", None) == column
        if makes or (step.op in ("as_missing", "strip_html") and column in (names or [column])):
            at = len(rest)
        elif step.family == "Rows" and at == len(rest) - 1:
            at += 1
    return rest, at


def run_ablation(context: Context, versions: Sequence[Version], strict: bool) -> Ablation:
    """The first version is the reference. Unless `strict`, another may fail on its own."""
    context.table  # noqa: B018 - read once, before the context is copied
    reference = problem_with(context, versions[0][1])
    require_target(reference)
    # Only a version that must not fail may change which rows there are.
    problems = [reference, *(problem_with(context, v[1]) for v in versions[1:] if strict)]
    rows = SharedRows(problems)
    variants: list[Variant] = []
    baseline: list[list[float]] = []
    for done, (label, steps) in enumerate(versions):
        ablation = Ablation(
            metric=reference.metric.label, models=list(MODELS), variants=variants, notes=rows.notes
        )
        context.progress(done / len(versions), label, ablation if variants else None)
        variant = Variant(label=label, steps=[step.plain() for step in steps])
        try:
            problem = rows.of(problems[done] if strict else problem_with(context, steps))
            scores = cached_scores(context, problem, rows.name)
            baseline = baseline or scores
            pairs = zip(scores, baseline, strict=True)
            compared = [variant_score(problem, *pair) for pair in pairs]
            update: dict[str, Any] = {"outcomes": compared}
        except WorkbenchError as error:
            if strict or not done:
                raise
            update = {"error": reason_of(error)}
        variants.append(variant.model_copy(update=update))
    return ablation.model_copy(update={"variants": variants})


def problem_with(context: Context, steps: Sequence[Step]) -> Problem:
    return context.with_recipe(context.recipe.edit({"steps": list(steps)})).problem


class SharedRows:
    """A sample and its folds, by source row. Only rows that every version has are scored."""

    def __init__(self, problems: list[Problem]) -> None:
        widest = max(problems, key=lambda problem: len(problem.X))
        if any(problem.classes != widest.classes for problem in problems):
            raise WorkbenchError(
                "This step changes the classes to predict, so the scores with and without it "
                "answer different questions."
            )
        most = int(np.clip(MOST_CELLS // widest.X.shape[1], FEWEST_ROWS, MOST_ROWS))
        taken = sample_positions(len(widest.X), most, widest.context.scheme.seed)
        X, count = widest.X.iloc[taken], int(np.clip(len(widest.folds), *FOLD_RANGE))
        common = np.all([X.index.isin(problem.X.index) for problem in problems], axis=0)
        folds = make_folds(X, widest.y[taken], widest.context.scheme, count)
        self.folds = [(train, scored[common[scored]]) for train, scored in folds]
        part = f"a sample of {len(X):,}" if len(X) < len(widest.X) else f"{len(X):,}"
        self.notes = [f"{len(folds)} shared folds of {part} training rows."]
        if not common.all():
            self.notes.append("Both are scored on the rows that the step keeps.")
            # A copy of a scored row would hand its answer to the version that keeps duplicates.
            names = [n for n in X if n not in widest.context.ignored and not is_hidden(n)]
            twin = pd.util.hash_pandas_object(X[names], index=False).to_numpy()
            self.folds = [
                (train[common[train] | ~np.isin(twin[train], twin[scored])], scored)
                for train, scored in self.folds
            ]
        self.folds = [fold for fold in self.folds if common[fold[0]].any() and len(fold[1])]
        if len(self.folds) < 2:
            raise WorkbenchError("There are too few rows to compare on.")
        self.index = X.index
        self.name = digest([X.index[common].tolist(), len(X), count])

    def of(self, problem: Problem) -> Problem:
        found = problem.X.index.get_indexer(self.index)
        has = found >= 0
        place = np.cumsum(has) - 1
        folds = [(place[train[has[train]]], place[scored]) for train, scored in self.folds]
        training = Rows(problem.X.iloc[found[has]])
        return replace(problem, training=training, y=problem.y[found[has]], folds=folds)


def cached_scores(context: Context, problem: Problem, rows: str) -> list[list[float]]:
    """Most ablations share a version with an earlier one, which is then not fitted again."""
    parts = [source_key(context.table), problem.recipe.fingerprint(ablation_needs(problem.recipe))]
    key = f"fold-scores-{digest([*parts, rows])}"
    saved = context.project and context.project.load_result(key, FoldScores)
    with threadpool_limits(1):
        found = saved or cross_validate(problem)
    if context.project and not saved:
        context.project.save_result(key, found)
    return found.scores


def cross_validate(problem: Problem) -> FoldScores:
    """The two models have fixed settings, so that only the steps differ between versions."""
    problem = replace(problem, recipe=problem.recipe.model_copy(update={"models": Models()}))
    candidates = [candidate_for(problem, model, params) for model, params in MODELS.values()]
    predicted = [empty_predictions(problem) for _ in candidates]
    for train, scored in problem.folds:
        data = FoldData(problem, problem.X, problem.y, [(train, scored)])
        for candidate, each in zip(candidates, predicted, strict=True):
            model = fit_candidate(data, candidate, 0, TREES)
            each[scored] = response(model, problem.X.iloc[scored])
    scores = [out_of_fold(problem, each).fold_scores(problem.metric) for each in predicted]
    return FoldScores(scores=scores)


def variant_score(problem: Problem, scores: list[float], reference: list[float]) -> VariantScore:
    score = over_folds(scores, problem.folds).value
    if scores is reference:
        return VariantScore(score=score, verdict="reference")
    change = over_folds(np.subtract(scores, reference), problem.folds)
    if max(abs(change.low), abs(change.high)) <= SAME * abs(score):
        return VariantScore(score=score, verdict="same")
    verdict = "unclear"
    if change.low > 0 or change.high < 0:
        verdict = "better" if change.value * problem.metric.sign > 0 else "worse"
    return VariantScore(
        score=score, change=change.value, low=change.low, high=change.high, verdict=verdict
    )
