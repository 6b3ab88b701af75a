"""Lesson: choosing columns by correlation throws away an interaction and a curve."""

from workbench.base.recipe import Recipe
from workbench.base.values import Result
from workbench.features.correlation import correlation
from workbench.lessons.law import TERMS, fit_and_score, forest, law_table, only, starting_with
from workbench.lessons.lesson import Lesson, Page, restarted
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

WEAK_CORRELATION = 0.1
START = starting_with(forest(10))


class Figures(Result):
    rows: int
    correlations: dict[str, float]
    kept_by_correlation: list[str]
    r2_kept: float  # a forest of depth 10
    r2_all: float  # a forest of depth 6
    r2_with_terms: float  # a linear model


@analysis("lesson", "Working out the figures", ())
def figures(context: Context) -> Figures:
    problem = restarted(context, START).problem
    links = {name: correlation(problem.X[name], problem.y, problem.task) or 0 for name in problem.X}
    weak = [name for name, r in links.items() if abs(r) < WEAK_CORRELATION]
    return Figures(
        rows=len(problem.X),
        correlations=links,
        kept_by_correlation=[name for name in links if name not in weak],
        r2_kept=fit_and_score(
            context, START | {"steps": [{"op": "drop_columns", "columns": weak}]}
        )[0],
        r2_all=fit_and_score(context, START | forest(6))[0],
        r2_with_terms=fit_and_score(context, START | only("linear") | {"steps": TERMS})[0],
    )


def _dropped(recipe: Recipe) -> set[str]:
    drops = [step.plain() for step in recipe.steps if step.op == "drop_columns"]
    return {name for step in drops for name in step["columns"]}


PAGES = [
    Page(
        "data",
        "Correlations",
        "Which columns predict y? In these {rows:,} generated rows, x1 correlates with it at "
        "{correlations[x1]:.2f}, x2 at {correlations[x2]:z.2f} and x3 at {correlations[x3]:z.2f}.",
    ),
    Page(
        "features",
        "Ranking",
        "The tempting move is to keep only what correlates. Go by the column r alone, as a "
        "correlation filter would: mark x2 and x3 with Space and drop them with x. Or press n.",
        task=lambda recipe: _dropped(recipe) == {"x2", "x3"},
    ),
    Page(
        "models",
        "Race",
        "The damage: on x1 alone, a forest of depth 10 scores R² {r2_kept:.2f}. No amount of "
        "tuning will help, because the signal left with the two columns.",
        {"steps": [{"op": "drop_columns", "columns": ["x2", "x3"]}]},
        race=True,
    ),
    Page(
        "features",
        "Steps",
        "A check has noticed. Press ! to see what x2 and x3 were hiding, then f to apply its fix "
        "and Esc to come back. Or press n.",
        task=lambda recipe: not _dropped(recipe),
    ),
    Page(
        "models",
        "Race",
        "The fix brings both columns back and adds x1·x2 and x3². Now a plain linear model scores "
        "R² {r2_with_terms:.3f}, for the law was y = x1·x2 + x3² + x1: x2 acts through x1, and x3 "
        "through a curve. Correlation sees neither.",
        only("linear") | {"steps": TERMS},
        race=True,
    ),
    Page(
        "models",
        "Race",
        "Merely keeping them would have done most of it: with the three raw columns, a forest of "
        "depth 6 scores R² {r2_all:.2f}, against {r2_kept:.2f}. Drop a column for what it fails to "
        "do on unseen rows, never for its correlation.",
        forest(6) | {"steps": None},
        race=True,
    ),
]

LESSON = Lesson(figures, lambda: {"law.csv": law_table()}, START, PAGES)
