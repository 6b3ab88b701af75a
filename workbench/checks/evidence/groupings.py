"""The search for people or things that have several rows each."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from workbench.base.columns import column_kind, known_floats
from workbench.base.splits import group_codes
from workbench.checks.evidence import structure
from workbench.checks.evidence.lookup import looked_up
from workbench.estimators.quick_booster import outcome_columns
from workbench.problem.problem import Problem
from workbench.sources.infer import ID_NAME

ENTITY = re.compile(
    r"(^|[\W_])(patient|subject|participant|user|customer|client|member|person|student|employee"
    r"|household|account|device|session|speaker|author|player|animal|machine|batch"
    r"|store|shop|site|clinic|hospital|school|family|sensor|entity|artist|driver|doctor|teacher"
    r"|respondent|athlete|donor|seller|vendor|supplier|station|^group)"
    r"(s?[\W_]?(id|name|no|nr|number|code))?$",  # a bare plural, as `Customers`, is a count
    re.I,
)
PREFIX = r"^(.+)[-_/.][^-_/.]+$"  # of an id such as `309_14`
FEWEST_SURE_GROUPS, FEWEST_GROUPS = 10, 25  # fewer are the levels of a category
MANY_SMALL_GROUPS, SMALL_GROUP = 50, 20
SHARED_ROWS = 0.4  # the share of rows that have another row of their group
ALIKE = 0.1  # the share of the target's variation that lies between groups
FEWEST_RUNS = 30
JUMP = 0.25  # how much more alike two neighbours are within a run than across its end
SORTED = 0.7  # of the way from chance to always, in how often a target is that of the row above
FIRST_ROWS, MOST_COLUMNS = 20_000, 40  # in which to look for structure


@dataclass(frozen=True, eq=False)
class Grouping:
    """`codes` has each training row's group. `name` is None for runs of rows that no column names.

    `sign` says what, beyond a likeness in the target, marks the groups as people or things.
    """

    name: str | None
    codes: np.ndarray
    alike: float
    sign: str = ""
    columns: tuple[str, ...] = ()
    by_name: bool = False  # it is named like an id
    is_prefix: bool = False  # only the start of the column's values names the groups


class GroupSearch:
    def __init__(self, problem: Problem, columns: list[str]) -> None:
        self.X, self.y = problem.X[columns], problem.y
        # Ranks, or one giant among the groups would decide how alike they all seem.
        ranked = problem.y if problem.classes else pd.Series(problem.y).rank().to_numpy()
        self.outcomes = outcome_columns(ranked, problem.task)
        # The holdout's rows too, though not their targets: without them no panel is whole.
        self.file = problem.X_all[columns].head(FIRST_ROWS)
        varied = self.file.nunique()
        few = varied[(varied > 1) & (varied <= len(self.file) / 2)].index[:MOST_COLUMNS]
        self.codes = {n: pd.factorize(self.file[n], use_na_sentinel=False)[0] for n in few}

    def named(self) -> list[Grouping]:
        """The surest first."""
        found = filter(None, (self.by_column(name) or self.by_prefix(name) for name in self.X))
        return sorted(found, key=lambda each: (not each.sign, not each.by_name, -each.alike))

    def by_prefix(self, name: str) -> Grouping | None:
        start = self.X[name].head(FIRST_ROWS)
        if column_kind(start) in ("number", "date") or not start.is_unique:
            return None
        prefixes = self.X[name].astype("str").str.extract(PREFIX)[0]
        codes = group_codes(prefixes)
        shared = (np.bincount(codes)[codes] > 1).mean()
        if prefixes.hasnans or codes.max() < FEWEST_GROUPS or shared < SHARED_ROWS:
            return None
        alike = between_groups(codes, self.outcomes)
        return Grouping(name, codes, alike, is_prefix=True) if alike >= ALIKE else None

    def by_column(self, name: str) -> Grouping | None:
        column, by_name = self.X[name], bool(ID_NAME.search(name) or ENTITY.search(name))
        is_number = column_kind(column) == "number"
        if is_number and (known_floats(column.head(1_000)) % 1 != 0).any():
            return None
        groups = column.nunique()
        if groups < FEWEST_SURE_GROUPS or (structure.looks_like_time(column) and not by_name):
            return None
        codes = group_codes(column)
        sizes = np.bincount(codes)
        if column_kind(column) == "date" or sizes.max() >= len(codes) / 4:
            return None
        if (sizes[codes] > 1).mean() < SHARED_ROWS:
            return None
        in_file = group_codes(self.file[name])
        together = structure.is_contiguous(in_file)
        if is_number and not (by_name or together) and self.is_amount(column):
            return None
        alike, sign = between_groups(codes, self.outcomes), ""
        ordered = {n: c for n, c in self.codes.items() if n != name and self.could_index(n, groups)}
        if index := structure.panel_index(in_file, ordered):
            # Growth can hide how alike one animal's weighings are, so it is taken out.
            trend = looked_up(group_codes(self.X[index]), self.outcomes)
            alike = max(alike, between_groups(codes, self.outcomes - trend))
            sign = f"Each has one row for each `{index}`."
        if alike < ALIKE:
            # Its rows may still be alike in how they respond, which only a model can show.
            return Grouping(name, codes, alike, by_name=True) if by_name else None
        if not sign and (together or (groups >= MANY_SMALL_GROUPS and sizes.mean() <= SMALL_GROUP)):
            traits = structure.traits(self.file[name], self.file, self.codes)
            # Any category lies within a wider one, as a car's model does in its make.
            own = (n for n in traits if together or column_kind(self.file[n]) == "number")
            sign = next((f"Each has one `{trait}` throughout." for trait in own), "")
        if by_name and not sign:
            sign = "Its name says that it is an id."
        # With no other sign, a number is a code only if it counts up without gaps from the start.
        counts_up = is_number and column.min() in (0, 1) and column.max() <= 1.1 * groups
        plausible = sign or (groups >= FEWEST_GROUPS and (counts_up or not is_number))
        if not sign and is_number and self.is_amount(column):
            return None
        return Grouping(name, codes, alike, sign, by_name=by_name) if plausible else None

    def could_index(self, name: str, groups: int) -> bool:
        """Few levels crossed with a category are the design of an experiment, and no panel."""
        column = self.file[name]
        return (
            groups >= FEWEST_GROUPS
            or column_kind(column) == "number"
            or structure.looks_like_time(column)
        )

    def is_amount(self, column: pd.Series) -> bool:
        """Neighbouring values of an amount have similar targets; neighbouring codes do not."""
        means = pd.DataFrame(self.outcomes).groupby(column.to_numpy()).mean()
        return bool((means.diff().var() < means.var()).any())

    def runs(self) -> Grouping | None:
        """Runs of rows whose targets are alike within, and jump between."""
        rows = np.flatnonzero(self.X.index.isin(self.file.index))
        if len(rows) < 2 * FEWEST_RUNS:
            return None
        first, found = structure.neighbours(self.X.index[rows]), []
        y = self.y[rows]
        chance = (pd.Series(y).value_counts(normalize=True) ** 2).sum()
        for in_file, columns in structure.runs_of_rows(self.file.iloc[:, : 2 * MOST_COLUMNS]):
            run = pd.Series(in_file, self.file.index).reindex(self.X.index)
            codes = group_codes(run)
            sizes = np.bincount(codes[rows])
            if len(sizes) < FEWEST_RUNS or (sizes[codes[rows]] > 1).mean() < 2 * SHARED_ROWS:
                continue
            inside = codes[rows[first]] == codes[rows[first + 1]]
            repeated = (y[first] == y[first + 1])[inside].mean() if inside.any() else 1
            # Either is what sorting a file does, by its target or by a few of its columns.
            if (
                repeated > chance + SORTED * (1 - chance)
                or sizes[codes[rows]].mean() > structure.LONGEST_RUN
            ):
                continue
            within, across = (
                structure.pair_correlation(self.outcomes[rows], first[side], first[side] + 1)
                for side in (inside, ~inside)
            )
            if within - max(across, 0) >= JUMP and across < within / 2:
                alike = between_groups(codes[rows], self.outcomes[rows])
                found.append(Grouping(None, codes, alike, "", tuple(columns)))
        return max(found, key=lambda each: each.alike, default=None)


def between_groups(codes: np.ndarray, outcomes: np.ndarray) -> float:
    """The intraclass correlation, or 0 where it could be chance."""
    codes = pd.factorize(codes)[0]
    sizes, centred = np.bincount(codes), outcomes - outcomes.mean(axis=0)
    between = sum((np.bincount(codes, each) ** 2 / sizes).sum() for each in centred.T)
    within = max((centred**2).sum() - between, 1e-12)
    freedom = (len(sizes) - 1, len(codes) - len(sizes))
    if min(freedom) < 1:
        return 0.0
    ratio = between / freedom[0] / (within / freedom[1])
    return float((ratio - 1) / (ratio - 1 + sizes.mean())) if fdtrc(*freedom, ratio) < 1e-4 else 0.0
