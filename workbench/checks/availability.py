"""`availability`: asks whether the most important columns are known in time."""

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


CHECK = Check(
    "availability",
    "Most of the gain over the baseline is from columns that may not be known when predicting.",
    "problem",
    availability,
)
