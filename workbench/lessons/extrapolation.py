"""Lesson: a forest's predictions are bounded by its training targets."""

import pandas as pd

from workbench.base.applicability_domain import Domain
from workbench.base.metrics import r2
from workbench.base.values import Result
from workbench.lessons.law import TERMS, fit_and_score, forest, law_table, only, starting_with
from workbench.lessons.lesson import Lesson, Page, restarted
from workbench.models.formula.equations import EQUATIONS
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

WIDE_ROWS, WIDER = 10_000, 3
DEEP = 30
START = starting_with(forest(6))
WITH_TERMS = only("linear") | {"steps": TERMS}


class Figures(Result):
    """`wide` figures are on inputs three times as wide; the rest on an ordinary split."""

    r2_shallow: float
    r2_deep: float
    scored_rows: int
    rows_outside: int
    share_outside_wide: float
    r2_deep_wide: float
    highest_training_target: float
    highest_prediction_wide: float
    highest_target_wide: float
    r2_linear_wide: float
    formula: str
    r2_formula: float


def wide_table() -> pd.DataFrame:
    return law_table(WIDE_ROWS, WIDER, seed=1)


@analysis("lesson", "Working out the figures", ())
def figures(context: Context) -> Figures:
    start, wide = restarted(context, START), wide_table()
    problem, X, y = start.problem, wide.drop(columns="y"), wide["y"].to_numpy()
    train, scored = problem.folds[0]
    domain = Domain.of(problem.X.iloc[train])
    r2_deep, deep = fit_and_score(context, START | forest(DEEP))
    # Its equations so far are not this job's result so far, so it reports to nobody.
    equation = EQUATIONS.compute(Context(start.recipe, known_table=start.table)).chosen
    return Figures(
        r2_shallow=fit_and_score(context, START)[0],
        r2_deep=r2_deep,
        scored_rows=len(scored),
        rows_outside=domain.outside(problem.X.iloc[scored]).any(axis=1).sum(),
        share_outside_wide=Domain.of(problem.X).outside(X).any(axis=1).mean(),
        r2_deep_wide=r2(y, deep(X)),
        highest_training_target=problem.y[train].max(),
        highest_prediction_wide=deep(X).max(),
        highest_target_wide=y.max(),
        r2_linear_wide=r2(y, fit_and_score(context, START | WITH_TERMS)[1](X)),
        formula=equation.text,
        r2_formula=equation.r2,
    )


PAGES = [
    Page(
        "models",
        "Race",
        "Generated rows of y = x1·x2 + x3² + x1, with no noise, and a forest of depth 6 scores "
        "only R² {r2_shallow:.2f}. Is that because trees cannot extrapolate? Hardly: just "
        "{rows_outside} of its {scored_rows:,} test rows leave the training range.",
        race=True,
    ),
    Page(
        "models",
        "Race",
        "The cause was depth: a deep forest scores R² {r2_deep:.2f}. The tempting conclusion is "
        "that it has learnt the law and is safe to ship. Press n to give it inputs three times as "
        "wide.",
        forest(DEEP),
        race=True,
    ),
    Page(
        "evaluate",
        "Scores",
        "Validation still looks fine, but on wide.csv R² is {r2_deep_wide:.2f}. There y reaches "
        "{highest_target_wide:.0f} and the forest never passes {highest_prediction_wide:.0f}: it "
        "averages training targets, which end at {highest_training_target:.0f}. Press ! to see "
        "the check's evidence.",
        {"data.test": "wide.csv"},
        race=True,
    ),
    Page(
        "models",
        "Race",
        "The fix is a model with the right shape. A linear model with x1·x2 and x3² scores R² "
        "{r2_linear_wide:.3f} on wide.csv, although {share_outside_wide:.0%} of those rows lie "
        "beyond the training range.",
        WITH_TERMS,
        race=True,
    ),
    Page(
        "models",
        "Race",
        "You need not know the terms. From the three raw columns, the formula model finds "
        "y = {formula} (R² {r2_formula:.3f}). Validation vouches only for rows like the training "
        "rows, so check each new file for those that are not.",
        only("formula") | {"steps": None},
        race=True,
    ),
]

LESSON = Lesson(figures, lambda: {"law.csv": law_table(), "wide.csv": wide_table()}, START, PAGES)
