"""The booster, the probes and the shuffling that checks, rankings and steps share."""

import numpy as np
import pandas as pd
import pytest

from workbench.base.task_type import TaskType
from workbench.estimators.boosting import centred_ranks
from workbench.estimators.permutation import loss_rises, twin_groups
from workbench.estimators.quick_booster import QuickBooster


def test_probes_follow_the_columns_and_copies_keep_their_values_and_kind():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": np.arange(200.0), "kind": pd.Categorical(["a", "b"] * 100)})
    plain = QuickBooster.of(X, X["x"].to_numpy(), TaskType.REGRESSION)
    probed = plain.with_probes(rng, noise=1, copied=[1, 0])
    assert probed.categorical.tolist() == [False, True, True, False, False]
    assert (probed.matrix[:, :2] == plain.matrix).all()
    assert sorted(probed.matrix[:, 3]) == X["x"].tolist() != probed.matrix[:, 3].tolist()
    assert probed.fit(10).feature_importance("gain").argmax() == 0


def test_a_table_of_only_text_is_no_better_than_the_baseline():
    X = pd.DataFrame({"note": pd.array([f"note {k}" for k in range(300)], "str")})
    booster = QuickBooster.for_check(X, np.arange(300) % 2, TaskType.CLASSIFICATION)
    assert booster.losses_of(booster.out_of_fold()).mean() == pytest.approx(1, abs=0.02)


def test_shuffling_raises_the_squared_error_by_twice_the_variance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5_000, 2))
    used, unused = loss_rises(lambda rows: rows[:, 0], X, X[:, 0], [[0], [1]], rng)
    assert used.mean() == pytest.approx(2, rel=0.05)
    assert not unused.any()


def test_twins_are_grouped_whatever_their_sign_or_scale():
    a, b = np.random.default_rng(0).normal(size=(2, 300))
    columns = np.column_stack([a, b, -np.exp(a), np.zeros(300)])
    assert twin_groups(centred_ranks(columns)) == [[0, 2], [1], [3]]
