"""What the rows of a log ask of a problem: their splits, their roles and their steps."""

from dataclasses import replace

from workbench.base.applicability_domain import Domain
from workbench.base.errors import WorkbenchError, listed
from workbench.base.recipe import Recipe
from workbench.base.splits import set_aside
from workbench.base.step_context import StepContext
from workbench.sources.log.columns import queried_columns
from workbench.sources.log.history import VISITS, Log
from workbench.sources.table import Table

GROWTH = 2


def with_log_roles(context: StepContext, table: Table, recipe: Recipe) -> StepContext:
    """A whole window lies before whatever is scored, whatever the recipe's gap.

    No model sees the cut-off, since it could only learn how those few windows turned out.
    """
    if not table.logged:
        return context
    log = table.logged.log
    _require_steps_on_rows(table, recipe)
    _require_known_to_query(table, log, recipe)
    gap = max(context.scheme.gap, log.gap)
    context = replace(
        context,
        scheme=replace(context.scheme, gap=gap, recurring=True),
        ignored=(*context.ignored, log.time),
        label_delay=gap,
        baseline_columns=_baseline_columns(log),
    )
    _require_cutoffs(table, log, context, recipe.validation.holdout)
    return context


def with_room_to_grow(domain: Domain, table: Table) -> Domain:
    """Ages and totals pass their training range as a log goes on, whatever happens in it."""
    if not table.logged:
        return domain
    growing = table.logged.known_in_time - set(table.logged.log.steady)
    wider = {
        name: (min(GROWTH * low, 0), max(GROWTH * high, 0))
        for name, (low, high) in domain.ranges.items()
        if name in growing
    }
    return domain.model_copy(update={"ranges": domain.ranges | wider})


def _baseline_columns(log: Log) -> tuple[str, ...]:
    spend = [f"sum of {name}" for name in [log.summed, *log.amounts] if name]
    return (log.last_window, log.recency, VISITS, *spend[:1])


def _require_steps_on_rows(table: Table, recipe: Recipe) -> None:
    of_events = set(table.events.formats) - set(table.formats)
    for position, step in enumerate(recipe.steps, 1):
        built = step.build()
        if built.looks_around():
            raise WorkbenchError(
                f"Step {position} ({step.op}) reads other rows, and a log is predicted at one "
                "cut-off. Its summaries already hold each entity's past."
            )
        if named := [name for name in built.named() if name in of_events]:
            raise WorkbenchError(
                f"Step {position} ({step.op}) names `{named[0]}`, a column of the events, and "
                "steps work on the entities' rows. Filter or change events with --query, and "
                "leave a column out with --unavailable."
            )


def _require_known_to_query(table: Table, log: Log, recipe: Recipe) -> None:
    queried = queried_columns(table.events, log)
    if unsaid := [each.name for each in queried if not each.is_known(recipe.goal)]:
        raise WorkbenchError(
            f"The query reads {listed(unsaid)}. A cell that is filled in after its event, as a "
            "status is, would tell each row its future. Name those that never are with "
            "--available, or under Goal, Events."
        )


def _require_cutoffs(table: Table, log: Log, context: StepContext, holdout: float) -> None:
    cutoffs = table.frame[[log.time]]
    learnt = set_aside(cutoffs, cutoffs.index.to_numpy(), context.scheme, holdout)[0]
    if cutoffs[log.time].iloc[learnt].nunique() < context.scheme.gap + 2:
        raise WorkbenchError(
            f"The log is too short to leave {log.clock.words(log.window)} before both the folds "
            "and the holdout. Choose a shorter window, or no holdout (--holdout 0)."
        )
