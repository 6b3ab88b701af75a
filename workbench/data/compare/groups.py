"""Comparing columns between groups: tests, effect sizes and distances, always together."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError, listed, nearest, require_columns
from workbench.data import plots
from workbench.data.compare import contrasts
from workbench.data.compare import effect_size as effects
from workbench.data.compare.comparison import ALPHA, Comparison, Contrast, Group, Scale
from workbench.data.compare.few_rows import few_rows
from workbench.data.compare.measures import (
    FEWEST_ROWS,
    MOST_GROUPS,
    Measure,
    is_control,
    measure,
)
from workbench.data.compare.samples import Samples
from workbench.sources.formats import read_number
from workbench.sources.table import Table

EFFECT_NAMES = {"mean": "Cohen's d", "rate": "Cohen's h", "mix": "Cohen's w"}
CLEAR_OF_ZERO = 6  # standard errors, for a mean of values of both signs to have a lift

# The smallest difference worth acting on, by value; under None, for every other number or rate.
# It is an amount, or such as "2%", which is points of a rate or a share of the reference's mean.
Thresholds = Mapping[str | None, str]


def compare_groups(
    frame: pd.DataFrame,
    value: str,
    by: str,
    reference: str | None = None,
    matters: str | float | None = None,
    notes: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
) -> Comparison:
    """`compare_values` for one value."""
    wanted: Thresholds = {} if matters is None else {value: str(matters)}
    return compare_values(frame, [value], by, reference, wanted, notes, group, time)[0]


def compare_values(
    frame: pd.DataFrame,
    values: Sequence[str],
    by: str,
    reference: str | None = None,
    matters: Thresholds | None = None,
    notes: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
) -> list[Comparison]:
    """Each value in each group of `by` against the reference group, all corrected together.

    Rows that share `group` are one observation, and `time` orders rows that may drift together.
    """
    require_columns([*values, by, *filter(None, (group, time))], frame, "the table")
    if by in values:
        raise WorkbenchError(f"Choose two columns: `{by}` cannot be compared by itself.")
    measures = [measure(frame, value, by, group, time) for value in dict.fromkeys(values)]
    base = _reference({name: len(rows) for name, rows in measures[0].places.items()}, reference, by)
    if absent := [each.name for each in measures if base not in each.places]:
        raise WorkbenchError(f"The reference, `{base}`, has too few rows with {listed(absent)}.")
    wanted = dict(matters or {})
    if None in wanted:
        for each in [each for each in measures if each.scale != "mix"] or measures:
            wanted.setdefault(each.name, wanted[None])
    pairs = [(each, name) for each in measures for name in each.places if name != base]
    found = [_contrast(each, base, name, ALPHA / len(pairs)) for each, name in pairs]
    corrected = effects.holm([each.uncorrected_p for each in found])
    comparisons = []
    for each in measures:
        summary, given = each.summary(base), wanted.get(each.name)
        threshold = None if given is None else read_threshold(given, each.name, each.scale, summary)
        comparisons.append(
            Comparison(
                value=each.name,
                by=by,
                scale=each.scale,
                level=each.level,
                effect_name=EFFECT_NAMES[each.scale],
                reference=summary,
                contrasts=[
                    contrast.model_copy(update={"p_value": p_value})
                    for (owner, _), contrast, p_value in zip(pairs, found, corrected, strict=True)
                    if owner is each
                ],
                tests=len(pairs),
                group_column=each.group,
                matters=threshold,
                left_out=len(frame) - sum(map(len, each.places.values())),
                notes=[*notes, *each.notes],
            )
        )
    return comparisons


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


def _reference(sizes: dict[str, int], given: str | None, by: str) -> str:
    """Unless it is given: a control, or else the first group that is not a small one of many."""
    names = list(sizes)
    if given is None:
        controls = [name for name in names if is_control(name)]
        large = [name for name in names if 2 * sizes[name] >= max(sizes.values())]
        return (controls or (large if len(names) > 2 else names))[0]
    if given not in names:
        raise WorkbenchError(f"`{by}` has no group `{given}`. {nearest(given, names)}")
    return given


def read_threshold(text: str, value: str, scale: Scale, reference: Group) -> float:
    """The difference that matters, in the units of the value."""
    amount = read_number(text.strip())
    if scale == "mix":
        raise WorkbenchError(
            f"A difference that matters needs a number or a yes/no column, unlike `{value}`."
        )
    if not 0 < amount < math.inf:
        raise WorkbenchError(f"The difference that matters must be above 0, and `{text}` is not.")
    if "%" in text:
        return amount / 100 * (abs(reference.mean) if scale == "mean" else 1)
    if scale == "rate" and amount >= 1:
        raise WorkbenchError(
            f"A rate cannot differ by {text}, and `{value}` is one. For points, write `{text}%`."
        )
    return amount


def _contrast(measured: Measure, base: str, name: str, alpha: float) -> Contrast:
    samples, scale = measured.samples(base, name), measured.scale
    sides = {key: measured.values.iloc[measured.places[key]] for key in (base, name)}
    drawn = sides
    if scale == "rate":
        drawn = {key: measured.rows[measured.name].iloc[measured.places[key]] for key in sides}
    found, few = contrasts.infer(samples, scale, alpha), None
    if scale == "mix":
        difference, effect_size = effects.mix_distances(contrasts.level_counts(samples))
        figures = {}
    else:
        difference = samples.difference
        figures = contrasts.textbook_tests(samples, scale) if found.independent else {}
        figures["ks"] = effects.ks(*samples.sides)
        if measured.rows[measured.name].dtype.kind != "M":
            figures |= lifts(samples, found)
        if scale == "rate":
            effect_size = effects.cohens_h(*samples.means)
        else:
            places = measured.both(base, name)
            effect_size = effects.cohens_d(*samples.sides)
            few = few_rows(
                samples, found.p_value < alpha, alpha, lambda k: measured.owner(places[k])
            )
    return Contrast(
        group=measured.summary(name),
        difference=difference,
        low=found.interval[0],
        high=found.interval[1],
        detectable=found.detectable,
        test=found.test,
        uncorrected_p=found.p_value,
        unsupported=found.unsupported,
        effect_size=effect_size,
        magnitude=effects.magnitude(effects.w_as_d(effect_size) if scale == "mix" else effect_size),
        psi=effects.psi(*sides.values()),
        few_rows=few,
        figure=plots.overlay(drawn, measured.name),
        **figures,
    )


def lifts(samples: Samples, found: contrasts.Inference) -> dict[str, float]:
    """Shares of the reference's mean, where that is an amount above zero."""
    values, base = samples.values, samples.means[0]
    lowest = 0 if values.min() >= 0 else -math.inf
    if base <= 0 or (lowest and values.mean() < CLEAR_OF_ZERO * values.std() / len(values) ** 0.5):
        return {}
    low, high = np.maximum(found.ratio, lowest) - 1
    return {
        "lift": samples.difference / base,
        "lift_low": low,
        "lift_high": high,
        "detectable_lift": found.detectable / base,
    }
