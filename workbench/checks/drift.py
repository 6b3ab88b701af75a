"""`drift`: new rows are not distributed like those the model learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from workbench.base.columns import as_floats, column_kind, sample_positions
from workbench.base.design_effect import Design
from workbench.base.errors import listed
from workbench.base.findings import Finding, Stage
from workbench.base.splits import Scheme, group_codes
from workbench.base.values import Result
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.fixes import dropping
from workbench.data import plots
from workbench.data.compare import effect_size as effects

DRIFT_ALPHA = 0.01  # the probability that two samples of one population drift in any column
WARNED_PSI = 0.15  # a normal column's mean has moved by 0.4 standard deviations
DRIFT_ROWS = 50_000
COMMON_LEVELS = 5  # of a category, whose shares show how much groups or periods differ

WHY = (
    "Scores were measured on rows like the training rows, and promise little about others. Look "
    "for a change of units or of source first; if the world has changed, train on newer rows."
)


class ColumnDrift(Result):
    """`ks` is for numbers only. `drifted` says that the PSI is both sizeable and beyond chance."""

    name: str
    psi: float
    ks: float | None
    drifted: bool


@dataclass(frozen=True, eq=False)
class Clustering:
    """The `design` of the reference rows. New groups have `growth` times as many rows each."""

    design: Design
    growth: float = 1.0

    @classmethod
    def of(cls, reference: pd.DataFrame, new: pd.DataFrame, scheme: Scheme) -> "Clustering":
        """New rows that do not name their groups are taken to have groups of the same size."""
        design, group = Design.of(reference, scheme), scheme.group
        if scheme.time or group is None or group not in new or new[group].isna().all():
            return cls(design)
        before, after = (_companions(group_codes(rows[group])) for rows in (reference, new))
        return cls(design, after / before if before else 1.0)

    def effect(self, column: pd.Series, new_rows: int) -> tuple[float, float]:
        """The design effect on a difference between the samples, and its degrees of freedom."""
        effect, freedom = max(map(self._effect_on, _summaries(column)), default=(1.0, 1.0))
        in_new = min(1 + (effect - 1) * self.growth, new_rows)
        both = np.average([effect, in_new], weights=[new_rows, len(column)])
        # Only the part above 1 was estimated (Satterthwaite).
        return both, freedom * (both / (both - 1)) ** 2 if both > 1 else np.inf

    def _effect_on(self, values: np.ndarray) -> tuple[float, float]:
        periods, rest = self.design.periods, values
        if periods is not None and np.ptp(periods):  # a steady trend is drift, and no noise
            rest = values - np.polyval(np.polyfit(periods, values, 1), periods)
        effect, freedom = self.design.effect(rest)
        return max(effect * rest.var() / values.var(), 1), freedom


def _companions(groups: np.ndarray) -> float:
    """How many other rows share a row's group, on average."""
    return float(np.bincount(groups)[groups].mean() - 1)


def _summaries(column: pd.Series) -> list[np.ndarray]:
    """Numbers for each row that move when the column's distribution does."""
    found = [column.isna()]
    if column_kind(column) == "category":
        found += [column == level for level in column.value_counts().index[:COMMON_LEVELS]]
    else:
        found += [pd.Series(as_floats(column)).rank(pct=True).fillna(0.5)]
    return [each.to_numpy(float) for each in found if each.nunique() > 1]


def column_drift(
    reference: pd.DataFrame,
    new: pd.DataFrame,
    clustering: Clustering | None = None,
    tests: int = 0,
) -> list[ColumnDrift]:
    """The columns that both have, largest PSI first. A date never drifts: time moves on.

    `tests` share the false alarms between them, if there are more than these columns.
    """
    names = [name for name in reference if name in new and column_kind(reference[name]) != "text"]
    found = []
    for name in names:
        kind = column_kind(reference[name])
        before, after = effects.shared_counts(reference[name], new[name])
        psi = effects.psi_of_counts(before, after)
        real = psi >= effects.PSI_MODERATE and kind != "date"
        if real:
            effect = clustering.effect(reference[name], len(new)) if clustering else (1, np.inf)
            real = _p_value(before, after, *effect) < DRIFT_ALPHA / max(len(names), tests)
        found.append(
            ColumnDrift(
                name=name,
                psi=psi,
                ks=None if kind == "category" else effects.ks(reference[name], new[name]),
                drifted=real,
            )
        )
    return sorted(found, key=lambda each: -np.nan_to_num(each.psi))


def _p_value(before: np.ndarray, after: np.ndarray, effect: float, known: float) -> float:
    """The likelihood-ratio test of one distribution behind both, with Williams' correction, and
    Rao and Scott's for a design `effect` that is `known` with so many degrees of freedom.
    """
    counts = np.array([before, after], dtype=float)[:, before + after > 0]
    rows, bins, total = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    if len(bins) < 2 or not rows.all():
        return 1.0
    ratio = np.where(counts > 0, counts * total / np.outer(rows, bins), 1)
    freedom = len(bins) - 1
    small = ((total / rows).sum() - 1) * ((total / bins).sum() - 1) / (6 * total * freedom)
    statistic = max(2 * (counts * np.log(ratio)).sum(), 0) / (1 + small) / effect
    if np.isinf(known):
        return float(chdtrc(freedom, statistic))
    return float(fdtrc(freedom, freedom * known, statistic / freedom))


def drift_findings(
    columns: Sequence[ColumnDrift],
    reference: pd.DataFrame,
    new: pd.DataFrame,
    name: str,
    stage: Stage = "deploy",
) -> list[Finding]:
    """One finding on the `columns` that drifted in the rows of the file `name`, or none."""
    drifted = [each for each in columns if each.drifted]
    if not drifted:
        return []
    worst, names = max(drifted, key=lambda each: each.psi), [each.name for each in drifted]
    up_to = "up to " if len(names) > 1 else ""
    message = (
        f"{listed(names)} {'is' if len(names) == 1 else 'are'} distributed differently in {name}: "
        f"PSI {up_to}{worst.psi:.2f}, where {effects.PSI_MODERATE} is "
        f"moderate and {effects.PSI_MAJOR} major."
    )
    finding = Finding(
        check="drift",
        severity="warning" if worst.psi >= WARNED_PSI else "info",
        stage=stage,
        columns=names,
        message=message,
        why=WHY,
        evidence={"psi": worst.psi} | ({} if worst.ks is None else {"ks": worst.ks}),
        figure=plots.overlay(
            {"training": reference[worst.name], name: new[worst.name]}, worst.name
        ),
    )
    return [finding]


def drift(given: CheckContext) -> Iterator[Finding]:
    test, recipe = given.test, given.recipe
    assert test
    if absent := [name for name in given.sources if name in test.absent]:
        yield Finding(
            check="drift",
            severity="error",
            stage="data",
            columns=absent,
            message=f"The models learn from {listed(absent)}, which {test.name} does not have.",
            why="No prediction can be made without it. A column that only the training file has "
            "is often one that is not known until after the outcome.",
            evidence={"absent_columns": len(absent)},
            fix=dropping(absent, recipe),
        )
    rows = test.rows.iloc[sample_positions(len(test.rows), DRIFT_ROWS, 0)]
    new = given.as_features(rows)
    shared = [n for n in given.sources if n in new and n not in (*absent, recipe.goal.time)]
    reference = given.sample(DRIFT_ROWS)[0][shared]
    problem = given.problem
    clustering = Clustering.of(problem.X.loc[reference.index], rows, problem.context.scheme)
    columns = column_drift(reference, new, clustering)
    for found in drift_findings(columns, reference, new, test.name, "data"):
        spares_most = len(found.columns) <= len(shared) / 2
        fix = dropping(found.columns, recipe) if spares_most else None
        yield found.model_copy(update={"fix": fix})


CHECK = Check("drift", "A second file is distributed differently from the table.", "test", drift)
