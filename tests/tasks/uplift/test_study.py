"""The arms, the direction and the columns: what fools people before any model is fitted."""

import numpy as np
import pytest

from workbench.base.costs import costs_in
from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Goal
from workbench.data.effects.arms import control_of
from workbench.opening import context_of
from workbench.tasks.uplift.checks import inspect_study
from workbench.tasks.uplift.roles import better_direction, suggest_treatment
from workbench.tasks.uplift.study import build_study


def study_of(frame, changes=None):
    keys = {"goal.target": "spend", "goal.treatment": "offer"} | (changes or {})
    context = context_of(frame, keys)
    return build_study(context.table, context.recipe)


def raised(frame, changes=None):
    keys = {"goal.target": "spend", "goal.treatment": "offer"} | (changes or {})
    return {each.check: each.severity for each in inspect_study(context_of(frame, keys)).findings}


def features(study):
    return set(study.problem.context.features(study.problem.X))


@pytest.mark.parametrize(
    ("levels", "control"),
    [
        (["Mens E-Mail", "No E-Mail", "Womens E-Mail"], "No E-Mail"),
        (["0", "1"], "0"),
        (["True", "False"], "False"),
        (["no discount", "Control group"], "Control group"),
        (["B", "A", "C"], "A"),
        (["north", "notice"], None),
        (["1", "2"], None),
        (["no call", "no mail"], None),
    ],
)
def test_the_control_is_known_by_its_name_or_not_at_all(levels, control):
    assert control_of(levels) == control


def test_an_unnamed_control_is_asked_for_and_may_be_the_empty_cells(offers):
    frame = offers()
    with pytest.raises(WorkbenchError, match="Which of `blue` and `red` is the control"):
        study_of(frame.replace({"coupon": "red", "no offer": "blue"}))
    blank = frame.replace({"no offer": None})
    with pytest.raises(WorkbenchError, match="If its empty cells are the control"):
        study_of(blank)
    assert study_of(blank, {"goal.control": "(empty)"}).arms.names == ["(empty)", "coupon"]
    frame.loc[:9, "offer"] = None
    assert "10 rows with no `offer` left out." in study_of(frame).notes()


def test_the_treatment_is_suggested_over_a_yes_or_no_column(offers):
    table = context_of(offers().rename(columns={"offer": "segment"}), {}).table
    assert suggest_treatment(table, "spend") == "segment"


@pytest.mark.parametrize(
    ("target", "classes", "better"),
    [
        ("visit", ["0", "1"], "higher"),
        ("Churn", ["No", "Yes"], "lower"),
        ("Churn", ["Yes", "No"], "higher"),
        ("bought", ["yes", "no"], "lower"),
        ("status", ["active", "cancelled"], "lower"),
        ("repairCost", [], "lower"),
        ("days_to_churn", [], None),
        ("cost_savings", [], None),
        ("deadline_met", ["0", "1"], None),
        ("status", ["stayed", "moved"], None),
    ],
)
def test_the_direction_follows_the_names_or_is_asked_for(target, classes, better):
    goal = Goal(target=target, treatment="offer")
    if better:
        assert better_direction(goal, classes) == better
    else:
        with pytest.raises(WorkbenchError, match="--better"):
            better_direction(goal, classes)


@pytest.mark.parametrize("assigned", [None, "random", "observed"])
def test_other_outcomes_and_what_is_made_from_them_are_never_features(offers, assigned):
    frame, rng = offers(), np.random.default_rng(1)
    frame["bought"] = (frame["spend"] > 7).astype(int)
    frame["items"] = frame["bought"] * rng.integers(0, 3, len(frame))
    frame["spend"] *= frame["bought"]
    steps = [
        {"op": "derive", "name": "each", "expression": "items / age"},
        {"op": "derive", "name": "sent", "expression": "offer == 'coupon'"},
    ]
    study = study_of(frame, {"goal.target": "bought", "goal.assigned": assigned, "steps": steps})
    assert study.columns.outcomes == ["spend", "items"]
    assert features(study) == {"age", "member", "town"}
    assert {"each", "sent"} <= set(study.problem.context.unavailable)


def test_a_column_that_differs_is_left_out_after_a_lot_and_otherwise_asked_about(offers):
    frame, rng = offers(), np.random.default_rng(1)
    frame["pages"] = rng.normal(size=len(frame)) + (frame["offer"] == "coupon")
    with pytest.raises(WorkbenchError, match=r"differ in `pages`\. Were they drawn by lot"):
        study_of(frame)
    assert "pages" not in features(study_of(frame, {"goal.assigned": "random"}))
    assert "pages" in study_of(frame, {"goal.assigned": "observed"}).confounders
    known = {"goal.assigned": "random", "goal.available": ["pages"]}
    assert study_of(frame, known).confounders == ["pages"]


@pytest.mark.parametrize("said", [{"goal.assigned": "random"}, {"goal.unavailable": ["pages"]}])
def test_what_a_query_makes_from_a_later_column_is_left_out_with_it(offers, said):
    frame, rng = offers(), np.random.default_rng(1)
    frame["pages"] = rng.normal(size=len(frame)) + (frame["offer"] == "coupon")
    made = "age + pages AS mix, CASE WHEN offer = 'coupon' THEN age + 0.1 ELSE age END AS nudged"
    study = study_of(frame, said | {"data.shape": [f"SELECT *, {made} FROM data"]})
    assert features(study) == set(study.covariates) == {"age", "member", "town"}


def test_rows_that_are_not_independent_are_not_taken_to_be(offers):
    people, rng = offers(150).rename_axis("customer_id").reset_index(), np.random.default_rng(1)
    frame = people.loc[people.index.repeat(6)].reset_index(drop=True)
    frame["spend"] += rng.normal(0, 0.3, len(frame))
    with pytest.raises(WorkbenchError, match="Make `customer_id` the group"):
        study_of(frame)
    assert raised(frame, {"goal.group": "customer_id"}) == {}
    assert raised(frame.assign(offer=rng.permutation(frame["offer"]))) == {"group-leak": "warning"}


def test_a_refusal_is_reported_under_the_id_of_its_pitfall(offers):
    frame = offers()
    frame["offer"] = np.where(frame["age"] > 50, "coupon", "no offer")
    assert raised(frame) == {"confounded": "error"}
    assert raised(frame, {"goal.assigned": "observed"}) == {"no-overlap": "error"}


def test_a_column_of_the_treated_alone_is_asked_about(offers):
    frame = offers()
    frame["opened"] = (frame["offer"] == "coupon") & (frame.index % 3 == 0)
    with pytest.raises(WorkbenchError, match="The control never varies in `opened`"):
        study_of(frame, {"goal.assigned": "observed"})


def test_a_lot_is_not_believed_when_most_columns_differ(offers):
    frame, rng = offers(), np.random.default_rng(1)
    for name in "abc":
        frame[name] = rng.normal(size=len(frame)) + (frame["offer"] == "coupon")
    with pytest.raises(WorkbenchError, match="too many for a lot"):
        study_of(frame, {"goal.assigned": "random"})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"goal.treatment": "age"}, "2 to 10 arms, and `age` has 62 values"),
        ({"goal.treatment": "spend"}, "cannot be the treatment and have another role"),
        ({"goal.control": "nothing"}, "has no arm `nothing`"),
        ({"goal.target": "town"}, "`town` has 3 classes"),
        ({"goal.target": "member", "goal.cost": 2}, "The cost is in the outcome's units"),
        ({"goal.cost": {"cupon": 1}}, "has no arm `cupon` to cost"),
        ({"goal.metric": "rmse"}, "scored by `r_score`"),
        ({"goal.transform": "log"}, "takes no `goal.transform`"),
        (
            {"goal.entity": "town", "goal.time": "age", "goal.window": "3", "goal.outcome": "any"},
            "Leave out --entity",
        ),
        ({"goal.task": "regression"}, "A treatment is for uplift"),
        ({"goal.treatment": None, "goal.cost": 1}, "needs a --treatment"),
        ({"steps": [{"op": "filter_rows", "where": "age < 20"}]}, "an effect takes 20"),
    ],
)
def test_what_does_not_apply_is_refused(offers, changes, message):
    with pytest.raises(WorkbenchError, match=message):
        study_of(offers(), changes)


def test_a_cost_is_one_number_or_one_for_each_arm():
    assert costs_in([]) is None
    assert costs_in(["0.5"]) == 0.5
    assert costs_in(["a=b=1", " call = 2e-2"]) == {"a=b": 1, "call": 0.02}
    for typed in (["cheap"], ["nan"], ["1", "2"]):
        with pytest.raises(WorkbenchError, match="A cost is one number"):
            costs_in(typed)


def test_past_outcomes_are_adjusted_for_and_the_present_one_is_not(offers):
    lag = {"op": "lag", "columns": ["spend"], "periods": [1]}
    keys = {"steps": [lag], "goal.assigned": "observed", "goal.time": "day"}
    study = study_of(offers().assign(day=np.arange(900)), keys)
    (past,) = set(study.confounders) - {"age", "member", "town", "day"}
    assert study.problem.X_all[past].tolist()[1:] == study.problem.y_all.tolist()[:-1]
