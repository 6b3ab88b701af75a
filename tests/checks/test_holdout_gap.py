import numpy as np
import pandas as pd
import pytest
from scipy import stats

from workbench.base.uncertainty import Estimate
from workbench.checks.due_checks import inspect
from workbench.checks.holdout_gap import are_far_apart
from workbench.estimators.blend import BlendRegressor
from workbench.evaluate import holdout_ledger
from workbench.evaluate.scores import HOLDOUT

LINEAR = {"goal.target": "y", "models.names": ["linear"]}


def table(rows=800):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, size=(rows, 2)), columns=list("ab"))
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows) // 4, "D")
    return frame.assign(y=5 * frame.a + frame.b + rng.normal(size=rows))


def gaps(context, run):
    context.result(HOLDOUT, run=run.id, model="linear")
    found = inspect(context, run)
    assert "holdout-gap" in found.checked and not found.failed
    return [each for each in found.findings if each.check == "holdout-gap"]


def test_it_waits_for_the_holdout_to_be_revealed_and_spares_a_sound_model(make_run):
    context, run = make_run(table(), LINEAR)
    assert "holdout-gap" not in inspect(context, run).checked
    assert holdout_ledger.models_scored(context.project) == 0
    assert gaps(context, run) == []


def test_a_final_model_that_is_not_the_one_that_raced_is_an_error(make_run, monkeypatch):
    context, run = make_run(table().drop(columns="day"), LINEAR)
    monkeypatch.setattr(BlendRegressor, "mix", lambda self, each, X: each[0][::-1])
    (finding,) = gaps(context, run)
    assert finding.severity == "error" and "final fit" in finding.why
    assert finding.evidence["holdout"] > 3 * finding.evidence["validation"]


def test_run_reports_a_change_in_the_last_periods(cli):
    rows = table()
    rows.loc[640:, "y"] -= 10 * rows.a
    rows.to_csv("t.csv", index=False)
    flags = ["--target", "y", "--time", "day", "--models", "linear", "--out", "p", "--json"]
    (finding,) = [f for f in cli("run", "t.csv", *flags).json["findings"] if "gap" in f["check"]]
    assert finding["severity"] == "error" and "Not tested: drift along `day`" in finding["why"]
    assert cli("check", "p", "--fail-on", "error").exit_code == 1


def drifted(rows):
    """With harmless new values in a third of the holdout."""
    rows.loc[640:, "y"] -= 10 * rows.a
    rows.loc[640::3, ["b", "y"]] += 1.5


def drifted_beyond_the_range(rows):
    rows.loc[640:, "y"] -= 10 * rows.a
    rows.loc[640:, ["b", "y"]] += 2.5


def levelled_off(rows):
    rows.loc[640::3, "a"] += 3


@pytest.mark.parametrize(
    ("change", "message", "untested"),
    [
        (drifted, "not mainly from extreme values or extrapolation.", "drift"),
        (drifted_beyond_the_range, "not mainly from extreme values.", "extrapolation; drift"),
        (levelled_off, "rows beyond the training range, chiefly of `a`.", "drift"),
    ],
)
def test_a_cause_is_named_only_if_the_gap_goes_without_its_rows(
    make_run, change, message, untested
):
    change(rows := table())
    (finding,) = gaps(*make_run(rows, LINEAR | {"goal.time": "day"}))
    assert message in finding.message and f"Not tested: {untested}" in finding.why


def test_a_few_mistyped_targets_are_named_as_extreme_values(make_run):
    rows = table(15_000)
    rows.loc[12_000::100, "y"] += 100
    (finding,) = gaps(*make_run(rows, LINEAR | {"goal.time": "day"}))
    assert "is from extreme values: it goes without 30 rows." in finding.message


@pytest.mark.parametrize(("errors", "far"), [(3.5, False), (4.2, True), (-4.2, True)])
def test_far_is_about_four_standard_errors_of_the_difference(errors, far):
    def around(value, error):
        low, high = stats.norm.interval(0.95, value, error)
        return Estimate(value=value, low=low, high=high)

    assert are_far_apart(around(100, 3), around(100 + 5 * errors, 4)) == far
    assert not are_far_apart(Estimate(value=100), around(100 + 5 * errors, 4))
