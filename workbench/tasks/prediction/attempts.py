"""The out-of-fold predictions of several runs, scored again in today's metric."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from workbench.base import text
from workbench.base.errors import WorkbenchError
from workbench.base.project import on_files_of
from workbench.base.uncertainty import Estimate
from workbench.evaluate.attempts import Scoring, Scorings, require_in_time
from workbench.evaluate.run_rows import input_columns
from workbench.models.fold_leaderboard import scored_on
from workbench.models.replay import Replay, load_predictions, raced_problem
from workbench.models.run import Run
from workbench.models.scoring import Predictions, lead, scored_part
from workbench.problem.context import Context
from workbench.problem.problem import Problem
from workbench.sources.hindsight import origins_of

Terms = tuple[tuple[str, str | int], ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Paired(Scoring):
    predictions: Predictions

    def minus(self, other: "Paired") -> Estimate:
        metric = self.predictions.metric
        ahead = lead(metric, self.predictions, other.predictions)
        return ahead if metric.greater_is_better else ahead.negated()


def scorings(context: Context, models: Mapping[str, tuple[Run, str]]) -> Scorings:
    today, found = context.problem, dict[str, Scoring | str]()
    groups: dict[Terms, dict[str, Predictions]] = {}
    payoff = today.recipe.goal.payoff if today.metric.name == "profit" else None
    for number, (run, model) in models.items():
        try:
            then = _as_raced(context, run)
            problem = raced_problem(then.problem, run)
            _require_same_question(problem, today)
            _require_no_late_column(then, today)
            predicted = load_predictions(context.home, run, model)
            rows = scored_part(replace(problem, metric=today.metric), predicted, payoff)
            groups.setdefault(_terms(problem, run), {})[number] = rows
        except WorkbenchError as error:
            found[number] = str(error).removesuffix(" Race again.")
    for terms, group in groups.items():
        found |= _on_shared_rows(group, terms)
    return found


def _as_raced(context: Context, run: Run) -> Context:
    """A file that has only gained or changed other columns still has the rows that it scored."""
    try:
        return Replay.open(context, run.id).context
    except WorkbenchError:
        then = context.with_recipe(on_files_of(run.recorded_recipe(context.home), context.recipe))
    if scored_on(raced_problem(then.problem, run)) != run.scored_on:
        raise WorkbenchError("It was raced on another table, or on this one before it changed.")
    return then


def _require_same_question(problem: Problem, today: Problem) -> None:
    target = problem.recipe.goal.target
    if target != today.recipe.goal.target:
        raise WorkbenchError(f"It predicts `{target}`.")
    if problem.task != today.task:
        raise WorkbenchError(f"It is a {problem.task}.")
    if (len(problem.classes) == 2 or len(today.classes) == 2) and problem.classes != today.classes:
        raise WorkbenchError("It has other classes, or another positive one.")


def _require_no_late_column(then: Context, today: Problem) -> None:
    """Nor one that the run's query, or the summaries of its log, made from such a column."""
    table, goal, read = then.table, today.recipe.goal, input_columns(then.problem)
    require_in_time(read, today.context.unavailable)
    if table.logged:
        log = table.logged.log
        require_in_time([*log.amounts, *(str(e.column) for e in log.details)], goal.unavailable)
    elif table.shaped:
        made_from = origins_of(table).values
        sources = {c for n in read if n not in goal.available for c in made_from.get(n, ())}
        require_in_time(sorted(sources), goal.unavailable)


def _terms(problem: Problem, run: Run) -> Terms:
    """Other columns and models change none of these, and nor does a filter on training rows."""
    scheme, validation = problem.context.scheme, problem.recipe.validation
    cells = pd.DataFrame({"y": problem.y, "weight": problem.weights}, problem.X.index)
    split = [scheme.group, scheme.time, scheme.gap, scheme.block, validation.split, run.migrated]
    return (
        ("kind of split", str([*split, scheme.time and validation.folds])),
        ("sample, which the budget set", run.rows_used if run.rows_used < run.rows else 0),
        ("rows", int(pd.util.hash_pandas_object(cells.index).sum())),
        ("targets or weights", int(pd.util.hash_pandas_object(cells).sum())),
        # More folds teach each model more, so the same model would beat itself.
        ("folds", hash(problem.folds[-1][1].tobytes())),
    )


def _on_shared_rows(group: Mapping[str, Predictions], terms: Terms) -> dict[str, Paired]:
    """A race that was short of time scored only some of the folds."""
    shared = reduce(pd.Index.intersection, (each.X.index for each in group.values()))
    found, note = {}, ""
    if any(len(each.y) > len(shared) for each in group.values()):
        note = f"Scores are of the {text.count(len(shared), 'row')} that every race had time for."
    for number, each in group.items():
        rows = each.take(np.flatnonzero(each.X.index.isin(shared)))
        rows = replace(rows, folds=[fold for fold in rows.folds if len(fold[1])])
        rows = rows.tuned() if rows.metric.decisions else rows
        estimate = rows.estimate(rows.metric)
        found[number] = Paired(
            rows.metric.name, estimate, dict(terms), len(shared), note, predictions=rows
        )
    return found
