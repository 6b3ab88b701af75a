"""A weighted average of the finished models, chosen greedily on out-of-fold predictions."""

from collections.abc import Callable
from functools import partial

import numpy as np

from workbench.base.design import Design
from workbench.base.metrics import measure
from workbench.estimators.blend import calibrate
from workbench.training.problem import Problem
from workbench.training.run import Entry
from workbench.training.scheduler import CandidateResult, scored
from workbench.training.scoring import design_of, empty_predictions, training_loss

ROUNDS = 6  # each adds one more share of some model
PARTS = 3
MOST_SHUFFLES = 8
LEAST_WEIGHT = 0.03  # a model with less is not worth training again and predicting with
MOST_ROWS = 20_000  # more would slow the search without moving the weights
TEMPERATURES = np.linspace(0.75, 1.6, 18)


def blend(problem: Problem, outcomes: list[CandidateResult]) -> CandidateResult | None:
    """The blend of these models; each fold is scored with weights from the other folds.

    By time those are the earlier ones. The first has none, and takes the median of the models.
    """
    members = [o for o in outcomes if o.predicted is not None and o.entry.model != "baseline"]
    if len(members) < 2:
        return None
    stack = np.stack([o.predicted for o in members if o.predicted is not None])
    everywhere, predicted = problem.scored, empty_predictions(problem)
    design, parts = design_of(problem), [rows for _, rows in problem.folds]
    for rows in parts if len(parts) > 1 else _halves(design, everywhere):
        if len(rest := np.intersect1d(everywhere, design.known_for(rows))):
            weights, scale, shift = _fit(problem, stack, rest)
            predicted[rows] = calibrate(np.tensordot(weights, stack[:, rows], 1), scale, shift)
        else:
            predicted[rows] = calibrate(np.median(stack[:, rows], axis=0), 1.0)
    weights, scale, shift = _fit(problem, stack, everywhere)
    used = [(o.entry, w) for o, w in zip(members, weights, strict=True) if w > 0]
    entry = Entry(
        model="blend",
        status="done",
        folds_done=len(problem.folds),
        seconds=sum(each.seconds for each, _ in used),
        latency_ms=sum(each.latency_ms for each, _ in used),
        weights={each.model: float(w) for each, w in sorted(used, key=lambda pair: -pair[1])},
        scale=scale,
        shift=shift,
    )
    return CandidateResult(scored(problem, entry, predicted), predicted)


def _halves(design: Design, rows: np.ndarray) -> list[np.ndarray]:
    """A single split has no other fold, so its halves stand in: of whole periods or groups."""
    if design.periods is not None:
        second = design.periods[rows] > np.median(design.periods[rows])
    else:
        units = rows if design.groups is None else design.groups[rows]
        second = np.unique(units, return_inverse=True)[1] % 2 == 1
    return [half for half in (rows[~second], rows[second]) if len(half)]


def _fit(problem: Problem, stack: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Weights, then one calibration step."""
    rows = rows[:: 1 + len(rows) // MOST_ROWS]
    y, stack, metric = problem.y[rows], stack[:, rows], training_loss(problem)
    if problem.classes:
        of_actual = stack[:, np.arange(len(y)), y]  # log loss looks at nothing else
        weights = steady_weights(of_actual, y, lambda _, mixed: float(-np.log(mixed).mean()))
        mixed = np.tensordot(weights, stack, 1)
        losses = [measure(metric, y, calibrate(mixed, t, 0)) for t in TEMPERATURES]
        return weights, float(TEMPERATURES[np.argmin(losses)]), 0.0
    weights = steady_weights(stack, y, partial(measure, metric))
    mixed = weights @ stack
    if metric.name != "rmse" or mixed.std() == 0:
        return weights, 1.0, 0.0
    if y.min() >= 0:  # a shift could make a count or a price negative
        return weights, float(np.clip(y.sum() / (mixed.sum() or 1), 0.9, 1.1)), 0.0
    return weights, 1.0, float(np.mean(y - mixed))


def steady_weights(
    stack: np.ndarray, y: np.ndarray, loss: Callable[[np.ndarray, np.ndarray], float]
) -> np.ndarray:
    """The mean of the weights that parts of the rows choose, so that no one row decides them."""
    rng, shuffles = np.random.default_rng(0), min(MOST_ROWS // len(y), MOST_SHUFFLES) or 1
    chosen = [
        greedy_weights(stack[:, rows], partial(loss, y[rows]))
        for _ in range(shuffles)
        for rows in np.array_split(rng.permutation(len(y)), min(PARTS, len(y)))
    ]
    weights = np.mean(chosen, axis=0)
    weights[weights < min(LEAST_WEIGHT, weights.max())] = 0
    return weights / weights.sum()


def greedy_weights(stack: np.ndarray, loss: Callable[[np.ndarray], float]) -> np.ndarray:
    """Caruana's ensemble selection: add, with replacement, whichever model helps most."""
    counts, total = np.zeros(len(stack)), np.zeros(stack.shape[1:])
    for taken in range(1, ROUNDS + 1):
        best = int(np.argmin([loss((total + each) / taken) for each in stack]))
        counts[best] += 1
        total += stack[best]
    return counts / ROUNDS
