"""How strongly columns go together: along a line, in order, or in any way at all."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from workbench.base.columns import sample_positions
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.labels import encode_target
from workbench.base.text import count
from workbench.base.values import Result
from workbench.data import plots
from workbench.data.shown import Showing, in_training, narrowed, stepped
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem

Measure = Literal["pearson", "spearman", "dependence"]
MEASURES: tuple[Measure, ...] = ("pearson", "spearman", "dependence")

MOST_COLUMNS = 2000
MOST_MAPPED = 200  # columns on the heat map; the list of pairs covers them all
MOST_PAIRS = 300
# Rows times pairs that take about two seconds; matrix products do far more than counting does.
WORK = {"pearson": 10**10, "spearman": 10**10, "dependence": 2 * 10**8}
RERANK_WORK = 5 * 10**7
MOST_ROWS, FEWEST_ROWS = 100_000, 1000
FEWEST_SHARED_ROWS = 3


class Pair(Result):
    first: str
    second: str
    value: float


class Associations(Result):
    """`matrix` is over `columns`, with NaN where the measure does not apply."""

    measure: Measure
    columns: list[str]
    matrix: list[list[float]]
    pairs: list[Pair]  # strongest first
    notes: list[str]


class TargetLink(Result):
    name: str
    pearson: float
    spearman: float
    dependence: float


class TargetLinks(Result):
    target: str
    links: list[TargetLink]  # strongest dependence first
    notes: list[str]


@analysis("associations", "Measuring every pair")
def ASSOCIATIONS(
    context: Context, *, measure: Measure, showing: dict[str, Any] | None = None
) -> Associations:
    target, asked = context.recipe.goal.target, Showing(**showing or {})
    try:
        problem = None if asked.every_row else context.problem
    except WorkbenchError:  # with no holdout to protect, only the target has to stay out
        frame, notes = _measured(context, asked, None)
        if target in frame:
            frame = frame.drop(columns=target)
            notes.append(f"`{target}` is left out until the goal can be trained.")
    else:
        frame, notes = _measured(context, asked, problem)
    return associations(frame, measure, notes)


def associations(frame: pd.DataFrame, measure: Measure, notes: Sequence[str] = ()) -> Associations:
    remarks = list(notes)
    names = [name for name in frame if measure == "dependence" or _is_ordered(frame[name])]
    if unordered := frame.shape[1] - len(names):
        remarks.append(f"{count(unordered, 'category column')} left out: dependence covers them.")
    if len(names) > MOST_COLUMNS:
        remarks.append(f"The first {MOST_COLUMNS:,} of {len(names):,} columns.")
        names = names[:MOST_COLUMNS]
    rows = int(np.clip(2 * WORK[measure] // max(len(names), 1) ** 2, FEWEST_ROWS, MOST_ROWS))
    rows = min(rows, max(2 * 10**7 // max(len(names), 1), FEWEST_ROWS))
    matrix = association_matrix(_sample(frame[names], rows, remarks), measure, remarks)
    strength = np.nan_to_num(np.abs(matrix), nan=-1)
    first, second = np.triu_indices(len(names), 1)
    order = np.argsort(-strength[first, second], kind="stable")[:MOST_PAIRS]
    pairs = [
        Pair(first=names[i], second=names[j], value=matrix[i, j])
        for i, j in zip(first[order], second[order], strict=True)
        if strength[i, j] >= 0
    ]
    mapped = np.arange(len(names))
    if len(names) > MOST_MAPPED:
        np.fill_diagonal(strength, -1)
        mapped = np.sort(np.argsort(-strength.max(axis=0), kind="stable")[:MOST_MAPPED])
        remarks.append(f"The map has the {MOST_MAPPED} most linked of {len(names):,} columns.")
    return Associations(
        measure=measure,
        columns=[names[at] for at in mapped],
        matrix=matrix[np.ix_(mapped, mapped)].round(4).tolist(),
        pairs=pairs,
        notes=remarks,
    )


@analysis("target-links", "Measuring against the target")
def TARGET_LINKS(context: Context, *, showing: dict[str, Any] | None = None) -> TargetLinks:
    """Each column against the target, by all three measures."""
    problem, target = context.problem, str(context.recipe.goal.target)
    asked = Showing(**showing or {})
    frame, notes = _measured(context, asked, None if asked.every_row else problem)
    require_columns([target], frame, "the table")
    if len(problem.classes) > 2:  # classes may be written as numbers, which have no order
        frame = frame.assign(**{target: frame[target].astype("category")})
    elif problem.classes:
        frame = frame.assign(**{target: encode_target(frame[target], problem.classes)})
        if problem.classes != ["0", "1"]:
            notes.append(f"A positive sign means more `{problem.classes[1]}`.")
    frame = _sample(frame, max(min(MOST_ROWS, 10**7 // frame.shape[1]), FEWEST_ROWS), notes)
    y = frame[target]
    y_floats, y_bins, y_ordered = plots.as_floats(y), _bins(y), _is_ordered(y)
    links = []
    for name in frame.columns.drop(target):
        pearson = spearman = np.nan
        if y_ordered and _is_ordered(frame[name]):
            both = pd.DataFrame({"x": plots.as_floats(frame[name]), "y": y_floats}).dropna()
            pearson, spearman = (
                pearson_matrix(each.to_numpy())[0, 1] for each in (both, both.rank())
            )
        dependence = _dependence(y_bins, _bins(frame[name])[None])[0]
        links.append(
            TargetLink(name=name, pearson=pearson, spearman=spearman, dependence=dependence)
        )
    links.sort(key=lambda link: -np.nan_to_num(link.dependence, nan=-1))
    return TargetLinks(target=target, links=links, notes=notes)


def _measured(
    context: Context, asked: Showing, problem: Problem | None
) -> tuple[pd.DataFrame, list[str]]:
    """The columns that have a distribution, and the target, on the rows that Data shows."""
    rows = narrowed(stepped(context.table, context.recipe, asked.raw), asked.where, asked.search)
    rows = in_training(rows, context.table, problem)
    wanted = {*rows.table.measured, context.recipe.goal.target}
    return rows.table.frame[[n for n in rows.table.frame if n in wanted]], list(rows.notes)


def association_matrix(frame: pd.DataFrame, measure: Measure, notes: list[str]) -> np.ndarray:
    """Every pair, on the rows where both are known; for dependence, missing is one more bin."""
    width = frame.shape[1]
    if not width:
        return np.zeros((0, 0))
    if measure == "dependence":
        bins = np.array([_bins(frame[name]) for name in frame])
        matrix = np.full((width, width), np.nan)
        for at in range(width):
            matrix[at, at:] = matrix[at:, at] = _dependence(bins[at], bins[at:])
        np.fill_diagonal(matrix, np.where(np.isnan(matrix.diagonal()), np.nan, 1))
        return matrix
    numbers = pd.DataFrame(np.column_stack([plots.as_floats(frame[name]) for name in frame]))
    if measure == "pearson":
        return pearson_matrix(numbers.to_numpy())
    if incomplete := int(numbers.isna().any().sum()):
        if incomplete * numbers.size <= RERANK_WORK:
            return np.array(numbers.corr("spearman", min_periods=FEWEST_SHARED_ROWS))
        notes.append("Columns with missing values are ranked once, not afresh for each pair.")
    return pearson_matrix(numbers.rank().to_numpy())


def _is_ordered(values: pd.Series) -> bool:
    return plots.is_quantity(values) or values.nunique() <= 2


def _sample(frame: pd.DataFrame, rows: int, notes: list[str]) -> pd.DataFrame:
    if len(frame) <= rows:
        return frame
    notes.append(f"A random sample of {rows:,} of {len(frame):,} rows.")
    return frame.iloc[sample_positions(len(frame), rows, 0)]


def pearson_matrix(numbers: np.ndarray, fewest_rows: float = FEWEST_SHARED_ROWS) -> np.ndarray:
    """Each pair of columns, on the rows where both are known; NaN if those are too few."""
    known = ~np.isnan(numbers)
    with np.errstate(all="ignore"):
        x = np.where(known, numbers, 0)
        x = x / np.abs(x).max(axis=0, initial=1e-300)
        x = np.where(known, x - x.sum(axis=0) / np.maximum(known.sum(axis=0), 1), 0)
        if known.all():
            rows, sums = np.array(len(x)), x.sum(axis=0)[:, None]
            squares = (x * x).sum(axis=0)[:, None]
        else:
            weights = known.astype(float)
            rows, sums, squares = weights.T @ weights, x.T @ weights, (x * x).T @ weights
        spread = squares - sums**2 / rows
        spread = np.where(spread > 1e-10 * squares, spread, np.nan)  # constant, but for rounding
        matrix = (x.T @ x - sums * sums.T / rows) / np.sqrt(spread * spread.T)
    return np.where(rows >= fewest_rows, matrix.clip(-1, 1), np.nan)


def _bins(values: pd.Series) -> np.ndarray:
    """Quantile bins or the commonest levels, as many as leave about five rows in a table's cell."""
    most = int(np.clip(np.sqrt(len(values) / 5), 2, 31))
    if not plots.is_quantity(values) or values.nunique() <= min(most, 16):
        return np.asarray(plots.as_levels(values, most + 1).cat.codes, "int32")
    numbers = plots.as_floats(values)
    edges = np.nanquantile(numbers, np.linspace(0, 1, min(most, 16) + 1)[1:-1])
    # A value that is itself an edge, such as a spike at zero, gets a bin of its own.
    tied = edges[1:][edges[1:] == edges[:-1]]
    bins = np.searchsorted(np.union1d(edges, np.nextafter(tied, -np.inf)), numbers)
    return np.asarray(np.where(np.isnan(numbers), bins.max() + 1, bins), "int32")


def _dependence(bins: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Mutual information, less what chance gives, on the scale of a correlation (Linfoot, 1957).

    It is close to |r| for Gaussian columns, and 1 when one column fixes the other.
    """
    rows, height, width = len(bins), int(bins.max()) + 1, int(others.max()) + 1
    cells = height * width
    scaled = bins * width
    joint = np.array([np.bincount(scaled + other, minlength=cells) for other in others])
    joint = joint.reshape(-1, height, width) / rows
    own, theirs = joint.sum(axis=2), joint.sum(axis=1)
    entropies = [_entropy(own), _entropy(theirs)]
    information = sum(entropies) - _entropy(joint.reshape(-1, cells))
    # Without a link, 2nI is about chi-squared: take off its mean and one and a half deviations.
    freedom = ((own > 0).sum(axis=1) - 1) * ((theirs > 0).sum(axis=1) - 1)
    chance = (freedom + 1.5 * np.sqrt(2 * freedom)) / (2 * rows)
    most = np.minimum(*entropies) - chance
    with np.errstate(all="ignore"):
        ratio = np.expm1(-2 * np.maximum(information - chance, 0)) / np.expm1(-2 * most)
    return np.where(freedom > 0, np.sqrt(np.where(most > 0, ratio, 0).clip(0, 1)), np.nan)


def _entropy(shares: np.ndarray) -> np.ndarray:
    return -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)
