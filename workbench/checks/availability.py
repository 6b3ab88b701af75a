"""`availability`: warns of columns that look like leaks, and asks about the other weighty ones."""

from collections.abc import Iterator

from workbench.base.chart import Bars
from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix
from workbench.base.text import percent, score
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.evidence.suspicion import suspects
from workbench.checks.fixes import dropping
from workbench.checks.target_leak import against_target, vouched_for, vouching
from workbench.features.reliance import RELIANCE, past_summaries

WHY = (
    "No statistic can be sure of a leak or a strong cause, but you can. A column that is filled in "
    "later than the moment of the prediction flatters every score, and is empty in use."
)


def availability(given: CheckContext) -> Iterator[Finding]:
    found, settled = given.context.result(RELIANCE), set(given.recipe.goal.available)
    settled.update(name for proof in given.proofs for name in proof.columns)
    if warning := suspected(given):
        settled.update(warning.columns)
        yield warning
    if not (asked := [name for name in found.leading if name not in settled]):
        return
    one, whole = len(asked) == 1, len(asked) == len(found.leading)
    share = percent(round(found.leading_share, 2))
    subject = ("It gives" if one else "They give") if whole else "The leading columns give"
    yield Finding(
        check="availability",
        severity="info",
        question=True,
        stage="goal",
        columns=asked,
        message=f"{'Is' if one else 'Are'} {listed(asked, len(asked))} known when the prediction "
        f"is made? {subject} {share} of a quick model's gain over the baseline: its "
        f"{found.metric} is {score(found.score)}, and {score(found.without_leading)} without.",
        why=WHY,
        evidence={
            "share": found.leading_share,
            "score": found.score,
            "score_without": found.without_leading,
        },
        figure=Bars(
            labels=[" + ".join(group.columns) for group in found.groups],
            values=[100 * group.share for group in found.groups],
            value_label="% of the gain lost without",
        ),
    )


def suspected(given: CheckContext) -> Finding | None:
    """Of the columns that `target-leak` has no proof against, the likeliest leaks."""
    clues, known = given.clues, vouched_for(given, past_summaries(given.table))
    proven = {name for proof in given.proofs for name in proof.columns}
    if not (found := list(suspects(clues, proven, known))):
        return None
    names, reasons = [each.name for each in found], "; ".join(found[0].reasons)
    message = f"`{names[0]}` may not be known when the prediction is made: {reasons}."
    if others := names[1:]:
        message += f" Without it, the same doubt falls on {listed(others)}."
    fix, alternative = dropping(names, given.recipe), vouching(names, given)
    if alternative:
        changes = given.recipe.goal.answered([], names)
        fix = Fix(label=f"Mark {listed(names)} as not known in time", changes=changes)
    return Finding(
        check="availability",
        severity="warning",
        stage="data",
        columns=names,
        message=message,
        why=WHY,
        evidence={"suspicion": found[0].chance, "explained": max(clues.alone[names[0]], 0)},
        figure=against_target(clues.X[names[0]], clues),
        fix=fix,
        alternative=alternative,
    )


CHECK = Check(
    "availability",
    "Columns that the score rests on may not be known when predicting.",
    "problem",
    availability,
)
