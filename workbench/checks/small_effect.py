"""`small-effect`: a difference that is statistically significant and may be too small to act on."""

from workbench.base.findings import Finding
from workbench.base.text import number
from workbench.data.compare.comparison import Comparison, p_text

LARGE_LIFT = 0.2  # Cohen's h calls even the doubling of a rare outcome negligible

WHY = (
    "With enough rows any difference is significant. A p-value says that a difference is there, "
    "not that it is large enough to act on. Nor does Cohen's convention, which only sets it beside "
    "the spread between rows: a slight change in many people can be worth a lot."
)


def small_effect(comparison: Comparison) -> list[Finding]:
    """One finding, on the clearest of the differences that are significant but small."""
    small = [each for each in comparison.contrasts if comparison.is_small(each)]
    if not small:
        return []
    contrast = min(small, key=lambda each: each.p_value)
    if comparison.matters is None:
        size = (
            f"it is slight beside the spread between rows ({comparison.effect_name} = "
            f"{number(contrast.effect_size, 2)}). Neither says whether it matters"
        )
        if comparison.scale != "mix":
            size += ": give the difference that would (compare --matters; m in Compare)"
    else:
        size = (
            f"the whole interval is short of the {comparison.gap(comparison.matters)} that would "
            "matter"
        )
    others = f" So it is for {len(small) - 1} more of the groups." if len(small) > 1 else ""
    lifted = comparison.scale == "rate" and abs(contrast.lift) >= LARGE_LIFT
    mild = comparison.matters is None and (contrast.magnitude == "small" or lifted)
    gap = comparison.size(contrast.difference, contrast.lift)
    rows = comparison.reference.rows + contrast.group.rows
    return [
        Finding(
            check="small-effect",
            severity="info" if mild else "warning",
            stage="data",
            columns=[comparison.value, comparison.by],
            message=(
                f"`{comparison.value}` differs by {gap} between "
                f"`{contrast.group.name}` and `{comparison.reference.name}`. On {rows:,} rows that "
                f"is significant ({p_text(contrast.p_value)}), but {size}.{others}"
            ),
            why=WHY,
            evidence={
                "p_value": contrast.p_value,
                "effect_size": contrast.effect_size,
                "difference": contrast.difference,
                "rows": rows,
            },
            figure=contrast.figure,
        )
    ]
