"""The standings of a race, written to the project as they change."""

import math
import time
from datetime import UTC, datetime
from functools import cached_property

from workbench.base.project import Project
from workbench.base.recipe import FORMAT, Models
from workbench.estimators.models.catalog import models
from workbench.models.budget import growth
from workbench.models.portfolio import PILOT, Slot, portfolio
from workbench.models.replay import load_predictions, members_of, raced_problem, save_predictions
from workbench.models.run import (
    EVERY_ROW,
    RACE,
    Entry,
    Run,
    installed_versions,
    load_runs,
    publish,
    run_ids,
)
from workbench.models.scheduler import CUT_SHORT, CandidateResult
from workbench.models.scoring import lead, out_of_fold
from workbench.problem.context import Context, source_key
from workbench.sources.sampling import weights_of

STATUS_ORDER = ("done", "running", "waiting", "stopped", "skipped", "failed")
LEAST_SECONDS = 0.1
MOST_GIVEN_UP = 0.1  # for a simpler model, of the way from the baseline to the leader


def begin_run(context: Context, rows: int | None = None) -> Run:
    """The unfinished run of this very recipe, to go on with, or else a new one on `rows` rows."""
    project, problem, key = context.home, context.problem, context.key(RACE)
    last = next((run for run in load_runs(project)[0] if run.key == key), None)
    if last and not last.finished:
        notes = last.notes if last.raced else list(problem.notes)
        return last.model_copy(update={"leaderboard": last.done, "notes": notes})
    return Run(
        id=_next_id(project),
        key=key,
        source=source_key(context.table),
        digest=context.table.digest,
        recipe=project.portable(context.recipe).plain(),
        versions=installed_versions(),
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        task=problem.task,
        metric=problem.metric.name,
        classes=problem.classes,
        rows=len(problem.X),
        rows_used=rows or len(problem.X),
        holdout_rows=len(problem.X_holdout),
        sample_is_weighted=weights_of(context.table) is not None,
        folds=1 if context.table.sample else len(problem.folds),
        notes=list(problem.notes),
    )


def shorter_run(context: Context) -> Run | None:
    """The newest finished run of this recipe with a smaller budget.

    One on a sample goes on for the time that it asked for. More is better spent on more rows.
    """
    budget = context.recipe.models.budget
    for run in load_runs(context.home)[0]:
        then = run.recipe.get("models", {}).get("budget", Models().budget)
        most = math.inf if run.rows_used == run.rows else then + run.more_time
        if run.finished and run.format == FORMAT and then < budget <= most:
            same = context.recipe.edit({"models.budget": then})
            if run.key == RACE.key(same, source_key(context.table), {}):
                return run
    return None


def _next_id(project: Project) -> str:
    return str(int(next(iter(run_ids(project)), "0")) + 1)


class Leaderboard:
    """Predictions are saved before the manifest that names them, so a kill loses no model."""

    def __init__(self, context: Context, run: Run, earlier: "Leaderboard | None" = None) -> None:
        self.context = context
        self.problem = raced_problem(context.of_format(run.format).problem, run)
        self.run = run.model_copy(update={"folds": len(self.problem.folds)})
        self._earlier = earlier
        self.outcomes = {
            entry.model: CandidateResult(entry, load_predictions(context.home, run, entry.model))
            for entry in run.done
        }
        self.twin: CandidateResult | None = None  # the model that ignores `goal.monotone`
        self.pilot: Entry | None = None
        self.pilot_share = 1.0  # its loss over the baseline's
        # Seconds for a fold: of a plain LightGBM going by the pilot, and the least worth giving.
        self.pilot_cost, self.least_seconds = 0.0, LEAST_SECONDS
        self._earlier_seconds = run.seconds
        self._ties: dict[tuple[str, str], bool] = {}

    @cached_property
    def slots(self) -> list[Slot]:
        return portfolio(self.problem)

    def timed(self, cost: float, pilot: Entry, share: float, rows: int) -> None:
        """Take note of what a fold cost the pilot on so many `rows`."""
        more, self.pilot, self.pilot_share = len(self.problem.X) / rows, pilot, share
        self.pilot_cost = cost * growth(more)
        self.least_seconds = max(pilot.seconds * more / 3, LEAST_SECONDS)

    def note(self, words: str) -> None:
        self.run = self.run.model_copy(update={"notes": [*self.run.notes, words]})

    @property
    def done(self) -> list[CandidateResult]:
        return [each for each in self.outcomes.values() if each.entry.status == "done"]

    def entries(self) -> dict[str, Entry]:
        return {name: each.entry for name, each in self.outcomes.items()}

    @property
    def has_model(self) -> bool:
        return any(each.entry.model != "baseline" for each in self.done)

    def planned(self, rows: int, folds: int) -> "Leaderboard":
        """A board for so many rows and folds. This one stays on show until that has caught up."""
        if self.context.table.sample:  # the model of every row can be scored on only one
            folds = 1
        if (rows, folds) == (self.run.rows_used, self.run.folds):
            return self
        # A resumed run may have been evaluated already, and those results go by its number.
        number = _next_id(self.context.home) if self.run.leaderboard else self.run.id
        changes = {"id": number, "rows_used": rows, "folds": folds, "leaderboard": []}
        changes["notes"] = list(self.context.problem.notes)
        return Leaderboard(self.context, self.run.model_copy(update=changes), self)

    def or_earlier(self) -> "Leaderboard":
        """The pilot gives way only to a model that can bend as it does."""
        if self._earlier is None or not self._earlier.has_model:
            return self
        done = [each.entry for each in self.done if each.entry.model != "baseline"]
        if PILOT in self._earlier.outcomes:
            done = [each for each in done if any(each.iterations)]
        return self if done else self._earlier

    def record(self, outcome: CandidateResult) -> None:
        self.outcomes[outcome.entry.model] = outcome
        if outcome.predicted is not None:
            save_predictions(self.context.home, self.run, outcome.entry.model, outcome.predicted)

    def standings(self, finished: bool = False) -> Run:
        entries = sorted((each.entry for each in self.outcomes.values()), key=self._rank)
        entries = [e.model_copy(update={"tied": self._ties_with(entries[0], e)}) for e in entries]
        changes = {
            "leaderboard": entries,
            "simplest_tied": self._simplest_tied(entries),
            "seconds": self._earlier_seconds + time.monotonic() - self.context.started,
            "finished": finished,
            "notes": list(dict.fromkeys([*self.run.notes, *self._notes(finished)])),
        }
        return self.run.model_copy(update=changes)

    def _notes(self, finished: bool) -> list[str]:
        used, rows = self.run.rows_used, self.run.rows
        note = f"Raced on a sample of {used:,} of the {rows:,} rows; the final model uses them all."
        empty = "No model but the baseline finished. Give the race a larger budget."
        every = len(self.context.problem.folds)
        folds = f"To save time, {self.run.folds} of the {every} folds scored the models."
        if self.context.table.sample:
            return [empty] * (finished and not self.has_model)
        return (
            [folds] * (self.run.folds < every)
            + [note] * (used < rows)
            + [empty] * (finished and not self.has_model)
        )

    def publish(self, finished: bool = False) -> Run:
        run = self.or_earlier().standings(finished)
        publish(self.context.home, run)
        return run

    def _rank(self, entry: Entry) -> tuple[float, ...]:
        score = -self.problem.metric.sign * entry.score
        if math.isnan(score):
            return STATUS_ORDER.index(entry.status), math.inf
        return STATUS_ORDER.index(entry.status), float(f"{score:.12g}"), _complexity(entry)

    def _simplest_tied(self, entries: list[Entry]) -> str | None:
        """It has to tie with the model that is recommended too, which it would replace."""
        run = self.run.model_copy(update={"leaderboard": entries})
        if run.recommended in (None, EVERY_ROW):
            return None
        best, default = entries[0], run.entry(str(run.recommended))
        simpler = [e for e in entries if e.tied and _complexity(e) < _complexity(best)]
        tied = [e for e in simpler if self._ties_with(default, e) and may_replace(run, default, e)]
        return min(tied, key=_complexity).model if tied else None

    def _ties_with(self, best: Entry, entry: Entry) -> bool:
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


def may_replace(run: Run, leader: Entry, simpler: Entry) -> bool:
    """A leader that the budget cut short would pull away, and a wide interval is not a tie."""
    if any(entry.note == CUT_SHORT for entry, _, _ in members_of(run, leader.model)):
        return False
    naive = next((each.score for each in run.done if each.model == "baseline"), None)
    if naive is None or simpler.model == "baseline":
        return True
    return abs(leader.score - simpler.score) <= MOST_GIVEN_UP * abs(leader.score - naive)


def _complexity(entry: Entry) -> float:
    return models()[entry.candidate.model].complexity if entry.candidate else math.inf
