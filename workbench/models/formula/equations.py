"""Equations for a problem, from the shortest to the closest, scored on rows they never saw."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from workbench.base import text
from workbench.base.chart import Chart, Series
from workbench.base.errors import WorkbenchError, listed
from workbench.base.metrics import r2, rmse
from workbench.base.values import Result
from workbench.estimators.formula.constants import ScoredEquation
from workbench.estimators.formula.discovery import DISCOVERY_STAGES, LARGEST_SIZE, SETTLED_ROWS
from workbench.estimators.formula.equation import columns_in
from workbench.estimators.formula.estimator import MOST_FORMULA_ROWS, FormulaRegressor
from workbench.estimators.preparation import Preparation
from workbench.estimators.steps.pipeline import build_steps
from workbench.estimators.terms import terms_of
from workbench.models.candidates import candidate_for
from workbench.models.formula.writing import for_sympy, readable
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem

POOR_R2 = 0.5
VISIBLE_GAIN = 0.04  # of the error: a longer equation that gains less is not listed


class Equation(Result):
    """`formula` is for SymPy and `text` for people. `r2` and `rmse` are on rows it never saw."""

    formula: str
    text: str
    size: int
    train_r2: float
    r2: float
    rmse: float


class Equations(Result):
    """From the shortest to the closest. The choice was made without the rows that are scored."""

    target: str
    equations: list[Equation]
    choice: int
    rows: int
    scored_rows: int
    notes: list[str]

    @property
    def chosen(self) -> Equation:
        return self.equations[self.choice]

    def chart(self, marked: int) -> Chart:
        sizes = [float(each.size) for each in self.equations]
        errors = [each.rmse for each in self.equations]
        return Chart(
            series=[
                Series(kind="line", x=sizes, y=errors),
                Series(kind="marked", x=[sizes[marked]], y=[errors[marked]]),
            ],
            x_label="size",
            y_label="RMSE on unseen rows",
        )


@analysis("equations", "Searching for formulas")
def EQUATIONS(context: Context, *, size: int | None = None) -> Equations:
    """Fitted on the training rows of the last fold and scored on the rest: never on the holdout."""
    problem = context.problem
    if not problem.task.predicts_number:
        raise WorkbenchError(f"A formula predicts a number, and the task is {problem.task}.")
    rng = np.random.default_rng(problem.context.scheme.seed)
    rows = len(problem.folds[-1][0])
    train, scored = (np.sort(rng.permutation(p)[:MOST_FORMULA_ROWS]) for p in problem.folds[-1])
    X, y, X_scored, names = _matrices(problem, train, scored)
    candidate = candidate_for(problem, "formula", {"size": LARGEST_SIZE if size is None else size})
    model = FormulaRegressor(candidate.params["size"], random_state=candidate.seed)
    discovery = model.discovery(X, y)
    words = [f"{column} {part}".strip() for column, part in names]

    def described(candidate: ScoredEquation) -> Equation:
        predicted = model.compute(candidate.equation, X_scored)
        return Equation(
            formula=for_sympy(candidate.equation, words),
            text=readable(candidate.equation, words),
            size=candidate.size,
            train_r2=r2(y, model.compute(candidate.equation, X)),
            r2=r2(problem.y[scored], predicted),
            rmse=rmse(problem.y[scored], predicted),
        )

    context.progress(0, "Trying sums of terms")
    with threadpool_limits(1):
        for stage, choice in enumerate(discovery.stages(candidate.params["evolve"]), 1):
            shown = _worth_showing(discovery.front, choice)
            front, chosen = [described(each) for each in shown], shown.index(choice)
            used = sorted(set(columns_in(choice.equation)))
            notes = [*problem.notes, *_column_notes(problem, names, X, used)]
            if rows > SETTLED_ROWS:
                notes.append(f"Fitted on a sample of {SETTLED_ROWS:,} of the {rows:,} rows.")
            if front[chosen].r2 < POOR_R2:
                notes.append("No short formula explains much of the target; race other models.")
            found = Equations(
                target=str(problem.context.target),
                equations=front,
                choice=chosen,
                rows=min(len(y), SETTLED_ROWS),
                scored_rows=len(scored),
                notes=notes,
            )
            context.progress(stage / DISCOVERY_STAGES, "Trying nested forms", found)
    return found


def _worth_showing(front: list[ScoredEquation], choice: ScoredEquation) -> list[ScoredEquation]:
    shown = front[:1]
    for each in front[1:]:
        if each == choice or each.error < (1 - VISIBLE_GAIN) * shown[-1].error:
            shown.append(each)
    return shown


def _matrices(
    problem: Problem, train: np.ndarray, scored: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[tuple[str, str]]]:
    """Only what can be looked up in a row: no target means, and no words of free text."""
    steps = build_steps(problem.recipe.steps, problem.context)
    frame, kept = steps.fit_rows(problem.X.iloc[train], problem.y[train])
    preparation = Preparation("forest")
    X, names = preparation.fit_transform(steps.visible(frame)), terms_of(preparation)
    plain = [n for n, (column, _) in enumerate(names) if column not in preparation.texts_]
    if not plain:
        raise WorkbenchError("A formula needs a number, a date or a category that varies.")
    X_scored = preparation.transform(steps.transform(problem.X.iloc[scored]))
    return X[:, plain], problem.y[train][kept], X_scored[:, plain], [names[n] for n in plain]


def _column_notes(
    problem: Problem, names: list[tuple[str, str]], X: np.ndarray, used: list[int]
) -> Iterator[str]:
    """What a reader must know to compute the chosen equation by hand."""
    flags = [" ".join(names[n]) for n in used if names[n][1].startswith(("=", "is "))]
    if flags:
        yield f"1 where it holds and 0 elsewhere: {listed(flags)}."
    if dates := [" ".join(names[n]) for n in used if names[n][1] == "days"]:
        yield f"Counted from 2000-01-01: {listed(dates)}."
    for n in used:
        if missing := int(np.isnan(X[:, n]).sum()):
            median = text.number(float(pd.Series(X[:, n]).median()))
            cells = text.count(missing, "missing value")
            yield f"`{names[n][0]}` has {cells}, counted as the median, {median}."
    changing = ("scale", "transform", "bin", "clip", "ordinal", "target_encode")
    if steps := list(dict.fromkeys(s.op for s in problem.recipe.steps if s.op in changing)):
        yield f"Columns are as the steps leave them, after {listed(steps)}."
