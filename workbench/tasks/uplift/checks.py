"""The pitfalls of an effect: columns from after the treatment, and rows without overlap."""

from collections.abc import Iterator
from typing import Any, cast

from workbench.base.errors import WorkbenchError, listed
from workbench.base.findings import Finding, Fix
from workbench.base.text import count, percent
from workbench.checks import group_leak
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.inspections import Inspection
from workbench.data.effects.cross_fitting import has_overlap, propensities
from workbench.data.effects.nuisance import arm_shares
from workbench.problem.context import Context
from workbench.tasks.uplift.columns import PitfallError
from workbench.tasks.uplift.study import FULL_OVERLAP, Study, build_study


def post_treatment(study: Study) -> Iterator[Finding]:
    goal, columns = study.goal, study.columns
    signs = {
        f"other outcomes, which occur only with `{goal.target}` or it with them": columns.outcomes,
        "changed by the treatment, since they differ between arms drawn by lot": columns.changed,
    }
    for sign, names in signs.items():
        if names:
            yield Finding(
                check="post-treatment",
                severity="info",
                stage="goal",
                columns=names,
                message=f"Left out as {sign}: {listed(names)}.",
                why="What follows the treatment is unknown when you choose whom to treat, and "
                "adjusting for it hides part of the effect.",
                alternative=Fix(label="Known before the treatment", changes=goal.answered(names)),
            )


def confounded(study: Study) -> Iterator[Finding]:
    if names := study.columns.differing:
        yield Finding(
            check="confounded",
            severity="info" if study.goal.assigned == "random" else "warning",
            stage="goal",
            columns=names,
            message=f"The arms differ in {listed(names)}, which effects are adjusted for.",
            why="That is right only for what came before the treatment: mark any other column as "
            "unavailable. A cause that is not in the table cannot be adjusted for.",
        )


def no_overlap(study: Study) -> Iterator[Finding]:
    X, weights = study.problem.X, study.problem.weights
    arms = study.codes(X)
    chances = propensities(X[study.confounders], arms, study.design(X), weights)
    overlaps = has_overlap(chances, arm_shares(arms, weights))
    study.require_overlap(overlaps)
    if overlaps.mean() < FULL_OVERLAP:
        rows = f"{count(int((~overlaps).sum()), 'row')} ({percent(1 - overlaps.mean())})"
        yield Finding(
            check="no-overlap",
            severity="warning",
            stage="data",
            columns=[study.arms.treatment],
            message=f"{rows} have hardly any like them in some arm of `{study.arms.treatment}`.",
            why="Their effects are extrapolated. Averages and the policy's value leave them out, "
            "and `predict` flags such rows as out of domain.",
            evidence={"share": float(1 - overlaps.mean())},
        )


OWN_CHECKS = [
    Check(id, detects, "problem", cast(Any, find))
    for id, detects, find in (
        ("post-treatment", "A column that came after the treatment.", post_treatment),
        ("confounded", "Arms that differ in other columns.", confounded),
        ("no-overlap", "Rows whose like are missing from an arm.", no_overlap),
    )
]
# A person's other rows make up differences between effects, as they flatter any score.
UPLIFT_CHECKS = [*OWN_CHECKS, group_leak.CHECK]


def inspect_study(context: Context) -> Inspection:
    ids = [check.id for check in UPLIFT_CHECKS]
    try:
        study = build_study(context.table, context.recipe)
        found = [each for check in OWN_CHECKS for each in check.find(cast(Any, study))]
        found += group_leak.CHECK.find(CheckContext(context, study.problem))
    except WorkbenchError as error:
        refusal = Finding(
            check=error.check if isinstance(error, PitfallError) else "treatment",
            severity="error",
            stage="goal",
            columns=[],
            message=str(error),
            why="No effect can be estimated until this is settled.",
        )
        return Inspection(findings=[refusal], checked=[refusal.check], failed=["treatment"])
    return Inspection(findings=found, checked=["treatment", *ids])
