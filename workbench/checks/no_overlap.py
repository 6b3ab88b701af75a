"""`no-overlap`: many rows of observed groups have no like in the other group."""

from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix
from workbench.base.text import percent
from workbench.data.compare.comparison import Comparison, Contrast

ID = "no-overlap"
WHY = (
    "An effect is told from rows that are alike but for their group. For a row with no such match, "
    "a model can only guess what the other group would have brought. The rows that do have a match "
    "can be compared, and the answer then holds for rows like them only."
)


def no_overlap(comparison: Comparison) -> list[Finding]:
    """One finding, on the group for which the most rows could still be compared."""
    lacking = [x for x in comparison.contrasts if x.overlap and x.overlap.lacking and x.unsupported]
    if not lacking:
        return []
    contrast = max(lacking, key=_fewest_comparable)
    overlap = contrast.overlap
    assert overlap
    offered = overlap.comparable and not comparison.trimmed
    fix = Fix(label="Compare only those rows (--trim)", changes={"compare.trim": True})
    others = [each.group.name for each in lacking if each is not contrast]
    return [
        Finding(
            check=ID,
            severity="warning",
            stage="data",
            columns=[comparison.by],
            message=(
                f"There is no estimate for all rows of `{contrast.group.name}` and "
                f"`{comparison.reference.name}`. {overlap_text(comparison, contrast)}"
                + (f" Nor is there one for {listed(others)}." if others else "")
            ),
            why=WHY,
            evidence={
                "rows": overlap.rows,
                "without_match": overlap.alone,
                "comparable": sum(overlap.comparable),
            },
            figure=overlap.figure,
            fix=fix if offered else None,
        )
    ]


def _fewest_comparable(contrast: Contrast) -> int:
    return min(contrast.overlap.comparable, default=0) if contrast.overlap else 0


def overlap_text(comparison: Comparison, contrast: Contrast) -> str:
    """How many rows have no match and why, and which are left."""
    overlap = contrast.overlap
    assert overlap
    alone = f"{percent(overlap.alone / overlap.rows)} of the {overlap.rows:,} rows"
    apart = f"{alone} have no like in the other group"
    if not overlap.lacking:
        return f"{apart}."
    apart += f"; they differ most in {listed(overlap.apart_in)}"
    if not overlap.comparable:
        return f"{apart}. Too few are left to compare. Did one of those columns set the groups?"
    (reference, group), there = overlap.comparable, ""
    if interval := comparison.interval(overlap.low, overlap.high):
        effect = f"{comparison.gap(overlap.difference)} ({interval.removesuffix(' points')})"
        there = f". Among them, if no cause is hidden, the effect is {effect}"
    return (
        f"{apart}. {group:,} of `{contrast.group.name}` and {reference:,} of "
        f"`{comparison.reference.name}` can be compared{there}."
    )
