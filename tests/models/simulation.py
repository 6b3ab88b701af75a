"""A real race on a made-up machine: the clock is fake, and a fit only says what it cost."""

import math
import time
import zlib
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pytest

from workbench.base.jobs.attempt import Done
from workbench.estimators.models.catalog import models
from workbench.models.budget import Budget, elapsed
from workbench.models.fitting import FITTING_SHARE, OVERTIME, FoldData, FoldFit
from workbench.models.race import race
from workbench.models.replay import members_of
from workbench.models.run import Run, load_run

# By a model's first word: seconds for 10,000 rows at speed 1, and the size of its errors.
MODELS = {
    "lightgbm": (1.5, 0.5),
    "catboost": (4.0, 0.48),
    "mlp": (2.5, 0.55),
    "gaussian": (20.0, 0.6),
    "splines": (0.8, 0.7),
    "extra": (3.0, 0.65),
    "linear": (0.1, 0.9),
}
PREPARING = 0.03  # seconds for 10,000 rows
ITERATIONS = 400  # that a model needs at its usual learning rate
USUAL_RATE = 0.06  # of boosting


def generated(rows, classes=0):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 9))).add_prefix("x")
    y = frame.pop("x0")
    return frame.assign(y="c" + pd.qcut(y, classes, labels=False).astype(str) if classes else y)


@dataclass
class Machine:
    """A `Pool`, and its clock. `submitted` has the time and the arguments of every fit."""

    speed: float
    size: int
    now: float = 0.0
    allowance: float = math.inf
    problem: object = None
    running: dict = field(default_factory=dict)
    submitted: list = field(default_factory=list)

    @property
    def idle(self):
        return self.size - len(self.running)

    def submit(self, tag, function, *arguments):
        fit = self.fit(*arguments)
        self.running[tag] = (self.now + fit.preparing + fit.seconds, fit)
        self.submitted.append((self.now, *arguments))

    def wait(self, seconds):
        self.now = min(self.now + seconds, *(end for end, _ in self.running.values()))
        ended = [tag for tag, (end, _) in self.running.items() if end <= self.now]
        return [Done(tag, self.running.pop(tag)[1]) for tag in ended]

    def cancel(self, tag):
        del self.running[tag]

    def close(self):
        self.running.clear()

    def preparing(self, rows):
        return PREPARING * rows / 10_000 / self.speed

    def fit(self, candidate, fold, seconds, rows, fewest):
        """Faster learning costs a little accuracy, and stopping early costs more."""
        problem, kind = self.problem, candidate.model.partition("_")[0]
        (train, scored), (cost, error) = problem.folds[fold], MODELS[kind]
        rate = candidate.params.get("learning_rate", 0)
        pace = rate / USUAL_RATE if kind in ("lightgbm", "catboost") else 1
        if kind in ("lightgbm", "catboost"):
            cost *= max(len(problem.classes) / 2, 1)
        need, iterations = cost * len(train) / 10_000 / self.speed / pace**0.8, ITERATIONS / pace
        share = min(FITTING_SHARE * seconds / need, 1)
        share = max(share, min(fewest / iterations, OVERTIME * seconds / need, 1), 1 / iterations)
        error *= pace**0.03 * (len(problem.X) / 10_000) ** -0.05
        stages = {0: self.predicted(kind, scored, error / share**0.05)}
        if is_iterative := bool(models()[candidate.model].iterations):
            stages = {
                math.ceil(part * iterations): self.predicted(kind, scored, error / part**0.1)
                for part in (share / 2, share)
            }
        return FoldFit(
            predictions=stages,
            on_training={},
            y_training=np.zeros(0),
            w_training=None,
            rows=len(train) if is_iterative else math.ceil(share * len(train)),
            shrunk=share < 1 and not is_iterative,
            seconds=share * need,
            preparing=self.preparing(len(train)),
            fitting=share * need,
            latency_ms=1.0,
            row_seconds=0.0,
            cut_short=share < 1 and is_iterative,
            packed=b"",
        )

    def predicted(self, kind, rows, error):
        """Models of a kind make the same mistakes, so only a blend of kinds gains."""
        y, classes = self.problem.y[rows], len(self.problem.classes)
        shape = (len(y), classes) if classes else len(y)
        common, own = (
            np.random.default_rng([zlib.crc32(seed.encode()), rows[0]]).normal(size=shape)
            for seed in ("all", kind)
        )
        noise = error * (0.9 * common + 0.4 * own)
        if not classes:
            return y + noise
        odds = np.exp(2 * (np.eye(classes)[y] + noise))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Simulated:
    run: Run
    seconds: float  # with the final fits
    submitted: list
    said: list[str]


def simulate(context, speed, cores):
    """The race of `workbench run`, which keeps time for two final fits."""
    machine, problem, prepared = Machine(speed, cores), context.problem, FoldData.prepared

    def pool(data, scheduler):
        machine.problem = data.problem
        return machine

    def timed(data, fold, candidate):
        ready = prepared(data, fold, candidate)
        return replace(ready, seconds=machine.preparing(len(ready.y)))

    said = []
    context.report = lambda share, message, partial: said.append(message)
    budget = Budget(context.recipe.models.budget, (len(problem.X), len(problem.X_all)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORKBENCH_THREADS", str(cores))
        patch.setenv("WORKBENCH_MEMORY", "1000GB")
        patch.setattr(time, "monotonic", lambda: machine.now)
        patch.setattr(FoldData, "pool", pool)
        patch.setattr(FoldData, "prepared", timed)
        patch.setattr("workbench.models.portfolio._first_combination", lambda _: ((), 0, False))
        patch.setattr("workbench.models.race.PUBLISH_EVERY", math.inf)
        patch.setattr(FoldFit, "model", lambda *_: None)  # there is no fold model to keep
        for name in ("assemble", "save_model"):
            patch.setattr(f"workbench.models.race.{name}", lambda *_: None)
        run = load_run(context.home, race(context, budget).run)
    members = [entry for entry, _, _ in members_of(run, run.recommended)]
    final = elapsed(budget.final_fits(members, problem.sample(run.rows_used)), cores)
    return Simulated(run, machine.now + final, machine.submitted, said)
