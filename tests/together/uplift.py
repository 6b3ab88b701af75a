"""Any draw with a target, as an experiment: its table gains an offer that moves it."""

from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from tests.together import properties, trial
from tests.together.draws import Draw, draw
from tests.together.world import World
from workbench.base.task_type import TaskType
from workbench.estimators.models.catalog import models
from workbench.tasks.uplift.learners import LEARNERS

ARMS = ("no offer", "10% off", 'Zoë\'s "call"')
PULL = 1.5  # on the signal, of the first offer on the left side, and of the second on the right
ANSWERS = "^(prediction|action|gain|effect_|out_of_domain)"


@dataclass(frozen=True)
class TreatedDraw(Draw):
    def settings(self):
        kinds = np.roll(list(LEARNERS), self.seed)
        learners = [f"{kind}_{name}" for kind, name in zip(kinds, self.models, strict=False)]
        return super().settings() | {
            "goal.task": TaskType.UPLIFT.value,
            "goal.treatment": "offer",
            "goal.assigned": "random" if self.seed % 2 else "observed",
            "goal.unavailable": [] if self.seed % 2 else ["clicks"],
            "goal.cost": 0.01,
            "models.names": ["dr_linear", *learners],
        }


class TreatedWorld(World):
    def _rows(self, count, stream, fresh):
        rng = np.random.default_rng([self.draw.seed, stream, 1])
        self.arms = rng.integers(2 + self.draw.seed % 3 // 2, size=count)
        self.side = rng.choice(["left", "right"], count)
        table = super()._rows(count, stream, fresh).assign(side=self.side)
        clicks = rng.poisson(1 + 2 * (self.arms > 0))
        return table.assign(offer=np.take(ARMS, self.arms), clicks=clicks)

    def _target(self, signal, years, rng):
        helped = self.arms == np.where(self.side == "left", 1, 2)
        return super()._target(signal + PULL * helped, years, rng)


def treated_draw(seed):
    drawn = draw(seed)
    regressors = [name for name in drawn.models if name in models()]
    regressors = [name for name in regressors if TaskType.REGRESSION in models()[name].tasks]
    return replace(
        TreatedDraw(**vars(drawn)),
        target=drawn.target if drawn.target in ("amount", "count", "yes or no") else "amount",
        models=tuple(regressors[:2]),
        metric=None,
        exposure=False,
        forced=False,
    )


def read_answers(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""]).filter(regex=ANSWERS)


def hold_with_a_treatment(seed, postgres):
    """As `properties.hold`, for the properties that an effect has."""
    with patch.multiple(trial, World=TreatedWorld, read_answers=read_answers):
        tried = trial.Trial(treated_draw(seed), postgres)
        Path("exports").mkdir()
        try:
            tried.run()
        except trial.RefusedError as refused:
            return [f"uplift refused: {refused}"]
        properties.nothing_failed_in_the_race_or_the_checks(tried)
        assert not {"offer", "clicks"} & set(tried.model.columns)
        for way in ("python", "server", "folder"):
            properties.assert_same(getattr(tried, f"by_{way}")(), tried.answers, way)
        properties.layout_changes_nothing(tried)
        properties.nothing_is_leaked(tried)
        trial.command("run", "project", "--refit")
        properties.assert_same(tried.by_command("new.csv"), tried.answers, "refitted")
        return ["uplift agreed", *effects_are_the_true_ones(tried)]


def effects_are_the_true_ones(tried):
    """The first offer helps on the left, and does nothing on the right."""
    if tried.model.name == "baseline":
        return ["uplift shipped the constant"]
    answers = tried.model.predict(tried.fresh.drop(columns="y"))
    effects = answers.get(f"effect_{ARMS[1]}", answers["prediction"])
    means = effects.groupby(tried.fresh["side"]).mean()
    assert means["left"] > abs(means["right"]), means
    return ["uplift found whom it helps"]
