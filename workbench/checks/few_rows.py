"""`few-rows`: a handful of far-out rows makes a difference of means, or hides one."""

from workbench.base.errors import listed
from workbench.base.findings import Finding
from workbench.base.text import number, percent
from workbench.data.compare.comparison import Comparison, Contrast, p_text

WHY = (
    "A mean follows its most extreme rows, and which group they fell in is luck. See whether they "
    "are errors or robots. If they are real, cap the value at a limit that you would have chosen "
    "in advance, or compare a rate."
)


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
        share = 1 - few.difference / contrast.plain_difference
        gap = "unadjusted gap" if contrast.adjusted else "gap"
        what = f"{percent(share) if share < 1 else 'all'} of the {gap}"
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
    contrast = max(hanging, key=lambda each: abs(each.plain_difference))
    few, difference = contrast.few_rows, contrast.plain_difference
    assert few is not None
    return [
        Finding(
            check="few-rows",
            severity="warning",
            stage="data",
            columns=[comparison.value, comparison.by],
            message=(
                f"`{comparison.value}` differs by {comparison.gap(difference)} between "
                f"`{contrast.group.name}` and `{comparison.reference.name}`, but "
                f"{few_rows_text(comparison, contrast)}"
            ),
            why=WHY,
            evidence={
                "rows": few.rows,
                "furthest": few.furthest,
                "difference": difference,
                "difference_without": few.difference,
            },
            figure=contrast.figure,
        )
    ]
