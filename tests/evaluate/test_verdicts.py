"""Intervals and verdicts of whole runs, on tables that invite false ones. All are generated."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from benchmarks.calibration_tables import LAWS, NOISE, Layout
from workbench.base.recipe import Goal
from workbench.checks.catalog import checks
from workbench.checks.context import CheckContext
from workbench.deploy.monitor.drift import DRIFT
from workbench.deploy.save_model import ship
from workbench.evaluate.coefficients import COEFFICIENTS
from workbench.evaluate.regression import FIT
from workbench.evaluate.scores import HOLDOUT, SCORES
from workbench.models.replay import Replay

LINEAR = {"goal.target": "y", "models.names": ["linear"], "validation.folds": 5}
BY_SITE, BY_DAY = LINEAR | {"goal.group": "site"}, LINEAR | {"goal.time": "day"}


def table(layout, rows, seed=0, law="Gaussian"):
    """No model's RMSE on a Gaussian target can be under `NOISE`."""
    frame, draws = layout.draw(np.random.default_rng(seed), rows)
    return frame.assign(y=LAWS[law].target(draws))


def findings(check, raced):
    return list(checks()[check].find(CheckContext.of_run(raced.context, raced.replay)))


def holds(found, truth):
    return found.low <= truth <= found.high


def width_by_rows(errors):
    """Of the RMSE's 95% interval, if rows were independent."""
    return 1.96 * np.std(errors**2) / np.linalg.norm(errors)


def true_rmse(raced, day=0):
    new = table(Layout(), 20_000, 99).assign(site=0, day=day)
    return np.sqrt(np.mean((new.y - raced.replay.evaluated("linear").predict(new)) ** 2))


def test_three_holdout_sites_give_no_verdict_and_say_why(make_context, cli):
    context = make_context(table(Layout(groups=15), 600), BY_SITE | {"goal.success": 5})
    found = cli("run", context.project.folder, "--json").json
    assert found["holdout"]["rmse"] < 2 and found["goal"] == "inconclusive"
    assert found["holdout_no_interval"]["rmse"] == "only 3 groups of `site`, and it takes 5"


def test_lucky_sites_meet_an_easy_goal_but_not_one_out_of_reach(race):
    found = race(table(Layout(groups=50), 600, seed=4), BY_SITE).ask(HOLDOUT)
    assert found.scores["rmse"].value < 0.9 * NOISE
    assert found.verdict(Goal(success=0.999 * NOISE)) == "inconclusive"
    assert found.verdict(Goal(success=1.5 * NOISE)) == "met"


def test_errors_that_follow_each_other_widen_the_interval_or_leave_none(race):
    tied, slow = (race(table(Layout(correlation=each), 400, 1), BY_DAY) for each in (0.7, 0.97))
    wide, none = (each.ask(HOLDOUT).scores["rmse"] for each in (tied, slow))
    problem = tied.replay.problem
    errors = problem.y_holdout - tied.replay.evaluated("linear").predict(problem.X_holdout)
    assert holds(wide, true_rmse(tied, day=360))
    assert wide.high - wide.low > 1.7 * width_by_rows(errors)  # 1.7 is AR(1)'s, for squares
    assert not none.has_interval and "drift too slowly along `day`" in none.why


def test_the_interval_of_one_split_counts_groups_and_not_rows(race):
    raced = race(table(Layout(groups=60), 3000), BY_SITE | {"validation.split": 0.25})
    found, problem = raced.run.entry("linear").estimate, raced.replay.problem
    errors = (problem.y - raced.replay.out_of_fold("linear"))[problem.scored]
    assert len(problem.folds) == 1 and holds(found, true_rmse(raced))
    assert found.high - found.low > 3 * width_by_rows(errors)


def test_one_huge_group_is_warned_of_and_leaves_no_interval(race):
    sites = np.r_[np.zeros(950, int), 1 + np.arange(50) // 5]
    raced = race(table(Layout(), 1000, law="class of 40%").assign(site=sites), BY_SITE)
    (finding,) = findings("uneven-holdout", raced)
    assert finding.severity == "warning" and "10 rows of 1,000" in finding.message
    assert "950 rows" in finding.message
    assert raced.ask(HOLDOUT).scores["roc_auc"].why == "only 10 rows, and it takes 20"
    assert "96% of the rows" in raced.run.entry("linear").no_interval


def test_about_one_in_twenty_coefficients_of_noise_excludes_zero(race):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 121))).add_prefix("x")
    (equation,) = race(noise.rename(columns={"x0": "y"}), LINEAR).ask(COEFFICIENTS).equations
    assert len(equation.terms) == 120
    assert 1 <= sum(abs(each.standardised) > each.margin for each in equation.terms) <= 12


def test_coefficients_that_rest_on_a_few_rows_have_no_interval(race):
    found = race(table(Layout(), 200, law="class of 3%"), LINEAR).ask(COEFFICIENTS)
    assert "rows with a rare value, and it takes 10" in found.no_interval
    assert np.isnan([each.margin for each in found.equations[0].terms]).all()


def test_average_precision_is_pooled_over_the_folds(race):
    changes = {"goal.metric": "average_precision", "validation.holdout": 0}
    raced = race(table(Layout(), 400, law="class of 3%"), LINEAR | changes)
    entry, proba = raced.run.entry("linear"), raced.replay.out_of_fold("linear")[:, 1]
    assert entry.score == pytest.approx(average_precision_score(raced.replay.problem.y, proba))
    assert entry.score == raced.ask(SCORES).scores["average_precision"].value
    assert entry.score < np.mean(entry.fold_scores)


def test_evaluate_and_drift_give_one_out_of_fold_figure(race):
    rows = table(Layout(correlation=0.7), 600, law="class of 40%")
    raced = race(rows[:500], BY_DAY)
    ship(raced.context, raced.run.id, "linear")
    rows[500:].to_csv("new.csv", index=False)
    expected = DRIFT.compute(raced.context, file="new.csv").expected
    assert expected == pytest.approx({k: v.value for k, v in raced.ask(SCORES).scores.items()})
    assert expected["roc_auc"] == pytest.approx(raced.run.entry("linear").score)


def test_a_tie_is_noted_only_if_the_range_it_quotes_holds_zero(race):
    rows = table(Layout(), 600)
    models = LINEAR | {"models.names": ["linear", "splines"]}

    def ties(bend):
        raced = race(rows.assign(y=rows.y + 3 * rows.b + bend * rows.a**2), models)
        assert raced.run.best != "linear"
        # Whatever the leaderboard holds, as that of an earlier version may.
        run = raced.run.model_copy(update={"simplest_tied": "linear"})
        given = CheckContext.of_run(raced.context, Replay(raced.context, run))
        return list(checks()["tie"].find(given))

    (finding,) = ties(0.15)
    low, high = re.search(r"anywhere from (\S+) to (\S+)\.$", finding.message).groups()
    assert float(low.replace("−", "-")) < 0 < float(high)
    assert ties(0.4) == []


def test_cover_is_claimed_only_on_rows_that_did_not_set_the_width(race):
    raced = race(table(Layout(), 1000), LINEAR)
    own, other = raced.ask(FIT), raced.ask(FIT, holdout=True)
    assert not own.checked and own.coverage.why == "these rows set the width"
    assert not any(each.coverage.has_interval for each in own.bands)
    assert raced.ask(SCORES).coverage is None
    assert other.checked and holds(other.coverage, 0.9)
    assert other.coverage == raced.ask(HOLDOUT).coverage
    assert all(holds(each.coverage, each.coverage.value) for each in other.bands)


@pytest.mark.parametrize(
    ("layout", "changes", "model"),
    [(Layout(groups=40), BY_SITE, "linear"), (Layout(), LINEAR, "tree")],
)
def test_only_another_population_drifts(race, layout, changes, model):
    raced = race(table(layout, 600), changes | {"models.names": [model]})
    ship(raced.context, raced.run.id, model)

    def alarms(rows):
        rows.to_csv("new.csv", index=False)
        found = DRIFT.compute(raced.context, file="new.csv")
        return [each.name for each in (*found.columns, found.prediction) if each.drifted]

    assert [alarms(table(layout, 600, seed)) for seed in range(1, 5)] == [[]] * 4
    assert alarms(table(layout, 600, 7).eval("a = a + 2")) == ["a", "prediction"]


def test_a_class_that_comes_late_is_not_taken_for_no_skill(race):
    path = Path(__file__).parent / "cases" / "late_class.csv"
    raced = race(path, {"goal.target": "sold_out", "goal.time": "day", "validation.folds": 5})
    assert raced.ask(HOLDOUT, raced.run.recommended).scores["roc_auc"].value > 0.9
    assert findings("no-skill", raced) == []


def test_by_time_later_folds_choose_neither_iterations_nor_blend_weights(race):
    rows = table(Layout(correlation=0.0), 600)
    changes = BY_DAY | {
        "models.names": ["linear", "lightgbm"],
        "models.params": {"lightgbm": {"learning_rate": 0.1}},
        "validation.holdout": 0,
    }
    reversed_late = rows.assign(y=rows.y.mask(rows.day >= 500, 20 - rows.y))
    first, second = race(rows, changes), race(reversed_late, changes)
    assert first.run.entry("lightgbm").iterations != second.run.entry("lightgbm").iterations
    assert first.run.entry("blend").weights != second.run.entry("blend").weights
    for model in ("lightgbm", "blend"):
        before, after = (each.replay.out_of_fold(model)[100:] for each in (first, second))
        assert after == pytest.approx(before)
