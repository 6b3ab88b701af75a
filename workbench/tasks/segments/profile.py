"""What each segment is like, column by column, in the file's own units."""

import numpy as np
import pandas as pd

from workbench.base import text
from workbench.base.columns import split_labels
from workbench.base.values import Result

SUMMARY_TRAITS = 3
MOST_CODES = 3  # whole numbers with this few values are shown as the categories they stand for
NOTABLE_LEAN = 0.2  # a segment's typical row then outranks 60% of all rows, or only 40%


class Trait(Result):
    """A column in one segment: its median or commonest level, and the middle half or the share.

    `lean` is how far the segment's mean rank lies from the table's, from -1 to 1; for a category,
    how much commoner the level is here.
    """

    typical: str
    spread: str
    lean: float = 0


NOTHING = Trait(typical="–", spread="")


class ColumnProfile(Result):
    """`separation` is the share of the column's variation that lies between the segments."""

    name: str
    is_category: bool
    used: bool
    separation: float
    overall: Trait
    traits: list[Trait]


def profile_column(column: pd.Series, labels: np.ndarray, k: int, used: bool) -> ColumnProfile:
    is_number = pd.api.types.is_numeric_dtype(column)
    if is_number:
        column = column.where(np.isfinite(column.astype(float)))
    coded = is_number and column.nunique() <= MOST_CODES and (column.dropna() % 1 == 0).all()
    is_category = coded or isinstance(column.dtype, pd.CategoricalDtype)
    if coded:
        column = column.map({value: f"{value:.0f}" for value in column.dropna().unique()})
    separation, overall, traits = (_levels if is_category else _amounts)(column, labels, k)
    return ColumnProfile(
        name=str(column.name),
        is_category=is_category,
        used=used,
        separation=separation,
        overall=overall,
        traits=traits,
    )


def _amounts(column: pd.Series, labels: np.ndarray, k: int) -> tuple[float, Trait, list[Trait]]:
    """By ranks, so that a long tail neither hides a difference nor makes one."""
    known = column.notna().to_numpy()
    values, labels = column[known], labels[known]
    if values.empty:
        return 0.0, NOTHING, [NOTHING] * k
    ranks = (2 * values.rank().to_numpy() - 1) / len(values) - 1
    sizes = np.bincount(labels, minlength=k)
    leans = np.bincount(labels, ranks, k) / np.maximum(sizes, 1)
    dated = pd.api.types.is_datetime64_any_dtype(values)

    def trait(some: pd.Series, lean: float) -> Trait:
        if some.empty:
            return NOTHING
        low, middle, high = (
            f"{each:%Y-%m-%d}" if dated else text.number(each)
            for each in some.quantile([0.25, 0.5, 0.75])
        )
        return Trait(typical=middle, spread=f"{low} to {high}", lean=lean)

    separation = float(sizes @ leans**2 / max(ranks @ ranks, 1e-12))
    return separation, trait(values, 0), [trait(values[labels == n], leans[n]) for n in range(k)]


def _levels(column: pd.Series, labels: np.ndarray, k: int) -> tuple[float, Trait, list[Trait]]:
    """The separation is Goodman and Kruskal's tau."""
    codes, names = split_labels(column)
    counts = np.bincount(labels * len(names) + codes, minlength=k * len(names)).reshape(k, -1)
    sizes, overall = counts.sum(axis=1), counts.sum(axis=0) / len(codes)
    shares = counts / np.maximum(sizes, 1)[:, None]

    def trait(share: np.ndarray) -> Trait:
        top = int(share.argmax())
        level, lean = names[top] or "missing", share[top] - overall[top]
        return Trait(typical=level, spread=text.percent(share[top]), lean=lean)

    between = sizes @ ((shares - overall) ** 2).sum(axis=1) / len(codes)
    traits = [trait(share) if share.any() else NOTHING for share in shares]
    return between / max(1 - overall @ overall, 1e-12), trait(overall), traits


def summary(columns: list[ColumnProfile], segment: int) -> str:
    """What sets a segment apart, in a few words."""
    notable = [each for each in columns if abs(each.traits[segment].lean) >= NOTABLE_LEAN]
    notable = [e for e in notable if not e.is_category or e.traits[segment].lean > 0]
    notable.sort(key=lambda each: (not each.used, -abs(each.traits[segment].lean)))
    words = []
    for column in notable[:SUMMARY_TRAITS]:
        trait = column.traits[segment]
        direction = "high" if trait.lean > 0 else "low"
        words.append(
            f"{column.name} {trait.typical}" if column.is_category else f"{direction} {column.name}"
        )
    return ", ".join(words) or "near the middle in every column"
