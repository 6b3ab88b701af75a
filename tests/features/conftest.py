import numpy as np
import pandas as pd
import pytest

from workbench.base.splits import Scheme
from workbench.base.step_catalog import steps_from
from workbench.base.step_context import StepContext
from workbench.base.task_type import TaskType
from workbench.estimators.steps.pipeline import build_steps
from workbench.estimators.steps.population import before_split


@pytest.fixture(scope="session")
def law():
    """y = x1·x2 + x3² + x1 on standard normal inputs, with some columns of noise."""

    def make(rows, noise=0):
        names = ["x1", "x2", "x3", *(f"n{k}" for k in range(noise))]
        frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, len(names))).round(3))
        frame.columns = names
        return frame.assign(y=frame.x1 * frame.x2 + frame.x3**2 + frame.x1)

    return make


@pytest.fixture
def apply():
    """`apply(frame, *steps)`: the training rows as a model gets them. The target is `y`."""

    def run(frame, *steps, task=TaskType.REGRESSION, **scheme):
        target = "y" if "y" in frame else None
        context, steps = StepContext(target, task, Scheme(**scheme)), steps_from(steps)
        rows = before_split(frame, steps, context).frame
        run.features = build_steps(steps, context)
        X, y = (rows.drop(columns="y"), rows["y"].to_numpy()) if target else (rows, None)
        return run.features.visible(run.features.fit_rows(X, y)[0])

    return run
