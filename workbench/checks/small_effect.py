"""`small-effect`: a difference that is statistically significant and may be too small to act on."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding
from workbench.base.text import number
from workbench.base.weights import uniform_rows
from workbench.checks.catalog import Check
from workbench.data.compare.comparison import Comparison, p_text
from workbench.data.compare.groups import compare_groups

if TYPE_CHECKING:  # `workbench compare` needs no model, and so no scikit-learn
    from workbench.checks.context import CheckContext

LARGE_LIFT = 0.2  # Cohen's h calls even the doubling of a rare outcome negligible
# Almost any column has a significant but small effect. It misleads where that is the question.
ARM = re.compile(
    r"(^|[\W_])(arm|variant|version|treatment|treated|condition|experiment|ab|a/b|programme"
    r"|program)s?$|^((ab|test|exp|experiment|treatment|study)[\W_]?)?(group|bucket)$",
    re.I,
)
ARM_LEVELS = {"control", "treatment", "placebo"}
MOST_ARMS = 4
SMALLEST_ARM = 0.05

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


def experiments(given: "CheckContext") -> Iterator[Finding]:
    """The target, compared between the arms of each column that looks like an experiment's."""
    X, target = uniform_rows(given.problem.X), given.target
    group, time = given.recipe.goal.group, given.recipe.goal.time
    for name in given.sources:
        start = X[name].head(1_000).dropna().unique() if name in X else []
        named = ARM.search(name) or ARM_LEVELS & {str(level).lower() for level in start[:MOST_ARMS]}
        if not named or name not in X:
            continue
        shares = X[name].value_counts(normalize=True).loc[lambda each: each > 0]
        if 2 <= len(shares) <= MOST_ARMS and shares.min() >= SMALLEST_ARM:
            rows = given.table.frame.loc[X.index, list({target, name, group or name, time or name})]
            with suppress(WorkbenchError):  # too few rows, or a target of too many classes
                yield from small_effect(compare_groups(rows, target, name, group=group, time=time))


CHECK = Check(
    "small-effect",
    "A difference is significant, but may be too small to matter.",
    "problem",
    experiments,
)
