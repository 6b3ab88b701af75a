"""Cross-validating many candidates at once on a pool of workers, against a deadline."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from workbench.base import text
from workbench.base.jobs.pool import Pool
from workbench.base.metrics import measure, some
from workbench.estimators.models.catalog import models
from workbench.models.budget import MOST_EXTRA_ITERATIONS, growth, more_iterations
from workbench.models.fitting import FoldFit, fit_fold
from workbench.models.portfolio import family_of
from workbench.models.retransformation import restored_total
from workbench.models.run import Candidate, Entry, Status
from workbench.models.scoring import empty_predictions, out_of_fold, training_loss
from workbench.problem.problem import Problem

CUT_SHORT = "Stopped early by the budget; it was still improving."
FEWEST_FITTED_ROWS = 200
# Iterations × learning rate. Before this, boosting has not even caught up with a linear model.
LEAST_BOOSTING = 4.0
LAST_FOLDS, GRACE = 0.5, 1.5  # of the first fold's time, whatever the deadline; and at most seconds
SETUP_SHARE = 0.05  # of a fit, whatever its iterations
SLACK = (
    2.5  # what a later fold may take, over the seconds that were asked for, before it loses rows
)


@dataclass(frozen=True)
class Request:
    """A candidate, and the seconds for which each of its folds may go on.

    A `sure` one is quick, and finishes even past the deadline, so that a race always has a model.
    """

    candidate: Candidate
    seconds: float = math.inf
    sure: bool = False


@dataclass(frozen=True)
class CandidateResult:
    """A candidate's row. Once done, it also has its out-of-fold predictions and fold models."""

    entry: Entry
    predicted: np.ndarray | None = None
    fits: list[FoldFit] = field(default_factory=list)


@dataclass
class CandidateRun:
    request: Request
    waiting: list[int]
    running: dict[int, float] = field(default_factory=dict)  # fold: when it started
    fits: dict[int, FoldFit] = field(default_factory=dict)


class FoldScheduler:
    """A candidate gets one worker until a first fold has shown what it costs.

    Short of time it gets fewer iterations or rows. One that would take hours even so holds up
    nothing else, and is stopped as soon as it is certain to miss the deadline. The pool must share
    `FoldData.of(problem)`, and `beside` counts its cores that other work holds.
    """

    def __init__(
        self,
        problem: Problem,
        pool: Pool,
        deadline: float = math.inf,
        skipped: Callable[[], set[str]] = set,
        beside: Callable[[], int] = int,
    ) -> None:
        self.problem = problem
        self.pool = pool
        self.deadline = deadline
        self.skipped = skipped
        self.beside = beside
        self._warm: int | None = None  # the fold that the next worker has just prepared
        self._runs: dict[str, CandidateRun] = {}
        self._begun = False

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def cores(self) -> int:
        """Those that it has to itself just now."""
        return max(self.pool.size - self.beside(), 1)

    def unclaimed(self) -> float:
        """Worker-seconds until the deadline, less what those under way will need."""
        if self.deadline == math.inf:
            return math.inf
        return max(self.seconds_left * self.pool.size - self.claimed(), 0)

    def claimed(self, more_fits: float = 0) -> float:
        """Worker-seconds that those under way will need, with so many `more_fits` for each."""
        now, total = time.monotonic(), 0.0
        for run in self._runs.values():
            each = max((fit.seconds for fit in run.fits.values()), default=0.0)
            each = each or min(run.request.seconds * 0.7, max(self.seconds_left, 0) / 2)
            total += each * (len(run.waiting) + more_fits)
            total += sum(max(each - (now - since), 0) for since in run.running.values())
        return total

    def run(self, supply: Callable[[], Request | None]) -> Iterator[CandidateResult | None]:
        """Ask `supply` whenever a worker is free, until it has none and all are finished.

        Yields every change in a candidate's row, and None when a moment passes without one.
        """
        while True:
            yield from self._start_tasks(supply)
            if not self._runs:
                return
            changes = [self._record(done) for done in self.pool.wait(0.05)]
            for name in list(self._runs):
                changes.append(self._stop_if_lost(name))
            yield from filter(None, changes)
            if not any(changes):
                yield None

    def _start_tasks(self, supply: Callable[[], Request | None]) -> Iterator[CandidateResult]:
        while self.pool.idle > self.pool.size - self.cores:
            waiting = [run for run in self._runs.values() if run.waiting]
            run = next((run for run in waiting if run.fits), None)
            if run is None and (self.seconds_left > 0 or not self._begun) and (request := supply()):
                self._begun = True
                # The largest fold goes first, so that the cost it shows is not an underestimate.
                folds = self.problem.folds
                run = CandidateRun(
                    request, sorted(range(len(folds)), key=lambda k: len(folds[k][0]))
                )
                self._runs[request.candidate.name] = run
                yield CandidateResult(self._entry(run, "running"))
            run = run or next(iter(waiting), None)
            if run is None:
                return
            rounds = math.ceil((len(run.waiting) + len(run.running)) / self.cores)
            preparing = max((fit.preparing for fit in run.fits.values()), default=0.0)
            most = np.inf if run.request.sure else 0.9 * self.seconds_left / rounds - preparing
            most = max(most, LAST_FOLDS * max((f.seconds for f in run.fits.values()), default=0))
            warm = self._warm in run.waiting and (run.fits or not self.problem.context.scheme.time)
            fold = run.waiting.pop(run.waiting.index(self._warm) if warm else -1)  # type: ignore[arg-type]
            run.running[fold], candidate = time.monotonic(), run.request.candidate
            limits = (
                min(run.request.seconds, most),
                _rows_for(run, min(SLACK * run.request.seconds, most)),
                _fewest_iterations(run.request),
            )
            self.pool.submit((candidate.name, fold), fit_fold, candidate, fold, *limits)

    def _record(self, done: Any) -> CandidateResult | None:
        name, fold = done.tag
        if (run := self._runs.get(name)) is None:
            return None
        if done.error:
            return self._stop(name, "failed", done.error)
        del run.running[fold]
        run.fits[fold], self._warm = done.value, fold
        if run.waiting or run.running:
            return CandidateResult(self._entry(run, "running"))
        del self._runs[name]
        fits = [run.fits[fold] for fold in sorted(run.fits)]
        return conclude(self.problem, self._entry(run, "done"), fits)

    def _stop_if_lost(self, name: str) -> CandidateResult | None:
        run, left = self._runs[name], self.seconds_left
        if name in self.skipped():
            return self._stop(name, "skipped", "Skipped.")
        if run.request.sure:
            return None
        if left + _grace(run) <= 0:
            return self._stop(name, "stopped", "Stopped at the budget.")
        if run.waiting and run.running and not run.fits:
            spent = time.monotonic() - min(run.running.values())
            overdue = spent > 1.5 * run.request.seconds
            if overdue and spent * len(run.waiting) / self.pool.size > left:
                slow = (
                    f"Stopped: one fold takes over {text.duration(spent)}, too long for the budget."
                )
                return self._stop(name, "stopped", slow)
        return None

    def _stop(self, name: str, status: Status, reason: str) -> CandidateResult:
        run = self._runs.pop(name)
        for fold in run.running:
            self.pool.cancel((name, fold))
        entry = self._entry(run, status)
        if run.fits and status == "stopped":
            folds = sorted(run.fits)
            done = replace(self.problem, folds=[self.problem.folds[k] for k in folds])
            entry = conclude(done, entry, [run.fits[k] for k in folds]).entry
            reason += f" Its score is from {len(folds)} of {len(self.problem.folds)} folds."
        return CandidateResult(entry.model_copy(update={"error": reason}))

    def _entry(self, run: CandidateRun, status: Status) -> Entry:
        candidate = run.request.candidate
        return Entry(
            model=candidate.name,
            status=status,
            candidate=candidate,
            folds_done=len(run.fits),
            seconds=sum(fit.seconds for fit in run.fits.values()),
        )


def _grace(run: CandidateRun) -> float:
    """Seconds past the deadline for a model's last folds, rather than lose those that it has."""
    if run.waiting or not run.fits:
        return 0
    return min(LAST_FOLDS * max(fit.seconds + fit.preparing for fit in run.fits.values()), GRACE)


def _fewest_iterations(request: Request) -> int:
    if not request.sure or family_of(request.candidate) != "boosting":
        return 0
    return round(LEAST_BOOSTING / request.candidate.params["learning_rate"])


def _rows_for(run: CandidateRun, seconds: float) -> int:
    """For a model without iterations, as many as its first fold shows there is time for."""
    spec = models()[run.request.candidate.model]
    if spec.iterations or not run.fits:
        return 0
    first = next(iter(run.fits.values()))
    share = min(max(seconds, 0) / first.seconds, 1) ** (1 / spec.cost_exponent)
    if share == 1 and not first.shrunk:
        return sys.maxsize
    return max(int(share * min(first.rows, spec.most_rows)), FEWEST_FITTED_ROWS)


def conclude(problem: Problem, entry: Entry, fits: list[FoldFit]) -> CandidateResult:
    """Settle the iterations and score the candidate.

    A fold's predictions use the count that did best on the scored rows that it trained on: the
    other folds, or by time the earlier ones. So early stopping does not flatter the score. The
    models that are kept use the best count over all folds.
    """
    loss = training_loss(problem)
    counts = np.array(sorted({count for fit in fits for count in fit.predictions}))
    if entry.candidate and "iterations" in entry.candidate.params:
        counts = counts[-1:]

    def reached(fit: FoldFit, count: int) -> int:
        return max((c for c in fit.predictions if c <= count), default=min(fit.predictions))

    def losses_of(fold: int, among: np.ndarray) -> np.ndarray:
        """At each count, over those of the fold's rows that the mask picks."""
        fit, rows = fits[fold], problem.folds[fold][1][among]
        y, weights = problem.y[rows], some(problem.weights, rows)
        picked = slice(None) if among.all() else among
        at = {c: measure(loss, y, p[picked], weights=weights) for c, p in fit.predictions.items()}
        size = len(y) if weights is None else weights.sum()
        return np.nan_to_num([at[reached(fit, count)] for count in counts]) * size

    losses = [losses_of(k, np.ones(len(rows), bool)) for k, (_, rows) in enumerate(problem.folds)]
    total, predicted = np.sum(losses, axis=0), empty_predictions(problem)
    for fit, (train, rows) in zip(fits, problem.folds, strict=True):
        others = np.zeros(len(counts)) if len(fits) > 1 else total
        for k, (_, theirs) in enumerate(problem.folds):
            if (known := np.isin(theirs, train)).any():
                others = others + (losses[k] if known.all() else losses_of(k, known))
        # The last of equals: that the other folds ended early is no reason to cut this one short.
        count = counts[np.flatnonzero(others == others.min())[-1]]
        predicted[rows] = fit.predictions[reached(fit, count)]
    iterations = [reached(fit, counts[total.argmin()]) for fit in fits]
    first, shrunk = fits[0], [fit.rows for fit in fits if fit.shrunk]
    unfinished = any(
        f.cut_short and n == max(f.predictions) for f, n in zip(fits, iterations, strict=True)
    )
    scale, predicted = restored_total(problem, entry.candidate, predicted)
    changes: dict[str, Any] = {
        "scale": scale,
        "iterations": iterations,
        "latency_ms": first.latency_ms,
        "preparing": float(np.median([fit.preparing for fit in fits])),
        "refit_seconds": _refit_seconds(problem, entry, fits, iterations),
        "row_seconds": _row_seconds(problem, entry, first, max(iterations)),
    }
    if on_training := first.on_training:
        seen = (first.y_training, on_training[iterations[0]])
        changes["train_score"] = measure(problem.metric, *seen, weights=first.w_training)
    if unfinished:
        halfway = total[np.searchsorted(counts, max(iterations) / 2)]
        changes |= {
            "note": CUT_SHORT,
            "gaining": float(1 - total.min() / halfway) if halfway else 0,
        }
    if shrunk:
        note = (
            f"Short of time, it learnt from {min(shrunk):,} rows of a fold. A final fit takes all."
        )
        changes |= {"note": note, "rows": [fit.rows for fit in fits]}
    return CandidateResult(
        scored(problem, entry.model_copy(update=changes), predicted), predicted, fits
    )


def _refit_seconds(
    problem: Problem, entry: Entry, fits: list[FoldFit], iterations: list[int]
) -> float:
    """Of one fit on all the rows, from the folds' fits less the iterations that were not kept."""
    spec, each = models()[entry.candidate.model if entry.candidate else "baseline"], []
    for fit, (train, _) in zip(fits, problem.folds, strict=True):
        more = min(len(problem.X), spec.most_rows) / min(fit.rows, spec.most_rows)
        if done := max(fit.predictions):
            fitting = fit.fitting * (SETUP_SHARE + max(iterations) / done) * growth(more)
        else:
            fitting = fit.fitting * more**spec.cost_exponent
        each.append(fitting + fit.preparing * len(problem.X) / len(train))
    return float(np.median(each))


def _row_seconds(problem: Problem, entry: Entry, fit: FoldFit, iterations: int) -> float:
    """Of a fit on all the rows. Boosting has a tree for each iteration, and a kernel every row."""
    more = len(problem.X_all) / fit.rows
    if entry.candidate and family_of(entry.candidate) == "boosting":
        more = more_iterations(more) * iterations / max(*fit.predictions, 1)
    else:
        more = 1 if iterations else min(more, MOST_EXTRA_ITERATIONS)
    return float(np.nan_to_num(fit.row_seconds * more))


def scored(problem: Problem, entry: Entry, predicted: np.ndarray) -> Entry:
    """The entry with the score of its out-of-fold predictions."""
    rows, metric = out_of_fold(problem, predicted), problem.metric
    found, each = rows.estimate(metric), rows.fold_scores(metric).tolist()
    scores = {"score": found.value, "low": found.low, "high": found.high, "no_interval": found.why}
    return entry.model_copy(update={**scores, "fold_scores": each})
