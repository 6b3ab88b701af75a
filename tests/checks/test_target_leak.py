import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from workbench.base.metrics import roc_area
from workbench.checks.evidence.formulas import pair_shares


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


def test_a_label_that_is_the_or_of_four_flags(look, plain, rng):
    flags = {name: (rng.random(len(plain)) < 0.06).astype(int) for name in "pqrs"}
    (finding,) = look("target-leak", plain.assign(**flags, y=np.any([*flags.values()], axis=0)))
    assert (finding.severity, sorted(finding.columns)) == ("error", list("pqrs"))


def test_a_label_that_is_a_threshold_or_a_comparison(look, plain):
    (finding,) = look("target-leak", plain.assign(y=plain.c > 0.5))
    assert finding.columns == ["c"] and "cut at 0.5" in finding.message
    (finding,) = look("target-leak", plain.assign(y=plain.c > plain.a))
    assert sorted(finding.columns) == ["a", "c"]


def test_a_cut_in_a_date_is_given_as_a_date(look, plain):
    day = pd.Series(pd.date_range("2020-01-01", periods=len(plain)))
    (finding,) = look("target-leak", plain.assign(day=day, y=day >= "2020-07-01"))
    assert "`day` cut at 2020-07-0" in finding.message


def test_a_running_total_is_no_formula_of_its_own_past(look, plain, rng):
    total = np.cumsum(100 + 20 * plain.a + rng.normal(0, 30, len(plain)))
    day = pd.date_range("2020-01-01", periods=len(plain))
    assert not look("target-leak", plain.assign(day=day, before=total.shift(), y=total))


def test_flags_that_each_err_a_little_prove_nothing_together(look, rng):
    y = np.arange(4000) % 2 == 1
    flags = {f"f{k}": rng.random(len(y)) < np.where(y, 0.3, 0.0008) for k in range(60)}
    assert not look("target-leak", pd.DataFrame(flags).assign(y=y))


def test_a_very_rare_class_does_not_make_every_column_pure(accused, rng):
    table = pd.DataFrame(rng.normal(size=(9_000, 2)), columns=["a", "b"])
    assert accused(table.assign(y=rng.random(9_000) < 0.005)) == []


def test_a_few_shared_zeros_prove_nothing(look, plain, rng):
    played = rng.random(len(plain)) > 0.03
    table = plain.assign(y=plain.y * played, rate=rng.uniform(0.3, 0.7, len(plain)) * played)
    assert look("target-leak", table) == []


@pytest.mark.parametrize("blank", [np.nan, 0])
def test_a_column_filled_for_some_of_one_class_only(accused, labelled, rng, blank):
    filled = (labelled.y == "yes") & (rng.random(len(labelled)) < 0.4)
    (finding,) = accused(labelled.assign(p=labelled.c.abs().where(filled, blank)))
    assert finding.columns == ["p"] and "for one class only" in finding.message


def test_leaks_do_not_cover_for_each_other(accused, look, labelled, rng):
    late = {n: labelled.c.where((labelled.y == "yes") & (rng.random(600) < 0.6)) for n in "pq"}
    (finding,) = accused(labelled.assign(**late))
    assert (finding.severity, sorted(finding.columns)) == ("warning", ["p", "q"])
    for fix in (finding.fix, finding.alternative):
        assert all(each.question for each in look.after(finding, fix))


def test_a_name_counts_only_for_a_column_that_matters(accused, plain, rng):
    table = plain.rename(columns={"y": "sales"}).assign(final_sales_total=rng.normal(size=600))
    assert accused(table, {"goal.target": "sales"}) == []


@pytest.mark.parametrize(("name", "warnings"), [("sales_2019", 0), ("total_sales", 1)])
def test_an_earlier_period_is_not_taken_for_a_result(accused, plain, rng, name, warnings):
    table = plain.assign(**{name: plain.y + rng.normal(0, 4, 600)})
    table = table.rename(columns={"y": "sales_2020"})
    assert len(accused(table, {"goal.target": "sales_2020"})) == warnings


def test_a_word_in_free_text(look, labelled):
    ends = labelled.y.map({"yes": "cancelled", "no": "asked about it"})
    notes = "on call " + labelled.index.astype(str) + " of the day the customer " + ends
    (finding,) = look("target-leak", labelled.assign(notes=notes))
    assert (finding.severity, finding.columns) == ("error", ["notes"])


def test_a_dominant_cause_is_no_leak_but_a_copy_as_close_is(accused, plain, rng):
    cause = 45 * rng.normal(size=len(plain))
    assert accused(plain.assign(p=cause, y=plain.y + cause)) == []
    copy = plain.y + 0.2 * plain.y.std() * rng.normal(size=len(plain))
    assert [each.severity for each in accused(plain.assign(p=copy))] == ["warning"]


def test_repeated_rows_make_no_leak_of_a_name(accused, labelled):
    named = labelled.head(100).assign(name=[f"n{k}" for k in range(100)])
    assert accused(named.loc[named.index.repeat(6), ["name", "kind", "y"]]) == []


def test_a_file_sorted_by_the_target_leaks_through_no_other_column(accused, plain):
    assert accused(plain.sort_values("y").assign(flag=1)) == []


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
