"""Which models race, in what order, and for how long.

Costs are rough core-seconds for all folds. They only ration the time: the clock has the last word.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from workbench.estimators.models.catalog import model_for, models
from workbench.estimators.models.parameters import overridden
from workbench.training.candidates import candidate_for, goal_scale, portfolio_scale
from workbench.training.problem import Problem
from workbench.training.run import Candidate, Entry
from workbench.training.scheduler import FoldScheduler, Request

PILOT = "lightgbm"  # what it turns out to cost sets the pace of the other boosted models
SLOWEST_PACE, FASTEST_PACE = 0.6, 3.0  # multiples of a model's default learning rate
HIGHEST_LEARNING_RATE = 0.3
PROCESS_ROWS = 4500  # a Gaussian process costs the cube of its rows, and seldom repays it past this


@dataclass(frozen=True)
class Slot:
    """A place in the race. `share` weighs its claim on the time that is left.

    It is not worth starting with less than `needs`. A `spare` one claims nothing, and runs if time
    is left. `pilots` is a boosted model's cost as a multiple of the pilot's.
    """

    candidate: Candidate
    share: float = 1.0
    needs: float = 0.0
    pilots: float = 0.0
    spare: bool = False
    sure: bool = False


def portfolio(problem: Problem, core_seconds: float) -> list[Slot]:
    """The user's own models, simplest first; or as much of the default as there is time for."""
    if names := problem.recipe.models.names:
        specs = {n: model_for(n, problem.task) for n in names if n not in ("blend", "baseline")}
        order = sorted(specs, key=lambda name: specs[name].complexity)
        return [Slot(candidate_for(problem, name)) for name in order]
    slots = default_slots(problem)
    totals = accumulate(slot.needs for slot in slots)
    return [
        replace(slot, spare=True) if total > core_seconds and position > 1 else slot
        for position, (slot, total) in enumerate(zip(slots, totals, strict=True))
    ]


def sample_candidates(problem: Problem) -> list[Slot]:
    """What races on a sample, to show what more rows would cost."""
    return portfolio(problem, math.inf)[: None if problem.recipe.models.names else 2]


def default_slots(problem: Problem) -> list[Slot]:
    """In order of what each adds to the blend for its cost, over many tables."""
    (rows, columns), scale = problem.X.shape, portfolio_scale(problem)
    work, small = _rows_fitted(problem), rows < 5000
    boosting, outputs = _boosting_cost(problem), _outputs(problem)
    network = 0.6 + work * (1.5e-5 + 2e-7 * columns)
    process = len(problem.folds) * (0.25 + 1e-3 * columns + 0.13 * min(rows / 1000, 5) ** 2)

    def variant(name: str, model: str, target: str, seed: int, params: dict[str, Any]) -> Candidate:
        given = problem.recipe.models.params.get(model, {})
        return candidate_for(
            problem, model, overridden(models()[model], params, given), name, target, seed
        )

    def usual(model: str) -> Candidate:
        return candidate_for(problem, model, target=scale)

    def boosted(candidate: Candidate, share: float, pilots: float, spare: bool = False) -> Slot:
        return Slot(candidate, share, 0.45 * pilots * boosting, pilots, spare)

    random_cuts = {"extra_trees": True, "num_leaves": 24 if small else 48, "min_child_samples": 4}
    wide = {"hidden_layer_sizes": [256, 128], "learning_rate": 0.0015, "alpha": 1.0}
    wide |= {"dropout": 0.3 if problem.classes else 0.1, "batch_size": 64 if small else 256}
    catboosts = ["catboost_crossed", "catboost"] if small else ["catboost", "catboost_crossed"]
    slots = [
        Slot(candidate_for(problem, "linear"), 0.1, sure=True),
        boosted(usual(PILOT), 1.5, 1.0),
        Slot(usual("splines"), 0.1, 4e-7 * work * columns * outputs),
        Slot(usual("mlp"), 1.4, network),
        boosted(usual("lightgbm_crossed"), 1.0, 1.2),
        Slot(usual("gaussian_process"), 1.0, process, spare=rows > PROCESS_ROWS),
        boosted(usual("splines_plus_trees"), 0.7, 1.5),
        boosted(usual(catboosts[0]), 1.2, 2.0 if small else 3.0),
        Slot(usual("mlp_smooth"), 0.5, network),
        Slot(variant("mlp_wide", "mlp", scale, 1, wide), 1.0, 2.5 * network, spare=True),
        boosted(usual(catboosts[1]), 1.0, 3.0, spare=True),
        boosted(
            variant("lightgbm_random", "lightgbm_crossed", goal_scale(problem), 1, random_cuts),
            1.0,
            1.3,
            spare=True,
        ),
        Slot(candidate_for(problem, "extra_trees"), 1.0, 2 * boosting, spare=True),
    ]
    too_big = {"gaussian_process": rows > 2 * PROCESS_ROWS, "extra_trees": rows > 2000}
    too_big |= dict.fromkeys(catboosts, outputs > 15)
    too_big["splines_plus_trees"] = outputs > 10 or columns > 200
    suited = [each for each in slots if not too_big.get(each.candidate.name)]
    return sorted(suited, key=lambda each: each.spare)


def _outputs(problem: Problem) -> int:
    return len(problem.classes) if len(problem.classes) > 2 else 1


def _rows_fitted(problem: Problem) -> int:
    return sum(len(train) for train, _ in problem.folds)


def _boosting_cost(problem: Problem) -> float:
    return 0.4 + 3e-6 * _rows_fitted(problem) * problem.X.shape[1] * _outputs(problem)


def requests(
    slots: list[Slot],
    scheduler: FoldScheduler,
    entries: Callable[[], dict[str, Entry]],
    pace: float,
) -> Iterator[Request | None]:
    """Each slot in turn, with its share of the time that is left when a worker comes free.

    None means that the next slot is waiting for the pilot to finish.
    """
    problem = scheduler.problem
    cost, hurry = _boosting_cost(problem), 1.0
    for position, slot in enumerate(slots):
        if slot.pilots and slot.candidate.name != PILOT:
            while (pilot := entries().get(PILOT)) and pilot.status == "running":
                yield None
            if pilot and pilot.status == "done":
                cost = pilot.seconds * hurry * (2 if pilot.note else 1)
        left = scheduler.unclaimed(pace)
        if slot.needs > left and slot.candidate.name != PILOT:
            continue
        claims = slot.share + sum(each.share for each in slots[position + 1 :] if not each.spare)
        # A spare one leaves half for those behind it.
        allowed = max(left * slot.share / claims / (1 + slot.spare), slot.needs)
        candidate = slot.candidate
        if slot.pilots and not problem.recipe.models.params.get(candidate.model):
            slowest = 1 if candidate.name == PILOT else SLOWEST_PACE
            factor = min(max(1.2 * cost * slot.pilots / allowed, slowest), FASTEST_PACE)
            hurry = factor if candidate.name == PILOT else hurry
            rate = round(min(candidate.params["learning_rate"] * factor, HIGHEST_LEARNING_RATE), 4)
            candidate = candidate.model_copy(
                update={"params": candidate.params | {"learning_rate": rate}}
            )
        yield Request(candidate, allowed / len(problem.folds), slot.sure)
