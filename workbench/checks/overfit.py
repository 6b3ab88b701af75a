"""`overfit`: the model scores far better on the rows it learnt than on others."""

from collections.abc import Iterator

from workbench.base.chart import Bars
from workbench.base.findings import Finding, Fix
from workbench.base.text import score
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.fixes import using
from workbench.evaluate.side_by_side import contrast
from workbench.models.run import Entry

# The gap between the two scores, as a share of the way from the baseline to a perfect score.
WIDE_GAP = 0.3
ENOUGH_RIVALS = 2  # a model that beat this many has earned its place, whatever its gap
STEADY_MODELS = ["linear", "lightgbm"]

WHY = (
    "The model has learnt noise along with the pattern. Only the score on unseen rows says how it "
    "will do, and a simpler model, stronger regularisation or more rows may raise that."
)


def overfit(given: CheckContext) -> Iterator[Finding]:
    metric, run = given.problem.metric, given.run
    others = {entry.model: entry for entry in run.done}
    if (baseline := others.pop("baseline", None)) is None or not others:
        return
    # When the baseline wins, overfitting may be why the next best lost.
    chosen = others.pop(given.chosen.model, None) or others.pop(next(iter(others)))
    perfect = metric.bounds[1 if metric.greater_is_better else 0]
    room = abs((chosen.train_score if metric.name == "profit" else perfect) - baseline.score)
    gap = metric.sign * (chosen.train_score - chosen.score)
    if not gap > WIDE_GAP * room > 0:
        return
    better = next((entry for entry in others.values() if _beats(given, entry, chosen)), None)
    # Forests fit their own rows almost perfectly by design, and are often the best all the same.
    if not better and len(others) >= ENOUGH_RIVALS:
        return
    names = list(dict.fromkeys([*(given.recipe.models.names or ()), *STEADY_MODELS]))
    race = Fix(label="Race it against steadier models", changes={"models.names": names})
    yield Finding(
        check="overfit",
        severity="warning",
        stage="models",
        columns=[],
        message=f"{chosen.model} scores {metric.label} {score(chosen.train_score)} on its own "
        f"training rows but {score(chosen.score)} on unseen ones."
        + (f" {better.model} scores {score(better.score)} there." if better else ""),
        why=WHY,
        evidence={"train_score": chosen.train_score, "score": chosen.score, "gap": gap / room},
        figure=Bars(
            labels=["training rows", "unseen rows", "baseline"],
            values=[chosen.train_score, chosen.score, baseline.score],
            value_label=metric.label,
        ),
        fix=using(better) if better else race if given.recipe.models.names else None,
    )


def _beats(given: CheckContext, rival: Entry, chosen: Entry) -> bool:
    ahead, behind = given.scored_by(rival), given.scored_by(chosen)
    return contrast(ahead.metric, ahead, behind).lead.low > 0


CHECK = Check(
    "overfit", "The model scores far better on its training rows than on others.", "run", overfit
)
