import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from workbench.checks.collinear import correlations
from workbench.checks.disguised_missing import codes_in
from workbench.checks.drift import column_drift
from workbench.checks.evidence.groupings import ENTITY

AGES = np.random.default_rng(0).normal(45, 9, 400).round()
COUNTS = np.random.default_rng(0).poisson(3, 400)


@pytest.mark.parametrize(
    ("real", "added", "codes"),
    [
        (AGES, [-999], [-999]),
        (AGES, [0], [0]),
        (np.arange(400) % 60 + 18, [0], [0]),
        (AGES, [-1, 999], [-1, 999]),
        (COUNTS % 5 + 1, [98, 99], [98, 99]),
        (AGES * 100, [99999], [99999]),
        (COUNTS, [0], []),
        (COUNTS % 3 - 1, [], []),
        (COUNTS % 2, [], []),
        (COUNTS - 1, [], []),
        (np.arange(400) % 100, [], []),
        (np.minimum(AGES * 2, 100), [], []),
        (np.exp(AGES / 9), [0], []),
    ],
)
def test_codes_are_told_from_real_values(real, added, codes):
    assert codes_in(pd.Series(np.r_[real, np.repeat(added, 12)])) == codes


def test_words_and_dates_can_be_codes_and_none_is_not_one():
    assert codes_in(pd.Series(["None", "Unknown", "a"] * 5, dtype="category")) == ["Unknown"]
    dates = pd.Series(pd.to_datetime(["1900-01-01"] * 4 + ["2020-05-01", "2021-02-03"]))
    assert codes_in(dates) == ["1900-01-01"]


def test_a_zero_that_another_column_explains_is_real(look, plain):
    passed = np.resize(COUNTS, len(plain))
    grade = np.where(passed > 0, np.resize(AGES, len(plain)), 0)
    assert look("disguised-missing", plain.assign(grade=grade, passed=passed)) == []
    assert len(look("disguised-missing", plain.assign(grade=grade))) == 1


def test_a_code_in_the_target_leaves_those_rows_out(look, plain):
    (finding,) = look("disguised-missing", plain.assign(y=plain.y.mask(plain.index < 30, -999)))
    assert look.after(finding) == [] and len(look.after.problem.y_all) == 570


def test_rows_equal_by_coincidence_are_not_copies(look, rng):
    table = pd.DataFrame(rng.integers(3, size=(500, 4)), columns=list("abcy"))
    assert look("duplicate-rows", table) == []


@pytest.mark.parametrize("name", ["row_id", "p"])
def test_copies_under_new_ids_are_counted_and_dropped(look, plain, rng, name):
    table = pd.concat([plain, plain.head(60)]).assign(**{name: rng.permutation(660) + 100})
    (finding,) = look("duplicate-rows", table)
    assert finding.evidence["duplicates"] == 60 and "but the id" in finding.message
    assert look.after(finding) == [] and len(look.after.problem.y_all) == 600


def test_an_id_that_no_model_sees_gets_a_note_only(look, plain):
    (finding,) = look("id-column", plain.assign(customer_id=range(600)))
    assert (finding.severity, finding.columns) == ("info", ["customer_id"])


@pytest.mark.parametrize(
    ("labels", "stray", "merged"),
    [(["it's", "b`c"], "d'oh", None), ([5, 6], 9, "6"), (["1.5", "2.5"], "0.5", "1.5")],
)
def test_a_rare_class_can_be_left_out_or_merged(look, plain, labels, stray, merged):
    y = np.where(plain.index < 3, stray, np.where(plain.y > 50, *labels))
    (finding,) = look("rare-class", plain.assign(y=y), {"goal.task": "classification"})
    assert f"`{stray}`" in finding.message
    assert look.after(finding) == [] and len(look.after.problem.y_all) == 597
    assert look.after(finding, finding.alternative) == [] and len(look.after.problem.y_all) == 600
    assert merged is None or finding.alternative.last_steps[0]["into"] == merged


def test_only_the_rare_one_of_three_small_classes_is_named(look):
    (finding,) = look(
        "rare-class", pd.DataFrame({"x": [3, 1, 4, 1, 5, 9, 2], "y": list("aaabbbc")})
    )
    assert finding.message.startswith("The class `c` has only 1 row")


def test_imbalance_matters_sooner_under_accuracy(look, plain):
    table = plain.assign(y=plain.y.rank(pct=True) > 0.85)
    assert look("class-imbalance", table) == []
    (finding,) = look("class-imbalance", table, {"goal.metric": "accuracy", "goal.success": 0.9})
    assert finding.severity == "warning" and look.after(finding) == []
    assert look.after.problem.recipe.goal.success is None


def test_a_total_is_named_with_its_parts_and_a_shared_outlier_makes_no_twins(look, plain):
    (finding,) = look("collinear", plain.assign(total=plain.a + plain.c))
    assert finding.columns == ["total", "a", "c"]
    plain.loc[:9, ["a", "c"]] = -999
    assert look("collinear", plain) == []


def test_correlations_with_missing_values_match_pandas(plain, rng):
    numbers = plain.drop(columns="kind").mask(rng.random((600, 4)) < 0.2)
    assert correlations(numbers) == pytest.approx(numbers.corr().to_numpy())


def test_drift_needs_more_than_a_small_sample_gives_by_chance(plain):
    frame = plain.astype({"kind": "category"})
    assert not any(each.drifted for each in column_drift(frame[20:], frame[:20]))
    moved = frame[:200].assign(a=frame.a + 1)
    first, *rest = column_drift(frame[200:], moved)
    assert (first.name, first.drifted, any(each.drifted for each in rest)) == ("a", True, False)
    assert first.ks == pytest.approx(ks_2samp(frame.a[200:], moved.a).statistic)


def test_a_column_that_the_second_file_lacks_is_an_error(look, plain):
    (finding,) = look("drift", plain, test=plain.drop(columns=["b", "y"]))
    assert (finding.severity, finding.columns) == ("error", ["b"])
    assert look.after(finding) == []


def test_extrapolation_counts_the_rows_and_compares_the_errors(look, plain):
    new = plain.head(200).copy()
    new.loc[:49, ["a", "y"]] += [10, 50]
    (finding,) = look("extrapolation", plain, {"validation.holdout": 0}, test=new)
    assert (finding.columns, finding.evidence["rows_outside"]) == (["a"], 50)
    assert finding.evidence["error_outside"] > 4 * finding.evidence["error_inside"] > 4 * 4


def test_later_dates_matter_only_if_the_target_follows_them(look, plain):
    table = plain.assign(day=pd.date_range("2020-01-01", periods=600))
    assert look("extrapolation", table, {"goal.time": "day"}) == []
    (finding,) = look("extrapolation", table.assign(y=plain.y + plain.index), {"goal.time": "day"})
    assert (finding.severity, finding.columns) == ("warning", ["day"])


def test_a_wide_table_is_judged_by_its_most_promising_columns(look, rng):
    table = pd.DataFrame(rng.normal(size=(300, 130)).round(2)).add_prefix("x")
    assert look("no-skill", table.assign(y=table.x129 + rng.normal(size=300))) == []
    assert len(look("no-skill", table.assign(y=rng.normal(size=300)))) == 1


def test_a_useful_category_or_amount_is_no_group(look, plain, rng):
    level = rng.integers(30, size=600)
    towns = plain.assign(town=[f"t{k}" for k in level], y=plain.y + 10 * rng.normal(size=30)[level])
    assert look("group-leak", towns) == []
    assert look("group-leak", plain.assign(n=level, m=level + plain.c, y=plain.y + level)) == []


@pytest.mark.parametrize(("name", "entity"), [("subject", True), ("given_name", False)])
def test_a_column_is_known_as_an_entity_by_its_name(name, entity):
    assert bool(ENTITY.search(name)) == entity


def test_a_gain_that_a_long_tail_makes_unsure_in_a_sample_is_not_called_none(look, rng):
    """As with what customers spend next: mostly nothing, and a few a great deal."""
    past = rng.lognormal(0, 1.3, 12_000)
    spent = past * rng.lognormal(0, 1, 12_000) * (rng.random(12_000) < 0.3)
    assert look("no-skill", pd.DataFrame({"past": past.round(2), "y": spent.round(2)})) == []
