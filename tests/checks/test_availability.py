"""What is known at prediction time: the question, the answer, and what the answer bars."""

import numpy as np
import pandas as pd
import pytest

from workbench import Model
from workbench.checks.due_checks import inspect
from workbench.deploy.save_model import ship
from workbench.estimators.steps.lineage import Lineage
from workbench.features.reliance import RELIANCE

LATE = ["departed_late", "gate_minutes"]
MADE_FROM_LATE = [
    {"op": "derive", "name": "slack", "expression": "distance - departed_late"},
    {"op": "transform", "columns": ["departed_late"], "method": "square"},
    {"op": "interact", "columns": ["slack", "hour"], "method": "product"},
    {"op": "bin", "columns": ["gate_minutes"], "keep": True},
    {"op": "derive", "name": "evening", "expression": "hour > 17"},
]


@pytest.fixture(scope="module")
def trips():
    """Generated: two columns from after departure give most of the gain, and stand in for each
    other. Neither is a copy of the target.
    """
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"hour": rng.uniform(5, 23, 900), "distance": rng.gamma(4, 200, 900)})
    frame["departed_late"] = rng.normal(0, 10, 900)
    frame["gate_minutes"] = 30 + frame.departed_late + rng.normal(size=900)
    frame["y"] = frame.departed_late + frame.hour / 2 + rng.normal(0, 6, 900)
    return frame.round(2)


def test_columns_that_stand_in_for_each_other_are_judged_together(make_context, trips):
    found = make_context(trips, {"goal.target": "y"}).result(RELIANCE)
    assert sorted(found.groups[0].columns) == sorted(found.leading) == LATE
    assert found.groups[0].share > 0.8
    assert found.score < found.groups[0].without < 1.02 * found.baseline


def test_it_is_a_question_and_is_asked_once(look, trips):
    (asked,) = look("availability", trips)
    assert asked.question and asked.severity == "info" and sorted(asked.columns) == LATE
    (rest,) = look("availability", trips, {"goal.available": ["gate_minutes"]})
    assert rest.columns == ["departed_late"]
    assert look("availability", trips, {"goal.available": LATE}) == []


def test_a_proven_leak_is_not_among_the_columns_that_one_answer_would_pass(look, trips):
    found = look("availability", trips.assign(copy=trips.y))
    assert [each for each in found if "copy" in each.columns] == []


def test_a_table_without_skill_raises_no_question(look, trips):
    assert look("availability", trips.assign(y=trips.y[::-1].to_numpy())) == []


def test_what_is_made_from_a_column_is_traced_to_it(make_context, trips):
    recipe = make_context(trips, {"goal.target": "y", "steps": MADE_FROM_LATE}).recipe
    lineage = Lineage(trips, recipe.steps)
    assert lineage.of("slack*hour") == {"slack", "distance", "departed_late", "hour"}
    assert lineage.made_from(["departed_late"]) == ["departed_late", "slack"]
    assert lineage.of("hourly") == set()


@pytest.mark.parametrize("steps", [[], MADE_FROM_LATE], ids=["no steps", "steps"])
def test_an_unavailable_column_reaches_no_model_finding_or_fix(make_run, trips, steps):
    context, run = make_run(trips, {"goal.target": "y", "goal.unavailable": LATE, "steps": steps})
    assert run.done[0].score > 0.9 * trips.y.std()
    ship(context, run.id, "linear")
    model = Model(context.project.folder)
    without = model.predict(trips[["hour", "distance"]]).prediction
    np.testing.assert_array_equal(model.predict(trips).prediction, without)
    for finding in inspect(context, run).findings:
        said = finding.message + (finding.fix.label if finding.fix else "")
        assert not any(name in said for name in [*LATE, "slack"])


def test_a_filter_may_still_read_an_unavailable_column(make_context, trips):
    step = {"op": "filter_rows", "where": "gate_minutes > 30"}
    changes = {"goal.target": "y", "goal.unavailable": LATE, "steps": [step]}
    assert len(make_context(trips, changes).problem.X_all) == (trips.gate_minutes > 30).sum()


def test_check_prints_the_question_with_the_flags_that_answer_it(cli, trips):
    trips.to_csv("trips.csv", index=False)
    asked = cli("check", "trips.csv", "--target", "y").output
    assert "known when the prediction is made?" in " ".join(asked.split())
    assert "--available" in asked and "--unavailable" in asked
    flags = ["--unavailable", ",".join(LATE), "--available", "hour", "--json"]
    answered = cli("check", "trips.csv", "--target", "y", *flags).json
    assert "availability" not in [each["check"] for each in answered["findings"]]


def test_an_answer_about_no_such_column_is_refused(cli, trips):
    trips.to_csv("trips.csv", index=False)
    result = cli("check", "trips.csv", "--target", "y", "--unavailable", "departed_lat")
    assert result.exit_code and "`departed_lat`" in result.stderr


def test_run_prints_no_question(cli, trips):
    trips.to_csv("trips.csv", index=False)
    ran = cli("run", "trips.csv", "--target", "y", "--models", "linear", "--out", "p")
    assert ran.exit_code == 0 and "[availability]" not in ran.output
