"""The generated files in `cases/`, each with a habit of some program or person."""

from pathlib import Path

import pandas as pd
import pytest

from workbench.sources.read import read_table

CASES = Path(__file__).with_name("cases")


def case(name):
    return read_table(CASES / name).frame


@pytest.mark.parametrize(
    ("name", "shape", "second"),
    [
        ("two_row_header.xlsx", (40, 6), "Sales Spring"),
        ("three_row_survey.csv", (120, 4), "Q2 What do you spend a month?"),
        ("backslash.csv", (30, 3), "item"),
        ("table.arff", (200, 4), "monthly spend"),
        ("survey.dta", (200, 4), "spend"),
        ("with_readme.zip", (200, 4), "spend"),
    ],
)
def test_shape_and_names(name, shape, second):
    frame = case(name)
    assert (frame.shape, frame.columns[1]) == (shape, second)


def test_ids_and_lists_of_answers_stay_apart():
    assert case("order_numbers.csv").drop(columns="amount").nunique().eq(100).all()
    assert case("multi_select.csv")["channels"].nunique() == 24


def test_long_durations_are_hours():
    raw = pd.read_excel(CASES / "long_hours.xlsx", engine="openpyxl")["elapsed"]
    hours = pd.to_timedelta(raw.astype(str)).dt.total_seconds() / 3600
    assert case("long_hours.xlsx")["elapsed"].tolist() == pytest.approx(hours.tolist())


def test_nobody_is_born_in_the_future():
    frame = case("short_years.csv")
    assert frame["birth_date"].dt.year.tolist() == frame["true_year"].tolist()


def test_money_is_the_same_in_every_spelling():
    frame = case("money.csv")
    assert frame.eq(frame["plain"], axis=0).all(axis=None)
