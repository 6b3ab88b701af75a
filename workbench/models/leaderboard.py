"""The leaderboard of any task's race: its run is begun, ranked and published here."""

import math
import time
from abc import ABC, abstractmethod
from datetime import UTC, datetime
from typing import Any

from workbench.base.project import Project
from workbench.models.cross_validation import CandidateResult
from workbench.models.replay import members_of, save_predictions
from workbench.models.run import (
    Entry,
    Run,
    StopReason,
    installed_versions,
    load_runs,
    publish,
    race_key,
    run_ids,
)
from workbench.problem.context import Context, source_key

STATUS_ORDER = ("done", "running", "waiting", "stopped", "skipped", "failed")
MOST_GIVEN_UP = 0.1  # for a simpler model, of the way from the baseline to the leader


def new_run(context: Context, needs: tuple[str, ...] | None = None, **facts: Any) -> Run:
    """With the next number. `facts` are the fields that the task knows: its metric, rows, folds."""
    return Run(
        id=next_run_id(context.home),
        key=race_key(context.recipe, context.table, needs),
        source=source_key(context.table),
        digest=context.table.digest,
        recipe=context.home.portable(context.recipe).plain(),
        versions=installed_versions(),
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        **facts,
    )


def next_run_id(project: Project) -> str:
    return str(int(next(iter(run_ids(project)), "0")) + 1)


def last_run(context: Context) -> Run | None:
    """The newest run of this very recipe and table."""
    key = race_key(context.recipe, context.table)
    return next((run for run in load_runs(context.home)[0] if run.key == key), None)


def opening_notes(context: Context) -> list[str]:
    """The problem's, and a warning if the run before this one was scored under other rules."""
    notes = list(context.problem.notes)
    before = next((run for run in load_runs(context.home)[0] if run.finished), None)
    if before and before.migrated:
        notes.append(
            f"This race follows today's rules, so its scores differ from run {before.id}'s."
        )
    return notes


def begin_run(context: Context, rows: int | None = None) -> Run:
    """The unfinished run of the context's problem, to go on with, or a new one on `rows` rows."""
    problem, last = context.problem, last_run(context)
    if last and not last.finished:
        notes = last.notes if last.raced else opening_notes(context)
        return last.model_copy(update={"leaderboard": last.done, "notes": notes})
    return new_run(
        context,
        task=problem.task,
        metric=problem.metric.name,
        classes=problem.classes,
        rows=len(problem.X),
        rows_used=rows or len(problem.X),
        holdout_rows=len(problem.X_holdout),
        gap_rows=len(problem.X_all) - len(problem.X) - len(problem.X_holdout),
        folds=1 if context.table.sample else len(problem.folds),
        notes=opening_notes(context),
    )


class Leaderboard(ABC):
    """Predictions are saved before the manifest that names them, so a kill loses no model.

    A task says what ranks first and what ties. The run's `seconds` count from `started`.
    """

    def __init__(self, context: Context, run: Run, started: float) -> None:
        self.context, self.run, self.started = context, run, started
        self.outcomes: dict[str, CandidateResult] = {}

    @abstractmethod
    def rank(self, entry: Entry) -> tuple[float, ...]:
        """Of a row that has a score; the lowest comes first."""

    @abstractmethod
    def ties(self, best: Entry, entry: Entry) -> bool:
        """Of two rows that are done, whether the second may be as good as the first."""

    def simplest_tied(self, run: Run) -> str | None:
        """The model to suggest in place of the leader of this ranked run."""
        return None

    @property
    def done(self) -> list[CandidateResult]:
        return [each for each in self.outcomes.values() if each.entry.status == "done"]

    def record(self, outcome: CandidateResult) -> None:
        self.outcomes[outcome.entry.model] = outcome
        if outcome.predicted is not None:
            save_predictions(self.context.home, self.run, outcome.entry.model, outcome.predicted)

    def mark(self, entry: Entry, **changes: Any) -> None:
        """Record a row that has no predictions."""
        self.record(CandidateResult(entry.model_copy(update=changes)))

    def note(self, words: str) -> None:
        self.run = self.run.model_copy(update={"notes": [*self.run.notes, words]})

    def standings(self, finished: bool = False) -> Run:
        def place(entry: Entry) -> tuple[float, ...]:
            rank = (math.inf,) if math.isnan(entry.score) else self.rank(entry)
            return STATUS_ORDER.index(entry.status), *rank

        entries: list[Entry] = []
        for entry in sorted((each.entry for each in self.outcomes.values()), key=place):
            tied = bool(entries) and entry.status == "done" and self.ties(entries[0], entry)
            entries.append(entry.model_copy(update={"tied": tied}))
        seconds = time.monotonic() - self.started
        changes = {"leaderboard": entries, "seconds": seconds, "finished": finished}
        run = with_ties_in_order(self.run.model_copy(update=changes))
        return run.model_copy(update={"simplest_tied": self.simplest_tied(run)})

    def publish(self, finished: bool = False) -> Run:
        run = self.standings(finished)
        publish(self.context.home, run)
        return run


def with_ties_in_order(run: Run) -> Run:
    """Ties reach down to the default model, and on to the first that is clearly worse than the
    best. One that is further behind ties only because its errors are erratic.
    """
    entries, default = run.leaderboard, run.recommended
    last = next((k for k, each in enumerate(entries) if each.model == default and each.tied), 0)
    while last + 1 < len(entries) and entries[last + 1].tied:
        last += 1
    entries = [each.model_copy(update={"tied": 0 < k <= last}) for k, each in enumerate(entries)]
    return run.model_copy(update={"leaderboard": entries})


def may_replace(run: Run, leader: Entry, simpler: Entry) -> bool:
    """A leader that the budget cut short would pull away, and a wide interval is not a tie."""
    if any(entry.stop is StopReason.CUT_SHORT for entry, _, _ in members_of(run, leader.model)):
        return False
    naive = next((each.score for each in run.done if each.model == "baseline"), None)
    if naive is None or simpler.model == "baseline":
        return True
    return abs(leader.score - simpler.score) <= MOST_GIVEN_UP * abs(leader.score - naive)
