"""Recipe edits that several checks offer, and what a fix would do to the score."""

from typing import Any

from workbench.base.errors import WorkbenchError, listed
from workbench.base.findings import Effect, Finding, Fix
from workbench.base.recipe import Recipe
from workbench.checks.context import CheckContext
from workbench.estimators.permutation import standard_errors
from workbench.features.quick_model import QuickModel
from workbench.models.run import Entry
from workbench.problem.analysis import PROBLEM

LEAST_GAIN = 0.02  # over the baseline; a change in a smaller gain is not a large share of anything
# A fix that is meant to improve the model is not offered if it clearly costs so much of the gain.
HARM, CLEAR_ERRORS = 0.05, 3.0


def dropping(columns: list[str], recipe: Recipe) -> Fix:
    """Drop `columns` as early as can be, and with them whatever later steps make of them."""
    gone, early = set(columns), list(columns)
    steps: list[dict[str, Any]] = []
    late: list[dict[str, Any]] = []
    for step in recipe.steps:
        plain, reads = step.plain(), step.build().named()
        named = gone.intersection(reads)
        if step.op == "derive" and (named or plain["name"] in gone):
            gone.add(plain["name"])
            if plain["name"] not in reads:
                early = [name for name in early if name != plain["name"]]
        elif named and step.op == "filter_rows":
            # The filter still needs the column, so the drop has to wait for it.
            steps, late = [], [*late, *steps, plain]
        elif not named:
            steps.append(plain)
        elif step.op != "interact" and (rest := [n for n in plain["columns"] if n not in gone]):
            steps.append(plain | {"columns": rest})
    drop = [{"op": "drop_columns", "columns": early}] if early else []
    label = f"Drop {listed(columns)}"
    if steps == [step.plain() for step in recipe.steps]:
        return Fix(label=label, first_steps=drop)
    return Fix(label=label, changes={"steps": [*late, *drop, *steps]})


def using(entry: Entry) -> Fix:
    """Evaluate and deploy another row of the leaderboard."""
    return Fix(label=f"Use {entry.model}", changes={"models.use": entry.model})


def tried(finding: Finding, given: CheckContext, must_not_harm: bool) -> Finding:
    """The finding with its fix's effect, where there is a score to compare."""
    if not (finding.fix and given.has_target and given.tries_fixes):
        return finding
    if given.replay and (model := finding.fix.changes.get("models.use")):
        effect, harms = _on_the_leaderboard(given, model), False
    elif model := _after(finding.fix, given):
        before, after = given.quick.whole, model.whole
        share = (after.gain - before.gain) / max(before.gain, after.gain, LEAST_GAIN)
        scores = {"before": before.score, "after": after.score, "share": share}
        effect = Effect(model="a quick model", metric=given.problem.metric.label, **scores)
        same_rows = model.problem.X.index.equals(given.quick.problem.X.index)
        harms = must_not_harm and same_rows and share < -HARM
        harms = harms and standard_errors(after.losses - before.losses) > CLEAR_ERRORS
    else:
        return finding
    if harms:
        message = f"{finding.message} The usual fix was tried, and does harm: {effect}."
        return finding.model_copy(update={"fix": None, "message": message})
    return finding.model_copy(update={"fix": finding.fix.model_copy(update={"effect": effect})})


def _on_the_leaderboard(given: CheckContext, model: str) -> Effect:
    metric, before, after = given.problem.metric, given.chosen.score, given.run.entry(model).score
    naive = next((each.score for each in given.run.done if each.model == "baseline"), before)
    gain = max(abs(before - naive), abs(after - naive))
    share = metric.sign * (after - before) / gain if gain else 0.0
    return Effect(model=model, metric=metric.label, before=before, after=after, share=share)


def _after(fix: Fix, given: CheckContext) -> QuickModel | None:
    """The quick model after the fix; None if it would not notice, or the question changes."""
    recipe, fixed = given.recipe, fix.apply(given.recipe)
    added = [step.build() for step in fixed.steps if step not in recipe.steps]
    unseen = any(step.learns(given.features) and not step.takes_target for step in added)
    selects = any(given.target in step.named() and step.op != "drop_duplicates" for step in added)
    parts = [*PROBLEM, "data.related"]
    same = fixed.fingerprint(parts) == recipe.fingerprint(parts)
    asked = [each.fingerprint(["goal.metric", "goal.task"]) for each in (recipe, fixed)]
    if same or unseen or selects or asked[0] != asked[1]:
        return None
    try:
        return QuickModel(given.context.with_recipe(fixed).problem)
    except WorkbenchError:  # as when no column is left; applying the fix will say so
        return None
