"""Nothing learns from rows that it is scored on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from workbench.features.ablation import cross_validate
from workbench.features.preview import PREVIEWS
from workbench.features.rank import RANKING
from workbench.features.suggest import SUGGESTIONS
from workbench.models.replay import Replay
from workbench.problem.problem import Rows

LEARNING = [
    {"op": "impute", "method": "model"},
    {"op": "scale"},
    {"op": "target_encode"},
    {"op": "tree_leaves", "trees": 10},
    {"op": "select"},
]


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 8)).round(3)).add_prefix("x")
    frame["x7"] = frame.x7.mask(rng.random(rows) < 0.2)
    return frame.assign(shop=[f"s{k}" for k in rng.integers(rows // 4, size=rows)]), rng


def test_scrambling_the_holdouts_labels_leaves_the_evaluated_model_unchanged(
    make_run, make_context
):
    frame, rng = table(300)
    frame["y"] = (frame.x0 * frame.x1 + frame.x2 + rng.normal(size=300) / 4).round(3)
    keys = {"goal.target": "y", "steps": LEARNING, "data.kinds": {"shop": "categorical"}}
    holdout = make_context(frame, keys).problem.X_holdout
    scrambled = frame.copy()
    scrambled.loc[holdout.index, "y"] = rng.permutation(frame.y[holdout.index]) * 100

    def everything(rows):
        context, run = make_run(rows, keys)
        predicted = Replay.open(context, run.id).evaluated(run.best).predict(holdout)
        views = [
            view.compute(context).model_dump_json() for view in (RANKING, SUGGESTIONS, PREVIEWS)
        ]
        return predicted.tolist(), [entry.score for entry in run.done], views

    assert everything(scrambled) == everything(frame)


@pytest.mark.parametrize("steps", [LEARNING[2:], LEARNING[2:4]], ids=["selected", "unselected"])
def test_random_labels_score_near_a_coin(make_context, steps):
    frame, rng = table(1000)
    keys = {"goal.target": "y", "goal.metric": "roc_auc", "steps": steps, "validation.holdout": 0}
    keys["data.kinds"] = {"shop": "categorical"}
    problem = make_context(frame.assign(y=rng.integers(2, size=1000)), keys).problem
    assert np.mean(cross_validate(problem).scores, axis=1) == pytest.approx([0.5, 0.5], abs=0.05)

    # The same models do find a signal, and so would find a leak.
    leaky = replace(
        problem, training=Rows(problem.X.assign(x0=problem.y * 1.0)), folds=problem.folds[:1]
    )
    assert np.min(cross_validate(leaky).scores) > 0.99
