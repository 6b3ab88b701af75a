"""`drift`: new rows are not distributed like those the model learns from."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from workbench.analyses.exploring import effects, plots
from workbench.base.columns import column_kind, sample_positions
from workbench.base.errors import listed
from workbench.base.findings import Finding, Stage
from workbench.base.values import Result
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.fixes import dropping

DRIFT_ALPHA = 0.01  # the probability that two samples of one population drift in any column
WARNED_PSI = 0.15  # a normal column's mean has moved by 0.4 standard deviations
DRIFT_ROWS = 50_000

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


def column_drift(reference: pd.DataFrame, new: pd.DataFrame) -> list[ColumnDrift]:
    """The columns that both have, largest PSI first. A date never drifts: time moves on."""
    names = [name for name in reference if name in new and column_kind(reference[name]) != "text"]
    found = []
    for name in names:
        kind = column_kind(reference[name])
        before, after = effects.shared_counts(reference[name], new[name])
        psi = effects.psi_of_counts(before, after)
        real = _p_value(before, after) < DRIFT_ALPHA / len(names)
        found.append(
            ColumnDrift(
                name=name,
                psi=psi,
                ks=None if kind == "category" else effects.ks(reference[name], new[name]),
                drifted=real and psi >= effects.PSI_MODERATE and kind != "date",
            )
        )
    return sorted(found, key=lambda each: -np.nan_to_num(each.psi))


def _p_value(before: np.ndarray, after: np.ndarray) -> float:
    """The likelihood-ratio test of one distribution behind both, with Williams' correction."""
    counts = np.array([before, after], dtype=float)[:, before + after > 0]
    rows, bins, total = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    if len(bins) < 2 or not rows.all():
        return 1.0
    ratio = np.where(counts > 0, counts * total / np.outer(rows, bins), 1)
    freedom = len(bins) - 1
    small = ((total / rows).sum() - 1) * ((total / bins).sum() - 1) / (6 * total * freedom)
    return float(chdtrc(freedom, max(2 * (counts * np.log(ratio)).sum(), 0) / (1 + small)))


def drift_findings(
    columns: list[ColumnDrift],
    reference: pd.DataFrame,
    new: pd.DataFrame,
    name: str,
    stage: Stage = "deploy",
) -> list[Finding]:
    """One finding on the `columns` that drifted in the rows of the file `name`, or none."""
    drifted = [each for each in columns if each.drifted]
    if not drifted:
        return []
    worst, names = drifted[0], [each.name for each in drifted]
    message = (
        f"{listed(names)} {'is' if len(names) == 1 else 'are'} distributed differently in {name}: "
        f"PSI {'up to ' * (len(names) > 1)}{worst.psi:.2f}, where {effects.PSI_MODERATE} is "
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
    new = given.as_features(test.rows.iloc[sample_positions(len(test.rows), DRIFT_ROWS, 0)])
    shared = [n for n in given.sources if n in new and n not in (*absent, recipe.goal.time)]
    reference = given.sample(DRIFT_ROWS)[0][shared]
    for found in drift_findings(column_drift(reference, new), reference, new, test.name, "data"):
        spares_most = len(found.columns) <= len(shared) / 2
        fix = dropping(found.columns, recipe) if spares_most else None
        yield found.model_copy(update={"fix": fix})


CHECK = Check("drift", "A second file is distributed differently from the table.", "test", drift)
