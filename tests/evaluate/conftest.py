"""Runs on generated tables whose laws are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from workbench.models.replay import Replay
from workbench.models.run import Run
from workbench.problem.context import Context

TREES = {"models.params": {"lightgbm": {"iterations": 80, "learning_rate": 0.15}}}


@dataclass
class Raced:
    context: Context
    run: Run

    def ask(self, analysis, model="linear", changes=None, **arguments):
        context = self.context.with_recipe(self.context.recipe.edit(changes or {}))
        named = {"model": model} if model else {}
        return context.result(analysis, run=self.run.id, **named, **arguments)

    @property
    def replay(self):
        return Replay.open(self.context, self.run.id)


@pytest.fixture(scope="session")
def race(make_run):
    return lambda table, changes: Raced(*make_run(table, TREES | changes))


@pytest.fixture(scope="session")
def numbers(race):
    """y = 3a − 2b + 4 in the north, with noise that is five times as wide in the east."""
    rng, rows = np.random.default_rng(0), 900
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(4), columns=["a", "b", "noise"])
    frame["b"] *= 0.5
    frame["region"] = rng.choice(["north", "south", "east"], rows)
    spread = np.where(frame.region == "east", 1.5, 0.3)
    law = 3 * frame.a - 2 * frame.b + 4 * (frame.region == "north")
    return race(frame.assign(y=law + spread * rng.normal(size=rows)), {"goal.target": "y"})


@pytest.fixture(scope="session")
def two_classes(race):
    rng, rows = np.random.default_rng(1), 1000
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(4), columns=["a", "b", "noise"])
    frame["value"] = rng.integers(20, 300, rows)
    probability = 1 / (1 + np.exp(1 - 2 * frame.a + frame.b))
    frame["left"] = np.where(rng.random(rows) < probability, "yes", "no")
    return race(frame, {"goal.target": "left"})


@pytest.fixture(scope="session")
def three_classes(race):
    return race("penguins", {"goal.target": "species", "models.names": ["linear"]})
