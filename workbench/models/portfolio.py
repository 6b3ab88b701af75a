"""Which models race, in what order, and for how long."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from workbench.models.arena import Arena, Request
from workbench.models.catalog import candidate_for, model_for, symmetric_scale
from workbench.models.problem import Problem
from workbench.models.run import Candidate, Entry


@dataclass(frozen=True)
class Slot:
    """A place in the race. `share` weighs its claim on the time that is left."""

    candidate: Candidate
    share: float = 1.0
    spare: bool = False


def portfolio(problem: Problem, seconds: float) -> list[Slot]:
    names = problem.recipe.models.names
    return chosen_slots(problem, names) if names else default_slots(problem)


def scouts(problem: Problem) -> tuple[list[Slot], float]:
    """What races on a sample, and the share of the remaining time that it may take on more rows."""
    if names := problem.recipe.models.names:
        return chosen_slots(problem, names), 0.5
    return default_slots(problem)[:2], 0.35


def chosen_slots(problem: Problem, names: tuple[str, ...]) -> list[Slot]:
    """The user's own choice with its defaults, quickest first."""
    specs = {name: model_for(name, problem.task) for name in names if name != "blend"}
    order = sorted(specs.keys() - {"baseline"}, key=lambda name: specs[name].complexity)
    return [Slot(candidate_for(problem, name)) for name in order]


def default_slots(problem: Problem) -> list[Slot]:
    scale = symmetric_scale(problem)

    def slot(name: str, model: str, share: float, **params: Any) -> Slot:
        return Slot(candidate_for(problem, model, params, name, scale), share)

    return [
        Slot(candidate_for(problem, "linear"), 0.2),
        slot("lightgbm", "lightgbm", 1),
        slot("splines", "splines", 0.3),
        slot("catboost", "catboost", 2),
        slot("mlp", "mlp", 1.5),
        slot("gaussian_process", "gaussian_process", 1),
        slot("extra_trees", "extra_trees", 0.5),
    ]


def requests(
    slots: list[Slot], arena: Arena, finished: Callable[[], list[Entry]], pace: float
) -> Iterator[Request]:
    """Each slot in turn, with its share of the time that is left when a worker comes free."""
    folds = len(arena.problem.folds)
    for position, slot in enumerate(slots):
        work = max(pace * arena.seconds_left * arena.pool.size - arena.backlog, 0)
        claims = sum(each.share for each in slots[position:])
        seconds = work * slot.share / claims / folds if math.isfinite(work) else math.inf
        yield Request(slot.candidate, seconds)
