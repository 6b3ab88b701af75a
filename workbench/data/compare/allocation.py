"""Whether a column names the arms of an experiment, and whether their sizes fit the plan."""

import math
import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import stats

from workbench.base.errors import WorkbenchError, listed, nearest
from workbench.base.splits import group_codes
from workbench.base.text import count, number
from workbench.base.values import Result
from workbench.data import plots
from workbench.data.compare.comparison import p_text
from workbench.data.compare.measures import MOST_GROUPS, is_control
from workbench.data.effects.arms import words_of
from workbench.sources.formats import read_number

ARM_NAME = re.compile(
    r"(^|_)(arm|variant|variation|treatment|experiment)s?(_(name|id|group))?$"
    r"|^(a_?b(_?test)?|(a_?b|a_?b_?test|test|exp|experimental)_?(group|bucket|cell))$"
)
# These also name what was not randomised, such as the versions of a program that people run.
LOOSE_NAME = re.compile(r"(^|_)(version|bucket)$|^(group|cell)$")
CONTROL_LEVEL = re.compile(r"(^|_)(control|ctrl|placebo)($|_)")
TREATED_LEVEL = re.compile(
    r"(^|_)(treatment|treated|treat|test|variant|variation|exposed|b)($|_|\d)"
)
MOST_ARMS = 6
NEARLY_EVEN = 1.6  # the largest arm over the smallest; 60:40 is within it
FEWEST_UNITS = 5  # planned for each arm, for chi-squared to hold


class Allocation(Result):
    """How many `unit`s each arm has, beside its planned share. The unit is a column, or rows."""

    by: str
    arms: list[str]
    sizes: list[int]
    planned: list[float]
    given: bool  # or else the plan is taken to be even
    unit: str | None
    p_value: float

    @property
    def shares(self) -> list[float]:
        return [size / sum(self.sizes) for size in self.sizes]

    @property
    def total(self) -> str:
        total = sum(self.sizes)
        return f"{total:,} values of `{self.unit}`" if self.unit else count(total, "row")

    @property
    def summary(self) -> str:
        plan = f"the planned {split_text(self.planned)}" if self.given else "an even split"
        return f"{self.total} split {split_text(self.shares)}; for {plan}, {p_text(self.p_value)}."


def split_text(shares: list[float]) -> str:
    """`49.6:50.4`."""
    return ":".join(number(100 * share, 3) for share in shares)


def group_names(column: pd.Series) -> list[str]:
    """In the order that a split lists them: a control first, and the others sorted."""
    return list(_arms(column.dropna()).categories)


def _arms(column: pd.Series) -> pd.Categorical:
    levels: pd.Categorical = plots.as_levels(column).array
    return levels.reorder_categories(sorted(levels.categories, key=lambda x: not is_control(x)))


def are_arms(name: str, sizes: dict[str, int]) -> bool:
    """By the column's name and its levels. Where those only hint, the sizes must be near even."""
    name, levels = words_of(name), {words_of(level) for level in sizes}
    if not 2 <= len(sizes) <= MOST_ARMS or levels & {"case", "cases"}:  # cases are not randomised
        return False
    controlled = any(map(CONTROL_LEVEL.search, levels))
    lettered = levels == set("abc"[: len(levels)])
    if controlled and (ARM_NAME.search(name) or any(map(TREATED_LEVEL.search, levels))):
        return True
    if ARM_NAME.search(name) and (lettered or not name.endswith(("treatment", "treatments"))):
        return True
    if LOOSE_NAME.search(name) and lettered and len(levels) == 2:
        return True
    hinted = controlled or ARM_NAME.search(name) or LOOSE_NAME.search(name)
    return bool(hinted) and max(sizes.values()) <= NEARLY_EVEN * min(sizes.values())


def allocation(
    frame: pd.DataFrame,
    by: str,
    split: str | None = None,
    group: str | None = None,
    time: str | None = None,
    by_lot: bool = False,
) -> Allocation | None:
    """None unless `split` is given, or the groups were drawn `by_lot` or look like arms.

    Every row with an arm counts, or where whole groups or periods fell to one arm, those do.
    """
    rows = frame.loc[frame[by].notna(), list({by, *filter(None, (group, time))})]
    if rows[by].nunique() > MOST_GROUPS or not len(rows):
        return None
    levels = _arms(rows[by])
    arms, unit = list(levels.categories), None
    sizes, cells = np.bincount(levels.codes), None
    for name in (group, time):
        if name is None or name == by or unit:
            continue
        codes = group_codes(rows[name])
        table = np.zeros((codes.max() + 1, len(arms)), int)
        np.add.at(table, (codes, levels.codes), 1)
        if len(table) < len(rows) and ((table > 0).sum(axis=1) == 1).mean() > 0.5:
            sizes, unit, cells = (table > 0).sum(axis=0), name, None
        elif name == group:
            cells = table
    is_lot = by_lot or are_arms(by, dict(zip(arms, sizes.tolist(), strict=True)))
    if split is None and not is_lot:
        return None
    planned = np.full(len(arms), 1 / len(arms)) if split is None else read_split(split, by, arms)
    return Allocation(
        by=by,
        arms=arms,
        sizes=sizes.tolist(),
        planned=planned.tolist(),
        given=split is not None,
        unit=unit,
        p_value=_fit(sizes, planned, cells),
    )


def _fit(sizes: np.ndarray, planned: np.ndarray, cells: np.ndarray | None) -> float:
    """Pearson's test. `cells` has the rows of each group in each arm, if groups span the arms."""
    expected = sizes.sum() * planned
    if expected.min() < FEWEST_UNITS:
        each = [
            stats.binomtest(k, sizes.sum(), p).pvalue for k, p in zip(sizes, planned, strict=True)
        ]
        p_value = min(each) * (len(each) if len(each) > 2 else 1)
    else:
        p_value = stats.chisquare(sizes, expected).pvalue
    if cells is not None:  # the excess must also hold from one group to the next
        excess = cells - cells.sum(axis=1, keepdims=True) * planned
        z = np.abs(excess.sum(axis=0)) / np.maximum(np.linalg.norm(excess, axis=0), 1e-9)
        p_value = max(p_value, 2 * stats.norm.sf(z.max()) * (len(z) if len(z) > 2 else 1))
    return min(float(p_value), 1.0)


def read_split(text: str, by: str, arms: Collection[str]) -> np.ndarray:
    """`90:10` in the order of the arms, or `control=90,new=10`, as shares of 1."""
    if "=" in text:
        named = {n.strip(): x for n, _, x in (each.rpartition("=") for each in text.split(","))}
        if unknown := [name for name in named if name not in arms]:
            raise WorkbenchError(f"`{by}` has no group `{unknown[0]}`. {nearest(unknown[0], arms)}")
        parts = [named[name] for name in arms if name in named]
    else:
        parts = re.split(r"[:/,]", text)
    weights = np.array([read_number(part.strip()) for part in parts])
    if len(weights) != len(arms) or not all(0 < each < math.inf for each in weights):
        raise WorkbenchError(
            f"The split needs a share above 0 for each of {listed(arms, MOST_ARMS)}, such as "
            f"`{':'.join('1' * len(arms))}`, and `{text}` is not that."
        )
    return np.asarray(weights / weights.sum())
