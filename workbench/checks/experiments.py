"""`small-effect` without being asked: the target, compared between the arms of an experiment."""

import re
from collections.abc import Iterator
from contextlib import suppress

from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding
from workbench.base.weights import uniform_rows
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.small_effect import small_effect
from workbench.data.compare.groups import compare_groups

# Almost any column has a significant but small effect. It misleads where that is the question.
ARM = re.compile(
    r"(^|[\W_])(arm|variant|version|treatment|treated|condition|experiment|ab|a/b|programme"
    r"|program)s?$|^((ab|test|exp|experiment|treatment|study)[\W_]?)?(group|bucket)$",
    re.I,
)
ARM_LEVELS = {"control", "treatment", "placebo"}
MOST_ARMS = 4
SMALLEST_ARM = 0.05


def experiments(given: CheckContext) -> Iterator[Finding]:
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
