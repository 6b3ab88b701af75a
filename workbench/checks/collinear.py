"""`collinear`: columns that say the same thing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.base.chart import Bars
from workbench.base.columns import as_floats, column_kind
from workbench.base.errors import listed
from workbench.base.findings import Finding
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.fixes import dropping
from workbench.data.associations import pearson_matrix
from workbench.data.plots import scatter
from workbench.estimators.permutation import grouped

NOTED = 0.95  # a variance inflation factor of 10, the textbook limit
FEWEST_ROWS = 30
MOST_CELLS = 3_000_000
MOST_COLUMNS = 2_000
MOST_FINDINGS = 3  # more groups than this are reported as one
DETERMINED = 0.99999  # R² of a column on those before it
MOST_SUMMED = 100  # columns among which sums are looked for

WHY = (
    "Predictions hardly suffer, but explanations do: the columns split one effect between them, "
    "so coefficients swing or change sign, and each looks less important than it is."
)


def collinear(given: CheckContext) -> Iterator[Finding]:
    X = given.sample(max(MOST_CELLS // max(given.features.shape[1], 1), 1_000))[0]
    own = [name for name in given.sources if name in X and column_kind(X[name]) == "number"]
    numbers = pd.DataFrame({name: as_floats(X[name]) for name in own[:MOST_COLUMNS]})
    # A column that is nearly constant agrees with any other whose few exceptions it shares.
    varied = numbers.ne(numbers.median()) & numbers.notna()
    numbers = numbers.loc[:, varied.sum() >= 10]
    if len(numbers) < FEWEST_ROWS or numbers.shape[1] < 2:
        return
    # The first of a group is kept: one that is known in time, or else the most complete.
    confirmed, empty = given.recipe.goal.available, numbers.isna().mean()
    numbers = numbers[sorted(numbers, key=lambda name: (name not in confirmed, empty[name]))]
    groups = alike_groups(numbers)
    few = len(groups) <= MOST_FINDINGS
    for some in [[group] for group in groups] if few else [groups]:
        yield _twins(given, numbers, some)
    spare = [name for names, _ in groups for name in names[1:]]
    if summed := determined(numbers.drop(columns=spare).iloc[:, :MOST_SUMMED]):
        yield _sum(given, *summed)


def correlations(numbers: pd.DataFrame) -> np.ndarray:
    fewest_rows = max(FEWEST_ROWS, len(numbers) / 4)
    return np.nan_to_num(pearson_matrix(numbers.to_numpy(), fewest_rows))


def alike_groups(numbers: pd.DataFrame) -> list[tuple[list[str], float]]:
    """Columns that follow the first of their group, with the closest correlation among them."""
    r = np.abs(correlations(numbers))
    np.fill_diagonal(r, 0)
    close = (r >= NOTED).any(axis=0)
    if not close.any():
        return []
    numbers, r = numbers.loc[:, close], r[np.ix_(close, close)]
    # One shared outlier or code for missing is enough for Pearson's r, but not for the ranks'.
    r[np.abs(correlations(numbers.rank())) < NOTED - 0.05] = 0
    groups = [
        (list(numbers.columns[group]), float(r[group[0], group].max()))
        for group in grouped(r >= NOTED)
        if len(group) > 1
    ]
    return sorted(groups, key=lambda group: -group[1])


def determined(numbers: pd.DataFrame) -> tuple[str, dict[str, float]] | None:
    """A column that is a weighted sum of others, with their standardised weights."""
    whole = numbers.loc[:, numbers.notna().mean() > 0.9].dropna()
    whole = whole.loc[:, whole.nunique() > 2]  # flags that add up to one are one-hot codes
    if whole.shape[1] < 3 or len(whole) < max(FEWEST_ROWS, 3 * whole.shape[1]):
        return None
    z = whole / whole.abs().max()
    z = (z - z.mean()) / z.std()
    # Each step of a QR decomposition leaves what the columns before it do not explain.
    triangle = np.linalg.qr(z.to_numpy(), mode="r") / np.sqrt(len(z))
    for k in np.flatnonzero(np.diag(triangle) ** 2 < 1 - DETERMINED)[:1]:
        weights = pd.Series(np.linalg.solve(triangle[:k, :k], triangle[:k, k]), z.columns[:k])
        if len(parts := weights[weights.abs() > 0.005]) > 1:
            return z.columns[k], parts.to_dict()
    return None


def _twins(given: CheckContext, X: pd.DataFrame, groups: list[tuple[list[str], float]]) -> Finding:
    (first, closest), *more = groups
    spare = [name for names, _ in groups for name in names[1:]]
    message = f"{listed(first)} say the same thing: they correlate at {closest:.3f}."
    return Finding(
        check="collinear",
        severity="info",
        stage="features",
        columns=[name for names, _ in groups for name in names],
        message=message + (f" So do {len(more):,} more sets of columns." if more else ""),
        why=WHY,
        evidence={"correlation": closest},
        figure=scatter(X[first[0]], X[first[1]]),
        fix=dropping(spare, given.recipe),
    )


def _sum(given: CheckContext, total: str, parts: dict[str, float]) -> Finding:
    return Finding(
        check="collinear",
        severity="info",
        stage="features",
        columns=[total, *parts],
        message=f"`{total}` can be worked out from {listed(parts)} by a weighted sum.",
        why=WHY,
        evidence={"columns": len(parts) + 1},
        figure=Bars(labels=[*parts], values=[*parts.values()], value_label="standardised weight"),
        fix=dropping([total], given.recipe),
    )


CHECK = Check(
    "collinear", "Columns say the same thing as each other.", "table", collinear, improves=True
)
