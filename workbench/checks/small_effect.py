"""`small-effect`: a difference that is statistically significant and too small to care about."""

from workbench.data.comparison import Comparison, Contrast, p_text
from workbench.data.effects import MEDIUM
from workbench.findings import Finding
from workbench.text import number

WHY = (
    "With enough rows any difference is significant. A p-value says that a difference is there, "
    "not that it is large enough to act on."
)


def small_effect(comparison: Comparison) -> list[Finding]:
    """One finding, on the clearest of the differences that are significant but small."""
    small = [
        each for each in comparison.contrasts if each.significant and _is_small(comparison, each)
    ]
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


def _is_small(comparison: Comparison, contrast: Contrast) -> bool:
    """The user's own threshold, if there is one, overrules the convention."""
    if comparison.matters is not None:
        return abs(contrast.difference) < comparison.matters
    if contrast.magnitude != "small" or comparison.scale == "mix":
        return contrast.magnitude in ("negligible", "small")
    # An estimate that is small counts only if its interval rules a medium effect out.
    reach = max(abs(contrast.low), abs(contrast.high)) / abs(contrast.difference)
    return abs(contrast.effect_size) * reach < MEDIUM
