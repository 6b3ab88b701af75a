"""An experiment's read-out, for Compare and `workbench compare`: the figures and the pitfalls."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from workbench.base.errors import listed
from workbench.base.findings import SEVERITIES, Finding, Fix
from workbench.base.text import number, percent
from workbench.checks.sample_ratio import repeated_id, sample_ratio
from workbench.checks.small_effect import small_effect
from workbench.data.compare.allocation import Allocation, allocation
from workbench.data.compare.comparison import Comparison, Contrast, p_text
from workbench.data.compare.groups import Thresholds, compare_values

FEW_ROWS_WHY = (
    "A mean follows its most extreme rows, and which group they fell in is luck. See whether they "
    "are errors or robots. If they are real, cap the value at a limit that you would have chosen "
    "in advance, or compare a rate."
)
REPEATS_WHY = (
    "Rows of one person or thing are alike, so they tell less than as many different ones would. "
    "Taken as independent, they make intervals too narrow and p-values too small."
)


@dataclass(frozen=True)
class Question:
    """The arguments of `compare_values`, and the `split` of `allocation`."""

    values: Sequence[str]
    by: str
    reference: str | None = None
    matters: Thresholds | None = None
    split: str | None = None
    group: str | None = None
    time: str | None = None


@dataclass(frozen=True)
class Readout:
    comparisons: list[Comparison]
    allocation: Allocation | None
    findings: list[Finding]

    @property
    def pairs(self) -> list[tuple[Comparison, Contrast]]:
        return [(each, contrast) for each in self.comparisons for contrast in each.contrasts]

    @property
    def headline(self) -> Comparison:
        """The value with the strongest evidence."""
        return min(self.comparisons, key=lambda each: each.headline.weakness)


def read_out(
    frame: pd.DataFrame,
    asked: Question,
    notes: Sequence[str] = (),
    rows: pd.DataFrame | None = None,
) -> Readout:
    """The values are compared on `rows`, if given. The arms' sizes are always those of `frame`."""
    some = frame if rows is None else rows
    by, group, time = asked.by, asked.group, asked.time
    comparisons = compare_values(
        some, asked.values, by, asked.reference, asked.matters, notes, group, time
    )
    repeated = None if group else repeated_id(frame, by)
    split = allocation(frame, by, asked.split, group or repeated, time)
    findings = sample_ratio(split)
    if repeated:
        findings.append(_repeats(frame[repeated], by))
    for each in comparisons:
        findings += few_rows(each) + small_effect(each)
    findings.sort(key=lambda each: -SEVERITIES.index(each.severity))
    return Readout(comparisons, split, findings)


def few_rows_text(comparison: Comparison, contrast: Contrast) -> str:
    """`row 12 (at 49,854) makes 96% of the gap, which is -0.04 without it.`"""
    few = contrast.few_rows
    assert few is not None
    one = len(few.names) == 1
    who = listed(few.names, 3).replace("`", "")
    verb = "hide" if few.hides else "make"
    does = f"{verb}s" if one else verb
    what = "a difference"
    if not few.hides:
        share = 1 - few.difference / contrast.difference
        what = f"{percent(share) if share < 1 else 'all'} of the gap"
    test = f" ({p_text(few.p_value)})" if few.hides else ""
    where = "as far out as" if few.rows > 1 else "at"
    return (
        f"{who} ({where} {number(few.furthest)}) {does} {what}, "
        f"which is {comparison.gap(few.difference)} without {'it' if one else 'them'}{test}."
    )


def few_rows(comparison: Comparison) -> list[Finding]:
    """One finding, on the largest of the differences that hang on a few rows."""
    hanging = [each for each in comparison.contrasts if each.few_rows]
    if not hanging:
        return []
    contrast = max(hanging, key=lambda each: abs(each.difference))
    few = contrast.few_rows
    assert few is not None
    return [
        Finding(
            check="few-rows",
            severity="warning",
            stage="data",
            columns=[comparison.value, comparison.by],
            message=(
                f"`{comparison.value}` differs by {comparison.gap(contrast.difference)} between "
                f"`{contrast.group.name}` and `{comparison.reference.name}`, but "
                f"{few_rows_text(comparison, contrast)}"
            ),
            why=FEW_ROWS_WHY,
            evidence={
                "rows": few.rows,
                "furthest": few.furthest,
                "difference": contrast.difference,
                "difference_without": few.difference,
            },
            figure=contrast.figure,
        )
    ]


def _repeats(ids: pd.Series, by: str) -> Finding:
    return Finding(
        check="repeated-rows",
        severity="warning",
        stage="data",
        columns=[str(ids.name), by],
        message=(
            f"The {ids.count():,} rows are taken as independent, but they come from "
            f"{ids.nunique():,} values of `{ids.name}`. Make it the group (--group; in Goal)."
        ),
        why=REPEATS_WHY,
        evidence={"rows": ids.count(), "groups": ids.nunique()},
        fix=Fix(label=f"Count each `{ids.name}` once", changes={"goal.group": ids.name}),
    )
