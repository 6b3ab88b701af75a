"""The sentences that Evaluate and the report open on."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tests.orders_log import ASKED, orders_log
from workbench.base.findings import Finding
from workbench.base.text import percent, score
from workbench.evaluate.permutation_importance import PERMUTATION
from workbench.evaluate.run_rows import scored_rows_of
from workbench.evaluate.scores import SCORES
from workbench.evaluate.slices import SLICES
from workbench.export.report.summary import GAIN, Summary


def table(rows=400):
    """Generated: `x` makes every target, and `amount` is noisier in the north."""
    rng = np.random.default_rng(0)
    x, north = rng.normal(size=rows), rng.random(rows) < 0.3
    return pd.DataFrame(
        {
            "x": x,
            "side": np.where(north, "north", "south"),
            "w": np.where(x > 0, 9.0, 1.0),
            "amount": 5 * x + rng.normal(size=rows) * np.where(north, 4, 1),
            "sold": np.where(x + rng.normal(size=rows) > 0.5, "yes", "no"),
            "kind": np.take(list("abcd"), np.digitize(x + rng.normal(size=rows) / 3, [-1, 0, 1])),
            "luck": rng.choice(["yes", "no"], rows),
        }
    )


@pytest.fixture
def summarise(make_run):
    def summary(frame, changes, findings=None):
        context, run = make_run(frame, {"models.names": ["linear"]} | changes)
        which = {"run": run.id, "model": "linear"}
        found = Summary(
            context.recipe.goal,
            run.classes,
            "folds",
            context.result(SCORES, **which),
            context.result(GAIN, **which),
            context.result(PERMUTATION, **which),
            context.result(SLICES, **which).slices,
            findings,
        )
        return found, scored_rows_of(context, **which), run

    return summary


def test_a_weighted_regression_is_told_in_its_own_units(summarise):
    changes = {"goal.target": "amount", "goal.weight": "w"}
    found, rows, run = summarise(table()[["x", "side", "w", "amount"]], changes)
    error = metrics.mean_absolute_error(rows.y, rows.predicted, sample_weight=rows.weights)
    assert found.how_good == (
        "On 320 unseen rows (out of fold), weighted by `w`, its predictions of `amount` were off "
        f"by {score(error)} on average."
    )
    ours, theirs = run.entry("linear"), run.entry("baseline")
    assert found.against_what == (
        f"Its RMSE is {score(ours.score)} ({ours.estimate.span}): clearly better than one answer "
        f"for every row ({score(theirs.score)})."
    )
    assert found.rests_on == "It rests most on `x`."
    assert found.weakest.startswith("It is weakest where side = north")


@pytest.mark.parametrize("threshold", [0.2, 1.0])
def test_two_classes_follow_the_threshold(summarise, threshold):
    changes = {"goal.target": "sold", "goal.threshold": threshold, "goal.metric": "accuracy"}
    found, rows, _ = summarise(table()[["x", "sold"]], changes)
    picked = rows.predicted[:, 1] >= threshold
    if picked.any():
        recall, precision = (
            percent(each(rows.y, picked))
            for each in (metrics.recall_score, metrics.precision_score)
        )
        assert (
            f"found {recall} of the rows where `sold` is `yes`, and {precision}" in found.how_good
        )
    else:
        assert "found none of the rows where `sold` is `yes`" in found.how_good
        assert "not clearly better" in found.against_what


def test_many_classes_have_their_accuracy(summarise):
    found, rows, _ = summarise(table()[["x", "kind"]], {"goal.target": "kind"})
    right = metrics.accuracy_score(rows.y, rows.predicted.argmax(axis=1))
    assert f"got `kind` right {percent(right)} of the time" in found.how_good


def test_a_model_with_no_skill_claims_nothing(summarise):
    found, _, _ = summarise(table()[["x", "side", "w", "luck"]], {"goal.target": "luck"})
    assert "not clearly better" in found.against_what
    assert "rests most" not in found.rests_on and "weakest" not in found.weakest


def test_with_an_exposure_the_baseline_is_a_rate(summarise, policies):
    changes = {"goal.target": "claims", "goal.exposure": "years", "goal.metric": "poisson"}
    found, _, run = summarise(policies("claims").head(1500), changes)
    assert f"one rate for every row ({score(run.entry('baseline').score)})" in found.against_what
    assert "off by" not in found.how_good


def test_a_log_is_set_against_its_last_window(summarise, tmp_path):
    orders_log().to_csv(path := tmp_path / "orders.csv", index=False)
    changes = ASKED | {"goal.outcome": "none", "models.names": ["linear", "last_window"]}
    found, _, run = summarise(path, changes)
    assert "rows with no event in the next 60 days" in found.how_good
    assert (
        f"repeating the last window ({score(run.entry('last_window').score)})" in found.against_what
    )


def test_a_leak_is_the_last_word(summarise):
    leak = Finding(
        check="target-leak", severity="warning", stage="data", columns=["x"], message="", why=""
    )
    found, _, _ = summarise(table()[["x", "sold"]], {"goal.target": "sold"}, [leak])
    assert found.sentences()[-1] == "Do not rely on this yet: `x` may leak the target."
