import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from workbench.base.errors import WorkbenchError
from workbench.base.step_catalog import steps_from
from workbench.features import ablation
from workbench.features.ablation import IMPUTATION_ABLATION, STEP_ABLATION, without_imputation
from workbench.features.preview import PREVIEWS

SQUARE = {"op": "transform", "columns": "x3", "method": "square"}
KEYS = {"goal.target": "y", "goal.metric": "rmse"}


def test_a_difference_is_paired_over_the_folds_with_the_nadeau_bengio_interval(make_context, law):
    context = make_context(law(400), KEYS | {"steps": [SQUARE]})
    without, with_step = (
        each.outcomes[0] for each in STEP_ABLATION.compute(context, index=0).variants
    )

    X, y, folds = context.problem.X, context.problem.y, context.problem.folds
    model, scoring = make_pipeline(StandardScaler(), Ridge()), "neg_root_mean_squared_error"
    before, after = (
        -cross_val_score(model, each, y, cv=folds, scoring=scoring)
        for each in (X, X.assign(s=X.x3**2))
    )
    margin = stats.t.ppf(0.975, 4) * np.std(after - before, ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert (without.score, with_step.score) == pytest.approx((before.mean(), after.mean()))
    assert with_step.high - with_step.change == pytest.approx(margin)
    assert with_step.verdict == "better"


def test_a_version_that_was_scored_before_is_not_fitted_again(make_context, law, monkeypatch):
    context = make_context(law(200), KEYS | {"steps": [SQUARE, {"op": "scale"}]})
    fitted, real = [], ablation.cross_validate
    monkeypatch.setattr(
        ablation, "cross_validate", lambda problem: fitted.append(1) or real(problem)
    )
    STEP_ABLATION.compute(context, index=0)
    assert STEP_ABLATION.compute(context, index=1).variants[1].outcomes[0].verdict == "same"
    assert len(fitted) == 3


def test_a_step_that_later_ones_need_is_tested_without_them(make_context, law):
    steps = [SQUARE, {"op": "scale", "columns": "x3^2"}]
    found = STEP_ABLATION.compute(make_context(law(300), KEYS | {"steps": steps}), index=0)
    assert "left out of both" in found.notes[0]
    assert [len(each.steps) for each in found.variants] == [0, 1]


def test_copies_of_scored_rows_do_not_make_dropping_duplicates_look_harmful(make_context):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 3)), columns=["a", "b", "y"])
    context = make_context(pd.concat([frame] * 5), KEYS | {"steps": [{"op": "drop_duplicates"}]})
    without, _ = STEP_ABLATION.compute(context, index=0).variants
    assert without.outcomes[1].score > 0.95 * frame.y.std()


def test_a_filter_that_changes_the_classes_cannot_be_compared(make_context):
    frame = pd.DataFrame({"x": np.arange(90) % 7, "y": list("abc") * 30})
    steps = [{"op": "filter_rows", "where": "y != 'c'"}]
    with pytest.raises(WorkbenchError, match="changes the classes"):
        STEP_ABLATION.compute(make_context(frame, {"goal.target": "y", "steps": steps}), index=0)


def test_of_all_imputations_the_neighbour_wins_on_a_slow_wave(make_context):
    rng = np.random.default_rng(0)
    wave = np.sin(np.arange(300) / 10)
    frame = pd.DataFrame({"x": np.where(rng.random(300) < 0.3, np.nan, wave), "y": wave})
    found = IMPUTATION_ABLATION.compute(
        make_context(frame, KEYS | {"steps": [{"op": "impute", "columns": "x"}]}), column="x"
    )
    linear = {each.label: each.outcomes[0] for each in found.variants}
    assert len(linear) == 10 and found.variants[0].steps == []
    assert {label for label in linear if linear[label].verdict == "better"} == {"previous", "next"}


def test_a_new_fill_takes_the_old_ones_place_after_whatever_empties_cells():
    codes, scale = {"op": "as_missing", "values": [0]}, {"op": "scale"}
    rest, at = without_imputation(
        steps_from([codes, scale, {"op": "impute", "columns": ["a", "b"]}]), "a"
    )
    assert (rest, at) == (steps_from([codes, scale, {"op": "impute", "columns": "b"}]), 1)


def test_previews_count_rows_and_columns_and_stop_at_the_step_that_cannot_run(make_context):
    frame = pd.DataFrame({"a": [1, 2, 3, np.nan, 9] * 20, "c": list("xy") * 50, "y": range(100)})
    steps = [
        {"op": "filter_rows", "where": "a != 9"},
        {"op": "impute", "columns": "a", "value": 10},
        {"op": "one_hot"},
        {"op": "ordinal", "columns": "c"},
        {"op": "scale"},
    ]
    keys = {"goal.target": "y", "validation.holdout": 0, "steps": steps}
    previews = PREVIEWS.compute(make_context(frame, keys))
    filtered, filled, coded, failed = previews.steps
    assert (filtered.rows, filled.rows, coded.columns) == ((100, 80), (80, 80), (2, 3))
    assert filled.changes[0].before.line == "mean 2, SD 0.816, 20 empty"
    assert filled.changes[0].after.figure.values == [20, 20, 20, 20]
    assert coded.changes[0].after.figure.values == [50, 50]
    assert failed.error == "`c` is gone: step 3 removed it."
    assert [each.name for each in previews.columns_before(3, [])] == ["a", "c=x", "c=y"]


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ({"op": "filter_rows", "where": "nope > 1"}, "no column `nope`"),
        ({"op": "filter_rows", "where": "x1 > 2.2"}, "a model needs at least"),
        ({"op": "drop_columns", "columns": ["x1", "x2", "x3", "x3^2"]}, "leaves no column"),
    ],
)
def test_a_step_that_spoils_the_problem_is_the_one_that_is_blamed(make_context, law, step, reason):
    steps = [SQUARE, step, {"op": "scale"}]
    ran, failed = PREVIEWS.compute(make_context(law(100), KEYS | {"steps": steps})).steps
    assert ran.added == ["x3^2"] and reason in failed.error
