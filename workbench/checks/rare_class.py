"""`rare-class`: a class with too few rows to learn or to score."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix
from workbench.base.text import count
from workbench.base.weights import sample_weights
from workbench.checks.catalog import Check
from workbench.checks.class_imbalance import class_bars
from workbench.checks.context import CheckContext
from workbench.estimators.expressions.syntax import quote_text

FEWEST_ROWS = 10  # two for each of five folds
RARE_SHARE = 0.01  # below it, a class needs twice as many rows not to be drowned
OTHER = "other"
RARER = 3  # in a table where every class is small, none is singled out

WHY = (
    "Some folds hold none of these rows, so the class is hardly learnt and its score is luck. "
    "Merge it with a class like it, leave it out, or collect more."
)


def rare_class(given: CheckContext) -> Iterator[Finding]:
    problem = given.problem
    if not problem.classes:
        return
    counts = np.bincount(problem.y_all, sample_weights(problem.X_all), len(problem.classes))
    counts = counts.round().astype(int)
    fewest = np.clip(RARE_SHARE * counts.sum(), FEWEST_ROWS, 2 * FEWEST_ROWS)
    is_rare = (counts < fewest) & (counts * RARER <= counts.max())
    if not is_rare.any():
        return
    rare = [label for label, few in zip(problem.classes, is_rare, strict=True) if few]
    rows = int(counts[is_rare].sum())
    which = (
        f"The class {listed(rare)} has" if len(rare) == 1 else f"The classes {listed(rare)} have"
    )
    common = [label for label in problem.classes if label not in rare]
    fixes = []
    if len(common) > 1 and given.recipe.goal.positive not in rare:
        fixes = [_leaving_out(given, rare, rows), _merging(given, rare, common, rows)]
    yield Finding(
        check="rare-class",
        severity="warning",
        stage="goal",
        columns=[given.target],
        message=f"{which} only {count(rows, 'row')}{' in all' if len(rare) > 1 else ''}, "
        f"among the {counts.sum():,} of `{given.target}`.",
        why=WHY,
        evidence={"classes": len(rare), "rows": rows},
        figure=class_bars(problem.classes, counts),
        fix=fixes[0] if fixes else None,
        alternative=fixes[1] if fixes else None,
    )


def _merging(given: CheckContext, rare: list[str], common: list[str], rows: int) -> Fix:
    """Into a class of their own if together they are enough, or else into the most similar."""
    into = OTHER if rows >= 2 * FEWEST_ROWS else _most_similar(given, rare, common)
    step = {"op": "merge_levels", "columns": [given.target], "values": rare, "into": into}
    return Fix(label=f"Merge {listed(rare, 3)} into `{into}`", last_steps=[step])


def _most_similar(given: CheckContext, rare: list[str], common: list[str]) -> str:
    """Of numbered classes the nearest number; of others, the one whose average row is nearest."""
    problem = given.problem
    if pd.api.types.is_numeric_dtype(given.table.frame[given.target]):
        return min(common, key=lambda label: abs(float(label) - float(rare[0])))
    labels = np.where(np.isin(problem.classes, rare), rare[0], problem.classes)[problem.y]
    means = given.features.select_dtypes("number").rank(pct=True).groupby(labels).mean()
    means = means.reindex([rare[0], *common])
    return str(((means.iloc[1:] - means.iloc[0]) ** 2).sum(axis=1).idxmin())


def _leaving_out(given: CheckContext, labels: list[str], rows: int) -> Fix:
    numeric = pd.api.types.is_numeric_dtype(given.table.frame[given.target])
    spelt = labels if numeric else [quote_text(label) for label in labels]
    where = f"`{given.target.replace('`', '``')}` not in ({', '.join(spelt)})"
    return Fix(
        label=f"Leave out the {count(rows, 'row')} of {listed(labels, 3)}",
        last_steps=[{"op": "filter_rows", "where": where}],
    )


CHECK = Check("rare-class", "A class has too few rows to learn or to score.", "problem", rare_class)
