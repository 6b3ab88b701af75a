"""`tie`: the chosen model cannot be told apart from a simpler one."""

from collections.abc import Iterator

from workbench.base.chart import Bars
from workbench.base.findings import Finding
from workbench.base.text import score
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.fixes import using
from workbench.evaluate.side_by_side import contrast
from workbench.models.leaderboard import may_replace

WHY = (
    "The order at the top of a leaderboard is partly luck. Where the data cannot choose, the "
    "simpler model is quicker, easier to explain and less likely to surprise."
)


def tie(given: CheckContext) -> Iterator[Finding]:
    run, best = given.run, given.chosen
    # A tie with the baseline is `no-skill`, and a user who picked a model has decided.
    if run.simplest_tied in (None, "baseline") or given.recipe.models.use == best.model:
        return
    simple = run.entry(str(run.simplest_tied))
    metric = given.scored.metric
    lead = contrast(metric, given.scored, given.scored_by(simple)).lead
    if not (may_replace(run, best, simple) and lead.low <= 0):
        return
    yield Finding(
        check="tie",
        severity="info",
        stage="models",
        columns=[],
        message=f"{best.model} ({metric.label} {score(best.score)}) is not clearly better than the "
        f"simpler {simple.model} ({score(simple.score)}): its lead could be anywhere from "
        f"{score(lead.low)} to {score(lead.high)}.",
        why=WHY,
        evidence={"lead": lead.value, "low": lead.low, "high": lead.high},
        figure=Bars(
            labels=[each.model for each in run.done[:8]],
            values=[each.score for each in run.done[:8]],
            value_label=metric.label,
        ),
        fix=using(simple),
    )


CHECK = Check("tie", "The best model is not clearly better than a simpler one.", "run", tie)
