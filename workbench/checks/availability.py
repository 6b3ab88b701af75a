"""`availability`: asks whether the columns that carry the skill are known in time."""

from collections.abc import Iterator

from workbench.base.chart import Bars
from workbench.base.errors import listed
from workbench.base.findings import Finding
from workbench.base.text import percent, score
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.features.reliance import RELIANCE

WHY = (
    "No statistic can tell a leak from a strong cause, but you can. A column that is filled in "
    "later than the moment of the prediction flatters every score, and is empty in use."
)


def availability(given: CheckContext) -> Iterator[Finding]:
    found, confirmed = given.context.result(RELIANCE), given.recipe.goal.available
    if not (asked := [name for name in found.leading if name not in confirmed]):
        return
    one, whole = len(asked) == 1, len(asked) == len(found.leading)
    share = percent(round(found.leading_share, 2))
    carriers = ("It carries" if one else "They carry") if whole else "The leading columns carry"
    yield Finding(
        check="availability",
        severity="info",
        question=True,
        stage="goal",
        columns=asked,
        message=f"{'Is' if one else 'Are'} {listed(asked, len(asked))} known when the prediction "
        f"is made? {carriers} {share} of a quick model's skill: its {found.metric} is "
        f"{score(found.score)}, and {score(found.without_leading)} without.",
        why=WHY,
        evidence={
            "share": found.leading_share,
            "score": found.score,
            "score_without": found.without_leading,
        },
        figure=Bars(
            labels=[" + ".join(group.columns) for group in found.groups],
            values=[100 * group.share for group in found.groups],
            value_label="% of the skill lost without",
        ),
    )


CHECK = Check(
    "availability",
    "Most of the skill rests on columns that may not be known when predicting.",
    "problem",
    availability,
)
