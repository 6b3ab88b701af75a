import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.base.splits import Scheme, make_folds, set_aside
from workbench.models.fold_map import fold_map

shapes = given(st.integers(30, 200), st.integers(2, 7), st.integers(0, 99))


def table(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"g": rng.integers(0, 12, rows), "t": rng.integers(0, 15, rows)})
    return frame, rng.choice(3, rows, p=[0.7, 0.25, 0.05])


@shapes
def test_stratified_folds_score_each_row_once_with_classes_in_proportion(rows, folds, seed):
    frame, y = table(rows, seed)
    found = make_folds(frame, y, Scheme(stratify=True, seed=seed), folds)
    assert sorted(np.concatenate([scored for _, scored in found])) == list(range(rows))
    assert all(len(set(train) | set(scored)) == len(train) + len(scored) for train, scored in found)
    counts = np.array([np.bincount(y[scored], minlength=3) for _, scored in found])
    assert np.ptp(counts, axis=0).max() <= 1


@shapes
def test_no_group_is_on_both_sides(rows, folds, seed):
    frame, y = table(rows, seed)
    scheme = Scheme(group="g", seed=seed)
    for train, scored in [*make_folds(frame, y, scheme, folds), set_aside(frame, y, scheme, 0.2)]:
        assert len(scored) and not set(frame.g[train]) & set(frame.g[scored])


@shapes
def test_time_trains_only_on_periods_before_the_gap(rows, folds, seed):
    frame, y = table(rows, seed)
    scheme = Scheme(time="t", group="g", gap=seed % 3)
    for train, scored in [*make_folds(frame, y, scheme, folds), set_aside(frame, y, scheme, 0.2)]:
        assert frame.t[train].max() + scheme.gap < frame.t[scored].min()


def test_the_holdout_keeps_its_rows_when_the_steps_change(make_context):
    plain = make_context("churn", {"goal.target": "churn"}).problem
    step = {"op": "filter_rows", "where": "months > 10"}
    fewer = make_context("churn", {"goal.target": "churn", "steps": [step]}).problem
    assert len(plain.X_holdout) == 240
    assert set(fewer.X_holdout.index) == set(plain.X_holdout.query("months > 10").index)


def test_a_single_split_has_the_chosen_share(make_context):
    problem = make_context("houses", {"goal.target": "price", "validation.split": 0.3}).problem
    ((train, scored),) = problem.folds
    assert len(scored) / (len(train) + len(scored)) == pytest.approx(0.3, abs=0.01)


def test_the_map_of_time_folds_runs_from_training_to_scoring_to_the_holdout(make_context):
    found = fold_map(make_context("houses", {"goal.target": "price", "goal.time": "built"}).problem)
    assert list(dict.fromkeys(found.roles[0])) == ["train", "score", "unused", "holdout"]
    assert found.roles[0].count("holdout") / len(found.roles[0]) == pytest.approx(0.2, abs=0.02)
