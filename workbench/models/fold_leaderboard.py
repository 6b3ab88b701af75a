"""The leaderboard of cross-validated models, and what a new race keeps of an earlier one."""

import math
from functools import cached_property

import pandas as pd

from workbench.base.recipe import Models, digest
from workbench.estimators.models.catalog import models
from workbench.models.cross_validation import CandidateResult
from workbench.models.leaderboard import (
    Leaderboard,
    begin_run,
    last_run,
    may_replace,
    next_run_id,
    opening_notes,
)
from workbench.models.portfolio import PILOT, Slot, portfolio
from workbench.models.replay import load_predictions, raced_problem
from workbench.models.run import EVERY_ROW, Entry, Run, StopReason, load_runs, race_key
from workbench.models.scoring import lead, out_of_fold
from workbench.problem.context import Context
from workbench.problem.problem import Problem


class FoldLeaderboard(Leaderboard):
    """For one choice of rows and folds. An `earlier` one is on show until this has caught up."""

    def __init__(
        self, context: Context, run: Run, earlier: "FoldLeaderboard | None" = None
    ) -> None:
        self.problem = raced_problem(context.problem, run)
        facts = {"folds": len(self.problem.folds), "scored_on": scored_on(self.problem)}
        run = run.model_copy(update=facts)
        super().__init__(context, run, context.started - run.seconds)
        for entry in run.done:
            predicted = load_predictions(context.home, run, entry.model)
            self.outcomes[entry.model] = CandidateResult(entry, predicted)
        self.twin: CandidateResult | None = None  # the model that ignores `goal.monotone`
        self._earlier = earlier
        self._ties: dict[tuple[str, str], bool] = {}

    @cached_property
    def slots(self) -> list[Slot]:
        return portfolio(self.problem)

    @property
    def has_model(self) -> bool:
        return any(each.entry.model != "baseline" for each in self.done)

    def leave_out(self, slot: Slot, reason: str) -> None:
        entry = Entry(model=slot.name, candidate=slot.candidate)
        self.mark(entry, status="skipped", stop=StopReason.LEFT_OUT, error=f"Left out: {reason}.")

    def resized(self, rows: int, folds: int) -> "FoldLeaderboard":
        """A board for so many rows and folds."""
        if self.context.table.sample:  # the model of every row can be scored on only one
            folds = 1
        if (rows, folds) == (self.run.rows_used, self.run.folds):
            return self
        # A resumed run may have been evaluated already, and those results go by its number.
        number = next_run_id(self.context.home) if self.run.leaderboard else self.run.id
        changes = {"id": number, "rows_used": rows, "folds": folds, "leaderboard": []}
        changes["notes"] = opening_notes(self.context)
        return FoldLeaderboard(self.context, self.run.model_copy(update=changes), self)

    def on_show(self) -> "FoldLeaderboard":
        """This or the earlier one. The pilot gives way only to another non-linear model."""
        if self._earlier is None or not self._earlier.has_model:
            return self
        done = [each.entry for each in self.done if each.entry.model != "baseline"]
        if PILOT in self._earlier.outcomes:
            done = [each for each in done if any(each.iterations)]
        return self if done else self._earlier

    def publish(self, finished: bool = False) -> Run:
        return Leaderboard.publish(self.on_show(), finished)

    def standings(self, finished: bool = False) -> Run:
        run, every = super().standings(finished), len(self.context.problem.folds)
        notes, is_whole = list(run.notes), not self.context.table.sample
        if is_whole and run.folds < every:
            notes.append(f"To save time, {run.folds} of the {every} folds scored the models.")
        if is_whole and run.rows_used < run.rows:
            notes.append(f"Raced on a sample of {run.rows_used:,} of the {run.rows:,} rows.")
        if finished and not self.has_model:
            notes.append("No model but the baseline finished. Give the race a larger budget.")
        return run.model_copy(update={"notes": list(dict.fromkeys(notes))})

    def rank(self, entry: Entry) -> tuple[float, ...]:
        """Of scores that differ only by rounding error, the simpler model's comes first."""
        return float(f"{-self.problem.metric.sign * entry.score:.12g}"), _complexity(entry)

    def ties(self, best: Entry, entry: Entry) -> bool:
        ahead, behind = (self.outcomes[each.model].predicted for each in (best, entry))
        if best.model == entry.model or ahead is None or behind is None:
            return False
        # One disastrous fold makes a difference uncertain, but it does not make it a tie.
        if entry.score < best.low or entry.score > best.high:
            return False
        pair = (best.model, entry.model)
        if pair not in self._ties:
            first, second = (out_of_fold(self.problem, each) for each in (ahead, behind))
            found = lead(self.problem.metric, first, second)
            self._ties[pair] = found.low <= 0 <= found.high
        return self._ties[pair]

    def simplest_tied(self, run: Run) -> str | None:
        """It has to tie with the model that is recommended too, which it would replace."""
        if run.recommended in (None, EVERY_ROW):
            return None
        best, default = run.done[0], run.entry(str(run.recommended))
        simpler = [e for e in run.done if e.tied and _complexity(e) < _complexity(best)]
        tied = [e for e in simpler if self.ties(default, e) and may_replace(run, default, e)]
        return min(tied, key=_complexity).model if tied else None


def scored_on(problem: Problem) -> str:
    """The same for other columns and models, and another after a filter or a changed target."""
    rows = pd.DataFrame({"y": problem.y, "weight": problem.weights}, problem.X.index)
    cells = int(pd.util.hash_pandas_object(rows.iloc[problem.scored]).sum())
    metric, scheme, payoff = problem.metric, problem.context.scheme, problem.recipe.goal.payoff
    judged = [metric.name, metric.power, metric.quantile, metric.name == "profit" and str(payoff)]
    return digest([cells, judged, scheme.group, scheme.time, scheme.gap, scheme.block])


def _complexity(entry: Entry) -> float:
    return models()[entry.candidate.model].complexity if entry.candidate else math.inf


def starting_board(context: Context, rows: int) -> FoldLeaderboard:
    """A new run starts with what a finished one has, if that lost workers or had a smaller budget.

    The old run stays as it is, since results and the saved model go by its number.
    """
    run, last = begin_run(context, rows), last_run(context) or shorter_run(context)
    if not (last and last.finished and (last.lost or last.key != run.key)):
        return FoldLeaderboard(context, run)
    kept, has_more_time = {"rows_used", "folds"}, last.key != run.key
    if has_more_time:
        kept.add("seconds")
    board = FoldLeaderboard(context, run.model_copy(update=last.model_dump(include=kept)))
    for entry in last.leaderboard:
        if entry.weights or entry.model == EVERY_ROW:
            continue
        if entry.status == "done":
            board.record(CandidateResult(entry, load_predictions(context.home, last, entry.model)))
        elif not has_more_time and entry not in last.lost:
            board.mark(entry)
    return board


def shorter_run(context: Context) -> Run | None:
    """The newest finished run of this recipe with a smaller budget.

    One on a sample goes on for the time that it asked for. More is better spent on more rows.
    """
    budget = context.recipe.models.budget
    for run in load_runs(context.home)[0]:
        then = run.recipe.get("models", {}).get("budget", Models().budget)
        most = math.inf if run.rows_used == run.rows else then + run.more_time
        if run.finished and then < budget <= most:
            same = context.recipe.edit({"models.budget": then})
            if run.key == race_key(same, context.table):
                return run
    return None
