"""A weighted average of the finished models, chosen greedily on out-of-fold predictions."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from workbench.base.design_effect import Design
from workbench.base.metrics import METRICS, mean, measure, some
from workbench.estimators.blend import calibrate, power_mean
from workbench.models.budget import Budget, elapsed
from workbench.models.candidates import aims_at_the_mean
from workbench.models.cross_validation import CandidateResult, scored
from workbench.models.run import Entry
from workbench.models.scoring import design_of, empty_predictions, training_loss
from workbench.problem.problem import Problem

Loss = Callable[[np.ndarray, np.ndarray], float]  # of some rows, and predictions for them

ROUNDS = 6  # each adds one more share of some model
PARTS = 3
MOST_SHUFFLES = 8
LEAST_WEIGHT = 0.03  # a model with less is not worth training again and predicting with
MOST_MEMBERS = 8
OVERRUN = 0.03  # of the budget, that the final fits may go past its end by
MOST_CELLS = 100_000  # of rows by classes, to choose one temperature on
MOST_ROWS = 20_000  # more would slow the search without moving the weights
SOFTEST, SHARPEST = 0.75, 2.2
# Each grid lies around the best of the last. A step of 5% would move a rate of 0.1% by a third.
GRIDS, GRID_POINTS = 3, 9
CLASS_POWER = 0.25  # a plain mean of probabilities keeps every member's doubts, which add up
FEWEST_JUDGED_ROWS = 2000
# A member is dropped if that changes the loss by less than the first share. While the members take
# longer than so many seconds for a row, they may be dropped for up to the second share in all.
NEXT_TO_NOTHING, MOST_FOR_SPEED, ROW_SECONDS = 0.0002, 0.003, 60e-6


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
    costs, power = np.array([o.entry.row_seconds for o in members]), power_for(problem)
    for rows in parts if len(parts) > 1 else _halves(design, everywhere):
        if len(rest := np.intersect1d(everywhere, design.known_for(rows))):
            weights, scale, shift = fit_blend(problem, stack, rest, costs)
            predicted[rows] = calibrate(_mixed(stack, rows, weights, power), scale, shift)
        else:
            predicted[rows] = calibrate(np.median(stack[:, rows], axis=0), 1.0)
    weights, scale, shift = fit_blend(problem, stack, everywhere, costs)
    used = [(o.entry, w) for o, w in zip(members, weights, strict=True) if w > 0]
    entry = Entry(
        model="blend",
        status="done",
        folds_done=len(problem.folds),
        seconds=sum(each.seconds for each, _ in used),
        latency_ms=sum(each.latency_ms for each, _ in used),
        row_seconds=sum(each.row_seconds for each, _ in used),
        power=power if len(used) > 1 else 1.0,
        weights={each.model: float(w) for each, w in sorted(used, key=lambda pair: -pair[1])},
        scale=scale,
        shift=shift,
    )
    return CandidateResult(scored(problem, entry, predicted), predicted)


def draft_blend(
    problem: Problem, outcomes: list[CandidateResult]
) -> tuple[dict[str, float], float]:
    """Quickly, during the race: about the weights that `blend` would give, and their loss."""
    members = [o for o in outcomes if o.predicted is not None and o.entry.model != "baseline"]
    if not members:
        return {}, np.inf
    rows = _thinned(problem, problem.scored)
    stack, loss = _judged(problem, [o.predicted for o in members], rows)
    weights = steady_weights(stack, np.arange(len(rows)), loss, most_shuffles=1)
    named = {o.entry.model: float(w) for o, w in zip(members, weights, strict=True) if w > 0}
    return named, loss(np.arange(len(rows)), np.tensordot(weights, stack, 1))


def affordable(
    problem: Problem, outcomes: list[CandidateResult], budget: Budget, cores: int
) -> list[CandidateResult]:
    """The models that may join the blend: all but those whose final fits there is no time for.

    Any two are worth their time.
    """
    left, kept = budget.left + OVERRUN * problem.recipe.models.budget, list(outcomes)
    entries = {each.entry.model: each.entry for each in outcomes}

    def seconds(names: Iterable[str]) -> float:
        return elapsed(budget.final_fits([entries[name] for name in names], problem), cores)

    if seconds(entries) <= left:
        return outcomes
    weights = draft_blend(problem, kept)[0]
    while len(weights) > 2 and seconds(weights) > left:
        costliest = max(weights, key=lambda name: entries[name].refit_seconds / weights[name] ** 2)
        kept = [each for each in kept if each.entry.model != costliest]
        weights = draft_blend(problem, kept)[0]
    names = set(weights)  # and whichever others there is time for as well
    for name in sorted(entries, key=lambda name: entries[name].refit_seconds):
        if seconds(names | {name}) <= left:
            names.add(name)
    if len(names) < 2:
        return kept
    return [each for each in outcomes if each.entry.model in names]


def _halves(design: Design, rows: np.ndarray) -> list[np.ndarray]:
    """A single split has no other fold, so its halves stand in: of whole periods or groups."""
    if design.periods is not None:
        second = design.periods[rows] > np.median(design.periods[rows])
    else:
        units = rows if design.groups is None else design.groups[rows]
        second = np.unique(units, return_inverse=True)[1] % 2 == 1
    return [half for half in (rows[~second], rows[second]) if len(half)]


def power_for(problem: Problem) -> float:
    return CLASS_POWER if problem.classes else 1.0


def _mixed(stack: np.ndarray, rows: np.ndarray, weights: np.ndarray, power: float) -> np.ndarray:
    return power_mean(stack[np.ix_(weights > 0, rows)], weights[weights > 0], power)


def _thinned(problem: Problem, rows: np.ndarray) -> np.ndarray:
    most = np.clip(MOST_CELLS // max(len(problem.classes), 1), FEWEST_JUDGED_ROWS, MOST_ROWS)
    return rows[:: 1 + len(rows) // most]


def _judged(
    problem: Problem, predicted: Sequence[Any], rows: np.ndarray
) -> tuple[np.ndarray, Loss]:
    """Each model's predictions for the rows, as far as the training loss looks at them."""
    y, weights, metric = problem.y[rows], some(problem.weights, rows), training_loss(problem)
    if classes := len(problem.classes):
        actual_first = (y[:, None] + np.arange(classes)) % classes
        stack = np.stack([each[rows[:, None], actual_first] for each in predicted], dtype="float32")
        ones = np.ones(classes, "float32")  # a product sums short rows many times as quickly

        def loss(part: np.ndarray, mixed: np.ndarray) -> float:
            powered = mixed ** (1 / CLASS_POWER)
            return mean(np.log(powered @ ones / powered[:, 0], dtype=float), some(weights, part))

        return stack**CLASS_POWER, loss
    stack = np.stack([each[rows] for each in predicted])
    return stack, lambda part, mixed: measure(metric, y[part], mixed, weights=some(weights, part))


def fit_blend(
    problem: Problem, stack: np.ndarray, rows: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Weights, then one calibration step."""
    rows = _thinned(problem, rows)
    (judged, loss), every = _judged(problem, list(stack), rows), np.arange(len(rows))
    shares = pruned(steady_weights(judged, every, loss), judged, partial(loss, every), costs)
    y, weights = problem.y[rows], some(problem.weights, rows)
    mixed = _mixed(stack, rows, shares, power_for(problem))
    if problem.classes:
        return shares, temperature(y, mixed, weights), 0.0
    if not aims_at_the_mean(problem) or mixed.std() == 0:
        return shares, 1.0, 0.0
    if y.min() >= 0:  # a shift could make a count or a price negative
        ratio = mean(y, weights) / (mean(mixed, weights) or 1)
        return shares, float(np.clip(ratio, 0.9, 1.1)), 0.0
    return shares, 1.0, 0.0 if problem.context.exposure else mean(y - mixed, weights)


def temperature(y: np.ndarray, mixed: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The softest with the least log loss.

    Without a mistake sharper is always better, but n rows cannot show a loss below about 1/n.
    """
    metric, low, high = METRICS["log_loss"], SOFTEST, SHARPEST
    for _ in range(GRIDS):
        grid = np.geomspace(low, high, GRID_POINTS)
        losses = [measure(metric, y, calibrate(mixed, t), weights=weights) for t in grid]
        best = int(np.argmin(np.maximum(losses, 1 / len(y))))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, GRID_POINTS - 1)]
    return float(grid[best])


def steady_weights(
    stack: np.ndarray, y: np.ndarray, loss: Loss, most_shuffles: int = MOST_SHUFFLES
) -> np.ndarray:
    """The mean of the weights that parts of the rows choose, so that no one row decides them.

    `y` is whatever `loss` needs to know of each row.
    """
    rng, shuffles = np.random.default_rng(0), min(MOST_ROWS // len(y), most_shuffles) or 1
    chosen = [
        greedy_weights(stack[:, rows], partial(loss, y[rows]))
        for _ in range(shuffles)
        for rows in np.array_split(rng.permutation(len(y)), min(PARTS, len(y)))
    ]
    weights = np.mean(chosen, axis=0)
    weights[weights < min(LEAST_WEIGHT, weights.max())] = 0
    weights[np.argsort(-weights, kind="stable")[MOST_MEMBERS:]] = 0
    return weights / weights.sum()


def pruned(
    weights: np.ndarray, stack: np.ndarray, loss: Callable[[np.ndarray], float], costs: np.ndarray
) -> np.ndarray:
    """Without the members that add next to nothing, or too little for their `costs` in time."""

    def without(kept: np.ndarray, member: int) -> tuple[np.ndarray, float]:
        rest = np.where(np.arange(len(kept)) == member, 0, kept)
        return rest / rest.sum(), loss(np.tensordot(rest / rest.sum(), stack, 1)) / whole - 1

    whole, lost = loss(np.tensordot(weights, stack, 1)), 0.0
    while whole > 0 and np.count_nonzero(weights) > 1:
        tried = {k: without(weights, k) for k in np.flatnonzero(weights).tolist()}
        allowed = [k for k, (_, more) in tried.items() if more <= MOST_FOR_SPEED]
        if allowed and costs[weights > 0].sum() > ROW_SECONDS:
            allowed = [k for k in allowed if costs[k] > 0.1 * costs[weights > 0].sum()]
        else:
            allowed = [k for k in allowed if abs(tried[k][1] - lost) <= NEXT_TO_NOTHING]
        if not allowed:
            break
        worth = {k: costs[k] / max(tried[k][1] - lost, NEXT_TO_NOTHING) for k in allowed}
        weights, lost = tried[max(worth, key=worth.__getitem__)]
    return weights


def greedy_weights(stack: np.ndarray, loss: Callable[[np.ndarray], float]) -> np.ndarray:
    """Caruana's ensemble selection: add, with replacement, whichever model helps most."""
    counts, total = np.zeros(len(stack)), np.zeros(stack.shape[1:])
    for taken in range(1, ROUNDS + 1):
        best = int(np.argmin([loss((total + each) / taken) for each in stack]))
        counts[best] += 1
        total += stack[best]
    return counts / ROUNDS
