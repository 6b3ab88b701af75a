"""Comparing a column between groups: tests, effect sizes and distances, always together."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from workbench.analyses.exploring import effects, plots
from workbench.analyses.exploring.comparison import ALPHA, Comparison, Contrast, Group, Scale
from workbench.base.errors import WorkbenchError, listed, nearest, require_columns
from workbench.base.text import count
from workbench.base.uncertainty import share_interval
from workbench.sources.formats import TRUTH, folded, read_number
from workbench.sources.table import Table

MOST_GROUPS = 50
FEWEST_ROWS = 2
FEWEST_EXPECTED = 5  # in a cell of counts, for the normal approximation to hold
CONTROL_NAMES = ("control", "baseline", "reference", "placebo", "before", "old")
EFFECT_NAMES = {"mean": "Cohen's d", "rate": "Cohen's h", "mix": "Cohen's w"}
W_CONVENTIONS = (0, 0.1, 0.3, 0.5)  # where w is as large as a d of 0, 0.2, 0.5 and 0.8


def compare_groups(
    frame: pd.DataFrame,
    value: str,
    by: str,
    reference: str | None = None,
    matters: str | float | None = None,
    notes: Sequence[str] = (),
) -> Comparison:
    """Each group of `by` against the reference group.

    `matters` is the smallest difference worth acting on: a number in the units of `value`, or
    text such as "2%", which is points of a rate or a share of the reference's mean.
    """
    require_columns([value, by], frame, "the table")
    if value == by:
        raise WorkbenchError(f"Choose two columns: `{value}` cannot be compared by itself.")
    said = list(notes)
    known = frame[value].notna() & frame[by].notna()
    if left_out := int((~known).sum()):
        said.append(f"Left out {count(left_out, 'row')} with no `{value}` or no `{by}`.")
    values, scale, level = _measured(frame[value][known], said)
    groups = _groups(values, frame[by][known], said)
    name = _reference({name: len(rows) for name, rows in groups.items()}, reference, by)
    base = groups.pop(name)
    figures = [_FIGURES[scale](base, other, ALPHA / len(groups)) for other in groups.values()]
    corrected = effects.holm([each["uncorrected_p"] for each in figures])
    contrasts = []
    for (label, other), found, p_value in zip(groups.items(), figures, corrected, strict=True):
        shown = {name: base, label: other}
        if scale == "rate":
            shown = {key: frame[value][known].iloc[rows.index] for key, rows in shown.items()}
        contrasts.append(
            Contrast(
                group=_summary(label, other),
                p_value=p_value,
                psi=effects.psi(base, other),
                figure=plots.overlay(shown, value),
                **found,
            )
        )
    summary = _summary(name, base)
    return Comparison(
        value=value,
        by=by,
        scale=scale,
        level=level,
        effect_name=EFFECT_NAMES[scale],
        reference=summary,
        contrasts=contrasts,
        matters=None if matters is None else read_threshold(str(matters), scale, summary),
        left_out=len(frame) - summary.rows - sum(each.group.rows for each in contrasts),
        notes=said,
    )


def suggest_columns(
    table: Table, target: str | None, value: str | None, by: str | None
) -> tuple[str | None, str | None]:
    """Whichever of `value` and `by` is not given: the target, between a few even groups."""
    frame = table.measured.iloc[:: len(table.frame) // 5000 + 1]
    if value is None:
        wanted = [target, *reversed(frame.select_dtypes("number").columns), *frame]
        value = next((name for name in wanted if name in frame and name != by), None)

    def oddness(name: str) -> tuple[bool, bool, bool, int]:
        sizes = frame[name].value_counts().loc[lambda each: each > 0]
        unusable = not 2 <= len(sizes) <= min(MOST_GROUPS, sizes.sum() / FEWEST_ROWS)
        lopsided = not unusable and sizes.min() < len(frame) / len(sizes) / 5
        return unusable, lopsided, table.formats[name].kind != "categorical", len(sizes)

    if by is None:
        ranked = sorted((oddness(name), name) for name in frame if name != value)
        by = next((name for (unusable, *_), name in ranked if not unusable), None)
    return value, by


def _measured(values: pd.Series, notes: list[str]) -> tuple[pd.Series, Scale, str | None]:
    """The values as numbers where they can be, and for a rate the level that counts as 1."""
    values, name = values.reset_index(drop=True), values.name
    if plots.is_quantity(values):
        numbers = pd.Series(plots.as_floats(values))
        if values.dtype.kind == "M":
            notes.append(f"`{name}` is compared in days, counted from 1970.")
        return (numbers, "rate", "1") if numbers.isin([0, 1]).all() else (numbers, "mean", None)
    distinct = values.nunique()
    if distinct > max(len(values) / 2, 2):
        raise WorkbenchError(f"Nearly every `{name}` is different, so there is nothing to compare.")
    if distinct > 2:
        return plots.as_levels(values, effects.PSI_MOST_LEVELS), "mix", None
    level = max(
        values.unique(), key=lambda text: (TRUTH.get(folded(str(text)), 0), text), default=""
    )
    return (values == level).astype(float), "rate", str(level)


def _groups(values: pd.Series, by: pd.Series, notes: list[str]) -> dict[str, pd.Series]:
    if (distinct := by.nunique()) > MOST_GROUPS:
        raise WorkbenchError(
            f"`{by.name}` has {distinct:,} distinct values, and at most {MOST_GROUPS} groups can "
            "be compared. Choose a column of categories."
        )
    groups = {str(name): rows for name, rows in values.groupby(plots.as_levels(by).array)}
    if tiny := [name for name, rows in groups.items() if len(rows) < FEWEST_ROWS]:
        notes.append(f"Left out {listed(tiny)}: a group needs at least {FEWEST_ROWS} rows.")
    if len(groups) - len(tiny) < 2:
        raise WorkbenchError(
            f"A comparison needs two groups of at least {FEWEST_ROWS} rows with a value, and "
            f"`{by.name}` has {len(groups) - len(tiny)}."
        )
    return {name: rows for name, rows in groups.items() if name not in tiny}


def _reference(sizes: dict[str, int], given: str | None, by: str) -> str:
    """Unless it is given: a control, or else the first group that is not a small one of many."""
    names = list(sizes)
    if given is None:
        controls = [name for name in names if folded(name) in CONTROL_NAMES]
        large = [name for name in names if 2 * sizes[name] >= max(sizes.values())]
        return (controls or (large if len(names) > 2 else names))[0]
    if given not in names:
        raise WorkbenchError(f"`{by}` has no group `{given}`. {nearest(given, names)}")
    return given


def read_threshold(text: str, scale: Scale, reference: Group) -> float:
    """The difference that matters, in the units of the value."""
    amount = read_number(text.strip())
    if scale == "mix":
        raise WorkbenchError("A difference that matters needs a number or a yes/no column.")
    if not 0 < amount < math.inf:
        raise WorkbenchError(f"The difference that matters must be above 0, and `{text}` is not.")
    if "%" in text:
        return amount / 100 * (abs(reference.mean) if scale == "mean" else 1)
    if scale == "rate" and amount >= 1:
        raise WorkbenchError(f"A rate cannot differ by {text}. For points, write `{text}%`.")
    return amount


def _summary(name: str, values: pd.Series) -> Group:
    mean, sd = (values.mean(), values.std()) if plots.is_quantity(values) else (math.nan, math.nan)
    return Group(name=name, rows=len(values), mean=mean, sd=sd)


def _means(base: pd.Series, other: pd.Series, alpha: float) -> dict[str, Any]:
    difference = float(other.mean() - base.mean())
    variances = [float(each.var()) / len(each) for each in (base, other)]
    error = math.sqrt(sum(variances))
    if error:
        weights = [variance / sum(variances) for variance in variances]
        freedom = 1 / (weights[0] ** 2 / (len(base) - 1) + weights[1] ** 2 / (len(other) - 1))
        t = difference / error
    else:  # both groups are constant
        freedom, t = 1, math.copysign(math.inf, difference) if difference else 0
    margin, p_value = stats.t.isf(alpha / 2, freedom) * error, 2 * stats.t.sf(abs(t), freedom)
    d = effects.cohens_d(base.to_numpy(), other.to_numpy())
    with warnings.catch_warnings(action="ignore"):  # SciPy says when it gives up on an exact p
        distance = stats.ks_2samp(base, other)
    return {
        "difference": difference,
        "low": difference - margin,
        "high": difference + margin,
        "test": "Welch",
        "uncorrected_p": p_value,
        "welch_t": t,
        "welch_p": p_value,
        "z": t,
        "z_p": 2 * stats.norm.sf(abs(t)),
        "effect_size": d,
        "magnitude": effects.magnitude(d),
        "ks": distance.statistic,
        "ks_p": distance.pvalue,
    }


def _rates(base: pd.Series, other: pd.Series, alpha: float) -> dict[str, Any]:
    counts = np.array([[each.sum(), len(each) - each.sum()] for each in (base, other)], int)
    rows = counts.sum(axis=1)
    rates, pooled = counts[:, 0] / rows, counts[:, 0].sum() / rows.sum()
    difference = rates[1] - rates[0]
    error = math.sqrt(pooled * (1 - pooled) * (1 / rows).sum())
    z = difference / error if error else 0.0
    test, p_value = "z", 2 * stats.norm.sf(abs(z))
    z_figures = {"z": z, "z_p": p_value}
    if rows.min() * min(pooled, 1 - pooled) < FEWEST_EXPECTED:
        test, p_value = "Fisher's exact test", stats.fisher_exact(counts).pvalue
    # Newcombe's interval, from Wilson's for each rate, holds near 0 and 1 and for few rows.
    errors = stats.norm.isf(alpha / 2)
    first, second = (share_interval(counts[k, 0], rows[k], errors) for k in (0, 1))
    below, above = rates - [first.low, second.low], [first.high, second.high] - rates
    h = effects.cohens_h(*rates)
    return (
        _means(base, other, alpha)
        | z_figures
        | {
            "low": difference - math.hypot(below[1], above[0]),
            "high": difference + math.hypot(above[1], below[0]),
            "test": test,
            "uncorrected_p": p_value,
            "effect_size": h,
            "magnitude": effects.magnitude(h),
        }
    )


def _mixes(base: pd.Series, other: pd.Series, alpha: float) -> dict[str, Any]:
    counts = np.array(effects.shared_counts(base, other))
    found = stats.chi2_contingency(counts, correction=False)
    test, p_value = "Chi-squared", found.pvalue
    if (found.expected_freq < FEWEST_EXPECTED).mean() > 0.2:  # Cochran's rule
        tables = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0).rvs(9999)
        chance = ((tables - found.expected_freq) ** 2 / found.expected_freq).sum(axis=(1, 2))
        test = "Chi-squared by simulation"
        p_value = (1 + (chance >= found.statistic - 1e-9).sum()) / (1 + len(chance))
    shares = counts / counts.sum(axis=1, keepdims=True)
    # As if the groups were of one size, so that a small group's difference is not diluted.
    w = math.sqrt(((shares[1] - shares[0]) ** 2 / shares.sum(axis=0)).sum() / 2)
    as_d = np.interp(w, W_CONVENTIONS, (0, effects.SMALL, effects.MEDIUM, effects.LARGE))
    return {
        "difference": np.abs(shares[1] - shares[0]).sum() / 2,
        "test": test,
        "uncorrected_p": p_value,
        "effect_size": w,
        "magnitude": effects.magnitude(float(as_d)),
    }


_FIGURES = {"mean": _means, "rate": _rates, "mix": _mixes}
