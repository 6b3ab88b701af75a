"""The saved model against a retrained one, on new rows that are kept from both.

The retrained model has learnt every row, so its stand-in is trained without some of the new ones.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.base.files import scratch_in
from workbench.base.project import Project
from workbench.base.splits import period_codes, set_aside
from workbench.base.text import count
from workbench.base.uncertainty import FEWEST_ROWS, Estimate
from workbench.checks.evidence.new_labels import scorable
from workbench.deploy.card import card_path
from workbench.deploy.predictor import Predictor
from workbench.deploy.retraining.log_table import as_saved_rows
from workbench.deploy.versions import Challenge
from workbench.estimators.blend import response
from workbench.evaluate.thresholds import threshold_for
from workbench.models.race import race
from workbench.models.replay import Replay
from workbench.models.run import load_run
from workbench.models.scoring import Predictions, lead
from workbench.problem.context import Context
from workbench.problem.problem import Problem

TEST_SHARE = 0.5  # of the new rows; the stand-in learns from the others
# Fewer of them in the holdout are worth a second race, which is kept from the whole share.
ENOUGH_ROWS = 500


def challenge(saved: Predictor, replay: Replay, unseen: pd.Index, notes: list[str]) -> Challenge:
    """`replay` is the race on the newer table, of which the saved model never saw `unseen`."""
    context, metric = replay.context, saved.card.scored_by()
    problem = context.problem
    new = problem.X_all.index.intersection(unseen)
    learnt, test = _split(problem, new, notes)
    if len(test) < FEWEST_ROWS:
        why = f"{count(len(new), 'new row')} leave fewer than {FEWEST_ROWS} to test them on"
        nothing = Estimate(value=np.nan, why=why)
        return Challenge(metric=metric.name, rows=0, saved=nothing, new=nothing, gain=nothing)
    by_time = problem.context.scheme.time
    held = (test if by_time else new).intersection(problem.X_holdout.index)
    is_held_out = len(held) >= min(len(test), ENOUGH_ROWS)
    if is_held_out:
        learnt, test = learnt if by_time else new.difference(held), held
    trial = _without(context, new.difference(learnt).union(_in_the_gap(problem, test)))
    with _race_without_test(replay, trial, is_held_out) as raced:
        model = raced.run.chosen(context.recipe)
        threshold = threshold_for(context.recipe, raced.problem, raced.out_of_fold(model))
        stand_in = Replay(trial, raced.run).refitted(model)
    rows = problem.X_all.loc[test]
    classes = list(dict.fromkeys([*problem.classes, *saved.card.classes]))
    y = problem.y_all[problem.X_all.index.get_indexer(test)]

    def scored(predicted: np.ndarray, known: list[str], cut: float | None) -> Predictions:
        if classes:  # a class that a model never saw has no chance with it
            named = pd.DataFrame(predicted, columns=known)
            predicted = named.reindex(columns=classes, fill_value=0.0).to_numpy()
        return scorable(rows, y, predicted, context.recipe, problem.context, metric, cut)

    ours = scored(response(stand_in, rows), trial.problem.classes, threshold)
    as_saved = saved.related.joined(as_saved_rows(saved, context.table, rows), anew=True)
    theirs = scored(saved.raw(as_saved), saved.card.classes, saved.threshold)
    if by_time and ours.design.shortfall:
        scheme = replace(ours.scheme, time=None)
        ours, theirs = replace(ours, scheme=scheme), replace(theirs, scheme=scheme)
        notes.append(f"The intervals hold for these periods of `{by_time}`, and not for others.")
    return Challenge(
        metric=metric.name,
        rows=len(ours.y),
        saved=theirs.estimate(metric),
        new=ours.estimate(metric),
        gain=lead(metric, ours, theirs),
    )


def _split(problem: Problem, new: pd.Index, notes: list[str]) -> tuple[pd.Index, pd.Index]:
    """The new rows to learn from and to test on: the latest, whole groups, or any."""
    if len(new) < 2:
        return new, new[:0]
    rows, scheme = problem.X_all.loc[new], problem.context.scheme
    y = problem.y_all[problem.X_all.index.get_indexer(new)]
    if scheme.recurring and rows[scheme.time].nunique() < 2:
        return new[:0], new
    if scheme.time and rows[scheme.time].nunique() < 2:
        notes.append(
            f"The new rows share one `{scheme.time}`, which favours the model that has seen some."
        )
        scheme = replace(scheme, time=None)
    if scheme.block:
        rows, scheme = pd.DataFrame({"block": new // scheme.block}), replace(scheme, group="block")
    learnt, test = set_aside(rows, y, scheme, TEST_SHARE)
    return new[learnt], new[test]


def _in_the_gap(problem: Problem, test: pd.Index) -> pd.Index:
    """The rows, old ones too, whose outcome is not yet known when the test rows begin."""
    scheme, rows = problem.context.scheme, problem.X_all
    if not (scheme.time and scheme.gap):
        return test[:0]
    period = period_codes(rows[scheme.time])
    first = period[rows.index.get_indexer(test)].min()
    return rows.index[(period >= first - scheme.gap) & (period < first)]


def _without(context: Context, rows: pd.Index) -> Context:
    """The same question on the other rows, whatever those would suggest."""
    problem, table = context.problem, context.table
    asked = {"goal.task": problem.task, "goal.metric": problem.metric.name}
    asked |= {"goal.positive": problem.classes[1]} if len(problem.classes) == 2 else {}
    rest = replace(table, frame=table.frame.drop(index=rows))
    return replace(context, recipe=context.recipe.edit(asked), known_table=rest, trained={})


@contextmanager
def _race_without_test(replay: Replay, trial: Context, is_held_out: bool) -> Iterator[Replay]:
    """A race that chose its model without the test rows: the one at hand, or one of its own."""
    if is_held_out:
        yield replay
        return
    scratch = Project(scratch_in(card_path(trial.home).parent))
    try:
        trial.progress(0, "Racing again, without the rows to test on")
        context = replace(trial, project=scratch)
        yield Replay(context, load_run(scratch, race(context).run))
    finally:
        shutil.rmtree(scratch.folder, ignore_errors=True)
