"""`biased-importance`: a tree's own importance ranks noise above columns that matter."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from workbench.base.chart import Bars
from workbench.base.columns import column_kind
from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix
from workbench.base.task_type import TaskType
from workbench.base.text import count
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.fixes import dropping
from workbench.checks.inspections import races_a_forest
from workbench.estimators.quick_booster import BOOSTER_COLUMNS, QuickBooster
from workbench.features.correlation import correlation

PROBE = "random probe"
FOREST_ROWS, FOREST_TREES, FEWEST_ROWS = 3_000, 30, 100
MANY_VALUES = 20  # it is the number of places to cut that a tree rewards
# A warning is for a column of the table itself that buries at least this share of the useful ones.
BURIED_SHARE, FEWEST_BURIED = 0.75, 2
CLEAR_LEAD = 1.2
PLOTTED = 10

WHY = (
    "Built-in importance counts what a split gains on the training rows, and a column of many "
    "values offers more chances to fit noise. Choosing columns by it keeps noise and drops "
    "signal. Go by importance on unseen rows, against several probes."
)


def biased_importance(given: CheckContext) -> Iterator[Finding]:
    if len(given.problem.y) < FEWEST_ROWS or any(s.op == "select" for s in given.recipe.steps):
        return
    X, y = given.sample(FOREST_ROWS)
    many_valued = [name for name, count in X.nunique().items() if count > MANY_VALUES]
    many_valued = [name for name in many_valued if column_kind(X[name]) != "text"]
    suspects = _unrelated(many_valued, X, y, given.problem.task)
    if not (suspects or races_a_forest(given.recipe)):
        return
    unseen = sorted(given.importances.columns, key=lambda each: -each.importance)
    unseen = [each for each in unseen if column_kind(X[each.name]) != "text"][: BOOSTER_COLUMNS - 1]
    # Columns that stand in for each other share their credit, which is another matter.
    useful = [each.name for each in unseen if each.verdict == "keep" and not each.twins]
    if not useful:
        return
    built_in = forest_importance(X[[each.name for each in unseen]], y, given.problem.task)

    def buried_by(name: str) -> list[str]:
        return [each for each in useful if built_in[name] > CLEAR_LEAD * built_in[each]]

    idle = [each.name for each in unseen if each.verdict == "noise"]
    noise = [name for name in idle if name in suspects and buried_by(name)]
    noise.sort(key=lambda name: -built_in[name])
    worst = noise[0] if noise else built_in.index[-1]
    if not (buried := buried_by(worst)):
        return
    rank = int((built_in > built_in[worst]).sum()) + 1
    who = f"`{worst}`, which does nothing on unseen rows," if noise else "a random column"
    shown = built_in[list(dict.fromkeys([*built_in.nlargest(3).index, worst, *buried]))[:PLOTTED]]
    shown = shown.sort_values(ascending=False)
    marks = {worst: " (noise)" if noise else ""} | dict.fromkeys(useful, " (useful)")
    misleads = bool(noise) and len(buried) >= max(BURIED_SHARE * len(useful), FEWEST_BURIED)
    if not (misleads or races_a_forest(given.recipe)):
        return
    select = Fix(
        label="Keep what beats random probes on unseen rows", last_steps=[{"op": "select"}]
    )
    yield Finding(
        check="biased-importance",
        severity="warning" if misleads else "info",
        stage="evaluate",
        columns=noise or buried,
        message=f"A forest's built-in importance ranks {who} number {rank} of {len(built_in)}, "
        f"above {count(len(buried), 'column')} that {'matters' if len(buried) == 1 else 'matter'}: "
        f"{listed(buried, 3)}.",
        why=WHY,
        evidence={"rank": rank, "columns": len(built_in), "useful_below": len(buried)},
        figure=Bars(
            labels=[name + marks.get(name, "") for name in shown.index],
            values=(100 * shown).tolist(),
            value_label="% of built-in importance",
        ),
        fix=dropping(noise, given.recipe) if noise else select,
    )


def _unrelated(names: list[str], X: pd.DataFrame, y: np.ndarray, task: TaskType) -> list[str]:
    """Those with no link to the target even alone: the others are redundant, not noise."""
    limit = 3.5 / np.sqrt(len(y))
    return [n for n in names if abs(correlation(X[n], y, task) or 0) < limit]


def forest_importance(X: pd.DataFrame, y: np.ndarray, task: TaskType) -> pd.Series:
    """A grown-out forest's impurity importance of each column, and last of a Gaussian probe."""
    booster = QuickBooster.for_check(X, y, task).with_probes(np.random.default_rng(0), noise=1)
    # Ranks split as the values do, and fit the forest's single precision whatever their size.
    matrix = pd.DataFrame(booster.matrix).rank().fillna(0)
    kind = RandomForestClassifier if booster.classes else RandomForestRegressor
    forest = kind(FOREST_TREES, max_features="sqrt" if booster.classes else 0.33, random_state=0)
    name = f"{PROBE} " if PROBE in X else PROBE
    return pd.Series(forest.fit(matrix, booster.y).feature_importances_, [*X, name])


CHECK = Check(
    "biased-importance",
    "A tree's built-in importance ranks noise above columns that matter.",
    "problem",
    biased_importance,
    costly=True,
    improves=True,
)
