"""A very rare class, on every row."""

import numpy as np
import pandas as pd
import pytest

from workbench.estimators.blend import response
from workbench.models.candidates import candidate_for
from workbench.models.fitting import FoldData, fit_candidate


@pytest.mark.parametrize("intercept", [-5, -7.5])
def test_the_linear_model_predicts_the_rate_that_it_saw(make_context, intercept):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40_000, 3)).round(2), columns=list("abc"))
    frame["y"] = rng.random(len(frame)) < 1 / (1 + np.exp(-intercept - frame.a))
    problem = make_context(frame, {"goal.target": "y", "validation.holdout": 0}).problem
    data = FoldData(problem, problem.X, problem.y, [(np.arange(len(frame)), np.arange(0))])
    fitted = fit_candidate(data, candidate_for(problem, "linear"), 0)
    assert response(fitted, problem.X)[:, 1].mean() == pytest.approx(problem.y.mean(), rel=0.01)
