"""`threshold`: at its threshold, the model predicts almost no row positive."""

from collections.abc import Iterator

from workbench.base.chart import Bars
from workbench.base.findings import Effect, Finding, Fix
from workbench.base.metrics import METRICS, best_threshold, decide, mean, measure, roc_auc
from workbench.base.text import count, number
from workbench.base.weights import sample_weights
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.evaluate.scored_rows import ScoredRows
from workbench.evaluate.thresholds import threshold_for

ALMOST_NONE = 0.1  # predicted positives for each actual one
FEWEST_POSITIVES = 20
LEAST_AUC = 0.55  # below it no threshold helps, which is for `no-skill` to say

WHY = (
    "The model may rank the rows well, but its `prediction` column hardly ever says so, because "
    "few probabilities reach the threshold. Set one in Evaluate, best from what each error costs."
)


def threshold(given: CheckContext) -> Iterator[Finding]:
    if len(given.problem.classes) != 2:
        return
    model, goal = given.chosen.model, given.recipe.goal
    cut = threshold_for(given.recipe, given.problem, given.raced.out_of_fold(model))
    priced = goal.payoff is not None and goal.threshold is None
    if found := threshold_finding(given.scored, model, given.target, cut, priced):
        yield found


def threshold_finding(
    scored: ScoredRows, model: str, target: str, cut: float | None, priced: bool
) -> Finding | None:
    """If `priced`, a payoff chose the threshold `cut`."""
    y, proba, classes = scored.y, scored.predicted, scored.classes
    weights = scored.weights
    enough = mean(decide(proba, cut), weights) >= ALMOST_NONE * mean(y, weights)
    if y.sum() < FEWEST_POSITIVES or enough or roc_auc(y, proba, weights) < LEAST_AUC:
        return None
    drawn = sample_weights(scored.X)
    total = len(y) if drawn is None else round(drawn.sum())
    predicted, actual = (round(total * mean(each, drawn)) for each in (decide(proba, cut), y))
    f1 = METRICS["f1"]
    better = float(f"{best_threshold(f1, y, proba, None, weights):.3g}")
    before, after = (measure(f1, y, proba, each, None, weights) for each in (cut, better))
    cut = 0.5 if cut is None else cut
    fix = Fix(
        label=f"Call a row `{classes[1]}` from {number(better, 3)}, where F1 is best",
        changes={"goal.threshold": better},
        effect=Effect(
            model=model, metric="F1", before=before, after=after, share=1 - before / after
        ),
    )
    message = (
        f"At a threshold of {number(cut, 3)}, {model} predicts `{classes[1]}` for "
        f"{count(predicted, 'row')} of {total:,}, and {actual:,} actually are."
    )
    if priced:
        message += " By your payoff, acting on more would not pay."
    return Finding(
        check="threshold",
        severity="info" if priced else "warning",
        stage="evaluate",
        columns=[target],
        message=message,
        why=WHY,
        evidence={"threshold": cut, "called": predicted, "actual": actual},
        figure=Bars(
            labels=["actual", *(f"predicted at {number(each, 3)}" for each in (cut, better))],
            values=[actual, predicted, round(total * mean(decide(proba, better), drawn))],
            value_label=f"rows that are {classes[1]}",
        ),
        fix=None if priced else fix,
    )


CHECK = Check("threshold", "Almost no row is predicted positive.", "run", threshold)
