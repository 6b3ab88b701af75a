"""`small-effect`: a difference that is statistically significant and too small to care about."""

from workbench.analyses.exploring.comparison import Comparison, p_text
from workbench.base.findings import Finding
from workbench.base.text import number

WHY = (
    "With enough rows any difference is significant. A p-value says that a difference is there, "
    "not that it is large enough to act on."
)


def small_effect(comparison: Comparison) -> list[Finding]:
    """One finding, on the clearest of the differences that are significant but small."""
    small = [each for each in comparison.contrasts if comparison.is_small(each)]
    if not small:
        return []
    contrast = min(small, key=lambda each: each.p_value)
    if comparison.matters is None:
        size = f"{contrast.magnitude}: {comparison.effect_name} = {number(contrast.effect_size, 2)}"
    else:
        size = f"less than the {comparison.gap(comparison.matters)} that would matter"
    others = f" So it is for {len(small) - 1} more of the groups." if len(small) > 1 else ""
    mild = comparison.matters is None and contrast.magnitude == "small"
    gap = comparison.gap(abs(contrast.difference))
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
                f"is significant ({p_text(contrast.p_value)}), but it is {size}.{others}"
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
