"""Leaks, groups and time that only a table's structure shows. All tables are generated."""

import numpy as np
import pandas as pd
import pytest

from workbench.models.scoring import design_of


def warned(findings):
    return [each for each in findings if each.severity != "info"]


@pytest.mark.parametrize("labels", [["b", "c", "a", "d"], [3, 1, 2, 0], ["low", "high"]])
def test_the_target_cut_into_bands_is_a_leak(accused, plain, labels):
    table = plain.assign(grade=pd.qcut(plain.y, len(labels), labels=labels))
    (finding,) = accused(table)
    assert finding.columns == ["grade"] and "cut" in finding.message


def test_a_cause_that_parts_the_target_into_heaps_is_not_accused(accused, plain):
    assert accused(plain.assign(y=plain.y + 90 * (plain.kind == "red"))) == []


def test_a_level_that_fixes_a_class_is_a_leak(accused, plain, rng):
    y = np.where(plain.y > 58, "left", "stayed")
    status = np.where((y == "left") & (rng.random(600) < 0.7), "closed", plain.kind)
    (finding,) = accused(plain.assign(y=y, kind=status))
    assert finding.columns == ["kind"]


def test_a_near_copy_is_a_leak_even_beside_good_predictors(accused, plain, rng):
    y = 10 * plain.a + rng.normal(0, 2.5, 600)
    (finding,) = accused(plain.assign(y=y, final=y + rng.normal(0, 0.8, 600)))
    assert finding.columns == ["final"]


def test_classes_that_every_column_tells_apart_are_easy_and_no_leak(accused, rng):
    species = rng.integers(0, 3, 300)
    sizes = species[:, None] * [5, 3, -3, 2] + rng.normal(size=(300, 4))
    table = pd.DataFrame(sizes.round(2), columns=list("abcd")).assign(y=[f"s{k}" for k in species])
    assert accused(table) == []


def test_a_trend_is_no_leak_in_a_series_but_a_copy_is(accused, rng):
    y, prices = np.cumsum(rng.normal(1, 1, (2, 300)), axis=1)
    table = pd.DataFrame({"date": pd.date_range("2020", periods=300), "prices": prices, "y": y})
    assert accused(table) == []
    (finding,) = accused(table.assign(twice=2 * y + rng.normal(0, 0.1, 300)))
    assert finding.columns == ["twice"]


@pytest.fixture
def panel(rng):
    """120 people, six visits each, with traits by which a model can recognise them."""
    people = pd.DataFrame(rng.normal(size=(120, 3)).round(2), columns=["height", "score", "y"])
    rows = people.assign(nr=rng.choice(9_000, 120, replace=False)).loc[np.repeat(range(120), 6)]
    rows["visit"], rows["dose"] = np.tile(range(6), 120), rng.normal(size=720).round(2)
    return rows.assign(y=3 * rows.y + rows.dose + rng.normal(size=720))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("spelling", [int, "k{}".format], ids=["number", "text"])
def test_repeated_people_are_found_under_any_name(look, panel, spelling, shuffled):
    table = panel.assign(nr=panel.nr.map(spelling)).rename(columns={"nr": "qz"})
    (finding,) = look("group-leak", table.sample(frac=1, random_state=0) if shuffled else table)
    assert finding.fix.changes == {"goal.group": "qz"} and look.after(finding) == []
    assert finding.evidence["seen"] > finding.evidence["new"] + 0.3


def test_runs_of_rows_are_found_without_an_id_and_blocks_keep_them_together(look, panel):
    (finding,) = look("group-leak", panel.drop(columns="nr"))
    assert "runs of about 6" in finding.message and look.after(finding) == []
    problem = look.after.problem
    heights = panel.height.astype(str) + panel.score.astype(str)
    for train, scored in problem.folds:
        first, second = (set(heights.iloc[problem.X.index[rows]]) for rows in (train, scored))
        assert not first & second
    assert len(design_of(problem).clusterings) == 1  # so intervals count blocks, and not rows


@pytest.mark.parametrize("by", [["y"], ["kind", "a"], ["kind", "y"]])
def test_a_sorted_file_has_neither_groups_nor_time(look, plain, by):
    table = plain.sort_values(by).assign(number=range(600))
    assert warned(look("group-leak", table) + look("time-order", table)) == []


@pytest.mark.parametrize("name", ["t", "run", "zz"])
def test_time_kept_as_a_counter_is_found(look, plain, rng, name):
    table = plain.assign(y=plain.a + np.cumsum(rng.normal(size=600)), **{name: range(5, 3005, 5)})
    (finding,) = look("time-order", table)
    assert finding.fix.changes == {"goal.time": name} and look.after(finding) == []


@pytest.mark.parametrize("copy", [np.log, np.reciprocal, pd.Series.rank])
def test_any_rising_or_falling_function_of_a_long_tailed_target_is_a_leak(accused, plain, copy):
    y = np.exp(2 * plain.a + plain.b)[:150]
    (finding,) = accused(plain[:150].assign(y=y, other=copy(y), c=0.5))
    assert finding.columns == ["other"]


def test_rows_of_one_day_that_share_its_weather_are_found_in_a_large_noisy_table(look, rng):
    day, x = np.arange(30_000) // 200, rng.normal(size=30_000)
    y = x / 2 + 0.7 * rng.normal(size=150)[day] + rng.logistic(size=30_000) > 1.5
    table = pd.DataFrame({"date": np.datetime64("2020-01-01") + day, "x": x, "y": y})
    (finding,) = warned(look("time-order", table))
    assert finding.fix.changes == {"goal.time": "date"}


def test_groups_that_only_the_start_of_an_id_names_are_found(look, panel):
    ids = panel.nr.astype(str) + "_" + panel.visit.astype(str)
    table = panel.drop(columns=["nr", "visit"]).assign(id=ids).sample(frac=1, random_state=0)
    (finding,) = look("group-leak", table)
    assert finding.columns == ["id"] and look.after(finding) == []
    assert look.after.problem.X_all["id prefix"].nunique() == 120


def test_a_dropped_column_is_named_only_if_the_others_give_its_groups_away(look, panel):
    table = panel.rename(columns={"nr": "patient"})
    drop = {"steps": [{"op": "drop_columns", "columns": ["patient"]}]}
    (finding,) = look("group-leak", table, drop)
    assert "does not see `patient`" in finding.message
    assert (
        look(
            "group-leak",
            table.drop(columns=["height", "score"]).sample(frac=1, random_state=0),
            drop,
        )
        == []
    )


def test_a_count_of_customers_is_no_id(look, plain):
    table = plain.assign(Customers=(plain.y + 3 * plain.c).round())
    assert look("group-leak", table) == []


def test_rows_that_are_sorted_by_a_cause_within_each_year_are_no_series(look, plain, rng):
    table = plain.assign(year=rng.integers(2006, 2011, 600), y=plain.y + 20 * plain.a)
    assert warned(look("time-order", table.sort_values(["year", "a"]))) == []


@pytest.mark.parametrize(
    ("name", "low", "high", "is_code"),
    [("temp", 250, 310, True), ("latitude", -40, 60, True), ("change", -40, 60, False)],
)
def test_zero_where_nothing_can_be_zero(look, plain, rng, name, low, high, is_code):
    showers = {n: rng.exponential(size=600).round(2) * (rng.random(600) < 0.3) for n in "pq"}
    values = np.where(np.arange(600) < 12, 0, rng.uniform(low, high, 600).round(4))
    found = look("disguised-missing", plain.assign(**showers, **{name: values}))
    assert [each.columns for each in found] == ([[name]] if is_code else [])
