"""The uplift's part of the report: average effects, the policy's value, and for whom it works."""

from workbench.base.recipe import Recipe
from workbench.base.text import number
from workbench.deploy.card import with_decisions
from workbench.evaluate import holdout_ledger
from workbench.export.report.page import Section
from workbench.models.run import Run
from workbench.problem.context import Context
from workbench.tasks.uplift.evaluation import EFFECTS, Effects
from workbench.tasks.uplift.value import Part, with_interval


def conclusion(found: Effects) -> Section:
    """For the command line."""
    if (targeting := found.targeting) is None:
        return Section("Whom to treat", [*found.average_lines, found.terms, found.why_not])
    said = [*found.average_lines, found.terms, f"{targeting.where} {targeting.verdict}"]
    return Section("Whom to treat", said, found.rules_table)


def sections(current: Recipe, context: Context, run: Run, model: str) -> list[Section]:
    """`context` has the run's recipe, and `current` today's cost."""
    context = context.with_recipe(with_decisions(context.recipe, current))
    is_revealed = not run.holdout_rows or holdout_ledger.is_revealed(context.home, run, model)
    found = context.result(EFFECTS, run=run.id, model=model, holdout=is_revealed)
    average = Section("The effect", [*found.average_lines, *run.notes])
    if (targeting := found.targeting) is None:
        why = found.why_not or "The policy is valued on the holdout, which has not been revealed."
        return [average, Section("Whom to treat", [found.terms, why])]
    value = "A value is the mean outcome, with the cost counted against it."
    said = [targeting.verdict, found.terms, value, targeting.where]
    curve = ("The greatest gain first", targeting.curve)
    parts = [
        average,
        Section("Whom to treat", said, found.rules_table),
        Section("The Qini curve", [targeting.area], figures=[curve]),
        Section("Effects by decile", table=_table("Decile", targeting.deciles)),
    ]
    if targeting.by_column:
        parts.append(Section("For whom it works", table=_table("Rows", targeting.by_column)))
    return parts


def _table(title: str, parts: list[Part]) -> list[list[str]]:
    several = len({part.arm for part in parts}) > 1
    rows = [[title, "count", "predicted", "measured (95% interval)"]]
    for part in parts:
        name = f"{part.name}: {part.arm}" if several else part.name
        effects = [number(part.predicted, 3), with_interval(part.measured)]
        rows.append([name, f"{part.rows:,}", *effects])
    return rows
