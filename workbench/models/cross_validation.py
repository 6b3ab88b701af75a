"""Cross-validating candidates against a deadline, and scoring them from their folds."""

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
from workbench.estimators.models.spec import Family
from workbench.models.budget import MOST_EXTRA_ITERATIONS, growth, more_iterations
from workbench.models.candidates import family_of
from workbench.models.fit_sizes import on_half, within_memory
from workbench.models.fitting import FoldFit, fit_fold
from workbench.models.retransformation import restored_total
from workbench.models.run import Candidate, Entry, StopReason
from workbench.models.scheduler import OUT_OF_TIME, Scheduler, Work
from workbench.models.scoring import empty_predictions, out_of_fold, training_loss
from workbench.problem.problem import Problem

FEWEST_FITTED_ROWS = 200
# Iterations × learning rate. Before this, boosting has not even caught up with a linear model.
LEAST_BOOSTING = 4.0
LAST_FOLDS = 0.5  # of the first fold's time, that the later ones get whatever the deadline
GRACE = 1.5  # the most seconds by which they may pass it
SETUP_SHARE = 0.05  # of a fit, whatever its iterations
SLACK = 2.5  # a later fold may take this many times its seconds before it loses rows


@dataclass(frozen=True)
class Request:
    """A candidate, and the seconds for which each of its folds may go on.

    A `sure` one is quick, and finishes even past the deadline, so that a race always has a model.
    """

    candidate: Candidate
    seconds: float = math.inf
    sure: bool = False

    @property
    def fewest_iterations(self) -> int:
        if self.sure and family_of(self.candidate) is Family.BOOSTING:
            return round(LEAST_BOOSTING / float(self.candidate.params["learning_rate"]))
        return 0


@dataclass(frozen=True)
class CandidateResult:
    """A candidate's row. Once done, it also has its out-of-fold predictions and fold models."""

    entry: Entry
    predicted: np.ndarray | None = None
    fits: list[FoldFit] = field(default_factory=list)


@dataclass(eq=False)
class Folds(Work):
    """A candidate's folds. It gets one worker until a first fold has shown what it costs.

    Short of time it gets fewer iterations or rows. One that would take hours even so holds up
    nothing else, and is stopped as soon as it is certain to miss the deadline.
    """

    problem: Problem
    request: Request

    @property
    def may_spread(self) -> bool:
        return bool(self.results)

    @property
    def slowest(self) -> float:
        return float(max((fit.seconds for fit in self.results.values()), default=0))

    def next_task(self, scheduler: Scheduler[Any]) -> tuple[int, tuple[Any, ...]]:
        request, fold = self.request, self.waiting[-1]
        # The free worker has the last task's fold prepared. By time, that one may be far smaller.
        any_will_do = self.results or not self.problem.context.scheme.time
        if any_will_do and scheduler.last_task in self.waiting:
            fold = scheduler.last_task
        rounds = math.ceil((len(self.waiting) + len(self.running)) / scheduler.cores)
        preparing = max((fit.preparing for fit in self.results.values()), default=0.0)
        most = math.inf if request.sure else 0.9 * scheduler.seconds_left / rounds - preparing
        most = max(most, LAST_FOLDS * self.slowest)
        seconds, rows = min(request.seconds, most), self._rows(min(SLACK * request.seconds, most))
        return fold, (fit_fold, request.candidate, fold, seconds, rows, request.fewest_iterations)

    def _rows(self, seconds: float) -> int:
        """For a model without iterations, as many as its first fold shows there is time for."""
        spec = models()[self.request.candidate.model]
        if spec.iterations or not self.results:
            return 0
        first = next(iter(self.results.values()))
        share = min(max(seconds, 0) / first.seconds, 1) ** (1 / spec.cost_exponent)
        if share == 1 and not first.shrunk:
            return sys.maxsize
        return max(int(share * min(first.rows, spec.most_rows)), FEWEST_FITTED_ROWS)

    def on_fewer_rows(self) -> Candidate | None:
        """The candidate to try instead, if this one ran out of memory."""
        if not any(each.out_of_memory for each in self.failures):
            return None
        return on_half(self.request.candidate, max(len(train) for train, _ in self.problem.folds))

    def why_late(self, scheduler: Scheduler[Any]) -> str | None:
        if self.request.sure:
            return None
        left = scheduler.seconds_left
        if left + self._grace() <= 0:
            return OUT_OF_TIME
        if self.waiting and self.running and not self.results:
            spent = time.monotonic() - min(self.running.values())
            is_overdue = spent > 1.5 * self.request.seconds
            if is_overdue and spent * len(self.waiting) / scheduler.pool.size > left:
                took = text.duration(spent)
                return f"Stopped: one fold takes over {took}, too long for the budget."
        return None

    def _grace(self) -> float:
        """Seconds past the deadline for its last folds, rather than lose those that it has."""
        if self.waiting or not self.results:
            return 0
        longest: float = max(fit.seconds + fit.preparing for fit in self.results.values())
        return min(LAST_FOLDS * longest, GRACE)

    def outcome(self) -> CandidateResult:
        """Its row. One that was stopped shows its score on the folds that it finished."""
        problem, folds = self.problem, sorted(self.results)
        fits = [self.results[fold] for fold in folds]
        so_far = {"folds_done": len(fits), "seconds": sum(fit.seconds for fit in fits)}
        entry = self.entry().model_copy(update={"candidate": self.request.candidate, **so_far})
        if self.status == "done":
            return conclude(problem, entry, fits)
        if self.status == "stopped" and fits:
            part = replace(problem, folds=[problem.folds[fold] for fold in folds])
            error = f"{self.error} Its score is from {len(fits)} of {len(problem.folds)} folds."
            entry = conclude(part, entry, fits).entry.model_copy(update={"error": error})
        return CandidateResult(entry)


class CrossValidator:
    """Cross-validates requests side by side, on a pool that shares `FoldData.of(problem)`."""

    def __init__(
        self, problem: Problem, pool: Pool, deadline: float, skipped: Callable[[], set[str]]
    ) -> None:
        self.problem = problem
        self.scheduler = Scheduler[Folds](pool, deadline, skipped)

    def unclaimed(self) -> float:
        """Worker-seconds until the deadline, less what those under way will need."""
        if self.scheduler.deadline == math.inf:
            return math.inf
        return max(self.scheduler.seconds_left * self.scheduler.pool.size - self.claimed(), 0)

    def claimed(self, more_fits: float = 0) -> float:
        """Worker-seconds that those under way will need, with so many `more_fits` for each."""
        now, left, total = time.monotonic(), max(self.scheduler.seconds_left, 0), 0.0
        for work in self.scheduler.active:
            each = work.slowest or min(work.request.seconds * 0.7, left / 2)
            total += each * (len(work.waiting) + more_fits)
            total += sum(max(each - (now - since), 0) for since in work.running.values())
        return total

    def run(self, supply: Callable[[], Request | None]) -> Iterator[CandidateResult | None]:
        """Yields every change in a candidate's row, and None when a moment passes without one.

        Past the deadline only a first request is taken, so that there is always one.
        """
        # The largest fold goes first, so that the cost it shows is not an underestimate.
        by_size = np.argsort([len(train) for train, _ in self.problem.folds], kind="stable")

        def next_work() -> Folds | None:
            is_late = self.scheduler.seconds_left <= 0 and self.scheduler.works
            if is_late or (request := supply()) is None:
                return None
            allowed = self.scheduler.pool.allowance
            return folds_of(request, within_memory(self.problem, request.candidate, allowed))

        def folds_of(request: Request, candidate: Candidate) -> Folds:
            request = replace(request, candidate=candidate)
            return Folds(candidate.name, by_size.tolist(), self.problem, request)

        for work in self.scheduler.run(next_work):
            if work and (smaller := work.on_fewer_rows()):
                self.scheduler.add(work := folds_of(work.request, smaller))
                work.status = "running"
            yield work.outcome() if work else None
            if work and work not in self.scheduler.active:
                work.results.clear()  # a search's hundreds of fold models would fill the memory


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
            "stop": StopReason.CUT_SHORT,
            "note": "Stopped early by the budget; it was still improving.",
            "gaining": float(1 - total.min() / halfway) if halfway else 0,
        }
    if entry.candidate and (most := entry.candidate.most_rows):
        changes["note"] = f"Short of memory, it learnt from {most:,} rows of a fold."
    if shrunk:
        note = f"Short of time, it learnt from {min(shrunk):,} rows of a fold."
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
            fitting = (fit.seconds if spec.is_lazy else fit.fitting) * more**spec.cost_exponent
        prepared = min((entry.candidate and entry.candidate.most_rows) or len(train), len(train))
        each.append(fitting + fit.preparing * len(problem.X) / prepared)
    return float(np.median(each))


def _row_seconds(problem: Problem, entry: Entry, fit: FoldFit, iterations: int) -> float:
    """Of a fit on all the rows. Boosting has a tree for each iteration, and a kernel every row."""
    more = len(problem.X_all) / fit.rows
    if entry.candidate and family_of(entry.candidate) is Family.BOOSTING:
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
