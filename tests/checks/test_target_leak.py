import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from workbench.base.metrics import roc_area
from workbench.checks.evidence.joint_leaks import pair_shares


@pytest.mark.parametrize(
    ("other", "law"),
    [
        (lambda y, p: y - p, "`p` + `q`"),
        (lambda y, p: y + p, "`q` - `p`"),
        (lambda y, p: y / p, "`p` × `q`"),
        (lambda y, p: y * p, "`q` / `p`"),
    ],
)
def test_a_two_column_leak_is_named_with_its_law_despite_missing_values(
    look, plain, rng, other, law
):
    p = rng.uniform(5, 40, len(plain))
    table = plain.assign(p=np.where(rng.random(len(p)) < 0.2, np.nan, p), q=other(plain.y, p))
    (finding,) = look("target-leak", table)
    assert (finding.severity, sorted(finding.columns)) == ("error", ["p", "q"])
    assert law in finding.message


def test_a_sum_of_four_is_found(look, plain, rng):
    parts = {name: rng.gamma(2, 10, len(plain)).round() for name in "pqrs"}
    (finding,) = look("target-leak", plain.assign(**parts, y=sum(parts.values())))
    assert sorted(finding.columns) == list("pqrs")


def test_two_flags_that_spell_the_label_together(look, labelled, rng):
    p = rng.random(len(labelled)) < 0.5
    (finding,) = look("target-leak", labelled.assign(p=p, q=p ^ (labelled.y == "yes")))
    assert finding.columns == ["p", "q"]


def test_a_column_filled_for_some_of_one_class_only(look, labelled, rng):
    filled = (labelled.y == "yes") & (rng.random(len(labelled)) < 0.3)
    (finding,) = look("target-leak", labelled.assign(refund=labelled.c.where(filled)))
    assert finding.columns == ["refund"] and "100% of the others" in finding.message


def test_an_amount_that_is_zero_for_all_of_the_other_class(look, labelled, rng):
    paid = (labelled.y == "yes") & (rng.random(len(labelled)) < 0.5)
    (finding,) = look("target-leak", labelled.assign(refund=labelled.c.abs() * paid))
    assert finding.message.startswith("Whether `refund` is 0")


def test_a_word_in_free_text(look, labelled):
    ends = labelled.y.map({"yes": "cancelled", "no": "asked about it"})
    notes = "on call " + labelled.index.astype(str) + " of the day the customer " + ends
    (finding,) = look("target-leak", labelled.assign(notes=notes))
    assert (finding.severity, finding.columns) == ("error", ["notes"])


def test_a_dominant_cause_is_no_leak_but_a_copy_as_close_is(look, plain, rng):
    cause = 45 * rng.normal(size=len(plain))
    assert look("target-leak", plain.assign(p=cause, y=plain.y + cause)) == []
    copy = plain.y + 0.2 * plain.y.std() * rng.normal(size=len(plain))
    assert [each.severity for each in look("target-leak", plain.assign(p=copy))] == ["warning"]


def test_repeated_rows_make_no_leak_of_a_name(look, labelled):
    named = labelled.head(100).assign(name=[f"n{k}" for k in range(100)])
    assert look("target-leak", named.loc[named.index.repeat(6), ["name", "kind", "y"]]) == []


def test_a_file_sorted_by_the_target_leaks_through_no_other_column(look, plain):
    assert look("target-leak", plain.sort_values("y").assign(flag=1)) == []


def test_the_fix_also_removes_what_later_steps_make_of_the_column(look, plain):
    steps = [
        {"op": "filter_rows", "where": "p > 0"},
        {"op": "scale", "columns": ["p", "a"]},
        {"op": "derive", "name": "twice", "expression": "2 * p"},
        {"op": "interact", "columns": ["twice", "b"]},
    ]
    found = look("target-leak", plain.assign(p=plain.y), {"steps": steps})
    (finding,) = [each for each in found if each.columns == ["p"]]
    assert look.after(finding) == []
    assert [step.plain() for step in look.after.problem.recipe.steps] == [
        steps[0],
        {"op": "drop_columns", "columns": ["p"]},
        {"op": "scale", "columns": ["a"]},
    ]


def test_pair_shares_and_roc_area_match_scikit_learn(rng):
    X = rng.normal(size=(200, 3))
    y = X @ [1, 2, 0.5] + rng.normal(size=200)
    assert pair_shares(X, y)[0, 2] == pytest.approx(
        LinearRegression().fit(X[:, ::2], y).score(X[:, ::2], y)
    )
    X[:30, 0] = np.nan
    known = X[30:, :2], y[30:]
    assert pair_shares(X, y)[0, 1] == pytest.approx(LinearRegression().fit(*known).score(*known))
    assert roc_area(y > 0, X[:, 1].round()) == pytest.approx(roc_auc_score(y > 0, X[:, 1].round()))
